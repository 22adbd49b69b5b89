"""Tests of job execution."""

import contextlib
import functools
import subprocess
import sys
from concurrent.futures import Executor, Future

import pytest

import diagnose as dx
from diagnose.errors import StudyError
from diagnose.studies.executors import connect_cluster, map_jobs


class FirstJobExecutor(Executor):
    """Runs only the first job that is submitted. Like Dask's, its `map` has no `buffersize`."""

    def __init__(self):
        self.futures = []

    def submit(self, function, *arguments):
        future = Future()
        if not self.futures:
            future.set_result(function(*arguments))
        self.futures.append(future)
        return future

    def map(self, function, *iterables):
        raise NotImplementedError


def build_jobs(job_count):
    return [functools.partial(int, index) for index in range(job_count)]


@pytest.mark.parametrize("worker_count", [1, 3])
def test_map_jobs_preserves_order(worker_count):
    assert list(map_jobs(build_jobs(200), worker_count, None)) == list(range(200))


def test_map_jobs_bounds_and_cancels_pending_jobs():
    executor = FirstJobExecutor()
    results = map_jobs(build_jobs(1000), 1, executor)
    assert next(results) == 0
    results.close()
    assert 1 < len(executor.futures) < 100
    assert all(future.cancelled() for future in executor.futures[1:])


def test_map_jobs_fills_large_cluster():
    executor = FirstJobExecutor()
    next(map_jobs(build_jobs(1000), 400, executor))
    assert len(executor.futures) >= 400


@pytest.fixture
def cluster():
    """A Dask scheduler in this process, with no workers yet."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
    ) as local_cluster:
        yield local_cluster


def test_connect_cluster_without_workers(cluster, monkeypatch):
    monkeypatch.setattr("diagnose.studies.executors._WORKER_TIMEOUT_SECONDS", 0.01)
    with pytest.raises(StudyError, match="has no workers"):
        connect_cluster(cluster.scheduler_address).__enter__()


def test_connect_cluster_reports_loss_of_all_workers(cluster, monkeypatch):
    monkeypatch.setattr("diagnose.studies.executors._WORKER_POLL_SECONDS", 0.01)
    cluster.scale(1)
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.raises(StudyError, match="has no workers"))
        executor, _ = stack.enter_context(connect_cluster(cluster.scheduler_address))
        assert executor.submit(int, 1).result() == 1
        monkeypatch.setattr("diagnose.studies.executors._WORKER_TIMEOUT_SECONDS", 0.3)
        cluster.sync(cluster.workers[0].close)
        # Without the monitor, this raises `TimeoutError`.
        executor.submit(int, 2).result(timeout=60)


def test_connect_cluster_sizes_chunks_and_reports_lost_scheduler(cluster):
    completed_counts = []

    async def abort_connections():
        for connection in cluster.scheduler.client_comms.values():
            connection.comm.abort()

    def disconnect_client(completed_count, _):
        completed_counts.append(completed_count)
        if len(completed_counts) == 1:
            cluster.sync(abort_connections)

    cluster.scale(1)
    with (
        pytest.raises(StudyError, match="was lost"),
        connect_cluster(cluster.scheduler_address) as (executor, job_count),
    ):
        policy = dx.Policy(stop="MaxItems(2)")
        study = dx.Study(dx.load_bank("figure9"), policy, ["guessing"] * 5, examinees=80_000)
        study.run(workers=job_count, executor=executor, progress=disconnect_client)
    assert completed_counts[0] == 80_000 // (4 * 2)


def test_connect_cluster_without_dask():
    script = (
        "import sys; sys.modules['distributed'] = None\n"
        "from diagnose.studies.executors import connect_cluster\n"
        "with connect_cluster('unused'): pass"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "StudyError: A cluster requires Dask" in process.stderr
