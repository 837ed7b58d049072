"""Model RK through the public functions, and the proof that it selects better than RO."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import gsnb
from gsnb.basics.messages import InputError


@pytest.fixture(scope="module")
def small(wheat):
    return wheat.markers[::4], wheat.phenotypes[::4][["GY_E1", "GY_E2"]]


def predictions(*tables, **options):
    return gsnb.evaluate(*tables, models="RK", probabilities=True, progress=False, **options).predictions


def means(markers, phenotypes):
    summary = gsnb.evaluate(markers, phenotypes, models=["R", "RO", "RK"], repeats=5, progress=False).summary
    assert len(summary) == 4 * 3
    return summary.groupby("model").mean(numeric_only=True)


def assert_beats_the_paper(found):
    assert found.loc["RK", "kappa"] >= 1.15 * found.loc["RO", "kappa"]
    assert found.loc["RK", "correlation"] >= 1.03 * found.loc["R", "correlation"]
    assert found.loc["RK", "selected"] == pytest.approx(0.2, abs=0.01)


@pytest.fixture(scope="module")
def on_wheat(wheat):
    return means(wheat.markers, wheat.phenotypes)


def test_rk_beats_ro_on_wheat(on_wheat):
    assert_beats_the_paper(on_wheat)


def test_rk_beats_ro_on_sixteen_traits(public_data, on_wheat):
    sets = [on_wheat, means(public_data / "eyt1/markers.csv.gz", public_data / "eyt1/phenotypes.csv")]
    sets += [
        means(data.markers, data.phenotypes) for data in map(gsnb.datasets.load, ["groundnut", "indica"])
    ]
    assert_beats_the_paper(sum(sets) / 4)
    for found in sets:
        assert found.loc["RK", "kappa"] > found.loc["RO", "kappa"] - found.loc["RO", "kappa_se"]


def test_no_test_phenotype_reaches_the_shares_or_the_cut(small):
    markers, phenotypes = small
    before, altered = predictions(markers, phenotypes), phenotypes.copy()
    first = before["fold"] == 1
    altered.loc[before["line"][first].unique()] *= -5
    after, columns = predictions(markers, altered), ["score", "p_top", "threshold", "cut"]

    pd.testing.assert_frame_equal(after[columns][first], before[columns][first], check_exact=True)
    assert not np.allclose(after["score"][~first], before["score"][~first])


def test_a_kinship_gives_what_its_markers_give(small):
    markers, phenotypes = small
    quality = gsnb.Quality(min_maf=0)
    by_markers = predictions(markers, phenotypes, quality=quality)
    pd.testing.assert_frame_equal(
        predictions(None, phenotypes, kinship=gsnb.grm(markers)), by_markers, atol=1e-4
    )


def test_probabilities_are_calibrated(wheat):
    lines = predictions(wheat.markers, wheat.phenotypes)
    fifths = lines.groupby(pd.qcut(lines["p_top"], 5), observed=True)[["p_top", "top"]].mean()
    errors = np.sqrt(fifths["p_top"] * (1 - fifths["p_top"]) / (len(lines) / 5))
    assert (abs(fifths["top"] - fifths["p_top"]) < 3 * errors).all()


@pytest.mark.parametrize("source", ["markers", "kinship"])
def test_a_saved_model_ranks_new_lines_as_the_original_did(small, tmp_path, source):
    markers, phenotypes = small
    given, new = {source: markers if source == "markers" else gsnb.grm(markers)}, markers.index[120:]
    ranking = gsnb.select_lines(
        **given, phenotypes=phenotypes["GY_E1"][:120], model="RK", candidates=new, progress=False
    )
    ranking.save(tmp_path / "model.gsnb")
    again = gsnb.predict_lines(tmp_path / "model.gsnb", **given, candidates=new)

    pd.testing.assert_frame_equal(again.table, ranking.table, atol=1e-6)
    assert ranking.table[["std_error", "reliability", "p_top"]].gt(0).all(axis=None)


@pytest.mark.parametrize(
    ("kernel", "names"),
    [
        ("gaussian", ["gaussian"]),
        ("epistatic", ["additive", "epistatic"]),
        ("mixture", ["additive", "epistatic", "gaussian"]),
    ],
)
def test_the_estimator_learns_an_interaction(kernel, names):
    rng = np.random.default_rng(0)
    X = rng.choice([0.0, 2.0], (300, 8))
    y = (X[:, 0] - 1) * (X[:, 1] - 1) + 0.3 * rng.normal(size=300)
    model = gsnb.GBLUP(kernel=kernel).fit(X[:200], y[:200])

    assert list(model.kernel_shares_) == names
    assert (
        model.score(X[200:], y[200:]) > 0.7 > 0.1 > gsnb.GBLUP().fit(X[:200], y[:200]).score(X[200:], y[200:])
    )
    assert not hasattr(model, "marker_effects_")
    with pytest.raises(InputError, match="'linear' or 'precomputed', not"):
        gsnb.TGBLUP(kernel=kernel).fit(X, y > 0)


def test_the_estimator_follows_scikit_learns_conventions():
    declared = {"check_sample_weight_equivalence_on_dense_data": "a weight is a precision, not a count"}
    check_estimator(gsnb.GBLUP(kernel="mixture"), expected_failed_checks=declared, on_skip=None)
