"""Spreads independent simulator jobs over processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from roboretry.output import progress
from roboretry_core.errors import RoboretryError

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int, description: str
) -> Iterator[Result]:
    """Results in the jobs' order. One worker means this process."""
    if workers == 1:
        yield from progress(map(work, jobs), description, len(jobs))
        return
    cores = sorted(os.sched_getaffinity(0))
    context = multiprocessing.get_context("spawn")
    free = context.SimpleQueue()
    for worker in range(workers):
        free.put(cores[worker % len(cores)])
    pool = ProcessPoolExecutor(workers, context, _take_core, (free,))
    try:
        yield from progress(pool.map(work, jobs), description, len(jobs))
    except BrokenProcessPool as error:
        raise RoboretryError(
            "a worker was killed, perhaps for memory; repeat the command with the same --out and "
            "fewer --workers to go on"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _take_core(free: multiprocessing.SimpleQueue[int]) -> None:
    """XLA and OpenCV size their thread pools by the cores that they may use."""
    os.sched_setaffinity(0, {free.get()})
    signal.signal(signal.SIGINT, signal.SIG_IGN)
