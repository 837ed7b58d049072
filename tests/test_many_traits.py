"""Traits with gaps of their own get the fits that they would get alone."""

import numpy as np
import pandas as pd
import pytest

import gsnb
from gsnb.models.forms import LineForm
from gsnb.models.gblup import fit_gblup
from gsnb.models.many_traits import Spectrum
from gsnb.models.relationship import from_markers
from gsnb.selection import training_sets


@pytest.fixture(scope="module")
def spectrum(wheat):
    return Spectrum(LineForm(from_markers(wheat.markers.to_numpy(float)), np.arange(599)))


@pytest.mark.parametrize("method", ["reml", "bayes"])
@pytest.mark.parametrize("noise", [0.3, 1, 100])
def test_a_fit_is_as_by_its_own_reduction(spectrum, method, noise):
    rng, base, lines = np.random.default_rng(0), spectrum.form.relationship, spectrum.form.rows
    rows, weights = np.flatnonzero(rng.random(599) > 0.01), rng.choice([1, 1, 1, 0.7], 599)
    y = 50 + base.features(rows) @ rng.normal(size=base.n_features) + rng.normal(0, noise, len(rows))
    fit, exact = spectrum.fit(rows, weights[rows], y, method), fit_gblup(base, rows, y, method, weights[rows])
    ours, right = fit.moments(lines), exact.moments(lines)
    np.testing.assert_allclose(ours.mean, right.mean, rtol=0, atol=2e-4 * y.std())
    np.testing.assert_allclose(ours.variance**0.5, right.variance**0.5, rtol=0, atol=2e-4 * y.std())


def test_what_it_cannot_fit_well_it_declines(spectrum, wheat):
    base, lines = spectrum.form.relationship, spectrum.form.rows
    noiseless = base.features(lines) @ np.random.default_rng(0).normal(size=base.n_features)
    assert spectrum.fit(lines, None, noiseless, "reml") is None
    unrelated = np.flatnonzero(base.block(lines, lines)[:, 100] < 0.2)
    assert spectrum.fit(unrelated, None, wheat.phenotypes.to_numpy()[unrelated, 0], "reml") is None


def test_a_study_of_many_traits_is_as_without_the_spectrum(wheat, monkeypatch):
    rng, calls, fit = np.random.default_rng(0), [], Spectrum.fit
    values = pd.concat([wheat.phenotypes.add_suffix(copy) for copy in "abc"], axis=1)
    values = values.mask(rng.random(values.shape) < 0.01).iloc[:, :10]
    options = {"model": "RO", "weights": dict.fromkeys(values, 1), "folds": 2, "progress": False}
    monkeypatch.setattr(Spectrum, "fit", lambda *given: calls.append(fit(*given)) or calls[-1])
    near = gsnb.select_lines(wheat.markers, values, **options)
    monkeypatch.setattr(training_sets, "FEWEST_NEAR", 100)
    exact = gsnb.select_lines(wheat.markers, values, **options)

    assert len(calls) == 10 and all(calls)
    ours, right = (each.table.set_index(["trait", "line"]).sort_index() for each in (near, exact))
    columns = ["predicted", "std_error", "p_top"]
    np.testing.assert_allclose(ours[columns], right[columns], rtol=0, atol=2e-4)
    assert ours["advance"].equals(right["advance"])


@pytest.mark.parametrize("model", ["RO", "joint"])
def test_studying_fewer_traits_changes_neither_the_list_nor_what_it_says(wheat, model):
    families = pd.Series(np.arange(150) // 30, wheat.markers.index[:150])
    options = {"model": model, "weights": dict.fromkeys(wheat.phenotypes, 1), "family": families, "folds": 3}
    whole, brief = (
        gsnb.select_lines(wheat.markers[:200], wheat.phenotypes[:150], most_studied=most, **options)
        for most in (None, 2)
    )
    for name in "table", "expectation", "families":
        pd.testing.assert_frame_equal(getattr(brief, name), getattr(whole, name))
    assert brief.findings == whole.findings
    assert list(brief.study.summary["trait"]) == list(wheat.phenotypes)[:2]
    pd.testing.assert_series_equal(brief.study.predictions["p_top"], whole.study.predictions["p_top"][:300])
