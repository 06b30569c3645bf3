"""Writes demonstrations in LeRobot's format v2.1, which is the one that openpi reads.

LeRobot's own writer changes its arguments between the releases that read this format.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from roboretry.bank.images import Album
from roboretry_core.demonstration import Demonstration
from roboretry_policy.pi0.folders import Robot

_PER_CHUNK = 1000
_DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_PIXEL_STRIDE = 4
"""Images' statistics, which openpi does not use, come from a sample of their pixels."""


class LeRobotWriter:
    """Images are PNGs inside the tables, so nothing is lost and no video decoder is needed."""

    def __init__(self, folder: Path, robot: Robot) -> None:
        self._folder, self._robot = folder, robot
        self._instructions: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._stats: list[dict[str, Any]] = []
        self._features: dict[str, Any] = {}
        self.frames = 0

    def add(self, shown: Demonstration) -> None:
        episode, steps = len(self._episodes), np.arange(len(shown.states))
        said = self._instructions.setdefault(shown.instruction, len(self._instructions))
        columns: dict[str, NDArray[Any]] = {
            **{column: shown.images[camera] for camera, column in self._robot.columns.items()},
            "state": shown.states.astype(np.float32),
            "actions": shown.actions.astype(np.float32),
            "timestamp": (steps / self._robot.rate_hz).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full_like(steps, episode),
            "index": self.frames + steps,
            "task_index": np.full_like(steps, said),
        }
        file = self._folder / _DATA_PATH.format(
            episode_chunk=episode // _PER_CHUNK, episode_index=episode
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(_table(columns), file)
        self._features = {name: _feature(values) for name, values in columns.items()}
        stats = {name: _stats(values) for name, values in columns.items()}
        self._stats.append({"episode_index": episode, "stats": stats})
        self._episodes.append(
            {"episode_index": episode, "tasks": [shown.instruction], "length": len(steps)}
        )
        self.frames += len(steps)

    def finish(self) -> None:
        count, rate_hz = len(self._episodes), self._robot.rate_hz
        info = {
            "codebase_version": "v2.1",
            "robot_type": self._robot.name,
            "total_episodes": count,
            "total_frames": self.frames,
            "total_tasks": len(self._instructions),
            "total_videos": 0,
            "total_chunks": -(-count // _PER_CHUNK),
            "chunks_size": _PER_CHUNK,
            "fps": int(rate_hz) if rate_hz.is_integer() else rate_hz,
            "splits": {"train": f"0:{count}"},
            "data_path": _DATA_PATH,
            "video_path": None,
            "features": self._features,
        }
        tasks = ({"task_index": index, "task": text} for text, index in self._instructions.items())
        meta = self._folder / "meta"
        meta.mkdir()
        _write(meta / "info.json", [info])
        _write(meta / "tasks.jsonl", tasks)
        _write(meta / "episodes.jsonl", self._episodes)
        _write(meta / "episodes_stats.jsonl", self._stats)


def _write(file: Path, lines: Iterable[object]) -> None:
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))


def _table(columns: dict[str, NDArray[Any]]) -> pyarrow.Table:
    """Its schema tells the `datasets` library which columns are images."""
    kinds, cells = {}, dict[str, Any](columns)
    for name, values in columns.items():
        kinds[name] = datasets.Value(values.dtype.name)
        if values.ndim == 2:
            kinds[name] = datasets.Sequence(kinds[name], length=values.shape[1])
        elif values.ndim == 4:
            album, kinds[name] = Album(), datasets.Image()
            cells[name] = [{"bytes": album.png(album.add(rgb)), "path": None} for rgb in values]
    return datasets.Dataset.from_dict(cells, datasets.Features(kinds)).data.table


def _feature(values: NDArray[Any]) -> dict[str, Any]:
    shape = values.shape[1:] or (1,)
    if values.ndim == 4:
        return {"dtype": "image", "shape": shape, "names": ["height", "width", "channel"]}
    return {"dtype": values.dtype.name, "shape": shape, "names": None}


def _stats(values: NDArray[Any]) -> dict[str, Any]:
    """An image's are by channel, [3, 1, 1], from 0 to 1."""
    rows = values.reshape(len(values), -1)
    if values.ndim == 4:
        rows = values[:, ::_PIXEL_STRIDE, ::_PIXEL_STRIDE].reshape(-1, 3, 1, 1) / 255
    found = {name: getattr(rows, name)(axis=0).tolist() for name in ("min", "max", "mean", "std")}
    return {**found, "count": [len(values)]}
