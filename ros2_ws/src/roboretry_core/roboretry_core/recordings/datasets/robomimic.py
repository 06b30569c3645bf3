"""robomimic's HDF5, which MimicGen, RoboCasa and LIBERO use too: one file of demonstrations."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.errors import InputError
from roboretry_core.messages.notes import Notes
from roboretry_core.recordings.datasets import base, hdf5
from roboretry_core.recordings.datasets.base import Dataset, Signals
from roboretry_core.recordings.datasets.pictures import from_array
from roboretry_core.recordings.types import Source, Topic
from roboretry_core.sensing import Footage, Series

_DEMO = re.compile(r"demo_(\d+)")
_CAMERA = re.compile(r"obs/(.+?)_(?:image|rgb)")
_STATE = re.compile(
    r"obs/(?:robot\d_)?(joint_(pos|states)|gripper_(qpos|states)|eef?_(pos|quat|ori))"
)
"""The robot's own sensors. `object` and `states` are the simulator's truth."""
_AXES = {"pos": ("x", "y", "z"), "quat": ("qx", "qy", "qz", "qw"), "ori": ("rx", "ry", "rz")}
_ACTION = ("dx", "dy", "dz", "drx", "dry", "drz", "gripper_close")
_RATE_HZ = 20.0


class Robomimic(Dataset):
    title, robot = "robomimic HDF5", "robosuite"

    @staticmethod
    def claim(path: Path) -> Sequence[Path]:
        if hdf5.is_hdf5(path):
            with suppress(InputError), hdf5.opened(path) as root:
                return [path] if any(map(_DEMO.fullmatch, root["data"].keys())) else []
        return []

    def __init__(self, source: Source, notes: Notes) -> None:
        super().__init__(source, notes)
        with hdf5.opened(self.path) as root:
            data = root["data"]
            self._demos = {int(it[1]): f"data/{it[0]}" for it in map(_DEMO.fullmatch, data) if it}
            self.numbers = sorted(self._demos)
            rate = _about(data, "env_args").get("env_kwargs", {}).get("control_freq")
            self.rate_hz = float(rate or _RATE_HZ)
            if not 0 < self.rate_hz < math.inf:
                raise ValueError(f"its control_freq is {self.rate_hz:g}")
            self.assumed = () if rate else (f"steps are taken as {_RATE_HZ:g} a second",)
            self._instruction = _about(data, "problem_info").get("language_instruction", "")
            self._upside_down = hdf5.text(data.attrs.get("macros_image_convention", "")) == "opengl"
            stored = hdf5.arrays(root[self._demos[self.numbers[0]]])
            self._camera_keys = {it[1]: it[0] for it in map(_CAMERA.fullmatch, stored) if it}
            self.cameras = list(self._camera_keys)
            uses = {key: "state" for key in stored if _STATE.fullmatch(key)}
            uses |= {"actions": "actions", "rewards": "success"}
            uses |= {key: f"camera {name}" for name, key in self._camera_keys.items()}
            count = len(self.numbers)
            self.topics = [
                Topic(key, hdf5.kind(it), count, uses.get(key)) for key, it in stored.items()
            ]

    def files(self, number: int) -> Sequence[Path]:
        return [self.path]

    def signals(self, number: int) -> Signals:
        with hdf5.opened(self.path) as root:
            demo = root[self._demos[number]]
            stored = hdf5.arrays(demo)
            state: dict[str, Series] = {}
            for key in filter(_STATE.fullmatch, stored):
                values = hdf5.numbers(stored[key])
                state |= self._columns(_state_names(key, values.shape[1]), values)
            actions = hdf5.numbers(stored["actions"])
            # Only a reward of 0 or 1 is the task's success check. `dones` also marks a time-out.
            rewards = hdf5.numbers(stored["rewards"]) if "rewards" in stored else None
            sparse = rewards is not None and np.isin(rewards, (0, 1)).all()
            return Signals(
                np.arange(len(actions)) / self.rate_hz,
                state,
                self._columns(_action_names(actions.shape[1]), actions),
                str(_about(demo, "ep_meta").get("lang") or self._instruction).strip('"'),
                bool(np.any(rewards)) if sparse else None,
            )

    def footage(self, number: int, camera: str, times: Floats) -> Footage:
        name = f"{self._demos[number]}/{self._camera_keys[camera]}"
        return hdf5.footage(self.path, name, self.rate_hz, self._picture, self.notes)

    def _picture(self, stored: Any) -> Image:
        rgb = from_array(stored)
        return np.ascontiguousarray(rgb[::-1]) if self._upside_down else rgb

    def _columns(self, names: Sequence[str], values: Floats) -> dict[str, Series]:
        return base.columns(names, np.arange(len(values)) / self.rate_hz, values)


def _about(group: Any, key: str) -> Any:
    return json.loads(hdf5.text(group.attrs.get(key, "{}")))


def _state_names(key: str, width: int) -> list[str]:
    name = key.removeprefix("obs/")
    stem, _, part = name.rpartition("_")
    if re.search(r"eef?$", stem) and len(_AXES[part]) == width:
        return [f"{stem}_{axis}" for axis in _AXES[part]]
    return base.numbered(name, width)


def _action_names(width: int) -> list[str]:
    """robosuite's default controller: for each arm a move of the tool, then 1 to close."""
    if width == len(_ACTION):
        return list(_ACTION)
    if width == 2 * len(_ACTION):
        return [f"robot{arm}_{name}" for arm in range(2) for name in _ACTION]
    return base.numbered("action", width)
