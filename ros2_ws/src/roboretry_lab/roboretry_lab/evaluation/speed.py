"""How fast tuples ran. Timings are kept apart from results, which no worker count changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple


class Timing(NamedTuple):
    """One tuple, as its worker timed it."""

    worker: str
    cold: bool
    """It was the process's first, so it paid for loading and compiling."""
    simulated_s: float
    """Of attempts that ran. One that was reused counts once."""
    cpu_s: float
    wall_s: float


def speed(timings: Sequence[Timing], elapsed_s: float) -> dict[str, Any]:
    """Only `elapsed_s`, the client's wall clock, includes start-up and the cold tuples."""
    warm = [timing for timing in timings if not timing.cold]
    simulated_s = sum(timing.simulated_s for timing in warm)
    cpu_s, wall_s = sum(timing.cpu_s for timing in warm), sum(timing.wall_s for timing in warm)
    ran = simulated_s > 0
    return {
        "workers": len({timing.worker for timing in timings}),
        "tuples": len(timings),
        "elapsed_s": elapsed_s,
        "timed_tuples": len(warm),
        "simulated_s": simulated_s,
        "cpu_s": cpu_s,
        "wall_s": wall_s,
        "real_time_per_core": simulated_s / cpu_s if ran else None,
        "real_time_per_worker": simulated_s / wall_s if ran else None,
        "tuples_per_worker_minute": 60 * len(warm) / wall_s if ran else None,
    }
