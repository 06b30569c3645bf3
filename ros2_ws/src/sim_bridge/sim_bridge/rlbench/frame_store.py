"""An attempt's frames. CoppeliaSim cannot render the past, so they wait in a temporary file."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.sensing import Footage, Frame
from sim_bridge.rlbench import convert
from sim_bridge.rlbench.host import CAMERAS, Message, pack, unpack


def frame(sensed: Message, camera: str, time_s: float) -> Frame:
    return Frame(
        time_s,
        sensed[f"{camera}_rgb"],
        convert.depth(sensed[f"{camera}_depth"], sensed[f"{camera}_far"]),
        convert.intrinsics(sensed[f"{camera}_intrinsics"]),
        convert.optical_pose(sensed[f"{camera}_extrinsics"]),
    )


class FrameStore:
    """The file goes when the store and its footage do."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self._spans: dict[str, list[tuple[int, int]]] = {camera: [] for camera in CAMERAS}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, sensed: Message, time_s: float) -> None:
        for camera, spans in self._spans.items():
            packed = pack({key: it for key, it in sensed.items() if key.startswith(camera)})
            spans.append((len(packed), self._file.tell()))
            self._file.write(packed)
        self._file.flush()
        self.times.append(time_s)

    def frame(self, camera: str, index: int) -> Frame:
        sensed = unpack(os.pread(self._file.fileno(), *self._spans[camera][index]))
        return frame(sensed, camera, self.times[index])

    def footage(self, camera: str) -> Footage:
        return _View(np.array(self.times), self, camera)


@dataclass(frozen=True, eq=False)
class _View:
    times: Floats
    _store: FrameStore
    _camera: str

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return (self._store.frame(self._camera, index) for index in indices)
