"""Spreads independent simulator jobs over Dask workers."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from roboretry.output import progress
from roboretry_core.errors import needs_extra

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int,
    description: str,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Results in the jobs' order. See `finish_jobs`."""
    early: dict[int, Result] = {}
    due = 0
    with closing(finish_jobs(work, jobs, workers, description, scheduler)) as finished:
        for index, result in finished:
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


def finish_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int,
    description: str,
    scheduler: str | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Each job's index and result, as it ends. Closing the generator stops the local workers.

    With a scheduler's address, its workers do the jobs. Otherwise one worker means this process.
    A job whose worker is lost runs again, so `work` must be safe to repeat.
    """
    workers = min(workers, len(jobs))
    if not jobs or (workers == 1 and scheduler is None):
        yield from progress(enumerate(map(work, jobs)), description, len(jobs))
        return
    with needs_extra("sim"):
        from roboretry.parallel import cluster
    with cluster.local(workers) if scheduler is None else cluster.connect(scheduler) as client:
        yield from progress(cluster.spread(client, work, jobs), description, len(jobs))
