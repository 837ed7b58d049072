"""Matching and quality control: on a small table, on very many markers, and on very many lines."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import Row, best_time, run_python, scratch

from gsnb import datasets
from gsnb.inputs.matching import match_tables

MATCH = """
import numpy as np, pandas as pd
from gsnb.inputs.matching import match_tables
ids = [f"L{{at}}" for at in range(0, {lines}, 2)]
match_tables({path!r}, pd.Series(np.random.default_rng(0).normal(size=len(ids)), ids))
"""


def write_plink(path: Path, lines: int, markers: int) -> None:
    """Random calls, 2% of them missing. A byte holds four calls, and the bits 01 are a missing one."""
    random = np.random.default_rng(0)
    calls = random.choice(4, size=(2**16, 4), p=[0.4, 0.02, 0.18, 0.4])
    pool = (calls << np.array([0, 2, 4, 6])).sum(axis=1).astype(np.uint8)
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _ in range(markers // 1000):
            bed.write(pool[random.integers(0, 2**16, 1000 * (lines // 4), dtype=np.uint16)].tobytes())
    path.with_suffix(".fam").write_text("".join(f"0 L{at} 0 0 0 -9\n" for at in range(lines)))
    path.with_suffix(".bim").write_text("".join(f"1\tm{at}\t0\t{at + 1}\tA\tG\n" for at in range(markers)))


def bench_wheat599() -> Iterator[Row]:
    wheat = datasets.load("wheat599")
    yield Row(
        "Match wheat599, from DataFrames",
        best_time(lambda: match_tables(wheat.markers, wheat.phenotypes), 10),
    )


def bench_plink() -> Iterator[Row]:
    for lines, markers in ((2_000, 1_000_000), (50_000, 5_000)):
        path = scratch(f"matching_{lines}x{markers}.bed", partial(write_plink, lines=lines, markers=markers))
        work = f"Match {lines:,} lines × {markers:,} markers from PLINK, whole process"
        yield Row(work, *run_python(MATCH.format(lines=lines, path=str(path))))
