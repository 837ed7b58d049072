"""No hidden plot reaches a fit, a threshold or a cut, however it is hidden."""

import numpy as np
import pandas as pd
import pytest

import gsnb

DECIDED = ["line", "model", "score", "threshold", "cut", "selected", "p_top"]


def study(markers, plots, **options):
    options = {"models": ["RO", "joint"], "traits": "yield", "folds": 3, "probabilities": True} | options
    return gsnb.evaluate(markers, plots, **options).predictions


def scrambled(plots, hidden, traits=("yield", "height")):
    """Other values in the hidden rows."""
    assert 0 < hidden.sum() < len(plots)
    noise = np.random.default_rng(1).normal(0.5, 0.5, (len(plots), len(traits)))
    return plots.assign(**{name: plots[name] + hidden * noise[:, at] for at, name in enumerate(traits)})


def assert_only_other_folds_move(before, after, fold):
    own = before["fold"] == fold
    assert own.any()
    pd.testing.assert_frame_equal(before.loc[own, DECIDED], after.loc[own, DECIDED], check_exact=True)
    assert not np.allclose(before["observed"][own], after["observed"][own])
    assert not np.allclose(before["score"][~own], after["score"][~own])


@pytest.mark.parametrize("options", [{}, {"group": "family"}, {"top": gsnb.Checks(["L000"])}])
def test_hidden_lines_move_no_site_effect_or_threshold(network, options):
    markers, cells = network
    before = study(markers, cells, **options)
    hidden = cells["line"].isin(before.query("fold == 2")["line"])
    assert_only_other_folds_move(before, study(markers, scrambled(cells, hidden), **options), 2)


def test_hidden_cells_reach_nothing_not_even_by_a_secondary_trait(network):
    markers, cells = network
    before = study(markers, cells, hide="cells", secondary="height")
    keys = before.query("fold == 2").set_index(["line", "environment"]).index
    hidden = cells.set_index(["line", "environment"]).index.isin(keys)
    after = study(markers, scrambled(cells, hidden), hide="cells", secondary="height")
    assert_only_other_folds_move(before, after, 2)
    assert len(before) == 2 * cells["line"].isin(markers.index).sum()


@pytest.fixture(scope="module")
def plots(network):
    """Two replicates of every cell, so that each field is adjusted."""
    cells, rng = network[1], np.random.default_rng(2)
    both = pd.concat([cells.assign(rep=rep) for rep in (1, 2)], ignore_index=True)
    return both.assign(**{name: both[name] + rng.normal(both["rep"], 0.5) for name in ("yield", "height")})


@pytest.mark.parametrize(("group", "fold"), [(None, "N2022"), ("region", "south")])
def test_the_plots_of_hidden_environments_reach_nothing(network, plots, group, fold):
    options = {"hide": "environments", "folds": 4, "group": group, "top": gsnb.Checks(["L000"])}
    before = study(network[0], plots, **options)
    after = study(network[0], scrambled(plots, plots[group or "environment"] == fold), **options)
    assert_only_other_folds_move(before, after, fold)


@pytest.mark.parametrize("source", ["column", "mapping"])
def test_the_test_years_plots_of_training_lines_and_checks_reach_nothing(network, plots, source):
    forward = "year" if source == "column" else plots.groupby("line")["year"].min()
    options = {"forward": forward, "top": gsnb.Checks(["L000"])}
    before = study(network[0], plots, **options)
    after = study(network[0], scrambled(plots, plots["year"] == 2023), **options)
    assert set(before["line"]) == set(plots["line"]) - set(plots.query("year == 2022")["line"])
    pd.testing.assert_frame_equal(before[DECIDED], after[DECIDED], check_exact=True)
    assert not np.allclose(before["observed"], after["observed"])


def test_hidden_lines_keep_their_secondary_traits_and_gain_by_them(network):
    markers, cells = network
    alone, helped = (study(markers, cells, models="joint", secondary=names) for names in ((), "height"))
    accuracy = [found["score"].corr(found["observed"]) for found in (alone, helped)]
    assert accuracy[1] > accuracy[0] + 0.1
    hidden = cells["line"].isin(helped.query("fold == 2")["line"])
    after = study(markers, scrambled(cells, hidden, ["yield"]), models="joint", secondary="height")
    assert_only_other_folds_move(helped, after, 2)


def test_a_cell_is_judged_within_its_environment(network):
    found = gsnb.evaluate(*network, traits="yield", models="RO", hide="cells", folds=2)
    inside = found.predictions.groupby(["fold", "environment"])[["score", "observed"]].corr()
    assert found.summary["correlation"].item() == pytest.approx(inside["observed"][::2].mean())
    assert np.ptp(found.predictions.groupby("environment")["observed"].mean()) < 1.5  # the sites differ by 6


def test_jobs_give_the_joint_model_the_same_numbers(network, plots):
    one, two = (study(network[0], plots, models="joint", hide="cells", jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hide": "plots"}, "no way to hide 'plots'"),
        ({"hide": "cells", "forward": "year"}, "hide lines, not cells"),
        ({"hide": "cells", "environments": ["N2022"]}, "two environments or more"),
        ({"hide": "environments", "environments": ["N2022"]}, "grown in two or more"),
        ({"hide": "environments", "group": "family"}, "family differs between the plots"),
        ({"models": "RO", "secondary": "height"}, "Only the joint model"),
        ({"traits": None, "secondary": ["yield", "height"]}, "Every trait is secondary"),
    ],
)
def test_bad_options_name_their_cause(network, options, message):
    with pytest.raises(gsnb.InputError, match=message):
        study(*network, **options)


def test_a_failed_site_of_zeros_moves_no_line(network):
    markers, cells = network
    failed = pd.DataFrame({"line": markers.index[-40:], "environment": "H2023", "yield": 0.0})
    cells = cells[["line", "environment", "yield"]]
    clean, spoilt = (
        gsnb.select_lines(markers, each, model="RO") for each in (cells, pd.concat([cells, failed]))
    )
    assert any("left out 'H2023'" in text for text in spoilt.notes)
    ours, right = (each.table.set_index("line").sort_index() for each in (spoilt, clean))
    np.testing.assert_allclose(ours["measured"], right["measured"])
    assert ours["predicted"].corr(right["predicted"]) > 0.999
    assert len(gsnb.select_lines(markers, pd.concat([cells, failed])).advance)
    assert gsnb.analyse_trials(pd.concat([cells, failed])).trials["environment"].nunique() == 4


def test_a_hidden_line_does_not_decide_whether_a_field_is_flat(network):
    markers, cells = network[0], network[1][["line", "environment", "yield"]]
    failed = pd.DataFrame({"line": markers.index[:80], "environment": "H2023", "yield": 0.0})
    before = study(markers, pd.concat([cells, failed]))
    failed.loc[failed["line"].isin(before.query("fold == 1")["line"].unique()[:1]), "yield"] = 1.0
    assert failed["yield"].sum() == 1
    assert_only_other_folds_move(before, study(markers, pd.concat([cells, failed])), 1)


def test_forward_needs_a_line_that_is_new_in_a_later_year(network):
    markers, cells = network
    with pytest.raises(gsnb.InputError, match="none of its lines is new in a later year"):
        study(markers, cells[cells["line"] < "L080"], forward="year")
