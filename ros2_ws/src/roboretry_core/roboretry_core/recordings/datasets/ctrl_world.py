"""DROID as Ctrl-World lays it out: a JSON file for each episode, which names its videos."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.messages.notes import Notes
from roboretry_core.recordings.datasets import base
from roboretry_core.recordings.datasets.base import Dataset, Signals, reading
from roboretry_core.recordings.types import Source, Topic
from roboretry_core.recordings.video import VideoFile
from roboretry_core.sensing import Footage, Series

_CAMERAS = ("exterior_1", "exterior_2", "wrist")
_FRAMES_HZ = 5.0
"""Every third of DROID's 15 steps a second, whatever rate the videos were saved to play at."""
_POSE = [f"cartesian_position.{axis}" for axis in base.POSE]
_PACKED = {
    "states": [*_POSE, "gripper_position"],
    "joints": [*base.numbered("joint_position", 7), "gripper_position"],
}


class CtrlWorld(Dataset):
    sure_of_failures = True
    title, robot, rate_hz = "DROID from Ctrl-World", "droid", _FRAMES_HZ
    assumed = (f"the videos are taken as {_FRAMES_HZ:g} frames a second",)

    @staticmethod
    def claim(path: Path) -> Sequence[Path]:
        files = sorted(it for it in path.glob("annotation/*/*.json") if it.stem.isdecimal())
        return files if (path / "videos").is_dir() else []

    def __init__(self, source: Source, notes: Notes) -> None:
        super().__init__(source, notes)
        self._files = base.by_number(source.files)
        self.numbers = sorted(self._files)
        self._episode = lru_cache(1)(lambda number: base.read_json(self._files[number]))
        self._video = partial(VideoFile, notes=notes)
        first = self._episode(self.numbers[0])
        with reading(self._files[self.numbers[0]]):
            self.cameras = _CAMERAS[: len(first["videos"])]
            count = len(self.numbers)
            self.topics = [
                *(
                    Topic(f"videos/{at}", "video", count, f"camera {name}")
                    for at, name in enumerate(self.cameras)
                ),
                *(Topic(key, "json", count, _use(key)) for key in first if key != "videos"),
            ]

    def files(self, number: int) -> Sequence[Path]:
        with reading(self._files[number]):
            videos = [it["video_path"] for it in self._episode(number)["videos"]]
            return [self._files[number], *(base.inside(self.path, it) for it in videos)]

    def signals(self, number: int) -> Signals:
        episode = self._episode(number)
        with reading(self._files[number]):
            frames = len(episode["states"])
            found: dict[str, dict[str, Series]] = {"state": {}, "actions": {}}
            # An array at the full rate comes later, and so takes the place of a thinned one.
            for key in sorted(episode, key=lambda key: key not in _PACKED):
                if (use := _use(key)) in found:
                    found[use] |= _columns(key, episode, frames)
            success = episode.get("success")
            return Signals(
                np.arange(frames) / _FRAMES_HZ,
                found["state"],
                found["actions"],
                str(next(iter(episode.get("texts", ())), "")),
                None if success is None else bool(success),
            )

    def footage(self, number: int, camera: str, times: Floats) -> Footage:
        with reading(self._files[number]):
            name = self._episode(number)["videos"][_CAMERAS.index(camera)]["video_path"]
            file = base.inside(self.path, name)
        clip = self._video(file).between()
        return clip.timed(np.arange(len(clip.times)) / _FRAMES_HZ)


def _use(key: str) -> str | None:
    if key in _PACKED or key.startswith("observation.state."):
        return "state"
    if key.startswith("action."):
        return "actions"
    return {"texts": "instruction", "success": "success"}.get(key)


def _columns(key: str, episode: Mapping[str, Any], frames: int) -> dict[str, Series]:
    values = np.array(episode[key], float)
    if not frames or not values.size:
        raise InputError(f"its {key} is empty")
    values = values.reshape(len(values), -1)
    stem = key.rpartition(".")[2]
    names = _POSE if stem == "cartesian_position" else base.numbered(stem, values.shape[1])
    rate_hz = _FRAMES_HZ * -(-len(values) // frames)
    return base.columns(_PACKED.get(key, names), np.arange(len(values)) / rate_hz, values)
