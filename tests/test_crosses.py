"""`plan_crosses` and `gsnb cross`, as a breeder uses them."""

from itertools import combinations
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import rdata
from scipy.stats import norm

import gsnb
from gsnb import InputError, plan_crosses
from gsnb.app.cli import main
from gsnb.crosses import offers
from gsnb.inputs.genotypes import joining
from gsnb.inputs.genotypes.source import Genotypes, marker_table

PARENTS = ["parent1", "parent2"]


@pytest.fixture(scope="module")
def markers():
    return gsnb.simulate(120, 200, families=12, founders=10, chromosomes=5).markers.astype(float)


@pytest.fixture(scope="module")
def sites(markers):
    order = np.arange(200)
    return pd.DataFrame(
        {"marker": markers.columns, "chromosome": order // 40 + 1, "cM": (order % 40 + 1) * 3.75}
    )


@pytest.fixture(scope="module")
def records(markers):
    """Two lines in three were grown, at two sites. Tall lines yield more."""
    rng, grown = np.random.default_rng(0), markers[np.arange(120) % 3 < 2]
    one, other = ((grown - grown.mean()).to_numpy() @ rng.normal(size=(200, 2)) / 12).T
    return pd.concat(
        pd.DataFrame({"line": grown.index, "environment": site}).assign(
            grain=50 + one + rng.normal(0, 0.7, 80), height=100 + 3 * (one + other) + rng.normal(0, 2, 80)
        )
        for site in ("north", "south")
    )


def select(markers, records, **options):
    return gsnb.select_lines(markers, records, folds=2, **{"traits": "grain", "model": "R"} | options)


@pytest.fixture(scope="module")
def ranking(markers, records):
    return select(markers, records, model="joint", top=gsnb.Checks(["L001"]))


@pytest.fixture(scope="module")
def files(tmp_path_factory, ranking, markers, sites):
    folder = tmp_path_factory.mktemp("season")
    ranking.save(folder / "model.gsnb")
    markers.astype(int).to_csv(folder / "lines.csv")
    sites.to_csv(folder / "map.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def pairs(markers):
    return list(zip(markers.index[1:60:6], markers.index[62::6], strict=True))


@pytest.fixture(scope="module")
def scored(ranking, markers, sites, pairs):
    return plan_crosses(ranking, markers, map=sites, pairs=pairs).crosses


def midparent(crosses, values):
    return (crosses["parent1"].map(values) + crosses["parent2"].map(values)) / 2


def breeding_values(ranking, trait):
    return ranking.table[ranking.table["trait"] == trait].set_index("line")["breeding_value"]


@pytest.mark.parametrize("model", ["joint", "RO", "RK", "B", "svm"])
def test_means_are_those_of_the_ranking_for_any_model_saved_or_not(markers, records, sites, model, tmp_path):
    gappy = markers.mask(np.random.default_rng(0).random(markers.shape) < 0.03)
    ranking = select(gappy, records, model=model)
    ranking.save(tmp_path / "model.gsnb")
    plans = [
        plan_crosses(ranking, map=sites, count=3),
        plan_crosses(tmp_path / "model.gsnb", gappy, map=sites, count=3),
    ]
    every = plans[0].all_crosses()

    assert len(every) == 120 * 119 / 2 and every["usefulness"].is_monotonic_decreasing
    np.testing.assert_allclose(every["mean"], midparent(every, breeding_values(ranking, "grain")), atol=1e-5)
    np.testing.assert_allclose(every["usefulness"], every["mean"] + 1.755 * every["sd"])
    pd.testing.assert_frame_equal(plans[0].crosses, plans[1].crosses, atol=1e-5)


def test_the_plan_keeps_its_limits_and_its_tables_agree(ranking, markers, sites):
    plan = plan_crosses(ranking, markers, map=sites, count=12, max_uses=2, max_coancestry=0.04)
    K, parents = gsnb.grm(markers), plan.parents.set_index("line")
    c = parents["contribution"]

    assert len(plan.crosses) == 12 and parents["uses"].max() <= 2 and c.sum() == pytest.approx(1)
    assert parents["uses"].to_dict() == plan.crosses[PARENTS].stack().value_counts().to_dict()
    assert (
        0.035 < c @ K.loc[c.index, c.index] @ c / 2 == pytest.approx(plan.coancestry)
        and plan.coancestry <= 0.04
    )
    np.testing.assert_allclose(
        plan.crosses["coancestry"], [K.loc[a, b] / 2 for a, b in plan.crosses[PARENTS].values]
    )
    points = plan.trade_off.set_index("plan")
    assert points.loc["truncation", "coancestry"] > 2 * points.loc["this plan", "coancestry"]


def test_lower_is_better_mirrors_the_plan(markers, records, sites):
    high = plan_crosses(select(markers, records), map=sites, count=5).crosses
    mirrored = select(markers, records.assign(grain=100 - records["grain"]), lower_is_better=True)
    low = plan_crosses(mirrored, map=sites, count=5).crosses
    pd.testing.assert_frame_equal(
        low, high.assign(mean=100 - high["mean"], usefulness=100 - high["usefulness"])
    )


def test_an_index_with_a_limit(markers, records, sites, pairs):
    ranking = select(markers, records, traits=None, weights={"grain": 3, "height": -1}, limits="height<=100")
    plan, index = plan_crosses(ranking, map=sites, count=8), ranking.table.groupby("line")["index"].first()
    np.testing.assert_allclose(plan.crosses["mean"], midparent(plan.crosses, index))
    assert plan.crosses["passing height <= 100"].min() >= 0.5
    assert (
        plan_crosses(ranking, map=sites, count=8, min_passing=0).crosses["passing height <= 100"].min() < 0.5
    )

    def alone(trait, **options):
        return plan_crosses(select(markers, records, traits=trait, **options), map=sites, pairs=pairs)

    both = plan_crosses(ranking, map=sites, pairs=pairs).crosses.set_index(PARENTS).sort_index()
    height, grain = (alone(trait).crosses.set_index(PARENTS).sort_index() for trait in ("height", "grain"))
    np.testing.assert_allclose(both["mean_height"], height["mean"])
    np.testing.assert_allclose(both["passing height <= 100"], norm.cdf(100, height["mean"], height["sd"]))
    # The traits go together, and count against each other, so the index varies less than if they were independent.
    scales = records.groupby("line")[["grain", "height"]].mean().std()
    apart = np.hypot(3 * grain["sd"] / scales["grain"], height["sd"] / scales["height"])
    assert 0.8 < (both["sd"] / apart).mean() < 0.99


def test_a_limit_that_no_cross_keeps_is_named(markers, records, sites):
    ranking = select(markers, records, limits="height<=70")
    for genetic_map, advice in (sites, "Lower --min-passing"), (None, "Give --min-passing 0"):
        with pytest.raises(InputError, match=rf"only 0 of the 7,140 .* height <= 70\. {advice}"):
            plan_crosses(ranking, map=genetic_map)


def test_only_the_parents_genotypes_are_needed_and_training_lines_need_none(
    files, markers, sites, pairs, scored
):
    untested = markers[2::3].iloc[:, ::-1]
    for given in untested, markers.loc[np.ravel(pairs)]:
        crosses = plan_crosses(files / "model.gsnb", given, map=sites, pairs=pairs).crosses
        pd.testing.assert_frame_equal(crosses.iloc[:, :5], scored.iloc[:, :5], atol=1e-5)


def test_a_parent_that_the_model_does_not_hold_needs_genotypes(files, markers):
    with pytest.raises(InputError, match=r"no parent in the model or --genotypes named 'L003'"):
        plan_crosses(files / "model.gsnb", candidates=markers.index[:5])


def test_two_pools_and_a_check_as_the_only_mate(files, markers, sites):
    first, second = markers.index[1:30], markers.index[25:45]
    every = plan_crosses(
        files / "model.gsnb", markers, map=sites, candidates=first, mates=second
    ).all_crosses()
    assert every["parent1"].isin(first).all() and every["parent2"].isin(second).all()
    assert sorted(map(sorted, every[PARENTS].values)) == sorted(
        map(sorted, {frozenset((a, b)) for a in first for b in second if a != b})
    )

    topcross = plan_crosses(files / "model.gsnb", markers[2::3], map=sites, mates=["l001"], count=6)
    assert set(topcross.crosses["parent2"]) == {"L001"} and topcross.max_uses == 6
    assert topcross.crosses["mean"].mean() > topcross.all_crosses()["mean"].mean()
    assert "Check L001" in topcross.plot().axes[1].get_legend_handles_labels()[1]


def test_few_parents_give_all_their_crosses(ranking, markers, sites):
    for few, crosses in (2, 1), (4, 6), (7, 20):
        assert len(plan_crosses(ranking, map=sites, candidates=markers.index[::17][:few]).crosses) == crosses


def test_a_count_chooses_among_the_pairs(ranking, markers, sites, pairs, scored):
    chosen = plan_crosses(ranking, markers, map=sites, pairs=pairs, count=4, max_coancestry=1).crosses
    pd.testing.assert_frame_equal(chosen, scored.head(4))


def test_many_candidates_are_shortlisted_without_loss(ranking, markers, sites, monkeypatch):
    whole = plan_crosses(ranking, markers, map=sites, count=10)
    monkeypatch.setattr(offers, "MOST_PARENTS", 40)
    short = plan_crosses(ranking, markers, map=sites, count=10)
    assert len(short.all_crosses()) == 780 and any("only the 40 of the 120" in text for text in short.notes)
    assert short.crosses["usefulness"].mean() == pytest.approx(whole.crosses["usefulness"].mean(), abs=0.02)


def test_a_few_heterozygous_or_missing_calls_leave_the_spread(ranking, markers, sites, pairs, scored):
    chance = np.random.default_rng(0).random(markers.shape)
    untidy = markers.mask(chance < 0.02, 1).mask(chance > 0.97).add_prefix("again ", axis=0)
    renamed = [(f"again {a}", f"again {b}") for a, b in scored[PARENTS].values]
    crosses = plan_crosses(ranking, untidy, map=sites, pairs=renamed).crosses.set_index(PARENTS).loc[renamed]
    np.testing.assert_allclose(crosses["sd"], scored["sd"], rtol=0.15)


def test_many_missing_calls_open_the_answer_with_a_caveat(ranking, markers, sites):
    plan = plan_crosses(ranking, markers.iloc[2::3, np.arange(200) % 3 > 0], map=sites, count=3)
    assert plan.findings[0].startswith("The spread is understated for 40 parents")


def test_a_hybrid_has_the_right_mean_and_no_spread(ranking, markers, sites):
    hybrids = (markers[2::3] + markers[2::3].to_numpy()[::-1]).add_prefix("F1 ", axis=0) / 2
    values = breeding_values(ranking, "grain")
    plan = plan_crosses(ranking, hybrids, map=sites, pairs=[("F1 L003", "L059"), ("L002", "L061")])
    hybrid, inbred = plan.crosses.sort_values("parent1").itertuples()
    assert hybrid.mean == pytest.approx((values["L003"] + values["L120"]) / 4 + values["L059"] / 2, abs=0.01)
    assert np.isnan([hybrid.sd, hybrid.usefulness]).all() and inbred.sd > 0
    assert "a parent is heterozygous" in repr(plan)

    plan = plan_crosses(ranking, hybrids[:12], map=sites, count=4)
    assert plan.crosses["sd"].isna().all() and "these are heterozygous" in plan.findings[0]


def test_polyploids_have_means_and_the_reason_for_no_spread(markers, records, sites):
    tetraploid = markers + markers.to_numpy()[::-1] - (markers > 0) * (np.arange(200) % 2)
    ranking = select(gsnb.open_genotypes(tetraploid, ploidy=4), records)
    plan = plan_crosses(ranking, map=sites, count=4)
    np.testing.assert_allclose(
        plan.crosses["mean"], midparent(plan.crosses, breeding_values(ranking, "grain"))
    )
    assert plan.crosses["sd"].isna().all() and "ploidy 4" in plan.findings[0]


def test_a_kinship_or_no_map_gives_means_and_diversity(markers, records, tmp_path):
    kinship = gsnb.grm(markers)
    by_kinship = select(None, records, kinship=kinship)
    by_kinship.save(tmp_path / "model.gsnb")
    plans = [
        plan_crosses(fitted, kinship=kinship, count=5) for fitted in (by_kinship, tmp_path / "model.gsnb")
    ]
    for plan in [*plans, plan_crosses(select(markers, records), count=5)]:
        assert "needs markers and a map" in plan.findings[0]
        assert plan.crosses[["sd", "usefulness"]].isna().all(axis=None)
        pd.testing.assert_frame_equal(plan.parents, plans[0].parents, atol=1e-3)
    with pytest.raises(InputError, match="needs a kinship"):
        plan_crosses(by_kinship, markers)


def test_without_a_spread_the_least_related_parents_are_paired(ranking, markers):
    crosses, K = (
        plan_crosses(ranking, markers, count=8, max_uses=1, max_coancestry=1).crosses,
        gsnb.grm(markers),
    )
    for (a, b), (c, d) in combinations(crosses[PARENTS].values, 2):
        assert K.loc[a, b] + K.loc[c, d] <= min(K.loc[a, c] + K.loc[b, d], K.loc[a, d] + K.loc[b, c]) + 1e-9


def test_the_map_comes_from_the_training_file_or_the_candidates(
    ranking, markers, records, sites, pairs, scored
):
    table = marker_table(
        markers.columns, chromosome=sites["chromosome"].astype(str), position=sites["cM"] * 4e5
    )
    placed = Genotypes.of(markers.to_numpy(), markers.index, table)
    for plan in (
        plan_crosses(ranking, placed, pairs=pairs),
        plan_crosses(select(placed, records, model="joint", top=gsnb.Checks(["L001"])), markers, pairs=pairs),
    ):
        pd.testing.assert_frame_equal(plan.crosses, scored)
        assert any("base pairs at 2.5 cM per Mb" in text for text in plan.notes)
    slower = plan_crosses(ranking, placed, pairs=pairs, cm_per_mb=1).crosses
    pd.testing.assert_frame_equal(
        slower, plan_crosses(ranking, markers, pairs=pairs, map=sites.eval("cM = cM * 0.4")).crosses
    )


def test_the_genotypes_are_opened_once_though_a_map_is_sought_in_them(ranking, markers, pairs, monkeypatch):
    monkeypatch.setattr(joining, "open_genotypes", opener := Mock(wraps=joining.open_genotypes))
    plan_crosses(ranking, markers, pairs=pairs)
    assert opener.call_count == 1


@pytest.mark.parametrize("sequences", [1, 200], ids=["placeholder", "tags"])
def test_positions_that_are_no_map_give_no_spread(ranking, markers, pairs, sequences):
    order = np.arange(200)
    table = marker_table(markers.columns, chromosome=(order % sequences + 1).astype(str), position=order + 40)
    plan = plan_crosses(ranking, Genotypes.of(markers.to_numpy(), markers.index, table), pairs=pairs)
    assert plan.crosses["sd"].isna().all() and "give --map" in plan.warnings[0]


def test_markers_on_scaffolds_are_placed_like_those_without_a_place(ranking, markers, sites, pairs):
    physical, loose = sites.assign(bp=sites["cM"] * 4e5).drop(columns="cM"), sites.index % 2 == 0
    scaffolds = physical.assign(
        chromosome=physical["chromosome"].mask(loose, sites.index + 10), bp=physical["bp"].mask(loose, 900)
    )
    found, expected = (plan_crosses(ranking, map=each, pairs=pairs) for each in (scaffolds, physical[~loose]))
    pd.testing.assert_frame_equal(found.crosses, expected.crosses)


def test_parents_that_count_the_other_allele_give_the_same_scores(ranking, markers, sites, pairs, scored):
    flipped = markers.where(np.broadcast_to(np.arange(200) % 3 > 0, markers.shape), 2 - markers)
    found = plan_crosses(ranking, flipped.iloc[:, ::-1], map=sites, pairs=pairs).crosses
    pd.testing.assert_frame_equal(found, scored)


MAPS = {
    "European": lambda m: (
        "Consensus map;;\n"
        + m.set_axis(["SNP", "Chr", "Position (cM)"], axis=1).to_csv(sep=";", decimal=",", index=False)
    ),
    "R": lambda m: m.set_axis(["mrk", "chr", "pos"], axis=1).to_csv(),
    "rownames": lambda m: m.set_index("marker").rename_axis(None).to_csv(sep=" ", index_label=False),
    "no header": lambda m: m.to_csv(header=False, index=False, sep="\t"),
    "PLINK": lambda m: m.assign(zero=0, bp=(m["cM"] * 1e6).astype(int))[
        ["chromosome", "marker", "zero", "bp"]
    ].to_csv(header=False, index=False, sep="\t"),
    "morgans": lambda m: m.assign(cM=m["cM"] / 100).to_csv(index=False),
    "megabases": lambda m: m.assign(Mb=m["cM"] * 5).drop(columns="cM").to_csv(index=False),
    "shuffled": lambda m: (
        pd.concat([m, m[:5], m[:5].assign(marker=list("abcde"))])
        .sample(frac=1, random_state=0)
        .to_csv(index=False)
    ),
}


@pytest.mark.parametrize("form", MAPS)
def test_a_map_as_people_save_it(ranking, markers, sites, pairs, scored, form, tmp_path):
    (path := tmp_path / "map.txt").write_text(MAPS[form](sites))
    pd.testing.assert_frame_equal(plan_crosses(ranking, markers, map=path, pairs=pairs).crosses, scored)


@pytest.mark.parametrize(
    "text",
    [
        "parent1,parent2\nL002,L063\nL008,L069\n",
        "L002 L063\nL008 L069\nL063 L002\nl008 L069\n",
        "Cross;Male;Female;Notes\n1;L063;L002;early\n\n2;L069;L008;\n",
        "First\tSecond\nL002\tL063\nL008\tL069\n",
    ],
)
def test_pairs_as_people_save_them(ranking, text, tmp_path):
    (path := tmp_path / "pairs.csv").write_text(text)
    assert sorted(plan_crosses(ranking, pairs=path).crosses[PARENTS].values.tolist()) == [
        ["L002", "L063"],
        ["L008", "L069"],
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [("L002", "L0633")]}, "named 'L0633'. Did you mean 'L063'"),
        ({"pairs": [("L002", "l002")]}, "crossed with itself"),
        ({"pairs": [("L002", None)]}, "row 1: a cross needs two parents"),
        ({"pairs": ["L002", "L003"]}, "two parents"),
        ({"pairs": []}, "lists no crosses"),
        ({"pairs": [("L002", "L003")], "max_uses": 1}, "give --count"),
        ({"pairs": [("L002", "L003")], "candidates": ["L002"]}, "names the parents already"),
        ({"candidates": ["L002"]}, "needs two genotyped parents"),
        ({"candidates": ["L002", "L003", "L050"], "count": 4}, "3 parents offer only 3"),
        (
            {"candidates": [f"L01{at}" for at in (0, 1, 3, 4, 6)], "count": 4, "max_uses": 1},
            "--count 4 conflicts with --max-uses 1: .* need --max-uses 2",
        ),
        ({"count": 3, "max_coancestry": 0.001}, "--max-coancestry 0.001 conflicts with --count 3: the least"),
        ({"count": 0}, "whole number"),
        ({"count": 501}, "at most 500"),
        ({"max_coancestry": 5}, "from 0 to 1"),
        ({"min_passing": 0.3}, "has none"),
        ({"progeny": "F2"}, "'dh' or 'ril'"),
        ({"map": pd.DataFrame({"marker": ["x"], "chromosome": 1, "cM": 20})}, "none of the model's markers"),
        ({"map": pd.DataFrame({"marker": ["x"], "cM": 20})}, "needs the headings"),
    ],
)
def test_bad_input_gets_its_cause(ranking, options, message):
    with pytest.raises(InputError, match=message):
        plan_crosses(ranking, **options)


def test_a_map_that_is_too_thin_or_in_the_wrong_units_is_refused(ranking, sites):
    for options, message in (
        ({"map": sites[::10]}, "places under 25%"),
        ({"map": sites.eval("cM = cM * 1e6")}, "head the column bp"),
        ({"map": sites, "cm_per_mb": 2}, "only centimorgans"),
    ):
        with pytest.raises(InputError, match=message):
            plan_crosses(ranking, **options)


def test_a_model_of_the_first_release_plans_crosses():
    plan = plan_crosses(Path(__file__).parent / "stored/v1_index.gsnb", count=4)
    means = midparent(plan.crosses, plan.parents.set_index("line")["breeding_value"])
    np.testing.assert_allclose(plan.crosses["mean"], means)
    assert len(plan.crosses) == 4


def test_the_command_gives_the_same_plan_and_reads_its_own_crosses(
    files, ranking, markers, sites, capfd, monkeypatch
):
    monkeypatch.chdir(files)
    command = [
        "cross",
        "--fitted",
        "model.gsnb",
        "--genotypes",
        "lines.csv",
        "--map",
        "map.csv",
        "--progeny",
        "ril",
    ]
    assert main([*command, "--count", "6"]) == 0
    plan = plan_crosses(ranking, markers, map=sites, count=6, progeny="ril")
    assert capfd.readouterr().out.startswith("Make these 6 crosses")
    pd.testing.assert_frame_equal(pd.read_csv("cross/crosses.csv"), plan.crosses, atol=1e-4)
    pd.testing.assert_frame_equal(pd.read_csv("cross/parents.csv"), plan.parents, atol=1e-4)
    assert set(map(frozenset, pd.read_csv("cross/all_crosses.csv")[PARENTS].values)) == set(
        map(frozenset, combinations(markers.index, 2))
    )
    assert "Figure: Gain and diversity" in Path("cross/report.html").read_text("utf-8")

    assert main([*command, "--pairs", "cross/crosses.csv", "--out", "again"]) == 0
    assert Path("again/crosses.csv").read_bytes() == Path("cross/crosses.csv").read_bytes()
    assert main([*command, "--count", "3", "--max-coancestry", "0"]) == 2
    assert "conflicts with --count 3" in capfd.readouterr().err


def test_a_map_that_r_saved(ranking, markers, sites, pairs, scored, tmp_path):
    table = sites.astype({"marker": object}).set_axis(sites.columns.astype(object), axis=1)
    rdata.write_rda(path := tmp_path / "map.rda", {"map": table})
    pd.testing.assert_frame_equal(plan_crosses(ranking, markers, map=path, pairs=pairs).crosses, scored)
