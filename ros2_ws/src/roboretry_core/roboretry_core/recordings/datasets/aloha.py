"""ALOHA's HDF5, as ACT and Mobile ALOHA record it: a file for each episode."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.errors import InputError
from roboretry_core.messages.notes import Notes
from roboretry_core.recordings.datasets import base, hdf5
from roboretry_core.recordings.datasets.base import Dataset, Signals
from roboretry_core.recordings.datasets.pictures import from_array, from_file
from roboretry_core.recordings.datasets.robomimic import Robomimic
from roboretry_core.recordings.types import Source, Topic
from roboretry_core.sensing import Footage, Series

_STATE, _IMAGES = "observations/qpos", "observations/images/"
_ARM = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper")
_NAMES = {7: list(_ARM), 14: [f"{side}_{it}" for side in ("left", "right") for it in _ARM]}
_WORDS = ("instruction", "language_instruction", "language_raw", "prompt", "task")
_USES = {_STATE: "state", "action": "actions", "base_action": "actions", "success": "success"}
_RATE_HZ = 50.0


class Aloha(Dataset):
    owns_folder = False
    title, robot = "ALOHA HDF5", "aloha"

    @staticmethod
    def claim(path: Path) -> Sequence[Path]:
        """Any other HDF5 file too, so that the error can say what it lacks."""
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [it for it in files if hdf5.is_hdf5(it) and not Robomimic.claim(it)]

    def __init__(self, source: Source, notes: Notes) -> None:
        super().__init__(source, notes)
        self._files = base.by_number(source.files)
        self.numbers = sorted(self._files)
        faults = []
        for number in self.numbers:
            try:
                self._describe(self._files[number])
                return
            except InputError as error:
                faults.append(error)
        raise faults[0]

    def files(self, number: int) -> Sequence[Path]:
        return [self._files[number]]

    def signals(self, number: int) -> Signals:
        with hdf5.opened(self._files[number]) as root:
            stored = hdf5.arrays(root)
            state = self._columns("state", stored[_STATE])
            actions: dict[str, Series] = {}
            for key in ("action", "base_action"):
                actions |= self._columns(key, stored[key]) if key in stored else {}
            said = {
                **root.attrs,
                **{it: stored[it][()] for it in (*_WORDS, "success") if it in stored},
            }
            return Signals(
                np.arange(len(stored[_STATE])) / self.rate_hz,
                state,
                actions,
                next((hdf5.text(said[key]) for key in _WORDS if key in said), ""),
                bool(np.any(said["success"])) if "success" in said else None,
            )

    def footage(self, number: int, camera: str, times: Floats) -> Footage:
        file = self._files[number]
        return hdf5.footage(file, _IMAGES + camera, self.rate_hz, _picture, self.notes)

    def _describe(self, file: Path) -> None:
        with hdf5.opened(file) as root:
            stored = hdf5.arrays(root)
            if _STATE not in stored:
                raise InputError(
                    f"{file} has neither ALOHA's {_STATE} nor robomimic's data/demo_0; "
                    f"it holds: {', '.join(list(stored)[:20]) or 'nothing'}"
                )
            rates = [root.attrs[key] for key in ("fps", "frame_rate") if key in root.attrs]
            self.rate_hz = float(rates[0]) if rates else _RATE_HZ
            if not 0 < self.rate_hz < math.inf:
                raise ValueError(f"its rate is {self.rate_hz:g}")
            self.assumed = () if rates else (f"steps are taken as ALOHA's {_RATE_HZ:g} a second",)
            pictures = [key for key in stored if key.startswith(_IMAGES) and "depth" not in key]
            self.cameras = [key.removeprefix(_IMAGES) for key in pictures]
            uses = _USES | dict.fromkeys(_WORDS, "instruction")
            uses |= {_IMAGES + name: f"camera {name}" for name in self.cameras}
            count = len(self.numbers)
            self.topics = [
                Topic(key, hdf5.kind(it), count, uses.get(key)) for key, it in stored.items()
            ]

    def _columns(self, stem: str, array: Any) -> dict[str, Series]:
        values = hdf5.numbers(array)
        names = _NAMES.get(values.shape[1]) or base.numbered(stem, values.shape[1])
        return base.columns(names, np.arange(len(values)) / self.rate_hz, values)


def _picture(stored: Any) -> Image:
    if np.ndim(stored) > 1:
        return from_array(stored)
    # The recorder hands RGB to OpenCV, which takes it for BGR: the JPEG has red and blue swapped.
    return np.ascontiguousarray(from_file(stored)[..., ::-1])
