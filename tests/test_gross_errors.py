"""Slips are set aside; clean plots, outstanding lines and skewed scores are not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from field_books import mapped, replicated

from gsnb import analyse_trials, read_phenotypes, read_trial
from gsnb.basics.messages import caveats
from gsnb.trials.adjustment import observe
from gsnb.trials.means import line_means


def as_traits(book, columns):
    """A trial with one trait for each of these versions of its values."""
    return replace(read_trial(book), values=pd.DataFrame(np.transpose(columns)).rename(columns=str))


@pytest.mark.parametrize("factor", [100, 10, 0.1, 0.01])
@pytest.mark.parametrize(("sites", "reps"), [(1, 2), (1, 3), (3, 2), (4, 1)])
def test_one_slipped_decimal_leaves_the_ranking(sites, reps, factor):
    book = replicated(0, sites=sites, reps=reps)[0]
    y = book["yield"].to_numpy()
    plots = [y.argmin(), y.argmax(), *np.random.default_rng(0).choice(len(y), 10)]
    means = read_phenotypes(
        as_traits(book, [y, *(np.where(np.arange(len(y)) == at, y * factor, y) for at in plots)])
    )
    assert means.corrwith(means["0"]).min() > 0.99


@pytest.mark.parametrize("book", [replicated(0)[0], replicated(0, sites=4, reps=1)[0], mapped(0)[0]])
def test_a_slip_is_named_and_can_be_kept(book):
    book = book.copy()
    book.loc[17, "yield"] *= 100
    analysis = analyse_trials(book)
    assert analysis.outliers[["line", "value"]].to_numpy().tolist() == [
        book.loc[17, ["line", "yield"]].tolist()
    ]
    assert any("set aside 1" in text and book["line"][17] in text for text in analysis.notes)
    assert analysis.means["plots"].sum() == analysis.environment_means["plots"].sum() == len(book) - 1
    kept = analyse_trials(book, keep_outliers=True)
    assert kept.outliers.empty
    assert kept.environment_means.nlargest(1, "mean")["line"].item() == book["line"][17]


def test_a_slip_downwards_does_not_hide_in_a_strong_trend():
    book = mapped(0, 15, 20, reps=3, trend=4)[0]
    y, plots = book["yield"].to_numpy(), range(0, 300, 30)
    slipped = [np.where(np.arange(300) == at, y / 10, y) for at in plots]
    analysis = analyse_trials(as_traits(book, [y, *slipped]))
    assert analysis.outliers["value"].tolist() == (y[plots] / 10).tolist()
    assert analysis.means.pivot_table("mean", "line", "trait").corr()["0"].min() > 0.99


def test_several_slips_do_not_hide_each_other():
    book = replicated(0, sites=1)[0]
    book.loc[[1, 12, 23, 134, 145, 156], "yield"] *= [10, 100, 10, 1000, 10, 10]
    assert len(analyse_trials(book).outliers) == 6


@pytest.mark.parametrize(
    ("lines", "sites", "reps"), [(6, 400, 2), (15, 200, 2), (10, 150, 3), (200, 10, 4), (50, 100, 1)]
)
def test_clean_plots_are_kept(lines, sites, reps):
    book = replicated(1, lines, sites, reps)[0]
    assert len(analyse_trials(book).outliers) < 0.001 * len(book)


@pytest.mark.parametrize("factor", [0.05, 2, 10, 100])
@pytest.mark.parametrize(("sites", "reps"), [(1, 2), (3, 3), (3, 1), (1, 1)])
def test_a_line_that_is_outstanding_in_all_its_plots_is_kept(sites, reps, factor):
    book = replicated(0, sites=sites, reps=reps)[0]
    columns = [
        book["yield"].where(book["line"] != line, book["yield"] * factor) for line in book["line"][:10]
    ]
    assert analyse_trials(as_traits(book, columns)).outliers.empty


@pytest.mark.parametrize("reps", [1, 2, 3])
def test_skewed_scores_are_kept(reps):
    book = replicated(0, 300, reps=reps)[0]
    z, rng = (book["yield"] - 6) / 0.8, np.random.default_rng(0)
    scores = [
        (z * 3 - 2).round().clip(1, 9),
        1.0 * (z > 2),
        np.exp(z),
        rng.poisson(np.exp(z)),
        (z * 4 - 3).round().clip(0) * 5,
    ]
    outliers = analyse_trials(as_traits(book, scores)).outliers
    assert not outliers["trait"].isin(["0", "1"]).any()
    assert len(outliers) < 0.001 * 3 * len(book)


def test_a_slip_in_an_unreplicated_entry_moves_no_other_line_and_is_a_caveat():
    book = mapped(0, 12, 20, reps=1)[0]
    book.loc[::6, "line"] = ["check A", "check B"] * 20
    slipped = book.assign(**{"yield": book["yield"].where(book.index != 7, 2000)})
    analysis = analyse_trials(slipped)
    moved = analysis.means.set_index("line")["mean"] - read_phenotypes(book)["yield"]
    assert moved.drop(book["line"][7]).abs().max() < 0.1
    assert book["line"][7] in caveats(analysis.notes)[0]


def test_hidden_fields_do_not_decide_what_is_set_aside():
    book = replicated(0, sites=3, reps=1)[0]
    book.loc[0, "yield"] *= 10
    confirmed = book.assign(**{"yield": book["yield"].where(book.index != 200, 60)})
    first, second = (
        line_means(seen.where(seen.field < 2)) for seen in map(observe, map(read_trial, (book, confirmed)))
    )
    np.testing.assert_array_equal(first.mean, second.mean)


def test_hidden_fields_do_not_decide_whether_a_trait_is_a_score():
    book = replicated(0, sites=3, reps=2)[0]
    book["yield"] = np.random.default_rng(0).choice([0.5, 1, 1.5], len(book))
    first, *_, last = book["site"].unique()
    book.loc[(book["site"] == first) & (book["line"] == book["line"][0]), "yield"] = [9, 9.5]
    unscored = book.assign(**{"yield": book["yield"] + 0.1 * (book["site"] == last)})
    for seen in map(observe, map(read_trial, (book, unscored))):
        assert line_means(seen.where(seen.field < 2)).plots.min() == 4


@pytest.mark.parametrize("level", [-0.1, 0.1])
def test_centred_values_are_judged_alike_on_either_side_of_zero(level):
    book = replicated(0, 200, reps=1)[0]
    book["yield"] += level - book.groupby("site")["yield"].transform("median")
    book.loc[[0, 1], "yield"] = -5, -12
    assert analyse_trials(book).outliers["value"].tolist() == [-12]


@pytest.mark.parametrize("factor", [10, 100])
def test_a_slip_in_all_of_a_lines_plots_at_one_site_is_set_aside(factor):
    book = replicated(0)[0]
    slipped = book.assign(**{"yield": book["yield"] * np.where(book.index.isin([5, 105]), factor, 1)})
    analysis = analyse_trials(slipped)
    assert analysis.outliers["line"].tolist() == ["L0005"] * 2
    assert analysis.means.set_index("line")["mean"].corr(read_phenotypes(book)["yield"]) > 0.999


def test_a_line_that_failed_in_all_its_plots_at_one_site_is_kept_and_is_a_caveat():
    book = replicated(0)[0]
    book.loc[[5, 105], "yield"] = 0.3, 0.1
    analysis = analyse_trials(book)
    assert analysis.outliers.empty
    assert "L0005 in S0" in caveats(analysis.notes)[0]


def test_adjusted_scores_that_are_mostly_zero_raise_no_doubt():
    books = [mapped(seed, 14, 20)[0].assign(site=f"S{seed}") for seed in range(3)]
    book = pd.concat([each.assign(**{"yield": 1.0 * (each["yield"] > 22.5)}) for each in books])
    analysis = analyse_trials(book)
    assert analysis.outliers.empty and not caveats(analysis.notes)


def test_the_same_means_are_set_aside_when_lower_is_better():
    book = replicated(0, 300, sites=3, reps=1)[0]
    book["yield"] = np.exp(1.5 * book["yield"] - 9)
    seen = observe(read_trial(book))
    np.testing.assert_allclose(line_means(replace(seen, value=-seen.value)).mean, -line_means(seen).mean)
