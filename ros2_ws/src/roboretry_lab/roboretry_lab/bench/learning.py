"""The time and memory of `calibrate` on a dataset, and of `analyze` with what it learned."""

from __future__ import annotations

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from roboretry.analysis import analyze
from roboretry.calibration import from_recordings
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_lab.bench.memory import peak_mb

EPISODES, FEW, MANY = 50, 2, 20
MAX_LEARNING_S, MAX_LEARNING_MB, MIN_PACE, MAX_GROWTH = 180, 2048, 5, 1.2


def measure_learning(dataset: Path, settings: Settings) -> dict[str, Any]:
    """Each run has a fresh process on one core. The result is JSON values."""
    with open_recording(find_recordings(dataset)[0], settings) as recording:
        lengths = {it.episode_number: it.episode.duration_s for it in recording.attempts()}
    if len(numbers := [it for it in lengths if it is not None]) < EPISODES:
        raise InputError(f"this benchmark needs a dataset of {EPISODES} episodes or more")
    with tempfile.TemporaryDirectory() as folder:
        out, result = Path(folder), {}
        watching = with_calibration(settings, folder)
        for name, count in (("calibrate", EPISODES), ("few", FEW), ("many", MANY)):
            chosen = Selection(episodes=numbers[:count])
            work: Callable[[], object]
            if name == "calibrate":
                work = partial(from_recordings, [dataset], 0.05, settings, chosen, None, out)
            else:
                work = partial(analyze, dataset, out / name, watching, selection=chosen)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                recorded = {"recorded_s": sum(lengths[it] for it in numbers[:count])}
                result[name] = pool.submit(_timed, work).result() | recorded
    return result


def _timed(work: Callable[[], object]) -> dict[str, float]:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    began = time.process_time()
    work()
    return {"cpu_s": time.process_time() - began, "peak_mb": peak_mb()}


def learning_checks(result: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    learning, few, many = (result[it] for it in ("calibrate", "few", "many"))
    yield (
        f"learning from {EPISODES} episodes ({learning['recorded_s']:.0f} s) takes "
        f"{learning['cpu_s']:.0f} s and {learning['peak_mb']:.0f} MB "
        f"(targets {MAX_LEARNING_S} s and {MAX_LEARNING_MB} MB)",
        learning["cpu_s"] < MAX_LEARNING_S and learning["peak_mb"] < MAX_LEARNING_MB,
    )
    pace, growth = many["recorded_s"] / many["cpu_s"], many["peak_mb"] / few["peak_mb"]
    yield f"analyze runs at {pace:.1f} times real time (target {MIN_PACE})", pace >= MIN_PACE
    yield (
        f"ten times the episodes take {growth:.2f} times the memory (target {MAX_GROWTH})",
        growth <= MAX_GROWTH,
    )
