"""Replicates side by side give what the long field book gives, and growth stages stay traits."""

import pandas as pd
import pytest
from field_books import replicated

from gsnb import InputError, analyse_trials, read_trial
from gsnb.app.cli import main

LONG = replicated(0, lines=20, sites=2, reps=3)[0].drop(index=[3, 50])
WIDE = LONG.pivot(index=["site", "line"], columns="rep", values="yield")
MEANS = analyse_trials(LONG).means.sort_values("line", ignore_index=True)


def wide(headings):
    return WIDE.set_axis(headings.split(","), axis=1).reset_index()


def assert_as_long(book, name="yield", **options):
    found = analyse_trials(read_trial(book, **options)).means.sort_values("line", ignore_index=True)
    pd.testing.assert_frame_equal(found.replace({name: "yield"}), MEANS)


@pytest.mark.parametrize(
    ("headings", "name"),
    [
        ("Rep1,Rep2,Rep3", "value"),
        ("I,II,III", "value"),
        ("Block I,Block II,Block III", "value"),
        ("REP 1,REP 2,REP 3", "value"),
        ("yield_rep1,yield_rep2,yield_rep3", "yield"),
        ("Rep1_yield,Rep2_yield,Rep3_yield", "yield"),
        ("YieldRep1,YieldRep2,YieldRep3", "Yield"),
        ("Yield (Rep 1),Yield (Rep 2),Yield (Rep 3)", "Yield"),
        ("Height R5 Rep1,Height R5 Rep2,Height R5 Rep3", "Height R5"),
    ],
)
def test_plain_replicates_need_no_option(tmp_path, headings, name):
    book = wide(headings).assign(Mean=WIDE.mean(axis=1).to_numpy(), Total=WIDE.sum(axis=1).to_numpy())
    book.to_csv(tmp_path / "book.csv", index=False, sep=";", decimal=",")
    assert_as_long(book, name)
    assert_as_long(tmp_path / "book.csv", name)


@pytest.mark.parametrize(
    ("headings", "name"),
    [("yield_R1,yield_R2,yield_R3", "yield"), ("R1,R2,R3", "value"), ("cut I,cut II,cut III", "cut")],
)
def test_doubtful_headings_are_asked_about(headings, name):
    with pytest.raises(InputError, match=f"replicates side by side.*--trait {name},"):
        read_trial(wide(headings))
    assert_as_long(wide(headings), name, traits=name)
    assert list(read_trial(wide(headings), traits=headings.split(",")).values) == headings.split(",")


def test_growth_stages_are_traits():
    days = wide("R1,R2,R3").assign(R2=lambda book: book["R1"] + 7, R3=lambda book: book["R1"] + 20)
    for book in wide("R1,R5,R8"), days, wide("R1,R2,R3").assign(rep=1):
        assert list(read_trial(book).values) == list(book.filter(regex="^R"))
    scored = read_trial(wide("R1,R2,yield"), traits="yield")
    assert list(scored.values) == ["yield"] and len(scored.layout) == len(WIDE)


def test_each_replicate_may_have_its_own_block_and_traits():
    book = wide("yield_R1,yield_R2,yield_R3").assign(
        Block_R1=1, Block_R2=2, Block_R3=3, oil=WIDE[2].to_numpy()
    )
    trial = read_trial(book, traits=["yield", "oil"])
    assert trial.layout["block"][:3].tolist() == ["1", "2", "3"]
    assert trial.values["oil"][:3].tolist() == [WIDE[2].iloc[0]] * 3


def test_a_column_may_name_the_trait():
    book = pd.concat([wide("I,II,III").assign(trait="yield"), wide("III,II,I").assign(trait="oil")])
    assert_as_long(book, traits="yield")


def test_the_command_writes_the_same_means(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, book in {"long": LONG, "wide": wide("yield_Rep1,yield_Rep2,yield_Rep3")}.items():
        book.to_csv(f"{name}.csv", index=False)
        main(["trials", "--phenotypes", f"{name}.csv", "--out", name])
    found, expected = (
        pd.read_csv(f"{name}/means.csv", index_col="line").sort_index() for name in ("wide", "long")
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.filterwarnings("error")
def test_a_long_table_of_many_traits_is_read_without_warnings():
    book = pd.concat(wide("I,II,III").assign(trait=f"band {number}") for number in range(120))
    assert read_trial(book).values.shape == (3 * len(WIDE), 120)
