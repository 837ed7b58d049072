"""The kernel mixture through landmarks, against dense algebra and against the exact fit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsnb
from gsnb.concepts.gblup import textbook_blup
from gsnb.inputs.genotypes.source import CentredMarkers, Genotypes
from gsnb.models import low_rank
from gsnb.models.held_out import held_out
from gsnb.models.kernels import Kernels
from gsnb.models.low_rank import MOST_EXACT, fit_low_rank, takes_low_rank
from gsnb.models.mixture import fit_mixture
from gsnb.models.relationship import KinshipRelationship, from_markers

LINES, TRAINED = np.arange(120), np.arange(100)


@pytest.fixture(scope="module")
def case():
    """Dosages, with missing calls, of 120 lines; and the phenotypes and weights of the first 100."""
    rng = np.random.default_rng(0)
    dosages = rng.choice([0.0, 2.0], size=(120, 30))
    y = (dosages @ rng.normal(size=30) + 3 * dosages[:, 0] * dosages[:, 1])[:100] + rng.normal(0, 4, 100)
    return np.where(rng.random(dosages.shape) < 0.05, np.nan, dosages), y, rng.uniform(0.5, 2, 100)


@pytest.mark.parametrize("names", [("additive", "epistatic", "gaussian"), ("gaussian",)])
def test_the_fit_is_the_textbook_on_its_features_and_remainder(case, names):
    dosages, y, weights = case
    base = from_markers(dosages)
    fit = fit_low_rank(base, TRAINED, y, weights, names, landmarks=40)
    features, remainder = fit.features.of(base, LINES)
    features[:100], remainder[:100] = fit.features.features(TRAINED), fit.features.basis.remainder
    K, noise = (
        features @ features.T + np.diag(remainder),
        fit.residual_variance / fit.genetic_variance / weights,
    )
    plain, found = textbook_blup(K, y, noise), fit.moments(LINES)

    assert remainder.mean() > 0.02
    assert found.mean == pytest.approx(plain.mean)
    assert found.reliability[100:] == pytest.approx(plain.reliability[100:])
    assert found.variance == pytest.approx(fit.genetic_variance * plain.variance)
    hidden = held_out(fit.solution, TRAINED // 90 - 1)[90:]
    assert hidden == pytest.approx(textbook_blup(K, y[:90], noise[:90]).mean[90:100])


def test_later_lines_are_predicted_as_if_they_had_come_with_the_rest(case):
    dosages, y, _ = case
    together, alone = from_markers(dosages, n_reference=100), from_markers(dosages[:100])
    extended = alone.extended(CentredMarkers(Genotypes.of(dosages[100:]), alone.markers.means))
    later = fit_low_rank(alone, TRAINED, y, landmarks=40).moments(LINES[90:], relationship=extended)
    assert np.allclose(later, fit_low_rank(together, TRAINED, y, landmarks=40).moments(LINES[90:]))


def test_half_of_the_wheat_lines_as_landmarks_predict_much_as_all_do(wheat):
    base, y = from_markers(wheat.markers.to_numpy(float)), wheat.phenotypes.mean(axis=1).to_numpy()
    new, old = np.split(np.random.default_rng(0).permutation(599), [150])
    exact = fit_mixture(Kernels(base, old), y[old]).predict(new)
    assert np.corrcoef(exact, fit_low_rank(base, old, y[old], landmarks=225).predict(new))[0, 1] > 0.95


def test_only_many_lines_with_fewer_markers_take_landmarks():
    few, many = (from_markers(np.eye(2, markers)) for markers in (10, 2 * MOST_EXACT))
    assert takes_low_rank(few, MOST_EXACT + 1) and not takes_low_rank(few, MOST_EXACT)
    assert not takes_low_rank(many, MOST_EXACT + 1)
    assert not takes_low_rank(KinshipRelationship(np.eye(2), np.ones(2)), 10 * MOST_EXACT)


def test_a_model_through_landmarks_is_saved_and_restored_as_such(wheat, tmp_path, monkeypatch):
    markers, yields = wheat.markers.iloc[:150, ::20], wheat.phenotypes["GY_E1"][:120]
    with monkeypatch.context() as patch:
        patch.setattr(low_rank, "MOST_EXACT", 50)
        now = gsnb.select_lines(markers, yields, model="RK", folds=2)
    assert "landmark_shares" in now.ranker.traits["GY_E1"].states["own"]
    now.save(tmp_path / "model.gsnb")
    pd.testing.assert_frame_equal(
        gsnb.predict_lines(tmp_path / "model.gsnb", markers).table, now.table, atol=1e-6
    )


def test_a_version_1_model_stays_exact_at_any_size(wheat, monkeypatch):
    monkeypatch.setattr("gsnb.selection.mixed_models.takes_low_rank", lambda *_: True)
    monkeypatch.setattr(
        "gsnb.selection.mixed_models.fit_low_rank", lambda *_, **__: pytest.fail("approximated")
    )
    gsnb.predict_lines(Path(__file__).parent / "stored/v1_kernels.gsnb", wheat.markers.iloc[::5, ::10])
