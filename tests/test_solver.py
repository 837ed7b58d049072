"""Each fast form of the mixed model against its textbook form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gsnb
from gsnb.basics.messages import InputError
from gsnb.concepts.gblup import textbook_blup
from gsnb.inputs.genotypes.source import CentredMarkers, Genotypes
from gsnb.models.forms import LineForm, MarkerForm, smaller_form
from gsnb.models.gblup import fit_gblup, fit_reduced
from gsnb.models.held_out import held_out, held_out_moments
from gsnb.models.reduction import Spectral, Tridiagonal
from gsnb.models.relationship import KinshipRelationship, from_markers
from gsnb.models.reml import likelihood_terms, restricted_likelihood
from gsnb.models.solver import Solution
from gsnb.models.tgblup import fit_tgblup, sweep

cases = st.tuples(st.integers(0, 10**6), st.integers(12, 40), st.integers(1, 60), st.booleans())
forms = pytest.mark.parametrize("form", [LineForm, MarkerForm])


def draw(seed, n, m, weighted):
    """n reference lines and 5 others, with missing calls, a covariate and perhaps weights."""
    rng = np.random.default_rng(seed)
    dosages = rng.integers(0, 3, (n + 5, m)).astype(float)
    y = 50 + dosages[:n] @ rng.normal(size=m) / np.sqrt(m) + rng.normal(size=n)
    dosages[rng.random(dosages.shape) < 0.05] = np.nan
    fixed = np.column_stack([np.ones(n + 5), rng.normal(size=n + 5)])
    return from_markers(dosages, n), y, rng.uniform(0.2, 3, n) if weighted else None, fixed


def dense(relationship, count):
    Z = relationship.features(np.arange(count))
    return Z @ Z.T


@forms
@given(cases, st.floats(0.01, 100))
def test_both_forms_are_the_textbook(form, case, ratio):
    relationship, y, weights, fixed = draw(*case)
    n = len(y)
    fast = Solution(form(relationship, np.arange(n), weights), y, ratio, fixed[:n]).predict(
        np.arange(n + 5), fixed
    )
    slow = textbook_blup(dense(relationship, n + 5), y, ratio / (1 if weights is None else weights), fixed)
    sound = np.diag(dense(relationship, n + 5)) > 1e-9  # a line with no calls has no reliability
    np.testing.assert_allclose(np.array(fast)[:, sound], np.array(slow)[:, sound], atol=1e-7)


@forms
@given(cases)
def test_held_out_predictions_are_refits(form, case):
    relationship, y, weights, fixed = draw(*case)
    rows = np.arange(len(y))
    folds = rows % 4 - 1
    solution = Solution(form(relationship, rows, weights), y, 0.7, fixed[rows])
    mean, variance = held_out_moments(solution, folds)
    for fold in range(3):
        rest, hidden = rows[folds != fold], rows[folds == fold]
        refit = Solution(
            form(relationship, rest, None if weights is None else weights[rest]), y[rest], 0.7, fixed[rest]
        )
        np.testing.assert_allclose(
            [mean[hidden], variance[hidden]], refit.predict(hidden, fixed[hidden])[:2], atol=1e-9
        )
    assert np.isnan(mean[folds < 0]).all()
    np.testing.assert_allclose(held_out(solution, folds), mean, atol=1e-9)
    np.testing.assert_allclose(held_out(solution, folds, largest_direct=0), mean, atol=1e-4)


@pytest.mark.parametrize("method", ["reml", "bayes"])
@given(cases)
def test_every_form_and_reduction_gives_one_fit(method, case):
    relationship, y, weights, fixed = draw(*case)
    rows, everyone = np.arange(len(y)), np.arange(len(fixed))
    first, *others = (
        fit_reduced(reduction(form(relationship, rows, weights)), y, method, fixed[rows])
        for form in (LineForm, MarkerForm)
        for reduction in (Tridiagonal, Spectral)
    )
    for fit in others:
        assert fit.heritability == pytest.approx(first.heritability, abs=1e-4)
        np.testing.assert_allclose(fit.moments(everyone, fixed), first.moments(everyone, fixed), atol=1e-4)


def test_the_posterior_is_a_brute_force_integral():
    relationship, y, _, _ = draw(1, 40, 30, False)
    K, scale, terms = dense(relationship, 45), 3.5 * y.var(ddof=1), []
    for ratio in np.exp(np.linspace(-8, 8, 400)):
        W = np.linalg.inv(K[:40, :40] + ratio * np.eye(40))
        Q = y @ W @ y - (W @ y).sum() ** 2 / W.sum() + scale + scale / ratio
        density = np.sqrt(np.linalg.det(W) / W.sum()) * ratio**-2.5 * Q ** (-49 / 2)
        mean, variance, _ = textbook_blup(K, y, ratio)
        terms.append(density * np.array([np.ones(45), mean, mean**2 + variance * Q / 47]))
    total, first, second = np.sum(terms, axis=0)
    found = fit_gblup(relationship, np.arange(40), y, "bayes").moments(np.arange(45))
    np.testing.assert_allclose(found.mean, first / total, atol=1e-4)
    np.testing.assert_allclose(
        np.sqrt(found.variance), np.sqrt(second / total - (first / total) ** 2), rtol=0.02
    )


@given(cases, st.floats(0.05, 0.95))
def test_ep_reaches_its_fixed_point_in_both_forms(case, share):
    relationship, y, _, _ = draw(*case)
    rows, is_top = np.arange(len(y)), y > np.quantile(y, share)
    by_lines, by_markers = (fit_tgblup(form(relationship, rows), is_top) for form in (LineForm, MarkerForm))
    np.testing.assert_allclose(by_lines.predict(rows), by_markers.predict(rows), atol=1e-3)
    _, noise, genetic = sweep(by_lines.solution, np.where(is_top, 1, -1))
    np.testing.assert_allclose(1 / noise, by_lines.solution.form.weights, atol=1e-3)
    assert genetic == pytest.approx(by_lines.genetic_variance, rel=1e-3)


@pytest.mark.parametrize("trait", ["GY_E1", "GY_E5"])
def test_tgblup_held_out_is_near_a_refit(wheat, trait):
    relationship, rows, y = (
        from_markers(wheat.markers.to_numpy(float)),
        np.arange(599),
        wheat.phenotypes[trait].to_numpy(),
    )
    is_top, folds = y > np.quantile(y, 0.8), np.random.default_rng(0).permutation(599) % 10
    fit = fit_tgblup(LineForm(relationship, rows), is_top)
    for fold in range(10):
        rest = folds != fold
        refit = fit_tgblup(
            LineForm(relationship, rows[rest]), is_top[rest], genetic_variance=fit.genetic_variance
        )
        np.testing.assert_allclose(fit.held_out(folds)[~rest], refit.predict(rows[~rest]), atol=0.01)


def test_repeated_records_are_their_mean_with_a_weight():
    relationship, y, _, _ = draw(2, 20, 8, False)
    rows, second = np.arange(20), y[:10] + 1
    for form in LineForm, MarkerForm:
        repeated = Solution(form(relationship, np.r_[rows, rows[:10]]), np.r_[y, second], 1)
        averaged = Solution(
            form(relationship, rows, np.r_[[2.0] * 10, [1.0] * 10]), np.r_[y[:10] + 0.5, y[10:]], 1
        )
        np.testing.assert_allclose(repeated.predict(rows), averaged.predict(rows))


def populations(wheat, kind):
    rng, dosages = np.random.default_rng(0), np.array(wheat.markers, float)
    if kind == "clones":  # 30 lines, each twenty times over with a few errors
        dosages = np.where(rng.random(dosages.shape) < 0.002, 1, dosages[np.arange(599) % 30])
    if kind == "two species":
        dosages[:300, 100:], dosages[300:, 100:] = 0, 2
    return dosages[:, :200] if kind == "few markers" else dosages


@pytest.mark.parametrize("method", ["reml", "bayes"])
@pytest.mark.parametrize("noise", [1, 0.3, 0.1, 0.001])
@pytest.mark.parametrize("kind", ["wheat", "clones", "two species", "few markers"])
def test_single_precision_agrees_with_double(wheat, kind, noise, method):
    rng, dosages = np.random.default_rng(1), populations(wheat, kind)
    genetic = dosages @ rng.normal(size=dosages.shape[1])
    y, old, everyone = (
        1000 + genetic / genetic.std() + noise * rng.normal(size=599),
        np.arange(500),
        np.arange(599),
    )
    single, double = (
        fit_gblup(from_markers(dosages, 500, dtype), old, y[old], method)
        for dtype in (np.float32, np.float64)
    )
    for variance in "genetic_variance", "residual_variance":
        assert getattr(single, variance) == pytest.approx(getattr(double, variance), abs=1e-3 * y.var())
    np.testing.assert_allclose(
        single.predict(everyone), double.predict(everyone), rtol=0, atol=1e-4 * y.std()
    )
    np.testing.assert_allclose(
        single.moments(everyone)[1], double.moments(everyone)[1], rtol=0, atol=1e-3 * y.var()
    )
    np.testing.assert_allclose(
        *(held_out(fit.solution, old % 10) for fit in (single, double)), rtol=0, atol=1e-4 * y.std()
    )


def test_the_smaller_form_is_taken_and_a_huge_one_refused():
    tall = from_markers(np.random.default_rng(0).normal(size=(3000, 5)))
    assert smaller_form(tall, np.arange(3000)).matrix.shape == (5, 5)
    assert "_kinship" not in vars(tall)
    with pytest.raises(InputError, match=r"A model of 3,000,000 lines needs about [\d,.]+ GB"):
        smaller_form(KinshipRelationship(np.eye(3), np.ones(3)), np.arange(3_000_000) % 3)


@pytest.mark.parametrize("start", range(0, 400, 20))
def test_reml_finds_the_peak_of_a_flat_likelihood(wheat, start):
    rows, y = np.arange(20), wheat.phenotypes["GY_E1"].to_numpy()[start : start + 20]
    fit = fit_gblup(from_markers(wheat.markers.to_numpy(float)[start : start + 20]), rows, y)
    terms = likelihood_terms(fit.reduction, np.column_stack([np.ones(20), y]))
    ours, *others = restricted_likelihood(terms(np.r_[np.log(fit.ratio), np.linspace(-12, 12, 2401)]), 19)
    assert ours > max(others) - 1e-6


def test_a_tall_and_ill_conditioned_fit_stays_single_and_agrees():
    programme = gsnb.simulate(8000, 400, founders=4, families=4, heritability=0.8)
    dosages, y, rows = (
        programme.markers.to_numpy(float),
        programme.phenotypes.to_numpy()[:, 0],
        np.arange(8000),
    )
    single, double = (
        fit_gblup(from_markers(dosages, None, dtype), rows, y, "bayes") for dtype in (np.float32, np.float64)
    )
    assert (
        single.reduction.form.matrix.dtype == np.float32
        and single.reduction.extremes[1] > 3000 * single.ratio
    )
    np.testing.assert_allclose(single.moments(rows), double.moments(rows), rtol=0, atol=1e-4 * y.std())


@pytest.mark.filterwarnings("error")
def test_a_line_at_the_centre_of_the_population_has_no_reliability():
    kinship = np.array([[1.0, -1, 0], [-1, 1, 0], [0, 0, 0]])
    assert textbook_blup(kinship, np.array([8.0, 4.0]), noise=1.0).reliability[2] == 0


def test_dosages_and_missing_calls_of_reference_and_new_lines():
    trained = from_markers(np.array([[0, 2, np.nan], [2, 0, 2], [2, 2, 0], [0, 0, 1]]))
    new = CentredMarkers(Genotypes.of(np.array([[np.nan, 2, np.nan]])), trained.markers.means)
    extended, rows, columns = trained.extended(new), np.array([4, 0, 1]), np.array([1, 2])
    assert extended.dosages(rows, columns).tolist() == [[1, 0], [1, 0], [-1, 1]]
    assert extended.missing(rows, np.array([0, 2])).tolist() == [1, 0.5, 0]
