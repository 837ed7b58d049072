"""Scoring every cross among many parents, and choosing a plan from them."""

import numpy as np
import pandas as pd
from harness import SCRATCH, Row, best_time, run_gsnb, scratch

import gsnb
from gsnb.crosses.limits import Limits
from gsnb.crosses.lines import open_lines
from gsnb.crosses.offers import read_offer
from gsnb.crosses.scores import score_crosses
from gsnb.crosses.spread import find_map

MARKERS, TRAINED, MANY = 5000, 2000, 20_000


def write_programme(folder):
    """PLINK files with a map, of 20,000 lines and of every tenth; and the default model of the latter."""
    from bed_reader import to_bed

    folder.mkdir(exist_ok=True)
    data, order = gsnb.simulate(MANY, MARKERS, families=100, founders=40), np.arange(MARKERS)
    sites = {
        "chromosome": order // 500 + 1,
        "cm_position": order % 500 * 0.3,
        "bp_position": order % 500 * 10**5 + 1,
    }
    sites |= {"sid": data.markers.columns, "allele_1": ["A"] * MARKERS, "allele_2": ["G"] * MARKERS}
    for name, markers in ("many", data.markers), ("trained", data.markers[:: MANY // TRAINED]):
        to_bed(folder / f"{name}.bed", markers.to_numpy().copy(), {"iid": markers.index} | sites)
    yields = pd.DataFrame(data.phenotypes[:: MANY // TRAINED])
    gsnb.select_lines(folder / "trained.bed", yields, folds=2).save(folder / "model.gsnb")


def bench_scores():
    folder = scratch("crosses", write_programme)
    lines = open_lines(folder / "model.gsnb", folder / "trained.bed", None, {})
    offer, places = read_offer(lines, None, None, None, {}), find_map(lines, None, None)
    for progeny in "dh", "ril":
        yield Row(
            f"Mean, spread and coancestry of all 2 million crosses of 2,000 parents, 5,000 markers, `{progeny}`",
            best_time(
                lambda kind=progeny: score_crosses(lines, offer, places, kind, Limits(None, None, None)).worth
            ),
        )


def bench_plan():
    folder = scratch("crosses", write_programme)
    command = "cross", "--fitted", folder / "model.gsnb", "--out", SCRATCH / "cross"
    for name, lines, count in ("trained", TRAINED, 50), ("many", MANY, 50), ("trained", TRAINED, 300):
        work = f"`gsnb cross`: {count} crosses from {lines:,} candidates, 5,000 markers, with the report"
        yield Row(work, *run_gsnb(*command, "--count", count, "--genotypes", folder / f"{name}.bed"))
