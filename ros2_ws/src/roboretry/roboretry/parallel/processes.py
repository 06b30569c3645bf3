"""Worker processes on this host, which need no Dask and never outlive their parent."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection
from typing import TypeVar

from roboretry_core.errors import RoboretryError

Job = TypeVar("Job")
Result = TypeVar("Result")

_THREADS = "OMP_NUM_THREADS"


def cores() -> int:
    return len(os.sched_getaffinity(0))


def prepare(module: str) -> bool:
    """Start the process that workers are forked from, which imports `module` once for them all.

    It returns at once, so the caller's own imports go on meanwhile. Only the first call counts.
    False if it cannot start, as when TMPDIR is too long for its socket.
    """
    forkserver.set_forkserver_preload([module, "roboretry.parallel.frozen"])
    threads = os.environ.get(_THREADS)
    os.environ[_THREADS] = threads or "1"  # Each worker has one core.
    try:
        with children_deaf_to_ctrl_c():
            forkserver.ensure_running()
    except OSError:
        return False
    finally:
        if threads is None:
            del os.environ[_THREADS]
    return True


def spread(
    workers: int, work: Callable[[Job], Result], jobs: Sequence[Job], module: str
) -> Generator[tuple[int, Result], None, None]:
    """Each job's index and result, as it ends. Closing the generator stops the workers at once.

    `module` holds the work.
    """
    context = multiprocessing.get_context("forkserver" if prepare(module) else "spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _begin, (lifeline,))
    try:
        with children_deaf_to_ctrl_c():
            futures = {pool.submit(work, job): index for index, job in enumerate(jobs)}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BrokenProcessPool as error:
        raise RoboretryError(
            "a worker was killed, perhaps for memory; repeat the command with fewer --workers to "
            "go on"
        ) from error
    finally:
        held.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()


def _begin(lifeline: Connection) -> None:
    def leave() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=leave, daemon=True).start()


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal interrupts the whole group, but it is for this process to stop the workers.

    They inherit the mask, and a signal that comes meanwhile is kept for this process.
    """
    resource_tracker.ensure_running()  # Starting it would clear the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
