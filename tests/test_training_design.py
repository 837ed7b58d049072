"""Designs as users ask for them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gsnb
from gsnb import InputError, design_training_set
from gsnb.app.design_report import design_report
from gsnb.basics.messages import caveats
from gsnb.concepts.pev_ga import ridge_pev
from gsnb.models.gblup import fit_gblup
from gsnb.models.relationship import from_markers
from gsnb.training.exchange import optimise
from gsnb.training.request import as_request
from gsnb.training.validation import predictions, resplit


@pytest.fixture(scope="module")
def markers(wheat):
    part = wheat.markers.iloc[:90, :400]
    return part.loc[:, part.mean().between(0.2, 1.8)]


@pytest.fixture(scope="module")
def kinship(markers):
    centred = markers - markers.mean()
    K = centred @ centred.T
    return K / np.diag(K).mean()


TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)).round(3), index=list("abcdefghijkl"))
FAMILIES = dict(zip("abcdefghijkl", "XXXXYYYYZZZZ", strict=True))


@pytest.mark.parametrize(
    ("size", "least", "most"), [(25, 0.5489, 0.5930), (50, 0.3739, 0.3890), (100, 0.2388, 0.2435)]
)
def test_the_reference_case_for_thirty_seeds(public_data, size, least, most):
    folder = public_data / "design_case"
    options = {"features": folder / "features.csv", "targets": str(folder / "targets.txt"), "ridge": 1}
    design = design_training_set(size=size, **options)
    assert least <= design.lower_bound <= design.pev <= most < design.random_pev
    table = pd.read_csv(options["features"], dtype={"line": str}).set_index("line").assign(one=1.0)
    textbook = ridge_pev(
        table.loc[design.lines].to_numpy(), table.loc[design.reliability.index].to_numpy(), 1
    )
    assert design.pev == pytest.approx(textbook)
    problem = as_request(**options).problem(size)
    assert max(problem.pev(optimise(problem, seed=seed)) for seed in range(30)) <= most


def test_criteria_and_reliability_equal_their_definitions(markers, kinship):
    targets, delta = markers.index[:15], 0.7 / 0.3

    def explained(K, lines):
        between = K.loc[lines, targets].to_numpy()
        inverse = np.linalg.inv(K.loc[lines, lines].to_numpy() + delta * np.eye(len(lines)))
        return np.diag(between.T @ inverse @ between), np.diag(K.loc[targets, targets])

    for criterion in ("pev", "exact", "cd"):
        design = design_training_set(markers, 12, targets=targets, criterion=criterion, heritability=0.3)
        assert not set(design.lines) & set(targets)
        assert np.allclose(design.reliability[targets], np.divide(*explained(kinship, design.lines)))
        known, own = explained(kinship + 1, design.lines)
        expected = 1 - design.reliability.mean() if criterion == "cd" else np.mean(own - known)
        assert design.pev * delta == pytest.approx(expected)
    assert list(design.summary) == ["size", "pev", "lower_bound", "random_pev", "reliability"]


def test_order_coding_and_kinship_scale_change_nothing(markers, kinship):
    targets = list(markers.index[:15])
    expected = design_training_set(markers, 12, targets=targets, components=20)
    shuffled = markers.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    for data in [{"markers": shuffled - 1}, {"kinship": 3 * kinship.iloc[::-1] + 5}]:
        found = design_training_set(size=12, targets=targets[::-1], components=20, **data)
        assert found.lines == expected.lines
        assert np.allclose(found.summary, expected.summary, rtol=1e-4)
        assert np.allclose(found.components[["PC1", "PC2"]], expected.components[["PC1", "PC2"]], atol=1e-6)


def test_twins_are_chosen_alike_in_any_marker_order(markers):
    doubled = pd.concat([markers, markers.rename(index="twin{}".format)])
    sets = [design_training_set(doubled.sample(frac=1, axis=1, random_state=k), 15).lines for k in range(3)]
    assert sets[0] == sets[1] == sets[2]


def test_iterated_components_serve_as_well_as_exact_ones():
    rng = np.random.default_rng(0)
    founders = rng.integers(2, size=(12, 1520)) * 2.0
    lines = founders[np.repeat(rng.integers(12, size=(1600, 19)), 80, axis=1), np.arange(1520)]
    centred = lines - lines.mean(axis=0)
    for data in [{"markers": lines}, {"kinship": pd.DataFrame(centred @ centred.T)}]:
        request = as_request(components=30, quality=gsnb.Quality(min_maf=0), **data)
        exact = request.population._decomposed(request.involved, 30)
        assert 0.99 < np.square(request.features[:, 1:]).sum() / np.square(exact).sum() <= 1 + 1e-9


def test_a_tiny_ridge_still_gives_a_good_set(markers):
    small, tiny = (design_training_set(markers, 12, components=30, ridge=ridge) for ridge in (1e-4, 1e-10))
    assert tiny.pev * 1e-10 == pytest.approx(small.pev * 1e-4, rel=0.02)


@given(
    st.integers(1, 9),
    st.sets(st.sampled_from("abcefi")),
    st.sets(st.sampled_from("dhl")),
    st.integers(0, 3),
    st.integers(1, 4),
)
def test_a_request_is_met_in_full_or_is_impossible(size, include, exclude, least, most):
    def count(lines, family):
        return sum(FAMILIES[line] == family for line in lines)

    low = [max(least, count(include, family)) for family in "XYZ"]
    high = [min(most, 4 - count(exclude, family)) for family in "XYZ"]
    options = {"include": include, "exclude": exclude, "min_per_family": least, "max_per_family": most}
    if any(np.greater(low, high)) or not sum(low) <= size + len(include) <= sum(high):
        with pytest.raises(InputError):
            design_training_set(features=TABLE, size=size, families=FAMILIES, **options)
        return
    design = design_training_set(features=TABLE, size=size, families=FAMILIES, **options)
    assert len(design.new_lines) == size and design.lines == sorted([*include, *design.new_lines])
    assert not exclude & set(design.lines)
    assert all(least <= count(design.lines, family) <= most for family in "XYZ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 12, "targets": ["a"]}, "12, is more than the 11 candidates"),
        ({"size": 0}, "whole number"),
        ({"size": 2.5}, "whole number"),
        ({"size": None}, "size"),
        ({"targets": ["zz"]}, "no target 'zz'.*among the genotyped lines"),
        ({"targets": "absent.txt"}, "absent.txt"),
        ({"targets": []}, "empty"),
        ({"include": ["a"], "exclude": ["A"]}, "both included and excluded: 'a'"),
        ({"candidates": ["a"], "exclude": ["a"]}, "No candidate"),
        ({"max_per_family": 2}, "needs the families"),
        ({"families": FAMILIES, "min_per_family": 3, "max_per_family": 2}, "3, is above the greatest, 2"),
        ({"families": FAMILIES, "min_per_family": 2}, "6 or more, not 3"),
        ({"families": FAMILIES, "max_per_family": 1, "size": 4}, "3 at most, not 4"),
        ({"families": FAMILIES, "max_per_family": 1, "include": ["e", "f"]}, "included from 'Y'"),
        ({"families": FAMILIES, "min_per_family": 4, "exclude": ["l"]}, "choose from in 'Z'"),
        ({"families": {"zz": 1}, "max_per_family": 1}, "None of the lines"),
        ({"heritability": 1}, "below 1"),
        ({"heritability": 0.5, "ridge": 1}, "not both"),
        ({"ridge": float("nan")}, "above 0"),
        ({"criterion": "pevv"}, "Did you mean 'pev'"),
        ({"criterion": "cd", "components": 2}, "all components"),
        ({"seed": -1}, "seed"),
        ({"kinship": TABLE}, "exactly one"),
        ({"features": TABLE.mask(TABLE > 1.3)}, "missing for"),
        ({"heritability": "high"}, "not 'high'"),
        ({"criterion": None}, "no criterion"),
        ({"features": TABLE * 0}, "same for every line"),
        ({"features": TABLE.assign(note="x")}, "must be numbers"),
        ({"features": TABLE.rename(index={"b": "a"})}, "different rows for 'a'"),
    ],
)
def test_impossible_requests_name_the_conflict(options, message):
    with pytest.raises(InputError, match=message):
        design_training_set(**{"features": TABLE, "size": 3, **options})


def test_files_as_people_save_them(tmp_path):
    options = {"size": 3, "max_per_family": 1}
    expected = design_training_set(features=TABLE, targets=["a", "e"], families=FAMILIES, **options)
    named = TABLE.add_prefix("PC").rename_axis("line").iloc[::-1]
    texts = [
        named.to_csv(sep=";", decimal=","),
        named.reset_index().to_csv(),
        named.to_csv(sep="\t", header=False),
        named.to_csv(sep=" ", index_label=False),
        TABLE.to_csv(),
        pd.concat([named, named.iloc[:1]]).to_csv(),
    ]
    (tmp_path / "targets.txt").write_text("A\nold name\n")
    (tmp_path / "families.csv").write_text(pd.Series(FAMILIES, name="family").rename_axis("line").to_csv())
    files = {"targets": tmp_path / "targets.txt", "families": tmp_path / "families.csv"}
    for text in texts:
        (tmp_path / "features.csv").write_text(text)
        found = design_training_set(
            features=tmp_path / "features.csv", aliases={"old name": "e"}, **files, **options
        )
        assert found.lines == expected.lines and found.pev == pytest.approx(expected.pev)


def test_extreme_sizes_and_lines_without_a_family():
    everything = design_training_set(features=TABLE, size=12, optimiser="genetic", generations=2)
    assert everything.pev == pytest.approx(everything.lower_bound) == pytest.approx(everything.random_pev)
    assert len(design_training_set(features=TABLE[[0]], size=1).plot().axes) == 2
    design = design_training_set(
        features=TABLE, size=9, families=dict.fromkeys("abcd", "X"), max_per_family=1
    )
    assert set("efghijkl") < set(design.lines)
    assert any("No family is given for 8 candidates" in message for message in design.notes)


def test_the_smallest_size_is_enough_and_one_fewer_is_not(markers):
    options = {"targets": markers.index[:15], "include": markers.index[20:22]}
    found = gsnb.smallest_size(markers, reliability=0.35, **options)
    fewer, enough = (design_training_set(markers, found.size + step, **options) for step in (-1, 0))
    assert fewer.reliability.mean() < 0.35 <= enough.reliability.mean() and found.lines == enough.lines
    curve = gsnb.size_curve(markers, **options).summary
    assert curve["reliability"].is_monotonic_increasing and curve["size"].iloc[-1] == 73
    assert curve["reliability"].iloc[-1] == pytest.approx(curve["random_reliability"].iloc[-1])
    with pytest.raises(InputError, match="out of reach"):
        gsnb.smallest_size(markers, reliability=0.99)


def test_each_cluster_gets_its_own_set_and_model(wheat, markers):
    targets, y = markers.index[:12], wheat.phenotypes["GY_E1"]
    clusters = pd.Series(["early"] * 6 + ["late"] * 6, targets)
    tailored = gsnb.design_per_cluster(markers, size=20, targets=targets, clusters=clusters, criterion="cd")
    predicted = tailored.predict(y.drop(targets))
    for name, lines in tailored.sets.items():
        own = targets[clusters == name]
        alone = design_training_set(markers, 20, targets=own, candidates=markers.index[12:], criterion="cd")
        assert lines == alone.lines
        fit = fit_gblup(
            from_markers(markers.to_numpy()), markers.index.get_indexer(lines), y[lines].to_numpy()
        )
        assert np.allclose(predicted[own], fit.predict(markers.index.get_indexer(own)))
    with pytest.raises(InputError, match="Every target needs a cluster"):
        gsnb.design_per_cluster(markers, size=5, targets=targets, clusters=clusters[1:])


def test_only_the_training_phenotypes_reach_a_prediction(wheat):
    everyone = as_request(wheat.markers)
    y = wheat.phenotypes["GY_E1"][everyone.population.lines].to_numpy()
    split = resplit(everyone, *np.split(np.random.default_rng(1).permutation(599), [50]))
    training, targets = split.choose(50), split.targets
    assert not np.intersect1d(training, targets).size
    hidden = np.where(np.isin(np.arange(599), training), y, np.nan)
    assert (
        predictions(everyone, hidden, training, targets) == predictions(everyone, y, training, targets)
    ).all()


def test_listed_lines_that_fail_quality_control(markers):
    holed, poor = markers.copy(), markers.index[0]
    holed.iloc[0, 5:] = np.nan
    design = design_training_set(holed, 5, targets=markers.index[:10])
    assert len(design.reliability) == 9
    assert any(f"Passed over the target '{poor}'" in message for message in design.notes)
    with pytest.raises(InputError, match=f"Too many calls are missing for the line to include '{poor}'"):
        design_training_set(holed, 5, include=[poor])


def test_a_total_row_is_not_a_candidate(tmp_path):
    features = pd.DataFrame(np.random.default_rng(0).normal(1, 1, (20, 3)), [f"L{at}" for at in range(20)])
    features = features.add_prefix("PC").rename_axis("line")
    pd.concat([features, features.sum().to_frame("Total").T]).to_csv(tmp_path / "features.csv")
    design = gsnb.design_training_set(features=tmp_path / "features.csv", size=5)
    assert list(design.lines) == list(gsnb.design_training_set(features=features, size=5).lines)


def test_dosages_given_as_features_get_the_reliability_of_their_kinship(markers, kinship):
    options = {"size": 20, "targets": markers.index[:15], "candidates": markers.index[15:35]}
    by_features, by_kinship = (
        design_training_set(**data, **options) for data in ({"features": markers}, {"kinship": kinship})
    )
    np.testing.assert_allclose(by_features.reliability, by_kinship.reliability, atol=1e-6)
    assert repr(by_features).startswith(by_features.caveat) and "ceiling" in by_features.caveat
    assert caveats(by_features.notes) == [by_features.caveat] == design_report(by_features).answer[:1]
    assert "ceiling" not in repr(by_kinship)


def test_a_few_features_cannot_size_a_trial():
    with pytest.raises(InputError, match="from 3 features of 12 lines"):
        gsnb.smallest_size(features=TABLE, reliability=0.5)
    with pytest.raises(InputError, match="from 3 features of 12 lines"):
        gsnb.size_curve(features=TABLE)


@pytest.mark.parametrize("criterion", ["exact", "cd"])
def test_too_many_components_are_refused(criterion, markers, monkeypatch):
    monkeypatch.setattr("gsnb.training.population.MOST_COMPONENTS", 50)
    with pytest.raises(InputError, match="90 components is too slow: the limit is 50"):
        design_training_set(markers, 5, criterion=criterion)


@pytest.mark.parametrize("form", ["kinship", "markers", "few markers"])
def test_the_random_curve_equals_each_random_set_on_its_own(wheat, form):
    markers = wheat.markers.iloc[:120, : {"kinship": 400, "markers": 100, "few markers": 25}[form]]
    families = pd.Series(np.arange(120) % 6, markers.index)
    options = {"targets": markers.index[:15], "include": markers.index[20:22], "optimiser": "exchange"}
    options |= {"families": families, "min_per_family": 1, "max_per_family": 7}
    request, curve = as_request(markers, **options), gsnb.size_curve(markers, [30, 6, 11], **options)
    for size, _, at_random in curve.summary.itertuples(index=False):
        rng = np.random.default_rng(0)
        sets = [request.training(request.limits(size).draw(rng)) for _ in range(10)]
        assert at_random == pytest.approx(np.mean([request.reliability(rows).mean() for rows in sets]))


def test_a_goal_out_of_reach_is_refused_with_what_all_candidates_give(wheat):
    options = {"targets": wheat.markers.index[:30], "optimiser": "exchange", "components": 10}
    everything = design_training_set(wheat.markers, 569, **options).reliability.mean()
    with pytest.raises(InputError, match=f"of 569 new lines, gives {everything:.3f}"):
        gsnb.smallest_size(wheat.markers, reliability=0.95, **options)


def test_a_design_makes_no_whole_copy_of_a_kinship():
    Z = np.random.default_rng(0).normal(size=(300, 20))
    ids = [f"L{at}" for at in range(300, 0, -1)]
    kinship = pd.DataFrame(Z @ Z.T + np.eye(300), ids, ids)
    population = as_request(kinship=kinship).population
    assert population.lines[0] == "L1" and np.shares_memory(
        population.relationship.kinship, kinship.to_numpy()
    )


def test_markers_in_single_precision_give_the_design_of_double(monkeypatch):
    markers, designs = gsnb.simulate(1600, 1550, families=40).markers, []
    for most in 2**25, 0:
        monkeypatch.setattr("gsnb.training.population.MOST_DOUBLE", most)
        designs.append(design_training_set(markers, 20, components=20, optimiser="exchange"))
    double, single = designs
    assert single.lines == double.lines and single.pev != double.pev
    np.testing.assert_allclose(single.summary, double.summary, rtol=1e-5)
    np.testing.assert_allclose(single.reliability, double.reliability, atol=1e-5)
