"""The joint model against its dense form, against simulated truth, and on tables that break other software."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joint_models import awkward_table, dense_prediction, draw, family_markers, responses_of
from scipy.optimize import minimize

import gsnb
from gsnb import InputError
from gsnb.models.gblup import fit_gblup
from gsnb.models.joint import equations, estimates, several
from gsnb.models.joint.basis import basis_of
from gsnb.models.joint.covariances import Simulation, interchangeable, refine
from gsnb.models.joint.kernel import Kernel
from gsnb.models.joint.model import Lines, fit_joint, restore_joint
from gsnb.models.joint.responses import tabulate
from gsnb.models.joint.targets import each_column, new_environment
from gsnb.models.joint.whole import WholeKernel, centred_times, solve_whole
from gsnb.models.relationship import from_markers

SHAPES = [(1, 0, True), (1, 0, False), (3, 0, True), (4, 0, False), (1, 1, False), (2, 2, True)]


@pytest.mark.parametrize("shape", SHAPES)
def test_predictions_and_errors_equal_the_dense_ones(shape):
    base, responses, lines = awkward_table(*shape)
    fit = fit_joint(base, responses)
    mean, variance = dense_prediction(fit.total, lines, new_environment(fit.table, fit.G, fit.R))
    found = fit.moments(lines)

    assert fit.converged and fit.summary.large_share > 0.1
    assert np.allclose(found.mean, mean, atol=2e-3) and np.allclose(found.mean, fit.predict(lines))
    # The errors come from draws, and are good to a few percent.
    assert np.mean((np.sqrt(found.variance / variance) - 1) ** 2) < 0.03**2


@pytest.mark.parametrize("shape", SHAPES[2:])
def test_with_many_draws_every_cell_and_its_error_equal_the_dense_ones(shape, monkeypatch):
    monkeypatch.setattr(several.SeveralResponses, "_draws_needed", lambda *_: 3000)
    base, responses, lines = awkward_table(*shape)
    fit = fit_joint(base, responses)
    mean, variance = dense_prediction(fit.total, lines, each_column(fit.table, fit.G, fit.R))
    cells, errors = fit.cells(lines, errors=True)

    assert np.allclose(cells[:, 0], mean, atol=2e-3)
    assert np.allclose(errors[:, 0], np.sqrt(variance), rtol=0.05)


def test_the_errors_of_a_balanced_table_are_exact():
    base, rng = from_markers(family_markers(100)), np.random.default_rng(0)
    values = np.sum(draw(base.features(np.arange(100)), 0.5 + np.eye(3) / 4, np.eye(3), rng), axis=0)
    values[80:] = np.nan
    responses, lines = responses_of(values)
    fit = fit_joint(base, responses)
    _, variance = dense_prediction(fit.total, lines, new_environment(fit.table, fit.G, fit.R))

    assert np.allclose(fit.moments(lines).variance, variance, rtol=2e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_held_out_predictions_equal_dense_ones_without_the_fold(shape):
    base, responses, lines = awkward_table(*shape)
    fit = fit_joint(base, responses)
    folds = np.where(responses.rows >= 0, np.arange(len(responses.rows)) % 4, -1)
    found, targets = fit.held_out(folds), new_environment(fit.table, fit.G, fit.R)

    assert np.isnan(found[folds < 0]).all()
    for fold in 0, 3:
        kept = fit.table.observed & ~np.outer(folds == fold, fit.table.trait == 0)
        mean = dense_prediction(fit.total, lines, targets, kept)[0][lines.tested >= 0]
        assert np.allclose(found[folds == fold], mean[folds == fold], atol=0.03)


def dense_reml(table, K):
    """G and R that maximise the restricted likelihood, by its gradient in their Cholesky factors."""
    (line, column), t = np.nonzero(table.observed), len(table.trait)
    kernels = K[np.ix_(line, line)], (line[:, None] == line).astype(float)
    X, y, of_column = table.design[column], table.values[line, column], np.eye(t)[column]

    def deviance(flat):
        roots = flat.reshape(2, t, t)
        V = sum(kernel * (L @ L.T)[np.ix_(column, column)] for kernel, L in zip(kernels, roots, strict=True))
        W = np.linalg.inv(V := V + np.diag(table.errors[line, column]))
        P = W - W @ X @ np.linalg.solve(X.T @ W @ X, X.T @ W)
        slope = P - np.outer(P @ y, P @ y)
        slopes = [2 * of_column.T @ (slope * kernel) @ of_column for kernel in kernels] @ roots
        return np.linalg.slogdet(V)[1] + np.linalg.slogdet(X.T @ W @ X)[1] + y @ P @ y, slopes.ravel()

    roots = minimize(deviance, np.tile(0.7 * np.eye(t).ravel(), 2), jac=True, method="L-BFGS-B").x
    return [L @ L.T for L in roots.reshape(2, t, t)]


def test_without_the_prior_g_and_r_are_those_of_dense_reml():
    """With lines enough for REML's G to be of full rank: towards a singular one the steps only creep."""
    base, rng, rows = from_markers(family_markers(300)), np.random.default_rng(1), np.arange(300)
    G, R = 2 * np.array([[1, 0.4, -0.2], [0.4, 1.2, 0], [-0.2, 0, 0.8]]), 0.3 + 0.6 * np.eye(3)
    values = np.sum(draw(base.features(rows), G, R, rng), axis=0)
    values[rows[::2], rng.integers(3, size=150)] = np.nan
    table = tabulate(responses_of(values, rng.uniform(0, 0.2, values.shape))[0])
    simulation = Simulation(table, basis_of(base, Kernel(np.array([1.0, 0, 0]), 2.0), rows, rows), 1000, rng)
    *found, converged = refine(simulation, interchangeable(simulation, 0.5), 0, tolerance=3e-3, most=60)
    dense = dense_reml(table, base.block(rows, rows))

    assert converged and np.linalg.eigvalsh(dense).min() > 0.01
    assert np.allclose(found, dense, atol=0.02)


def test_simulated_correlations_are_recovered():
    base, rng = from_markers(family_markers(700, 300)), np.random.default_rng(0)
    zone = np.array([0, 0, 0, 1, 1, 1])
    G = np.where(zone[:, None] == zone, 0.8, -0.3) + 0.2 * np.eye(6)
    genetic, _ = draw(base.features(np.arange(700)), G, G, rng)
    values = genetic + rng.normal(0, 0.7, genetic.shape)
    values[rng.random(values.shape) < 0.3] = np.nan
    errors = fit_joint(base, responses_of(values, 0.49)[0]).correlations - np.corrcoef(genetic.T)

    assert np.sqrt(np.mean(errors[np.triu_indices(6, 1)] ** 2)) < 0.1


@pytest.mark.parametrize("t", [1, 3])
def test_marker_effects_give_the_breeding_values(t):
    base, responses, lines = awkward_table(t)
    fit, new = fit_joint(base, responses), (lines.tested < 0) & (lines.rows >= 0)
    summed = base.dosages(lines.rows[new], np.arange(base.n_features)) @ fit.marker_effects

    assert np.ptp(summed - fit.breeding_values(lines).mean[new]) < 1e-3 * summed.std()


@pytest.mark.parametrize("t", [1, 3])
def test_intervals_allow_for_missing_calls(t):
    covered, wider = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        markers = rng.permutation(family_markers(300, seed=seed))
        merit = from_markers(markers).features(np.arange(300)) @ rng.normal(size=200)
        values = merit[:, None] + rng.normal(0, 0.5, (300, t))
        values[200:] = np.nan
        responses, lines = responses_of(values, 0.25)
        fit = fit_joint(from_markers(markers, 200), responses)
        calls = markers.copy()
        calls[200:][rng.random((100, 200)) < 0.7] = np.nan
        full, sparse = fit.moments(lines), fit.moments(lines, relationship=from_markers(calls, 200))
        covered.append(((sparse.mean - merit) ** 2 < 1.96**2 * sparse.variance)[200:])
        wider.append((sparse.variance > full.variance)[200:])

    assert np.all(wider) and 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("t", [1, 3])
def test_a_line_with_neither_markers_nor_records_is_average_and_unknown(t):
    base, responses, lines = awkward_table(t)
    fit = fit_joint(base, responses)
    found, nobody = fit.moments(lines), fit.moments(Lines(np.array([-1]), np.array([-1])))

    assert abs(nobody.mean - found.mean[lines.tested >= 0].mean()) < 0.1 * found.mean.std()
    assert nobody.reliability == 0 and nobody.variance >= np.quantile(found.variance, 0.95)


@pytest.mark.parametrize("shape", SHAPES[::2])
def test_a_restored_fit_is_the_same(shape):
    base, responses, lines = awkward_table(*shape)
    fit = fit_joint(base, responses)
    again = restore_joint(awkward_table(*shape)[0], responses, fit.state())

    assert np.allclose(again.moments(lines), fit.moments(lines), atol=1e-5)
    assert np.allclose(again.breeding_values(lines), fit.breeding_values(lines), atol=1e-5)


def test_a_careful_fit_owes_less_to_its_seed(wheat):
    base, responses = (
        from_markers(wheat.markers.to_numpy(float)),
        responses_of(wheat.phenotypes.to_numpy())[0],
    )
    quick, careful = (
        np.std([fit_joint(base, responses, seed, careful).G for seed in range(8)], axis=0).mean()
        for careful in (False, True)
    )
    assert careful < 0.7 * quick


def test_a_fit_owes_nothing_to_the_traits_before_it():
    markers, rng = family_markers(120), np.random.default_rng(0)
    base, features = from_markers(markers), from_markers(markers).features(np.arange(120))
    tables = [np.sum(draw(features, 1 + np.eye(2), np.eye(2), rng), axis=0) for _ in range(4)]
    for responses, lines in map(responses_of, tables):
        alone = fit_joint(from_markers(markers), responses)
        assert np.array_equal(fit_joint(base, responses).moments(lines), alone.moments(lines))


@pytest.fixture(scope="module")
def many_lines():
    """Three environments of 600 lines in many families, 200 new lines, and everyone's merit."""

    markers = gsnb.simulate(800, 300, families=40, founders=30).markers.to_numpy(float)
    rng = np.random.default_rng(0)
    features = from_markers(markers).features(np.arange(800))
    merit = features @ rng.normal(size=300)
    values = merit[:, None] + np.sum(draw(features, np.eye(3) / 4, 2 * np.eye(3), rng), axis=0)
    values[(rng.random(values.shape) < 0.2) | (np.arange(800) % 4 == 0)[:, None]] = np.nan
    return markers, values, merit


@pytest.mark.parametrize(("t", "regime"), [(3, "low rank"), (3, "markers"), (1, "markers")])
def test_beyond_the_exact_size_it_is_as_accurate_as_gblup(many_lines, monkeypatch, t, regime):
    markers, values, merit = many_lines
    monkeypatch.setattr(several, "MOST_LANDMARKS", 100)
    monkeypatch.setattr(estimates, "MOST_BY_LINES", 400 if regime == "markers" else 6000)
    base, (responses, lines) = from_markers(markers), responses_of(values[:, :t])
    fit, new = fit_joint(base, responses), lines.tested < 0
    found = fit.moments(lines)
    plain = fit_gblup(base, responses.rows, np.nanmean(responses.values, axis=1)).predict(lines.rows)
    ours, theirs = (np.corrcoef(each[new], merit[new])[0, 1] for each in (found.mean, plain))
    dense = dense_prediction(fit.total, lines, new_environment(fit.table, fit.G, fit.R))

    assert fit.converged and fit.summary.regime == regime and ours > theirs - 0.01
    assert np.allclose(found.mean, dense[0], atol=0.02)
    assert np.allclose(fit.together(lines)[0], [fit.breeding_values(lines), found], atol=1e-4)
    again = restore_joint(base, responses, fit.state())
    assert (again.additive is again.total) == (regime == "markers")
    # What the landmarks miss counts as unknown, so the errors are on the safe side.
    assert 0.97 < np.sqrt(found.variance / dense[1]).mean() < 1.25


def no_complete_row(values, rng):
    values[np.arange(len(values)), rng.integers(values.shape[1], size=len(values))] = np.nan


def no_line_twice(values, rng):
    values[np.arange(len(values))[:, None] % values.shape[1] != np.arange(values.shape[1])] = np.nan


def copied_environments(values, rng):
    values[:, 1:] = values[:, :1]


def opposite_environments(values, rng):
    values[:, 1::2] = -values[:, :1]


def one_record(values, rng):
    values[1:, -1] = np.nan


def all_tiny(values, rng):
    values[6:] = np.nan


def one_constant(values, rng):
    values[:, -1] = 3


def all_constant(values, rng):
    values[:] = 3


def scores(values, rng):
    values[:] = values > 1.5


def one_wild_value(values, rng):
    values[0, 0] = 1e6


def other_units(values, rng):
    values *= 10.0 ** rng.integers(-6, 7, values.shape[1])


FAULTS = [no_complete_row, no_line_twice, copied_environments, opposite_environments, one_record, all_tiny]
FAULTS += [one_constant, all_constant, scores, one_wild_value, other_units]


def assert_fits(faults, t, secondary, variances, markers, seed):
    rng, base = np.random.default_rng(seed), from_markers(rng_markers(markers, seed))
    values = np.sum(draw(base.features(np.arange(60)), 1 + np.eye(t), np.eye(t), rng), axis=0)
    values[50:] = np.nan
    for fault in faults:
        fault(values[:50], rng)
    values = values[:, ~np.isnan(values).all(axis=0)]
    trait = np.arange(values.shape[1]) >= max(values.shape[1] - secondary, 1)
    responses, lines = responses_of(values, variances, trait=trait.astype(int))
    if (~np.isnan(values[:, ~trait])).any(axis=1).sum() < 3:
        return
    fit = fit_joint(base, responses)
    found = [*fit.moments(lines), *fit.breeding_values(lines), *fit.cells(lines, errors=True)]
    found += [fit.correlations, fit.marker_effects, fit.held_out(np.arange(len(responses.rows)) % 3)]

    assert all(np.isfinite(each).all() for each in found) and found[1].min() >= 0
    reach = np.nanmax(values[:, ~trait]) - np.nanmin(values[:, ~trait])
    assert abs(found[0] - np.nanmean(values[:, ~trait])).max() <= 2 * reach + 1e-6


def rng_markers(count, seed):
    """Sixty lines, of which the first ten are five pairs of twins."""
    markers = np.random.default_rng(seed).choice([0.0, 2.0], size=(60, count))
    markers[:5] = markers[5:10]
    return markers


@pytest.mark.parametrize("variances", [np.nan, 0.3])
@pytest.mark.parametrize("fault", FAULTS)
def test_it_never_fails_on(fault, variances):
    assert_fits([fault], 4, 0, variances, 40, 0)


@given(
    st.lists(st.sampled_from(FAULTS), max_size=3),
    st.integers(2, 8),
    st.integers(0, 2),
    st.sampled_from([np.nan, 0.0, 0.3, 1e4]),
    st.sampled_from([4, 40, 200]),
    st.integers(0, 100),
)
def test_nor_on_several_faults_at_once(faults, t, secondary, variances, markers, seed):
    assert_fits(faults, t, secondary, variances, markers, seed)


def test_two_lines_are_refused():
    with pytest.raises(InputError, match="at least 3 lines"):
        fit_joint(from_markers(family_markers(50)), responses_of(np.array([[1.0, 2], [3, 5]]))[0])


@pytest.mark.parametrize("inner", [1e-5, 1e-2, 0.3])
def test_the_whole_kernel_is_solved_however_rough_its_preconditioner(many_lines, monkeypatch, inner):
    markers, values, _ = many_lines
    monkeypatch.setattr(several, "MOST_LANDMARKS", 100)
    fit = fit_joint(base := from_markers(markers), responses_of(values)[0])
    found, near = fit.total.estimates, fit.total.posterior.equations
    monkeypatch.setattr(near, "solve", lambda cells, _, solve=near.solve: solve(cells, inner))
    whole = WholeKernel(base, fit.table, found.kernel, False)
    alpha, means, converged = solve_whole(whole, fit.table, fit.G, fit.R, near)
    genetic = centred_times(whole, alpha)[0] + whole.remainder[:, None] * alpha
    residual = fit.table.values - means - genetic @ fit.G - alpha @ fit.R - fit.table.errors * alpha

    assert converged and np.nanstd(residual) < 1e-3 * np.nanstd(fit.table.values)


def test_skipping_the_missing_cells_of_a_sparse_table_changes_nothing(monkeypatch):
    base, rng = from_markers(family_markers(150)), np.random.default_rng(0)
    values = np.sum(draw(base.features(np.arange(150)), 0.5 + np.eye(12) / 4, np.eye(12), rng), axis=0)
    values[(np.arange(150)[:, None] + np.arange(12)) % 12 > 1] = np.nan
    (responses, lines), found = responses_of(values), []
    for picking in 0, 10**6:  # every product column by column, and none
        monkeypatch.setattr(equations, "PICKING", picking)
        fit = fit_joint(base, responses)
        found.append([*fit.moments(lines), fit.held_out(np.arange(150) % 10)])
    np.testing.assert_allclose(*found, atol=1e-4)
