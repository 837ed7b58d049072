import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import gsnb


@pytest.fixture(scope="module")
def small(wheat):
    """150 lines, of which the first 120 have phenotypes."""
    return wheat.markers.iloc[::4, ::5], 10 + wheat.phenotypes.iloc[::4][:120]


def test_the_table_is_gblups(small):
    markers, phenotypes = small
    table = gsnb.select_lines(*small, traits="GY_E1", model="RO").table.set_index("line")
    varying = markers.loc[table.index, markers[:120].std() > 0]
    model = gsnb.GBLUP("bayes").fit(varying.loc[phenotypes.index], phenotypes["GY_E1"])
    np.testing.assert_allclose(table[["predicted", "std_error"]].T, model.predict(varying, True), atol=1e-6)
    np.testing.assert_allclose(table["reliability"], model.reliability(varying), atol=1e-6)
    np.testing.assert_allclose(
        table["versus_threshold"], table["predicted"] - phenotypes["GY_E1"].quantile(0.8)
    )
    assert table["rank"].tolist() == list(range(1, 151))
    assert table["predicted"].round(8).is_monotonic_decreasing and table["selected"].is_monotonic_decreasing
    assert set(table.index[table["phenotyped"]]) == set(phenotypes.index)


def test_count_candidates_and_checks(small):
    markers, phenotypes = small
    checks = phenotypes["GY_E1"].sort_values().index[[60, -1]]
    candidates = [*markers.index[100:], *checks]
    ranking = gsnb.select_lines(
        *small, traits="GY_E1", top=gsnb.Checks(checks), candidates=candidates, count=7
    )
    assert set(ranking.table["line"]) == set(candidates) - set(checks)
    assert (
        ranking.advance["line"].tolist()
        == ranking.table.query("selected")["line"].tolist()
        == ranking.table["line"][:7].tolist()
    )
    assert list(ranking.checks.index) == list(checks)


def test_a_count_needs_no_line_above_the_threshold(small):
    with pytest.raises(gsnb.InputError, match="Cannot select for GY_E1: 0 of 120"):
        gsnb.select_lines(*small, traits="GY_E1", top=gsnb.Value(99))
    ranking = gsnb.select_lines(*small, traits="GY_E1", top=gsnb.Value(99), count=5)
    assert len(ranking.advance) == 5
    assert ranking.findings[0].startswith("This list could not be checked")


def test_weights_make_an_index_and_limits_strike_out(small):
    markers, phenotypes = small
    phenotypes = phenotypes.mask(np.arange(120)[:, None] % 7 == np.arange(4))
    ranking = gsnb.select_lines(
        markers, phenotypes, weights={"GY_E1": 2, "GY_E2": -1}, limits="GY_E4 >= 10", count=20
    )
    predicted = ranking.table.pivot(index="line", columns="trait", values="predicted")
    scores = (predicted - phenotypes.mean()) / phenotypes.std()
    best = (2 * scores["GY_E1"] - scores["GY_E2"])[predicted["GY_E4"] >= 10].nlargest(20)
    assert ranking.advance["line"].tolist() == best.index.tolist()
    np.testing.assert_allclose(ranking.advance["index"], best)


def test_a_trait_that_only_limits_stays_out_of_the_index(small):
    line = small[1]["GY_E2"].sort_values().index[60]
    ranking = gsnb.select_lines(*small, traits="GY_E1", limits=f"GY_E2<{small[1]['GY_E2'][line]}")
    alone = gsnb.select_lines(*small, traits="GY_E1").advance["line"]
    assert ranking.advance["line"].tolist() == [
        name for name in alone if name in set(ranking.advance["line"])
    ]
    assert 0 < len(ranking.advance) < len(alone)
    named = gsnb.select_lines(
        small[0].rename({line: "Kachu"}),
        small[1].rename({line: "Kachu"}),
        traits="GY_E1",
        limits="GY_E2<kachu",
    )
    assert named.ranker.goal.limits == ranking.ranker.goal.limits


@pytest.mark.parametrize("model", ["RO", "joint"])
def test_no_test_phenotype_reaches_the_index(small, model):
    (markers, phenotypes), options = small, {"model": model, "weights": {"GY_E1": 1, "GY_E2": -1}}
    before = gsnb.select_lines(markers, phenotypes, **options).study.predictions.query("fold == 1")
    altered = phenotypes.copy()
    altered.loc[before["line"].unique()] *= 3
    after = gsnb.select_lines(markers, altered, **options).study.predictions.query("fold == 1")
    assert "selection index" in set(before["trait"])
    assert before[["score", "threshold", "cut"]].equals(after[["score", "threshold", "cut"]])


def test_family_means_explain_a_family_trait(wheat):
    from sklearn.cluster import KMeans

    families = pd.Series(KMeans(8, random_state=0).fit_predict(wheat.markers), wheat.markers.index)
    y = (families + np.random.default_rng(0).normal(size=599)).rename("y")
    accuracy = gsnb.select_lines(wheat.markers, y, family=families).families.iloc[0]
    assert accuracy["family_means"] > accuracy["overall"] > 0.7
    assert abs(accuracy["within_families"]) < 0.15


def test_a_warning_comes_first(wheat):
    noise = wheat.phenotypes["GY_E1"].sample(frac=1, random_state=0).set_axis(wheat.phenotypes.index)
    assert gsnb.select_lines(wheat.markers, noise).findings[0].startswith("The markers predict nothing")
    exact = wheat.markers.iloc[:, :100].sum(axis=1).rename("y")
    assert "explain everything" in gsnb.select_lines(wheat.markers.iloc[:, :100], exact).findings[0]


def miscalibration(markers, phenotypes):
    fifths = gsnb.evaluate(markers, phenotypes, models="RO", probabilities=True, repeats=2).calibration()
    return (fifths["p_top"] - fifths["top"]).abs().mean()


def test_p_top_is_calibrated_on_wheat(wheat):
    assert miscalibration(wheat.markers, wheat.phenotypes) <= 0.03


def test_p_top_is_calibrated_on_eyt1(public_data):
    assert miscalibration(public_data / "eyt1/markers.csv.gz", public_data / "eyt1/phenotypes.csv") <= 0.03


@pytest.mark.parametrize(
    "options",
    [
        {"traits": "GY_E1", "lower_is_better": True},
        {"traits": "GY_E1", "model": "B", "quality": gsnb.Quality(min_maf=0.1, impute="mode")},
        {"traits": "GY_E1", "model": "svm:share"},
        {"traits": "GY_E1", "model": "RO"},
        {"weights": {"GY_E1": 1, "GY_E2": -3}, "limits": "GY_E5>9.8", "count": 6},
    ],
)
@pytest.mark.parametrize("shape", ["wide", "tall", "fractional"])
def test_a_saved_model_gives_what_select_would_have(small, tmp_path, options, shape):
    markers, phenotypes = small
    rng = np.random.default_rng(0)
    markers = markers.mask(rng.random(markers.shape) < 0.05).iloc[:, : 60 if shape == "tall" else None]
    markers = (markers + rng.normal(0, 0.1, markers.shape)).clip(0, 2) if shape == "fractional" else markers
    gsnb.select_lines(markers[:120], phenotypes, **options).save(tmp_path / "model.gsnb")
    later = gsnb.predict_lines(tmp_path / "model.gsnb", markers[110:].iloc[::-1, ::-1])
    now = gsnb.select_lines(markers, phenotypes, candidates=markers.index[110:], **options)
    pd.testing.assert_frame_equal(later.table, now.table)
    pd.testing.assert_frame_equal(later.advance, now.advance)


def test_a_model_saved_from_a_kinship(small, tmp_path):
    markers, phenotypes = small
    gsnb.select_lines(kinship=gsnb.grm(markers[:120]), phenotypes=phenotypes["GY_E1"]).save(
        tmp_path / "model.gsnb"
    )
    K = gsnb.grm(markers)
    now = gsnb.select_lines(kinship=K, phenotypes=phenotypes["GY_E1"])
    pd.testing.assert_frame_equal(gsnb.predict_lines(tmp_path / "model.gsnb", kinship=K).table, now.table)
    with pytest.raises(gsnb.InputError, match="needs a kinship"):
        gsnb.predict_lines(tmp_path / "model.gsnb", markers)
    with pytest.raises(gsnb.InputError, match="no row in this kinship for the training line"):
        gsnb.predict_lines(tmp_path / "model.gsnb", kinship=K.iloc[5:, 5:])


def test_what_is_not_a_model_is_refused(small, tmp_path):
    path, ranking = tmp_path / "model.gsnb", gsnb.select_lines(*small, traits="GY_E1")
    with pytest.raises(gsnb.InputError, match="Cannot open"):
        gsnb.predict_lines(path, small[0])
    ranking.save(path)
    whole = path.read_bytes()
    with pytest.raises(gsnb.InputError, match="cannot be saved"):
        gsnb.select_lines(*small, traits="GY_E1", model=Ridge()).save(path)
    assert path.read_bytes() == whole
    for damaged in whole[:-100], whole[:200] + bytes(50) + whole[250:], b"line,yield\n":
        path.write_bytes(damaged)
        with pytest.raises(gsnb.InputError, match="not a gsnb model, or is damaged"):
            gsnb.predict_lines(path, small[0])
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "gsnb model", "version": 99}))
    with pytest.raises(gsnb.InputError, match="Upgrade gsnb"):
        gsnb.predict_lines(path, small[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "at least 1"),
        ({"count": 2.5}, "whole number"),
        ({"traits": None}, "--weight GY_E1=1 --weight GY_E2=1"),
        ({"traits": ["GY_E1", "GY_E2"]}, "which way each is better"),
        ({"traits": None, "lower_is_better": "GY_E1"}, "which way each is better"),
        ({"max_per_family": 2}, "needs the candidates' families"),
        ({"model": "RO", "secondary": "GY_E2"}, "Only the joint model"),
        ({"candidates": ["nobody"]}, "no candidate 'nobody'"),
        ({"limits": "GY_E1=3"}, "not of the form"),
        ({"limits": "GY_E1<=9,5"}, "decimal point"),
        ({"weights": {"GY_E1": 0}}, "not all zero"),
        ({"weights": {"GY_E1": -1}, "lower_is_better": "GY_E1"}, "only once"),
        ({"model": "B", "weights": {"GY_E2": 1, "GY_E4": 1}}, "no values to add up"),
    ],
)
def test_bad_options_name_their_cause(small, options, message):
    with pytest.raises(gsnb.InputError, match=message):
        gsnb.select_lines(*small, **{"traits": "GY_E1"} | options)


def test_weights_are_asked_for_before_the_fields_are_fitted(small, monkeypatch):
    monkeypatch.setattr("gsnb.selection.experiment.observe", None)
    with pytest.raises(gsnb.InputError, match=r"There are 2 traits \('GY_E1', 'GY_E5'\)"):
        gsnb.select_lines(*small, limits="gy_e2>9", secondary="GY_E4")


def test_traits_that_cannot_be_modelled_need_no_weights(small):
    plots = pd.concat(
        {"wet": small[1][["GY_E1"]], "dry": small[1][["GY_E1"]][:80] + 1}, names=["env", "line"]
    )
    plots = plots.reset_index().assign(water=[7.5] * 120 + [2.5] * 80, rare=pd.Series(np.arange(9) / 7))
    ranking = gsnb.select_lines(small[0], plots, traits=["GY_E1", "water", "rare"], model="RO")
    assert list(ranking.ranker.traits) == ["GY_E1"]


def test_an_easy_check_is_explained(small):
    weakest = small[1]["GY_E2"].sort_values().index[10]
    ranking = gsnb.select_lines(*small, traits="GY_E2", top=gsnb.Checks(weakest), model="RO")
    passed = len(ranking.table.query("versus_threshold > 0 and not selected"))
    assert any(f"{passed} of those fall short of the cut" in text for text in ranking.findings)


def test_folds_that_cannot_be_made_are_warned_of(small):
    years = pd.concat({2023: small[1]["GY_E2"], 2024: small[1]["GY_E4"]}, names=["year", "line"])
    plots = years.rename("yield").reset_index()
    assert not any("could not be checked" in text for text in gsnb.select_lines(small[0], plots).warnings)
    ranking = gsnb.select_lines(small[0], plots, forward="year")
    assert any("markers alone" in text and "nothing to predict forward" in text for text in ranking.warnings)


def test_the_folder_of_a_model_points_to_it(small, tmp_path):
    gsnb.select_lines(*small, traits="GY_E1", model="RO").save(tmp_path / "model.gsnb")
    with pytest.raises(gsnb.InputError, match=r"Name the model\.gsnb in it"):
        gsnb.predict_lines(tmp_path, small[0])


def test_a_study_too_large_is_refused_before_any_fit(monkeypatch):
    programme = gsnb.simulate(4000, 4000)
    monkeypatch.setattr("gsnb.basics.memory.available_memory", lambda: 5 * 10**8)
    monkeypatch.setattr("gsnb.models.forms.Form.__init__", lambda *_: pytest.fail("a model was set up"))
    for run in gsnb.evaluate, gsnb.select_lines:
        with pytest.raises(gsnb.InputError, match=r"A study of 4,000 lines needs about \d\.\d GB"):
            run(programme.markers, programme.phenotypes)


def test_many_new_lines_change_the_form_and_not_the_numbers(tmp_path):
    programme = gsnb.simulate(2000, 120)
    yields = programme.phenotypes[::20]
    gsnb.select_lines(programme.markers[::20], yields, model="RO").save(tmp_path / "model.gsnb")
    few, many = (
        gsnb.predict_lines(tmp_path / "model.gsnb", programme.markers[:count]) for count in (30, 2000)
    )
    forms = [next(few.ranker.fits(count))[1].own.training.equations.form for count in (30, 2000)]
    assert [type(form).__name__ for form in forms] == ["LineForm", "MarkerForm"]
    few, many = (each.table.set_index("line").drop(columns="rank") for each in (few, many))
    pd.testing.assert_frame_equal(few, many.loc[few.index])


def test_lines_struck_out_are_not_counted_as_beating_the_threshold(small):
    ranking = gsnb.select_lines(
        *small, weights=pd.Series({"GY_E1": 1}), limits="GY_E2<=10", top=gsnb.Quantile(0.5)
    )
    table = ranking.table.pivot(index="line", columns="trait")
    beats, allowed = table["versus_threshold", "GY_E1"] > 0, table["predicted", "GY_E2"] <= 10
    assert (beats & ~allowed).any()
    assert any(
        text.startswith(f"{(beats & allowed).sum()} remaining candidates") for text in ranking.findings
    )


def test_a_very_short_list_is_judged_on_enough_hidden_lines(wheat):
    def expected(count):
        return gsnb.select_lines(wheat.markers, wheat.phenotypes["GY_E1"], model="RO", count=count)

    one, few, many = map(expected, (1, 15, 60))
    gains = [each.expectation["gain"][0] for each in (one, few, many)]
    assert gains[0] == pytest.approx(gains[1]) and gains[1] != pytest.approx(gains[2])
    assert "a list of 0.2% of" in one.findings[-1]
