"""The shortcuts for thousands of equations and for very many new lines, against the exact forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gsnb
from gsnb.models import error_draws, subspace
from gsnb.models.forms import LineForm, MarkerForm
from gsnb.models.gblup import fit_gblup, fit_reduced
from gsnb.models.joint import estimates, single
from gsnb.models.reduction import Coordinates, Tridiagonal
from gsnb.models.relationship import MarkerRelationship, from_markers
from gsnb.models.solver import Solution
from gsnb.models.subspace import Subspace
from gsnb.selection import forecasts

OLD, NEW = np.arange(1000), np.arange(1000, 1300)


@pytest.fixture(scope="module")
def programme():
    return gsnb.simulate(1300, 900, families=26, founders=30)


@pytest.fixture(scope="module")
def dosages(programme):
    return programme.markers.sample(frac=1, random_state=0).to_numpy(float)


def by_line(ranking):
    """Without the ranks, which rounding may swap between near ties."""
    return ranking.table.drop(columns="rank").set_index("line").sort_index()


def trait(relationship, heritability):
    rng = np.random.default_rng(1)
    genetic = relationship.features(OLD) @ rng.normal(size=relationship.n_features)
    return (
        50
        + heritability**0.5 * genetic / genetic.std()
        + (1 - heritability) ** 0.5 * rng.normal(size=len(OLD))
    )


@pytest.mark.parametrize("method", ["reml", "bayes"])
@pytest.mark.parametrize("heritability", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("form", [LineForm, MarkerForm])
def test_a_subspace_gives_the_fit_of_a_whole_reduction(dosages, form, heritability, method):
    relationship, rng = from_markers(dosages, len(OLD)), np.random.default_rng(0)
    equations, y = form(relationship, OLD, rng.uniform(0.5, 3, len(OLD))), trait(relationship, heritability)
    X = np.column_stack([np.ones(1300), rng.normal(size=1300)])
    whole, within = (fit_reduced(each(equations), y, method, X[OLD]) for each in (Tridiagonal, Coordinates))
    assert (
        isinstance(within.reduction, Subspace) or heritability == 1
    )  # which starts again in double precision
    ours, exact = within.moments(NEW, X[NEW]), whole.moments(NEW, X[NEW])
    np.testing.assert_allclose(ours.mean, exact.mean, rtol=0, atol=1e-3)
    np.testing.assert_allclose(np.sqrt(ours.variance), np.sqrt(exact.variance), rtol=0.01)
    assert within.heritability == pytest.approx(whole.heritability, abs=1e-3)


@pytest.mark.parametrize("form", [LineForm, MarkerForm])
def test_a_validation_may_stop_at_one_factor(dosages, form, monkeypatch):
    relationship = from_markers(dosages, len(OLD))
    equations, y = form(relationship, OLD), trait(relationship, 0.3)
    monkeypatch.setattr(subspace, "MOST_CAREFUL", 0)
    careful, quick = (fit_reduced(Coordinates(equations), y, careful=each) for each in (True, False))
    assert (careful.reduction.factors, quick.reduction.factors) == (2, 1)
    np.testing.assert_allclose(quick.predict(NEW), careful.predict(NEW), rtol=0, atol=0.01)


def test_a_subspace_ignores_the_order_and_coding_of_the_markers(dosages):
    rng, y = np.random.default_rng(0), trait(from_markers(dosages, len(OLD)), 0.4)
    recoded = np.where(rng.random(900) < 0.5, dosages, 2 - dosages)[:, rng.permutation(900)]
    first, second = (
        fit_reduced(Coordinates(MarkerForm(from_markers(each, len(OLD)), OLD)), y).moments(NEW)
        for each in (dosages, recoded)
    )
    np.testing.assert_allclose(first, second, rtol=0, atol=2e-5)


@pytest.mark.parametrize("ratio", [0.02, 1, 30])
@pytest.mark.parametrize("rank", [900, 100])
@pytest.mark.parametrize("form", [LineForm, MarkerForm])
def test_sketched_errors_are_unbiased_and_within_three_percent(dosages, form, rank, ratio):
    rng, mixed = np.random.default_rng(0), dosages[:, np.arange(900) % rank]
    mixed[-20:] = 2 * rng.integers(2, size=(20, 900))  # unrelated to any training line
    relationship = from_markers(mixed, len(OLD))
    equations = form(relationship, OLD, rng.uniform(0.5, 3, len(OLD)))
    fit = replace(fit_reduced(Tridiagonal(equations), trait(relationship, 0.5)), ratio=ratio)
    rough, exact = fit.moments(NEW, rough=True), fit.moments(NEW)
    np.testing.assert_allclose(rough.mean, exact.mean, rtol=0, atol=1e-5)
    errors = np.sqrt(rough.variance / exact.variance) - 1
    assert abs(errors.mean()) < 0.01 and errors.std() < 0.03 and abs(errors[-20:]).max() < 0.03


def test_rough_errors_from_markers_need_no_kinship_of_the_new_lines(dosages, monkeypatch):
    relationship = from_markers(dosages, len(OLD))
    fit = fit_reduced(Tridiagonal(LineForm(relationship, OLD[100:])), trait(relationship, 0.3)[100:], "bayes")
    with relationship.remembering(room=1e7):
        by_kinship = fit.moments(NEW, rough=True)
    monkeypatch.setattr(LineForm, "profiles", None)
    np.testing.assert_allclose(fit.moments(NEW, rough=True), by_kinship, rtol=0, atol=1e-5)


@pytest.mark.parametrize("model", ["RO", "joint"])
def test_a_very_long_list_differs_only_in_its_errors(programme, model, monkeypatch, tmp_path):
    path, yields = tmp_path / "model.gsnb", programme.phenotypes.sample(900, random_state=0)
    gsnb.select_lines(programme.markers.loc[yields.index], yields, model=model, folds=2).save(path)

    def predicted():
        return by_line(gsnb.predict_lines(path, programme.markers, same_alleles=True))

    exact = predicted()
    monkeypatch.setattr(forecasts, "MOST_EXACT", 1000)
    monkeypatch.setattr(single, "WIDTH", 0)
    rough, same = predicted(), ["predicted", "breeding_value", "advance"]
    pd.testing.assert_frame_equal(rough[same], exact[same], rtol=0, atol=1e-6)
    for column in "std_error", "breeding_std_error":
        assert 0 < (rough[column] / exact[column]).std() < 0.03


@pytest.mark.parametrize("ratio", [0.02, 1])
def test_simulated_errors_are_unbiased_and_hold_those_of_the_fixed_effects(dosages, ratio):
    rng, relationship = np.random.default_rng(0), from_markers(dosages[:, ::3], len(OLD))
    X = np.column_stack([np.ones(1300), rng.normal(size=1300)])
    X[-20:, 1] *= 100  # so far out that the slope's error is nearly all
    form = MarkerForm(relationship, OLD, rng.uniform(0.5, 3, len(OLD)))
    solution = Solution(form, rng.normal(size=len(OLD)), ratio, X[OLD])
    Z, own = relationship.features(NEW), relationship.diagonal(NEW)
    draws = error_draws.ErrorDraws(error_draws.draw_errors(solution, 40_000), form.size)
    variance, reliability = draws.errors(Z @ draws.columns, own, X[NEW])
    exact = solution.errors(Z, own, X[NEW])
    np.testing.assert_allclose(variance, exact[0], rtol=5 * (2 / 40_000) ** 0.5)
    np.testing.assert_allclose(1 - reliability, 1 - exact[1], rtol=5 * (2 / 40_000) ** 0.5)


@pytest.mark.parametrize("model", ["RO", "joint"])
def test_a_very_large_model_predicts_from_its_stored_draws(programme, model, monkeypatch, tmp_path):
    markers, yields = programme.markers.iloc[:, ::6], programme.phenotypes.sample(1100, random_state=0)
    monkeypatch.setattr(estimates, "MOST_BY_LINES", 500)

    def selected(name):
        ranking = gsnb.select_lines(markers, yields, model=model, folds=2)
        ranking.save(tmp_path / name)
        return by_line(ranking)

    def predicted(name):
        return by_line(gsnb.predict_lines(tmp_path / name, markers, same_alleles=True))

    exact = selected("plain.gsnb")
    monkeypatch.setattr(error_draws, "MOST_EXACT", 1000)
    monkeypatch.setattr(error_draws, "FEWEST_MARKERS", 0)
    simulated, same = selected("draws.gsnb"), ["predicted", "breeding_value", "advance"]
    pd.testing.assert_frame_equal(simulated[same], exact[same], rtol=0, atol=1e-6)
    assert 0.02 < (simulated["std_error"] / exact["std_error"]).std() < 0.035  # about 1 / √(2 × 560)
    pd.testing.assert_frame_equal(predicted("plain.gsnb"), exact, atol=1e-4)
    monkeypatch.delattr(MarkerForm, "matrix")
    pd.testing.assert_frame_equal(predicted("draws.gsnb"), simulated, atol=1e-4)


def test_a_validation_checks_nearly_the_same_chances_from_few_draws(programme, monkeypatch):
    def hidden_lines():
        markers = programme.markers.iloc[:, ::3]
        return gsnb.select_lines(markers, programme.phenotypes, model="RO", folds=2).study.predictions

    exact = hidden_lines()
    monkeypatch.setattr(error_draws, "FEWEST_MARKERS", 0)
    rough = hidden_lines()
    pd.testing.assert_frame_equal(rough.drop(columns="p_top"), exact.drop(columns="p_top"), rtol=0, atol=1e-6)
    assert 0 < (rough["p_top"] - exact["p_top"]).abs().max() < 0.02


def test_single_precision_is_enough_for_the_kinship_of_very_many_new_lines(dosages, monkeypatch):
    def predicted():
        relationship = from_markers(dosages, 300)
        y = relationship.features(OLD[:300]) @ np.cos(np.arange(900))  # no noise, which is the hardest case
        return np.array(fit_gblup(relationship, OLD[:300], y / y.std()).moments(NEW))

    double = predicted()
    monkeypatch.setattr("gsnb.models.relationship.MOST_EXACT", 500)
    assert 0 < abs(predicted() - double).max() < 1e-4


def test_the_kinship_of_new_lines_is_computed_once_for_all_traits(dosages, monkeypatch):
    plain, remembering = (from_markers(dosages, len(OLD)) for _ in range(2))
    expected, asked, compute = plain.block(NEW, OLD), [], MarkerRelationship.against_reference
    monkeypatch.setattr(
        MarkerRelationship, "against_reference", lambda self, rows: asked.extend(rows) or compute(self, rows)
    )
    with remembering.remembering(room=1e7):
        for at in np.arange(200), np.arange(100, 300), np.arange(300)[::-3]:
            np.testing.assert_allclose(remembering.block(NEW[at], OLD), expected[at], atol=1e-5)
            np.testing.assert_allclose(remembering.diagonal(NEW[at]), plain.diagonal(NEW[at]), atol=1e-5)
    assert sorted(asked) == NEW.tolist()


def test_a_table_by_environment_that_is_too_long_keeps_the_best_lines(wheat, monkeypatch):
    cells = (
        wheat.phenotypes[:150]
        .rename_axis("line")
        .reset_index()
        .melt("line", var_name="environment", value_name="GY")
    )
    whole = gsnb.select_lines(wheat.markers, cells, folds=2)
    monkeypatch.setattr(forecasts, "MOST_CELLS", 4 * 50)
    short = gsnb.select_lines(wheat.markers, cells, folds=2).environments.set_index(["line", "environment"])
    assert set(short.index.unique("line")) == set(whole.table["line"][:50])
    expected, columns = (
        whole.environments.set_index(["line", "environment"]).loc[short.index],
        ["predicted", "std_error"],
    )
    np.testing.assert_allclose(short[columns], expected[columns], atol=1e-5)
