"""The simulator, and the models against its known truth."""

import numpy as np
import pandas as pd
import pytest

import gsnb
from gsnb.inputs.simulate import simulate


def test_a_seed_repeats_and_the_lines_do_not_depend_on_the_heritability():
    one, again, noisier, other = (
        simulate(40, 60, heritability=h2, seed=seed) for h2, seed in [(0.5, 0), (0.5, 0), (0.1, 0), (0.5, 1)]
    )
    assert one.phenotypes.equals(again.phenotypes) and one.markers.equals(noisier.markers)
    assert not one.markers.equals(other.markers)
    assert set(np.unique(one.markers)) == {0, 2} and one.families.value_counts().tolist() == [4] * 10


@pytest.mark.parametrize("heritability", [0, 0.3, 1])
def test_the_variances_are_those_asked_for(heritability):
    made = simulate(20_000, 10, heritability=heritability)
    assert made.genetic_values.var(ddof=0) == pytest.approx(heritability)
    assert (made.phenotypes["yield"] - made.genetic_values).var() == pytest.approx(1 - heritability, rel=0.04)


def test_linkage_follows_haldane_and_stops_between_chromosomes():
    markers = simulate(10_000, 990, families=1, genes=10, chromosomes=2, morgans=1).markers
    places = np.flatnonzero(markers.nunique() > 1)
    found = np.abs(np.corrcoef(markers.iloc[:, places].T))
    linked = np.exp(-2 * np.abs(places[:, None] - places) / 495)  # 1 − 2r, but for the few genes between
    first, second = places < 490, places >= 500
    assert np.abs(found - linked)[np.ix_(first, first)].max() < 0.05
    assert found[np.ix_(first, second)].max() < 0.05


def test_lines_that_share_more_parents_are_more_alike():
    made = simulate(300, 2000, families=[(0, 1), (2, 0), (3, 4)])
    dosages = made.markers.to_numpy().reshape(3, 100, -1)
    apart = [np.mean(dosages[0, :50] != family[50:]) for family in dosages]
    assert np.array(apart) / apart[2] == pytest.approx([0.5, 0.75, 1], abs=0.06)


@pytest.mark.parametrize(
    "options",
    [
        {"lines": 1},
        {"heritability": 50},
        {"morgans": -1},
        {"families": 0},
        {"families": 4, "founders": 3},
        {"families": [(0, 0)]},
        {"families": [(0, 20)]},
        {"families": []},
        {"lines": 10**9, "markers": 10**6},
    ],
)
def test_refusals(options):
    with pytest.raises(gsnb.InputError):
        simulate(**options)


def mean_of_trials(heritability, markers):
    """Means over 20 populations, of a model trained on 300 lines and asked about 300 more."""
    rows, new = [], np.arange(600) % 2 == 0
    for seed in range(20):
        made = simulate(600, markers, heritability=heritability, seed=seed)
        X, y, truth = made.markers.to_numpy(float), made.phenotypes["yield"], made.genetic_values[new]
        model = gsnb.GBLUP().fit(X[~new], y[~new])
        predicted, error = model.predict(X[new], return_std=True)
        rows.append(
            {
                "chosen": heritability,
                "heritability": model.heritability_,
                "reliability": model.reliability(X[new]).mean(),
                "squared_accuracy": np.corrcoef(predicted, truth)[0, 1] ** 2,
                "covariance": np.cov(predicted, truth)[0, 1],
                "variance": predicted.var(ddof=1),
                "covered": np.mean(np.abs(predicted - truth) < 1.96 * error),
            }
        )
    return pd.DataFrame(rows).mean()


@pytest.fixture(scope="module", params=[0.25, 0.7])
def trials(request):
    """GBLUP assumes that the markers see every gene, which here takes about 10,000."""
    return mean_of_trials(request.param, markers=10_000)


def test_few_markers_miss_heritability_and_overstate_reliability():
    sparse = mean_of_trials(0.7, markers=300)
    assert sparse["heritability"] < 0.6 and sparse["reliability"] > sparse["squared_accuracy"] + 0.1


def test_reml_recovers_the_heritability(trials):
    assert trials["heritability"] == pytest.approx(trials["chosen"], abs=0.05)


def test_reliability_is_the_squared_accuracy(trials):
    assert trials["reliability"] == pytest.approx(trials["squared_accuracy"], abs=0.05)


def test_predictions_are_shrunk_by_the_right_amount(trials):
    # Pooled, because one population's slope has no bound as its estimated heritability nears 0.
    assert trials["covariance"] / trials["variance"] == pytest.approx(1, abs=0.1)


def test_intervals_cover_the_truth(trials):
    assert trials["covered"] == pytest.approx(0.95, abs=0.03)
