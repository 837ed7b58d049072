import os
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info

import gsnb
from gsnb.basics.parallel import run_tasks


@pytest.fixture(scope="module")
def small(wheat):
    return wheat.markers[:150], wheat.phenotypes[:150]


def test_any_number_of_workers_gives_the_same_study(small):
    one, two = (gsnb.evaluate(*small, repeats=2, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.predictions, two.predictions, rtol=0, atol=1e-9)


def test_workers_share_the_cores_out(monkeypatch):
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)

    def threads(_):
        import scipy.linalg  # noqa: F401

        return max(pool["num_threads"] for pool in threadpool_info())

    assert max(run_tasks(threads, None, [()] * 4, jobs=2)) <= max(os.cpu_count() // 2, 1)


def test_a_cluster_finishes_the_study_when_a_worker_dies(small, tmp_path):
    distributed = pytest.importorskip("distributed")
    fits, died = str(tmp_path / "fits"), str(tmp_path / "died")

    class Fatal(Ridge):
        """Ends its process, once, in the middle of the study."""

        def fit(self, X, y):
            with Path(fits).open("a") as log:
                log.write("x")
            if Path(fits).stat().st_size > 15 and not Path(died).exists():
                Path(died).touch()
                os._exit(1)
            return super().fit(X, y)

    def models(ridge):
        return ["RO", "B", gsnb.Selector(ridge, "threshold", name="ridge")]

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = gsnb.evaluate(*small, models=models(Fatal()), repeats=2, scheduler=cluster.scheduler_address)
    assert Path(died).exists()
    local = gsnb.evaluate(*small, models=models(Ridge()), repeats=2)
    pd.testing.assert_frame_equal(remote.predictions, local.predictions, rtol=0, atol=1e-9)
