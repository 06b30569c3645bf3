"""Dask: workers on this host's loopback, or the workers of a trusted scheduler."""

from __future__ import annotations

import logging
import os
import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import dask
from distributed import (
    Client,
    KilledWorker,
    LocalCluster,
    Worker,
    WorkerPlugin,
    as_completed,
    get_worker,
)
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError

from roboretry.output import stderr
from roboretry.parallel.processes import children_deaf_to_ctrl_c
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.text import one_line

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 5
IN_FLIGHT = 2048
"""The scheduler holds at most this many of our jobs, however many there are."""

_LOCAL = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask's value makes malloc map every image afresh.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


@contextmanager
def local(workers: int) -> Iterator[Client]:
    """Processes of one thread each, pinned to the allowed cores in turn.

    Dask runs what it is sent, and any user of this host can reach loopback. So every connection
    needs a certificate that is made for this cluster and that only its processes hold.
    """
    with _quiet(), dask.config.set(_LOCAL), ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(prefix="roboretry-dask-"))
        with children_deaf_to_ctrl_c():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                local_directory=scratch,
                silence_logs=logging.CRITICAL,
                plugins=[_Pin(sorted(os.sched_getaffinity(0)))],
            )
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of a scheduler that someone else started, and that outlives it."""
    with _quiet():
        try:
            client = Client(address.strip(), timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"no Dask scheduler answers at {one_line(address, 100)!r}; --scheduler takes "
                f"tcp://HOST:PORT ({one_line(error, 200)})"
            ) from error
        with client:
            yield client


def spread(
    client: Client, work: Callable[[Job], Result], jobs: Sequence[Job], only: str | None = None
) -> Iterator[tuple[int, Result]]:
    """Each job's index and result, as it ends. `only` is the address of the one worker to use."""
    # As bytes, the work's libraries are loaded by no scheduler, and only in a worker's own thread.
    do, packed, batch = _runner(), pickle.dumps(work), f"job-{uuid.uuid4().hex}"
    futures = (
        client.submit(do, packed, pickle.dumps(job), key=(batch, i), priority=-i, workers=only)
        for i, job in enumerate(jobs)
    )
    try:
        if not client.nthreads():
            stderr.print("The scheduler has no workers yet; waiting for one.")
        running = as_completed(list(islice(futures, IN_FLIGHT)), loop=client.loop)
        for future in running:
            refusal, result = future.result()
            if refusal:
                raise InputError(one_line(refusal))
            yield future.key[1], result
            future.release()
            running.update(list(islice(futures, 1)))
    except KilledWorker as error:
        raise RoboretryError(
            "one job killed several workers, perhaps for memory; repeat the command with the same "
            "--out and fewer --workers to go on"
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise RoboretryError(
            "the Dask scheduler was lost; repeat the command with the same --out to go on"
        ) from error


def _runner() -> Callable[[bytes, bytes], tuple[str | None, Any]]:
    """Gives a worker's refusal, or the job's result.

    A nested function travels by value, and this one names nothing of ours. So a scheduler needs
    only Dask, and a worker with another release says so instead of dying.
    """

    def do(work: bytes, job: bytes) -> tuple[str | None, Any]:
        worker = get_worker()
        if (threads := worker.state.nthreads) != 1:
            fault = f"{threads} threads, but jobs cannot share a process; use --nthreads 1"
            return f"the worker at {worker.address} has {fault}", None
        try:
            function, argument = pickle.loads(work), pickle.loads(job)
        except (ImportError, AttributeError) as error:
            fault = f"other code ({error}); install this release there, and restart it"
            return f"the worker at {worker.address} has {fault}", None
        return None, function(argument)

    return do


class _Pin(WorkerPlugin):
    """XLA and OpenCV size their thread pools by the cores that they may use."""

    def __init__(self, cores: Sequence[int]) -> None:
        self._cores = cores

    def setup(self, worker: Worker) -> None:
        core = self._cores[int(worker.name) % len(self._cores)]
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})


@contextmanager
def _quiet() -> Iterator[None]:
    """Faults reach the user as our one line, which Dask's log would bury in tracebacks."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ["distributed", "distributed.client"]):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
