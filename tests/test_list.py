"""The list that a breeder shows: its columns, zones, caps and expectations, now and from a saved model."""

import numpy as np
import pandas as pd
import pytest

import gsnb
from gsnb.app.cli import main

OPTIONS = {
    "traits": "yield",
    "limits": "height<=51",
    "top": gsnb.Checks(["L000"]),
    "zones": "region",
    "count": 15,
}


@pytest.fixture(scope="module")
def ranking(network):
    return gsnb.select_lines(*network, max_per_family=1, **OPTIONS)


def test_the_columns_say_what_was_measured_and_what_is_gained(network, ranking):
    markers, cells = network
    table, means = (
        ranking.table.query("trait == 'yield'").set_index("line"),
        gsnb.read_phenotypes(cells)["yield"],
    )
    pd.testing.assert_series_equal(table["measured"], means.reindex(table.index), check_names=False)
    assert (
        table["plots"].to_dict() == cells["line"].value_counts().reindex(table.index, fill_value=0).to_dict()
    )
    np.testing.assert_allclose(table["percent_of_check"], 100 * table["predicted"] / means["L000"])
    np.testing.assert_allclose(table["gain"], table["predicted"] - means.reindex(markers.index).mean())
    assert (
        table["family"].dropna().to_dict() == cells.groupby("line")["family"].first().drop("L000").to_dict()
    )
    assert table["breeding_value"].corr(table["predicted"]) > 0.7


def test_checks_stand_beside_the_list(ranking):
    assert "L000" not in {*ranking.table["line"], *ranking.zones["line"], *ranking.environments["line"]}
    checks = ranking.check_table.set_index("trait")
    assert checks["measured"].to_dict() == ranking.checks.loc["L000"].to_dict()
    assert (checks["std_error"] > 0).all() and (checks["plots"] == 4).all()


def test_limits_and_the_cap_say_whom_they_struck_out(ranking):
    table = ranking.table.pivot(index="line", columns="trait")
    lines = ranking.table.query("trait == 'yield'").set_index("line")
    tall = (table["predicted", "height"] > 51).reindex(lines.index)
    assert tall.any() and tall.equals(lines["struck_by"] == "height <= 51")
    allowed = lines[~tall]
    within_cap = allowed["family"].isna() | (allowed.groupby("family").cumcount() < 1)
    assert ranking.advance["line"].tolist() == allowed.index[within_cap][:15].tolist()
    passed = allowed[~within_cap & (allowed["rank"] < allowed["rank"][ranking.advance["line"]].max())]
    assert len(passed) and set(passed.index) == set(lines.index[lines["struck_by"] == "1 per family"])


def test_a_line_without_markers_is_ranked_on_its_records(network):
    markers, cells = network
    bare = sorted(set(cells["line"]) - set(markers.index))
    lifted = cells.assign(**{"yield": cells["yield"] + 5 * (cells["line"] == bare[0])})
    table = gsnb.select_lines(markers, lifted, traits="yield").table.set_index("line")
    assert sorted(table.index[~table["genotyped"]]) == bare
    assert table.loc[bare[0], "advance"] and table["predicted"][bare].corr(table["measured"]) > 0.9
    assert not set(bare) & set(gsnb.select_lines(markers, lifted, traits="yield", model="RO").table["line"])


def test_each_zone_gets_the_lines_that_suit_it(network):
    markers, cells = network
    southern = (
        cells["line"].map(markers.iloc[:, :20].sum(axis=1)).pipe(lambda x: (x - x.mean()) / x.std()).fillna(0)
    )
    cells = cells.assign(**{"yield": cells["yield"] + southern * np.where(cells["region"] == "south", 2, -2)})
    ranking = gsnb.select_lines(markers, cells, traits="yield", zones="region", count=15)
    listed = ranking.zones.query("advance")
    suited = listed["line"].map(southern.groupby(cells["line"]).first()).groupby(listed["zone"]).mean()
    assert listed["zone"].value_counts().to_dict() == {"north": 15, "south": 15}
    assert any(f"hold {listed['line'].nunique()} lines" in text for text in ranking.findings)
    assert suited["south"] > 0.5 and suited["north"] < -0.5
    correlations = ranking.correlations["yield"]
    assert correlations.loc["S2022", "S2023"] > correlations.loc["S2022", "N2022"] + 0.3
    unstable = ranking.stability.set_index("line")["interaction_sd"]
    assert unstable.corr(southern.groupby(cells["line"]).first().abs()) > 0.5


def test_environments_mark_the_tested_cells_on_their_own_levels(network, ranking):
    found = ranking.environments.query("trait == 'yield'").merge(network[1], how="left")
    assert found["tested"].equals(found["yield"].notna())
    tested = found[found["tested"]].groupby("environment")
    np.testing.assert_allclose(tested["predicted"].mean(), tested["yield"].mean(), atol=0.2)
    assert found.groupby("tested")["std_error"].mean().is_monotonic_decreasing


def test_expectations_describe_the_list_that_is_given(network, tmp_path):
    markers, cells = network
    ranking = gsnb.select_lines(markers, cells, traits="yield", model="RO", count=60)
    expected = ranking.expectation.query("method == 'RO'").set_index("lines")
    shares = ranking.table.groupby("phenotyped")["advance"].mean()
    assert expected["selected"].to_dict() == pytest.approx(
        {"untested": shares[False], "tested": shares[True]}
    )
    assert expected["judged_as"].tolist() == ["untested", "tested"]
    ranking.save(tmp_path / "model.gsnb")
    short, long = (
        gsnb.predict_lines(tmp_path / "model.gsnb", markers[-20:], count=n).expectation for n in (2, 16)
    )
    assert (short["selected"][0], long["selected"][0]) == (0.1, 0.8)
    assert short["gain"][0] > long["gain"][0] and short["sensitivity"][0] < long["sensitivity"][0]


def test_candidates_with_a_secondary_trait_are_judged_with_it(network):
    markers, cells = network
    cheap = cells.assign(**{"yield": cells["yield"].where(cells["line"] < "L080")})
    expected = gsnb.select_lines(markers, cheap, traits="yield", secondary="height", count=90).expectation
    accuracy = expected.query("method == 'joint'").set_index("judged_as")["correlation"]
    assert accuracy["secondary"] > accuracy["untested"] + 0.1


@pytest.mark.parametrize("model", ["joint", "RO", "B", "RK"])
def test_a_saved_mixed_model_is_not_fitted_again(network, tmp_path, monkeypatch, model):
    markers, cells = network
    options = OPTIONS | {
        "model": model,
        "candidates": markers.index,
        "zones": "region" if model == "joint" else None,
    }
    now = gsnb.select_lines(markers, cells.drop(columns="family"), **options)
    now.save(tmp_path / "model.gsnb")
    monkeypatch.setattr("gsnb.selection.learners.Training.fit", lambda *_: pytest.fail("a model was fitted"))
    later = gsnb.predict_lines(tmp_path / "model.gsnb", markers)
    for name in "table", "advance", "zones", "environments", "check_table", "expectation":
        pd.testing.assert_frame_equal(getattr(later, name), getattr(now, name), atol=1e-4)


@pytest.mark.parametrize("n_markers", [40, 170])  # the second is fitted by lines, and restored by markers
def test_a_saved_model_predicts_very_many_lines_as_a_fresh_one(network, tmp_path, n_markers):
    markers, cells = network
    markers = markers.iloc[:, :n_markers]
    rng = np.random.default_rng(0)
    parents = markers.to_numpy()[rng.integers(len(markers), size=(2, 3000))]
    new = pd.DataFrame(np.where(rng.random(parents.shape[1:]) < 0.5, *parents), columns=markers.columns)
    new = new.set_axis([f"N{number}" for number in range(len(new))])
    gsnb.select_lines(markers, cells.iloc[5:], traits="yield", model="RO").save(tmp_path / "model.gsnb")
    many = gsnb.predict_lines(tmp_path / "model.gsnb", new).table.set_index("line")
    few = gsnb.predict_lines(tmp_path / "model.gsnb", new[:20]).table.set_index("line")
    columns = ["predicted", "std_error", "p_top"]
    np.testing.assert_allclose(many.loc[few.index, columns], few[columns], atol=1e-4)


def test_a_few_linking_lines_do_not_stand_for_a_sparse_trial(network):
    markers, cells = network
    first = cells.query("year == 2022")
    number = first["line"].str[1:].astype(int)
    sparse = first[(number < 4) | ((number % 2 == 0) == (first["region"] == "north"))]
    ranking = gsnb.select_lines(markers, sparse, traits="yield")
    assert set(ranking.expectation["judged_as"]) == {"untested"}
    assert any("could not be checked" in text for text in ranking.findings)


def test_a_threshold_that_no_line_reaches_is_said_in_words(network):
    ranking = gsnb.select_lines(*network, traits="yield", top=gsnb.Value(100), count=10)
    assert "nan" not in " ".join([*ranking.findings, *ranking.warnings])


def test_a_model_meets_another_kinship_by_fitting_again(network, tmp_path):
    markers, cells = network
    gsnb.select_lines(kinship=gsnb.grm(markers), phenotypes=cells, traits="yield").save(
        tmp_path / "model.gsnb"
    )
    other = gsnb.grm(markers.iloc[:, ::3])
    later = gsnb.predict_lines(tmp_path / "model.gsnb", kinship=other).table.set_index("line")
    now = gsnb.select_lines(kinship=other, phenotypes=cells, traits="yield").table.set_index("line")
    np.testing.assert_allclose(later["predicted"], now["predicted"][later.index], atol=1e-4)


def test_later_phenotypes_judge_the_predictions_and_do_not_change_them(network, tmp_path):
    markers, cells = network
    old, new = cells.query("year == 2022"), cells.query("year == 2023")
    gsnb.select_lines(markers, old, traits="yield", lower_is_better=True).save(tmp_path / "model.gsnb")
    blind, judged = (
        gsnb.predict_lines(tmp_path / "model.gsnb", markers, phenotypes=each) for each in (None, new)
    )
    pd.testing.assert_frame_equal(blind.table, judged.table)
    lines = (
        judged.table.join(gsnb.read_phenotypes(new)["yield"], on="line")
        .query("not phenotyped")
        .dropna(subset="yield")
    )
    row = judged.realised.set_index("kind").loc["untested"]
    assert row["correlation"] == pytest.approx(lines["predicted"].corr(lines["yield"]))
    assert row["gain"] == pytest.approx(lines["yield"].mean() - lines.query("advance")["yield"].mean())


@pytest.mark.parametrize("model", ["RO", "joint"])
def test_an_index_of_traits_measured_on_different_lines(wheat, model):
    markers, apart = wheat.markers.iloc[:200, ::4], wheat.phenotypes.iloc[:200, :2]
    apart = apart.mask(np.arange(200)[:, None] % 2 == np.arange(2))
    ranking = gsnb.select_lines(markers, apart, weights={"GY_E1": 2, "GY_E2": 1}, model=model)
    predicted = ranking.table.pivot(index="line", columns="trait", values="predicted")
    index = ((predicted - apart.mean()) / apart.std() @ [2, 1]).sort_values(ascending=False)
    assert 10 < len(ranking.advance) < 150
    np.testing.assert_allclose(ranking.advance["index"], index[: len(ranking.advance)])
    assert "selection index" in set(ranking.study.summary["trait"])


def test_a_count_may_be_a_whole_float(network):
    assert len(gsnb.select_lines(*network, traits="yield", model="RO", count=20.0).advance) == 20


def test_the_command_writes_the_whole_list(network, ranking, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network[0].to_csv("g.csv"), network[1].to_csv("p.csv", index=False)
    options = "--trait yield --limit height<=51 --check L000 --zone region --count 15 --max-per-family 1"
    assert main(f"select --genotypes g.csv --phenotypes p.csv {options}".split()) == 0
    assert pd.read_csv("select/advance.csv")["line"].tolist() == ranking.advance["line"].tolist()
    assert pd.read_csv("select/checks.csv")["line"].tolist() == ["L000"] * 2
    assert pd.read_csv("select/zones.csv").query("advance")["zone"].value_counts().tolist() == [15, 15]
    page = (tmp_path / "select/report.html").read_text("utf-8")
    assert all(
        title in page for title in ("The checks", "Struck out", "Zone south", "What the model did", "stable")
    )
    noise = np.random.default_rng(0).normal(0, 0.5, len(network[1]))
    network[1].assign(**{"yield": network[1]["yield"] + noise}).to_csv("later.csv", index=False)
    later = "predict --fitted select/model.gsnb --genotypes g.csv --phenotypes later.csv --no-report"
    assert main(later.split()) == 0 and pd.read_csv("predict/realised.csv")["correlation"].item() > 0.7


def test_the_shares_of_an_expectation_agree_with_each_other(network):
    expected = gsnb.select_lines(*network, traits="yield", model="RO", count=60).expectation
    ours, blind = expected[::2], expected[1::2]
    lift = ours["precision"].to_numpy() / blind["precision"].to_numpy()
    np.testing.assert_allclose(ours["sensitivity"] / ours["selected"], lift, rtol=0.01)


def test_improved_candidates_are_not_promised_the_base_rate(network, tmp_path):
    markers, cells = network
    first = gsnb.select_lines(markers, cells, traits="yield", model="RO", count=60, max_per_family=9)
    assert "of its lines are top" in first.findings[-1]
    assert any("20 candidates of no known family" in text for text in first.findings)
    first.save(tmp_path / "capped.gsnb")
    best = first.advance["line"][:12]
    later = gsnb.predict_lines(tmp_path / "capped.gsnb", markers, candidates=best, count=4)
    assert "33% of them in one more trial: its mean is" in later.findings[-1]
    assert not any("family" in text for text in later.findings)


def test_a_list_of_nearly_everyone_says_how_to_shorten_it(network, ranking):
    best = ranking.table.query("trait == 'yield' and genotyped")["line"][:12]
    text = " ".join(gsnb.select_lines(*network, traits="yield", model="RO", candidates=best).findings)
    assert "Advance 12 of 12" in text and "give --count" in text and "100% of them" not in text


def test_a_trait_that_does_not_count_is_named(network):
    found = gsnb.select_lines(*network, traits="yield", weights={"height": -1}, model="R").findings
    assert any("takes no account of 'yield'" in text for text in found)


def test_a_misspelt_limit_is_matched_with_the_traits_that_were_not_read(network):
    with pytest.raises(gsnb.InputError, match="Did you mean 'height'"):
        gsnb.select_lines(*network, traits="yield", limits="hieght<50")


@pytest.mark.parametrize("model", ["R", "joint"])
def test_predictions_are_not_judged_on_the_records_that_made_them(network, tmp_path, model):
    markers, cells = network[0], network[1][["line", "year", "yield"]].assign(site=network[1]["region"])
    old, new, path = cells.query("year == 2022"), cells.query("year == 2023"), tmp_path / "model.gsnb"

    def fared(later):
        return gsnb.predict_lines(path, markers, phenotypes=later).realised

    gsnb.select_lines(markers, old, model=model).save(path)
    pd.testing.assert_frame_equal(fared(cells), fared(new))
    with pytest.raises(gsnb.InputError, match="learnt from"):
        fared(old)
    old, new = old.drop(columns="year"), new.drop(columns="year")
    gsnb.select_lines(markers, old, model=model).save(path)
    assert set(fared(new)["kind"]) == {"tested", "untested"}
    with pytest.raises(gsnb.InputError, match="learnt from"):
        fared(old)
    grown = pd.concat([old, new.assign(site="new " + new["site"])])
    pd.testing.assert_frame_equal(fared(grown), fared(new))


def test_a_trait_that_one_file_lacks_is_named_with_the_file(network, tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    network[1].query("year == 2022").to_csv(paths[0], index=False)
    network[1].query("year == 2023").rename(columns={"yield": "GY"}).to_csv(paths[1], index=False)
    with pytest.raises(gsnb.InputError, match=r"second\.csv: There is no trait 'yield'"):
        gsnb.read_trial(paths, traits="yield")
    notes = gsnb.read_trial(paths, traits=["yield", "height"]).notes
    assert any("second has no column for 'yield'" in text for text in notes)
