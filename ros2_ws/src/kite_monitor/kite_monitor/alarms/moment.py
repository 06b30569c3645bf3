"""What a signal is shown: every sensor at one instant of a fixed grid."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.sensing import Frame

RATE_HZ = 10
"""Moments a second of sensor time, so that a score means the same at any sensor rate."""
LOOK_EVERY = 5
"""One moment in this many has pictures."""
COMMAND_LAG = 2
"""Commands are shown this many moments late, by when they have arrived."""

Load = Callable[[], Frame | None]


class Chunk(NamedTuple):
    time_s: float
    """When its first action is due."""
    actions: Floats
    """[steps, `ACTION_WIDTH` * arms]."""
    period_s: float


@dataclass(frozen=True, eq=False)
class ArmMoment:
    """None stands for what the robot lacks, or has gone silent."""

    tool: Pose | None = None
    opening: float | None = None
    """The gripper's, from 0 (closed) to 1 (open)."""
    actions: Sequence[Floats] = ()
    """Those that began in the tenth of a second from `COMMAND_LAG` moments ago."""


@dataclass(frozen=True, eq=False)
class Moment:
    index: int
    """Counts from the attempt's start, or from the clock's last jump."""
    joints: Mapping[str, float]
    arms: Mapping[str, ArmMoment]
    """Every arm of the profile, in its order."""
    chunks: Sequence[Chunk] = ()
    """Those that came since the last moment."""
    silent: frozenset[str] = frozenset()
    """Which of "joints", "tools" and "cameras" have a stream that has stopped."""
    loaders: Mapping[str, Load] = field(default_factory=dict)
    _frames: dict[str, Frame | None] = field(default_factory=dict)

    @property
    def time_s(self) -> float:
        return self.index / RATE_HZ

    @property
    def looking(self) -> bool:
        """Whether `frame` has pictures to give."""
        return self.index % LOOK_EVERY == 0

    def frame(self, camera: str) -> Frame | None:
        """Decoded at the first call, and shared by all signals."""
        if camera not in self._frames:
            load = self.loaders.get(camera)
            self._frames[camera] = load() if load else None
        return self._frames[camera]

    def thumbnail(self, camera: str, width: int, height: int) -> Floats | None:
        """[height, width] brightness from 0 to 1."""
        if (frame := self.frame(camera)) is None:
            return None
        stride = max(1, frame.rgb.shape[1] // 160)
        grey = cv2.cvtColor(np.ascontiguousarray(frame.rgb[::stride, ::stride]), cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        return np.asarray(small, float) / 255
