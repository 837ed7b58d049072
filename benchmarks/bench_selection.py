"""Evaluating, selecting and predicting: on real data, on many traits, and at the largest sizes."""

import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import create_bed
from harness import Row, best_time, run_gsnb, scratch

import gsnb


def write_programme(path, lines, markers, founders):
    """A simulated programme as PLINK files and a CSV of yields. Beyond 10,000 markers, they are repeated."""
    families = min(lines // 50, founders**2 // 9)
    programme = gsnb.simulate(lines, min(markers, 10_000), families=families, founders=founders)
    dosages = np.asfortranarray(programme.markers.to_numpy(np.int8))
    names = {"iid": programme.markers.index, "sid": [f"snp{at}" for at in range(markers)]}
    with create_bed(path, lines, markers, names) as bed:
        for at in range(markers):
            bed.write(dosages[:, at % dosages.shape[1]])
    programme.phenotypes.to_csv(path.with_suffix(".csv"))


def programme(lines, markers, founders=60):
    """The options that give a simulated programme to the command."""
    path = scratch(
        f"programme_{lines}x{markers}_{founders}.bed",
        partial(write_programme, lines=lines, markers=markers, founders=founders),
    )
    return "--genotypes", path, "--phenotypes", path.with_suffix(".csv")


def command(work, *arguments, beside="", repeats=1):
    with tempfile.TemporaryDirectory() as out:
        took, peak = min(run_gsnb(*arguments, "--out", out) for _ in range(repeats))
    return Row(work, took, peak, beside)


def bench_small():
    seconds, gigabytes = min(run_gsnb("--help") for _ in range(5))
    yield Row("`gsnb --help`", seconds, gigabytes)
    wheat, data = gsnb.datasets.load("wheat599"), ("--dataset", "wheat599")
    yield Row(
        "`evaluate`, wheat599, 4 traits",
        best_time(lambda: gsnb.evaluate(wheat.markers, wheat.phenotypes).summary),
    )
    yield command("`gsnb evaluate`, the same with its report", "evaluate", *data, repeats=3)
    yield Row(
        "`select_lines`, wheat599, 1 trait",
        best_time(lambda: gsnb.select_lines(wheat.markers, wheat.phenotypes["GY_E1"])),
    )
    yield command("`gsnb select`, the same with its report", "select", *data, "--trait", "GY_E1", repeats=3)
    yield command(
        "`gsnb select`, soynam's yield from its raw plots",
        "select",
        "--dataset",
        "soynam",
        "--trait",
        "yield",
    )


def bench_many_traits():
    rng, wheat = np.random.default_rng(0), gsnb.datasets.load("wheat599")
    for name, markers in (
        ("wheat599", wheat.markers),
        ("2,000 lines × 5,000 markers", gsnb.simulate(2000, 5000).markers),
    ):
        genetic = markers.to_numpy(float) @ rng.normal(size=(markers.shape[1], 20))
        traits = pd.DataFrame(
            genetic / genetic.std(axis=0) + rng.normal(size=genetic.shape), markers.index
        ).add_prefix("trait")

        def study(phenotypes, markers=markers):
            return gsnb.evaluate(markers, phenotypes, models=["R", "RO"]).summary

        one, twenty = (best_time(partial(study, traits.iloc[:, :count]), 5) for count in (1, 20))
        yield Row(
            f"20 traits, R and RO, {name}",
            twenty,
            None,
            f"one trait {one:.3g} s: **{twenty / one:.1f} times**",
        )


def bench_model_b():
    yield command(
        "`gsnb evaluate --model B`, 5,000 lines × 5,000 markers",
        "evaluate",
        *programme(5000, 5000),
        "--model",
        "B",
    )


def bench_many_lines():
    for lines, model in (10_000, "RO"), (50_000, "joint"):
        work = f"`gsnb select --model {model}`, {lines:,} lines × 5,000 markers"
        yield command(work, "select", *programme(lines, 5000), "--model", model)
    work = "`gsnb select --model RO`, the same from only 8 founders, which is ill-conditioned"
    yield command(work, "select", *programme(50_000, 5000, founders=8), "--model", "RO")


def bench_many_markers():
    yield command("`gsnb select`, 2,000 lines × 100,000 markers", "select", *programme(2000, 100_000))
    yield command("`gsnb select`, 2,000 lines × 1,000,000 markers", "select", *programme(2000, 1_000_000))


def bench_predict():
    _, genotypes, _, phenotypes = programme(100_000, 5000)
    for trained, name in product((500, 5000, 50_000), ("RO", "joint")):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.gsnb"
            yields = pd.read_csv(phenotypes, index_col=0).sample(trained, random_state=0)
            gsnb.select_lines(genotypes, yields, model=name, candidates=yields.index[:10], folds=2).save(
                model
            )
            work = f"`gsnb predict`, 100,000 lines × 5,000 markers, {name} trained on {trained:,}"
            yield command(work, "predict", "--fitted", model, "--genotypes", genotypes)
