"""Gets jobs done: from the store, in this process, on every core, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial

from kite_monitor.config import AUTO, EMBEDDED, NONE, MonitorConfig
from kite_monitor.vlm import VlmConfig
from roboretry.analysis.jobs import Job, Request, Worker, work
from roboretry.output import progress, stderr
from roboretry.overview.attempts import Summary
from roboretry.parallel import processes
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra

_JOBS_A_WORKER = 3
"""With fewer, starting a process takes longer than it saves."""


class Runner:
    def __init__(self, request: Request, workers: int | None, scheduler: str | None) -> None:
        """With no count of `workers`, there is one for each core."""
        self._request, self._workers, self._scheduler = request, workers, scheduler
        self._here = Worker(request)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Summary]]:
        """Every attempt, in the jobs' order."""
        new = {at: job for at, job in enumerate(jobs) if not job.entry.is_whole()}
        if kept := len(jobs) - len(new):
            stderr.print(f"{kept} of {len(jobs)} are kept from an earlier run")
        with ExitStack() as stack:
            finished = self._elsewhere(list(new.values()), stack)
            places, done = list(new), set[int]()
            ordered = enumerate(jobs)
            for at, job in progress(ordered, "analysing", len(jobs)) if len(new) > 1 else ordered:
                if at in new and finished is None:
                    yield from ((job, summary) for summary in self._here.run(job))
                    continue
                while at in new and finished and at not in done:
                    done.add(places[next(finished)[0]])
                if (ended := job.entry.ended()) is None:
                    raise InputError(
                        f"a worker's files are not in {job.entry.folder}; --out must be on a disk "
                        "that the workers share"
                    )
                yield from ((job, it) for it in map(job.entry.summary, ended.numbers) if it)

    def _elsewhere(self, jobs: list[Job], stack: ExitStack) -> Iterator[tuple[int, None]] | None:
        """The jobs' indices as they end. None if this process is to do them."""
        each = partial(work, self._request)
        if self._scheduler is not None and jobs:
            with needs_extra("cluster"):
                from roboretry.parallel import cluster
            return cluster.spread(stack.enter_context(cluster.connect(self._scheduler)), each, jobs)
        most = 1 if _loads_models(self._request.settings) else len(jobs) // _JOBS_A_WORKER
        workers = min(self._workers or min(processes.cores(), most), len(jobs))
        if workers < 2:
            return None
        return stack.enter_context(closing(processes.spread(workers, each, jobs, work.__module__)))


def _loads_models(settings: Settings) -> bool:
    """Each worker would hold a copy of such a model, which uses every core anyway."""
    monitor, vlm = settings.section("monitor", MonitorConfig), settings.section("vlm", VlmConfig)
    detector = monitor.recipe.detector if monitor.detector == AUTO else monitor.detector
    return (
        detector not in (None, NONE, EMBEDDED)
        or monitor.depth_model not in (AUTO, NONE)
        or bool(vlm.source and not vlm.is_server)
    )
