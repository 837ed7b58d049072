"""Models saved by earlier releases still give the rankings that they gave then. Never remake these files."""

from pathlib import Path

import pandas as pd
import pytest

import gsnb

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.gsnb")))
def test_a_stored_model_ranks_as_it_did(wheat, name):
    markers = wheat.markers.iloc[::5, ::10]
    data = {"kinship": gsnb.grm(markers)} if "kinship" in name else {"markers": markers}
    ranking = gsnb.predict_lines(STORED / f"{name}.gsnb", candidates=markers.index[100:], **data)
    expected = pd.read_csv(STORED / f"{name}.csv", dtype={"line": str})
    pd.testing.assert_frame_equal(ranking.table[expected.columns], expected, check_dtype=False, atol=1e-3)
    assert any("cross-validation" in text for text in ranking.findings)


def test_a_version_1_model_is_not_judged_on_the_plots_that_made_it(wheat):
    """It learnt from the book's North and South, without the rows and columns that are used now."""
    book, markers = pd.read_csv(STORED / "plots/book.csv"), wheat.markers.iloc[::5, ::10]

    def fared(plots):
        return gsnb.predict_lines(STORED / "plots/v1.gsnb", markers, phenotypes=plots).realised

    pd.testing.assert_frame_equal(fared(book), fared(book.query("site == 'East'")))
    with pytest.raises(gsnb.InputError, match="learnt from"):
        fared(book.query("site != 'East'"))
