"""Two workers against one, on the same tuples and in the same warm processes."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from roboretry.output import progress
from roboretry.parallel import cluster
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_lab.evaluation.choosing import choose_method, choose_tasks
from roboretry_lab.evaluation.protocol import run_tuple
from roboretry_lab.evaluation.records import Record, blank
from roboretry_lab.evaluation.speed import speed

SEEDS = range(1_000_000, 1_000_004)


def measure_scaling(
    settings: Settings,
    tasks: Sequence[str] | None = None,
    seeds: range = SEEDS,
    conditions: Sequence[str] | None = None,
    alarms: bool = True,
) -> dict[str, Any]:
    """`ratio` is of the client's wall clock, so Dask's overhead and an idle tail count in it."""
    if len(os.sched_getaffinity(0)) < 2:
        raise InputError("comparing two workers with one takes two cores, and only one is allowed")
    method, _ = choose_method(conditions, settings, alarms)
    work = partial(run_tuple, method, method.describe())
    jobs = [blank(task, seed) for task in choose_tasks(tasks, settings) for seed in seeds]
    with cluster.local(2) as client:

        def run(name: str, batch: list[Record], only: str | None) -> tuple[list[Record], Any]:
            began = time.perf_counter()
            done = dict(progress(cluster.spread(client, work, batch, only), name, len(batch)))
            records, timings = zip(*(done[index] for index in sorted(done)), strict=True)
            if errors := [error for record in records for error in record["errors"]]:
                raise RoboretryError(f"a tuple ended in an error: {errors[0]}")
            return list(records), speed(timings, time.perf_counter() - began)

        addresses = sorted(client.nthreads())
        for address in addresses:
            run("warming a worker", jobs[:: len(seeds)], address)
        # Whatever is still cold then slows the two, and so cannot flatter the ratio.
        together, two = run("two workers", jobs, None)
        alone, one = run("one worker", jobs, addresses[0])
    return {
        "tuples": len(jobs),
        "ratio": one["elapsed_s"] / two["elapsed_s"],
        "real_time_per_core": one["real_time_per_core"],
        "same_results": together == alone,
        "one": one,
        "two": two,
    }
