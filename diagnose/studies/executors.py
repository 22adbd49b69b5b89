"""Execution of jobs on local threads, on a Dask cluster, or on any other executor."""

import contextlib
import contextvars
import functools
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

lazy from distributed import Client
lazy from threadpoolctl import ThreadpoolController

from diagnose.errors import StudyError

_MIN_BUFFER_SIZE = 64
_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 10
_WORKER_POLL_SECONDS = 1
_JOBS_PER_THREAD = 4

_cancellation = contextvars.ContextVar[threading.Event | None]("cancellation", default=None)


class Cluster(NamedTuple):
    """A cluster's executor, and a number of jobs that keeps all of its threads busy."""

    executor: Executor
    job_count: int


def raise_if_cancelled() -> None:
    """Raise `CancelledError` in a thread of `map_jobs` whose results are no longer awaited."""
    cancellation = _cancellation.get()
    if cancellation and cancellation.is_set():
        raise CancelledError


@functools.cache
def _get_threadpool_controller() -> Any:
    """Return the cached controller, whose construction scans the loaded libraries."""
    return ThreadpoolController()


def limit_blas_threads() -> contextlib.AbstractContextManager[Any]:
    """Limit BLAS to one thread, so that small matrix products do not oversubscribe the CPUs."""
    controller = _get_threadpool_controller()
    limit: contextlib.AbstractContextManager[Any] = controller.limit(limits=1, user_api="blas")
    return limit


def map_jobs[T](
    jobs: Sequence[Callable[[], T]], worker_count: int, executor: Executor | None
) -> Iterator[T]:
    """Run jobs concurrently. Closing the iterator cancels the unfinished ones, without waiting.

    Args:
        jobs: Callables without parameters. They must be picklable for a remote executor.
        worker_count: The number of threads, if `executor` is None. Threads run in parallel
            because NumPy releases the GIL. Otherwise, the number of jobs that keeps it busy.
        executor: An executor to use in place of local threads. It is not shut down.

    Yields:
        Each job's result, in the order of `jobs`.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(limit_blas_threads())
        if executor is None:
            if min(worker_count, len(jobs)) <= 1:
                yield from map(operator.call, jobs)
                return
            cancellation = threading.Event()
            executor = ThreadPoolExecutor(
                worker_count, initializer=_cancellation.set, initargs=(cancellation,)
            )
            stack.callback(executor.shutdown, wait=False, cancel_futures=True)
            stack.callback(cancellation.set)
        # Dask's override of `map` rejects `buffersize`. The base method needs only `submit`.
        buffer_size = max(worker_count, _MIN_BUFFER_SIZE)
        yield from Executor.map(executor, operator.call, jobs, buffersize=buffer_size)


@contextlib.contextmanager
def connect_cluster(address: str) -> Iterator[Cluster]:
    """Connect to a Dask scheduler, whose workers must have the same version of this package.

    Args:
        address: The scheduler's address.

    Yields:
        The cluster.

    Raises:
        StudyError: If Dask is not installed, the connection fails or is lost, or the cluster
            has no worker for `_WORKER_TIMEOUT_SECONDS`, at the start or later.
    """
    try:
        client_class = Client  # Resolves the lazy import.
    except ImportError:
        raise StudyError(
            "A cluster requires Dask: pip install 'diagnose-engine[cluster]'"
        ) from None
    try:
        client = client_class(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(
            f"Cannot connect to a Dask scheduler at {address!r} ({error}); "
            "start one with `dask scheduler`"
        ) from None
    no_workers_error = StudyError(
        f"The Dask scheduler at {address!r} has no workers; start one with `dask worker {address}`"
    )
    with client:
        if not _wait_for_worker(client):
            raise no_workers_error
        job_count = _JOBS_PER_THREAD * sum(client.nthreads().values())
        with _monitor_workers(client) as workers_lost:
            try:
                yield Cluster(client.get_executor(pure=False), job_count)
            except Exception as error:
                if workers_lost.is_set():
                    raise no_workers_error from None
                # A client that reconnects is running again, but its jobs are cancelled.
                if client.status == "running" and not isinstance(error, CancelledError):
                    raise
                raise StudyError(
                    f"The connection to the Dask scheduler at {address!r} was lost; restart it, "
                    "and run the study again"
                ) from None


def _wait_for_worker(client: Client) -> bool:
    """Return whether the cluster has a worker within `_WORKER_TIMEOUT_SECONDS`."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        return False
    return True


@contextlib.contextmanager
def _monitor_workers(client: Client) -> Iterator[threading.Event]:
    """Close `client`, which cancels its jobs, if its cluster is left without a worker.

    Yields:
        An event that is set before the client is closed for that reason.
    """
    workers_lost = threading.Event()
    monitoring_ended = threading.Event()

    def poll_workers() -> None:
        # A lost connection or a closed client also fails the jobs, whose caller reports it.
        with contextlib.suppress(Exception):
            while not monitoring_ended.wait(_WORKER_POLL_SECONDS):
                if not _wait_for_worker(client):
                    workers_lost.set()
                    client.close()
                    return

    # The thread is never joined, because Ctrl-C would then wait for its poll.
    threading.Thread(target=poll_workers, daemon=True).start()
    try:
        yield workers_lost
    finally:
        monitoring_ended.set()
