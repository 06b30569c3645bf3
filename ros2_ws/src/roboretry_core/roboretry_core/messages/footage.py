"""A camera's messages as `Footage`: decoded when read, with depth, calibration and pose."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image, Ints
from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.messages import images
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.standard import BadMessage, Message, intrinsics
from roboretry_core.profile import Camera
from roboretry_core.sensing import Frame

NO_DEPTH = -1
_MAX_STAND_IN = 30


def nearest_frames(index: int, count: int) -> list[int]:
    """This frame, and then those that may stand in for it, the nearest first."""
    near = range(max(index - _MAX_STAND_IN, 0), min(index + _MAX_STAND_IN, count))
    return sorted(near, key=lambda other: abs(other - index))


@dataclass(frozen=True, eq=False)
class MessageFootage:
    camera: Camera
    times: Floats
    colours: Ints
    """Each frame's address for `fetch`."""
    depths: Ints
    """The address of each frame's depth, or `NO_DEPTH`."""
    info: Message | None
    poses: Floats | None
    fetch: Callable[[int], Message]
    notes: Notes

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        for index in indices:
            rgb = self._rgb(index)
            height, width = rgb.shape[:2]
            yield Frame(
                float(self.times[index]),
                rgb,
                self._depth(int(self.depths[index]), width, height),
                None if self.info is None else intrinsics(self.info, width, height),
                None if self.poses is None else Pose.from_vector(self.poses[index]),
            )

    def _rgb(self, index: int) -> Image:
        """Damage inside compressed data shows only now, when the frame already has its place."""
        for other in nearest_frames(index, len(self.times)):
            try:
                return images.rgb(self.fetch(int(self.colours[other])))
            except BadMessage as error:
                fault = f"{self.camera.topic}: {error}"
                self.notes.say(f"{fault}; the nearest whole frame stands in")
        raise InputError(f"{fault}, in every frame near {self.times[index]:.1f} s")

    def _depth(self, address: int, width: int, height: int) -> Floats | None:
        if address == NO_DEPTH:
            return None
        try:
            metres = images.depth(self.fetch(address))
            rows, columns = metres.shape
            if abs(columns * height / (rows * width) - 1) > 0.01:
                raise BadMessage(f"{columns}x{rows} is not registered to {width}x{height} colour")
        except BadMessage as error:
            self.notes.say(f"{self.camera.depth_topic}: {error}; those frames have no depth")
            return None
        if (columns, rows) == (width, height):
            return metres
        return np.asarray(
            cv2.resize(metres, (width, height), interpolation=cv2.INTER_NEAREST_EXACT), np.float32
        )
