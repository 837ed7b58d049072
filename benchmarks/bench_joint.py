"""The joint model: beside BGLR's Multitrait, on real trial networks, and on many environments and traits."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from bench_selection import command, programme
from harness import Row, Skipped, best_time, run_process, scratch

import gsnb
from gsnb.models.joint.model import Lines, Responses, fit_joint
from gsnb.models.relationship import from_markers

# Recorded: the seconds of one fit of `mrr` from markers, on one thread.
BWGR = [("drops", "grain.yield", 2.3), ("potato", "Yield.Mg.ha", 7.0)]


@cache
def network(name):
    """A public set with several environments, as the arguments of `evaluate`."""
    if name in ("eyt1", "steptoe_morex"):
        if not (folder := Path(os.environ.get("GSNB_DATA", "")) / name).is_dir():
            raise Skipped(f"GSNB_DATA does not name a folder that holds {name}/")
        return {
            "markers": gsnb.read_genotypes(folder / "markers.csv.gz"),
            "phenotypes": gsnb.read_trial(folder / "phenotypes.csv"),
        }
    data = gsnb.datasets.load(name)
    if name == "wheat599":  # its four traits are one trait in four environments
        long = data.phenotypes.rename_axis("line").reset_index()
        return {
            "markers": data.markers,
            "phenotypes": long.melt("line", var_name="environment", value_name="GY"),
        }
    return {
        "markers": data.markers,
        "kinship": data.kinship if data.markers is None else None,
        "phenotypes": data.trial,
    }


def run_bglr(model, markers, y, folds):
    """BGLR's prediction of each value with its fold hidden, and the seconds that all its fits took."""
    if not (rscript := shutil.which(os.environ.get("RSCRIPT", "Rscript"))):
        raise Skipped("there is no Rscript with BGLR on PATH or in RSCRIPT")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, table in ("markers", markers.loc[y.index]), ("y", y), ("folds", folds.reindex_like(y)):
            table.to_csv(folder / f"{file}.csv")
        run_process(rscript, Path(__file__).with_name("bglr.R"), model, folder)
        scores = pd.read_csv(folder / "scores.csv", index_col=0).to_numpy()
        return pd.DataFrame(scores, y.index, y.columns), float((folder / "seconds.txt").read_text())


def bench_multitrait():
    wheat = network("wheat599")

    def study():
        return gsnb.evaluate(**wheat, models="joint", hide="cells", progress=False)

    ours, cells = best_time(lambda: study().summary, 5), study().predictions
    y = wheat["phenotypes"].pivot(index="line", columns="environment", values="GY")
    folds, scores = (
        cells.pivot(index="line", columns="environment", values=each) for each in ("fold", "score")
    )
    theirs, seconds = run_bglr("Multitrait", wheat["markers"], y, folds)
    abilities = " against ".join(f"{y.corrwith(each).mean():.3f}" for each in (scores, theirs))
    beside = f"BGLR's `Multitrait` {seconds:.0f} s: **{seconds / ours:.0f} times**; correlation {abilities}"
    yield Row("Five folds of wheat599's cells, from markers", ours, beside=beside)


def bench_one_fit():
    for name, trait, recorded in BWGR:
        data = network(name)
        cells = gsnb.analyse_trials(data["phenotypes"], traits=trait).environment_means
        table = cells.pivot(index="line", columns="environment", values="mean")
        table = table[table.index.isin(data["markers"].index)].dropna(axis=1, how="all")
        dosages, values, (n, t) = (
            data["markers"].loc[table.index].to_numpy(float),
            table.to_numpy(),
            table.shape,
        )
        rows, levels = np.arange(n), np.nanmean(values, axis=0)
        responses = Responses(rows, values, values * np.nan, np.zeros(t, int), levels, np.arange(t))

        def work(dosages=dosages, responses=responses, rows=rows):
            return fit_joint(from_markers(dosages), responses).cells(Lines(rows, rows))

        ours = best_time(work)
        beside = f"bWGR's `mrr` {recorded} s (recorded): **{recorded / ours:.0f} times**"
        yield Row(f"One fit from markers, {name}: {n} lines × {t} environments", ours, beside=beside)


def marker_traits(genotypes, count, rng):
    """Genetic values of variance 1 for every line, as a table of `count` columns."""
    markers = gsnb.open_genotypes(genotypes).to_frame(np.float32)
    values = markers.to_numpy(np.float32) @ rng.normal(size=(markers.shape[1], count)).astype(np.float32)
    return pd.DataFrame((values - values.mean(axis=0)) / values.std(axis=0), markers.index.rename("line"))


def bench_many_environments():
    genotypes = programme(5000, 5000)[1]

    def write(path):
        rng = np.random.default_rng(0)
        genetic = marker_traits(genotypes, 201, rng)
        cells = (
            0.7 * genetic.add_prefix("E").iloc[:, 1:] + rng.normal(size=(5000, 200)) + rng.normal(size=200)
        )
        cells = cells.add(genetic[0] + rng.normal(0, 0.5, 5000), axis=0).rename_axis(columns="environment")
        cells.stack().sample(frac=0.1, random_state=0).rename("yield").round(3).to_csv(path)

    work = "`gsnb select`, 5,000 lines × 200 environments, 90% of the cells missing"
    yield command(
        work, "select", "--genotypes", genotypes, "--phenotypes", scratch("cells_5000x200.csv", write)
    )


def bench_predict_environments():
    genotypes, rng = programme(100_000, 5000)[1], np.random.default_rng(0)
    tested = gsnb.open_genotypes(genotypes).take(np.sort(rng.permutation(100_000)[:1500]))
    genetic = marker_traits(tested, 7, rng)
    cells = (genetic.iloc[:, 1:] / 2 + rng.normal(size=(1500, 6))).add(genetic[0], axis=0)
    cells = cells.add_prefix("E").rename_axis(columns="environment").stack().sample(frac=0.7, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.gsnb"
        gsnb.select_lines(tested, cells.rename("yield").reset_index(), folds=2).save(model)
        work = "`gsnb predict`, 100,000 lines × 5,000 markers in 6 environments, trained on 1,500"
        yield command(work, "predict", "--fitted", model, "--genotypes", genotypes)


def bench_many_traits():
    genotypes = programme(1000, 5000)[1]

    def write(path):
        rng = np.random.default_rng(0)
        genetic = marker_traits(genotypes, 400, rng)
        merit, *interactions = np.hsplit(genetic.to_numpy(), 4)
        fields = {
            (f"E{site}", rep): pd.DataFrame(
                merit + each / 2 + rng.normal(site, 1.3, merit.shape), genetic.index
            )
            for site, each in enumerate(interactions)
            for rep in (1, 2)
        }
        plots = pd.concat(fields, names=["environment", "rep", "line"]).add_prefix("trait")
        plots.mask(rng.random(plots.shape) < 0.03).round(3).to_csv(path)

    files = "--genotypes", genotypes, "--phenotypes", scratch("plots_1000x100.csv", write)
    weights = [f"--weight=trait{number}=1" for number in range(100)]
    work = "`gsnb select`, an index of 100 traits; 1,000 lines, 3 environments, 2 replicates, 3% missing"
    yield command(work, "select", *files, *weights)
    yield command("The same with `--model RO`", "select", *files, *weights, "--model", "RO")
