import os
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info, threadpool_limits

import gsnb
from gsnb.basics.parallel import one_pool, run_tasks


@pytest.fixture(scope="module")
def small(wheat):
    return wheat.markers[:150], wheat.phenotypes[:150]


@pytest.fixture(scope="module")
def network(small):
    """The same as one trait in four environments, with a fifth of the cells missing."""
    cells = (
        small[1].rename_axis("line").reset_index().melt("line", var_name="environment", value_name="yield")
    )
    return small[0], cells.sample(frac=0.8, random_state=0)


def assert_same(one, other):
    """The joint model works in single precision, whose rounding depends on the threads."""
    for model, rows in one.predictions.groupby("model"):
        tolerance = 1e-4 if model == "joint" else 1e-9
        pd.testing.assert_frame_equal(rows, other.predictions.loc[rows.index], rtol=0, atol=tolerance)


def test_any_number_of_workers_gives_the_same_study(network):
    assert_same(
        *(gsnb.evaluate(*network, models=["R", "B", "RO", "joint"], repeats=2, jobs=jobs) for jobs in (1, 2))
    )


def test_workers_share_the_cores_out(monkeypatch):
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)

    def threads(_):
        import scipy.linalg  # noqa: F401

        return max(pool["num_threads"] for pool in threadpool_info())

    assert max(run_tasks(threads, None, [()] * 4, jobs=2)) <= max(os.cpu_count() // 2, 1)


def blas_threads():
    """By the folder that holds each BLAS."""
    return {Path(each["filepath"]).parent.name: each["num_threads"] for each in threadpool_info()}


def test_one_pool_holds_numpys_threads_alone_until_the_last_call_ends():
    if not {"numpy.libs", "scipy.libs"} <= blas_threads().keys():
        pytest.skip("NumPy and SciPy do not each carry a BLAS")
    with threadpool_limits(2):
        before = blas_threads()
        with pytest.raises(ZeroDivisionError), one_pool:
            one_pool(blas_threads)()
            during = blas_threads()
            raise ZeroDivisionError
        assert during == before | {"numpy.libs": 1} != before and blas_threads() == before


def test_a_cluster_finishes_the_study_when_a_worker_dies(network, tmp_path):
    distributed = pytest.importorskip("distributed")
    fits, died = str(tmp_path / "fits"), str(tmp_path / "died")

    class Fatal(Ridge):
        """Ends its process, once, in the middle of the study."""

        def fit(self, X, y, sample_weight=None):
            with Path(fits).open("a") as log:
                log.write("x")
            if Path(fits).stat().st_size > 4 and not Path(died).exists():
                Path(died).touch()
                os._exit(1)
            return super().fit(X, y, sample_weight)

    def models(ridge):
        return ["joint", "RO", "B", gsnb.Selector(ridge, "threshold", name="ridge")]

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = gsnb.evaluate(
            *network, models=models(Fatal()), repeats=2, scheduler=cluster.scheduler_address
        )
    assert Path(died).exists()
    assert_same(remote, gsnb.evaluate(*network, models=models(Ridge()), repeats=2))
