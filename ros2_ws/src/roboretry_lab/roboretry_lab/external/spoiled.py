"""A copy of a LeRobot v2 dataset in which five demonstrations are spoiled, each in its own way.

python -m roboretry_lab.external.spoiled DATASET FOLDER SEED

It analyses the copy with no calibration, and prints where those five rank among the episodes to
check. These are constructed faults, and not ones that a lab made.
"""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from roboretry.analysis import analyze
from roboretry.report.video import encode
from roboretry_core.arrays import Ints
from roboretry_core.config import Settings
from roboretry_core.recordings import find_recordings, open_recording
from roboretry_core.recordings.datasets.recording import DatasetRecording
from roboretry_core.sensing import Episode, Frame, HeldFootage

SPOILED = 5
Order = Callable[[int, np.random.Generator], Ints]
"""Given an episode's length, the original step that each new step shows."""


def _whole(steps: int, rng: np.random.Generator) -> Ints:
    return np.arange(steps)


def _cut(steps: int, rng: np.random.Generator) -> Ints:
    return np.arange(round(steps * rng.uniform(0.4, 0.6)))


def _turns_back(steps: int, rng: np.random.Generator) -> Ints:
    return np.minimum(np.arange(steps), np.arange(steps)[::-1])


def _gives_up(steps: int, rng: np.random.Generator) -> Ints:
    return np.minimum(np.arange(steps), round(steps * rng.uniform(0.3, 0.55)))


def _dithers(steps: int, rng: np.random.Generator) -> Ints:
    at = round(steps * rng.uniform(0.3, 0.55))
    swing = np.abs(np.arange(-(steps // 8), steps // 8)) + at - steps // 8
    return np.concatenate([np.arange(at), *[swing] * 3, np.arange(at, steps)])


def _lags(steps: int, rng: np.random.Generator) -> Ints:
    return np.maximum(np.arange(steps) - round(steps * rng.uniform(0.1, 0.15)), 0)


WAYS: dict[str, tuple[Order, Order | None]] = {
    "cut off": (_cut, None),
    "turns back": (_turns_back, None),
    "gives up": (_gives_up, None),
    "dithers": (_dithers, None),
    "frozen camera": (_whole, _gives_up),
    "late video": (_whole, _lags),
}
"""The order of the table's rows, and that of the pictures if it is another."""


def spoil(dataset: Path, folder: Path, seed: int) -> dict[int, str]:
    """The way in which each was spoiled, by its number. All other files are links."""
    rng = np.random.default_rng(seed)
    shutil.copytree(
        dataset, folder, copy_function=lambda a, b: Path(b).symlink_to(Path(a).resolve())
    )
    with open_recording(find_recordings(dataset)[0], Settings.load()) as recording:
        assert isinstance(recording, DatasetRecording)
        numbers = rng.choice(recording.numbers, SPOILED, replace=False).tolist()
        ways = dict(
            zip(numbers, rng.choice(list(WAYS), SPOILED, replace=False).tolist(), strict=True)
        )
        for number, way in ways.items():
            files = [folder / it.relative_to(dataset) for it in recording.origin(number)[0]]
            table, (order, own) = pq.read_table(files[0]), WAYS[way]
            rows = order(len(table), rng)
            shown = own(len(table), rng) if own else rows
            times = np.arange(len(rows)) / recording.profile.rate_hz
            table = table.take(rows).drop_columns("timestamp")
            for file in files:
                file.unlink()
            pq.write_table(table.append_column("timestamp", pa.array(times)), files[0])
            for name, footage in recording.alone(number).episode.cameras.items():
                pictures = [it.rgb for it in footage.read(range(len(footage.times)))]
                frames = [Frame(time, pictures[at]) for time, at in zip(times, shown, strict=True)]
                (file,) = (it for it in files[1:] if it.parent.name.endswith(f".{name}"))
                encode(Episode("", times[-1], {name: HeldFootage(frames)}), file)
    return ways


def ranks(dataset: Path, folder: Path, seed: int) -> dict[str, object]:
    """A rank is from 1, and None for an episode that is not among those to check."""
    ways = spoil(dataset, folder / "spoiled", seed)
    (lists,) = analyze(folder / "spoiled", folder / "report", Settings.load()).training
    found = {
        way: lists.check.index(it) + 1 if it in lists.check else None for it, way in ways.items()
    }
    return {"ranks": found, "to_check": len(lists.check), "to_keep": len(lists.keep)}


if __name__ == "__main__":
    print(json.dumps(ranks(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
