"""What a signal is shown: every sensor at one instant of a fixed grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from kite_monitor.tracking.hand import Hold
from kite_monitor.tracking.sight import Seen, sight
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
    """[steps, the profile's `action_width`]."""
    period_s: float


class Standing(NamedTuple):
    """How the task stands, by the model that was learned from its successes."""

    step: int = 0
    """The one under way, from 0."""
    progress: float = 0.0
    """From 0 to 1 along the successes. It falls again if the attempt goes back."""
    done: bool = False
    """Whether the task has been seen to be done. Nothing else quiets a drop or a stall."""
    unfinished: float = 1.0
    """The same in degrees: 1 until it has looked nearly done, and 0 once it plainly has."""
    shortfall: float = math.inf
    """How far the present is from the successes' ends, in their standard deviations."""
    left_s: float = 0.0
    """About how long successes took from here."""
    at_time_up: float = 0.0
    """Once the successes' time is over: its least shortfall, as a multiple of what they reached."""
    oddness: float = 0.0
    """How unlike the successes at this stage the present is, in their standard deviations."""
    lacks: str = ""
    """Why the task cannot be followed. The rest then says nothing."""


NO_TASK = Standing(lacks="a calibration with successes of this task")


@dataclass(frozen=True, eq=False)
class ArmMoment:
    """None stands for what the robot lacks, or has gone silent."""

    tool: Pose | None = None
    opening: float | None = None
    """The gripper's, from 0 (closed) to 1 (open)."""
    actions: Sequence[Floats] = ()
    """The tool deltas that began in the tenth of a second from `COMMAND_LAG` moments ago."""
    command: float | None = None
    """The gripper's latest as of those actions, from 0 (close) to 1 (open)."""
    hold: Hold = field(default_factory=Hold)
    """What the hand is doing, and since when. It stands while the gripper is silent."""
    targets: Sequence[Floats] = ()
    """Of a robot that acts in joint space: its joints' targets (rad), as old as `actions`."""

    @property
    def commanded(self) -> bool:
        """Whether an action of either kind began in that time."""
        return bool(self.actions or self.targets)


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
    task: Standing = NO_TASK
    """A watcher fills it in, if it has a model of the task."""
    waiting: bool = False
    """A watcher sets it while the robot stands still because its policy has not answered."""
    loaders: Mapping[str, Load] = field(default_factory=dict)
    silent_streams: tuple[tuple[str, str], ...] = ()
    """The kind and the name of each stream that has stopped while others go on."""
    segment: int = 0
    """How often the clock has jumped in this attempt."""
    origin_s: float = 0.0
    """When this segment began, on the clock of the samples."""
    last: bool = False
    """True for the last moment of a finished attempt. Live, no moment is known to be that."""
    _frames: dict[str, Frame | None] = field(default_factory=dict)
    _seen: dict[str, list[Seen]] = field(default_factory=dict)

    @property
    def time_s(self) -> float:
        return self.index / RATE_HZ

    @property
    def looking(self) -> bool:
        """Whether `frame` has pictures to give."""
        return self.last or self.index % LOOK_EVERY == 0

    def frame(self, camera: str) -> Frame | None:
        """Decoded at the first call, and shared by all signals."""
        if camera not in self._frames:
            load = self.loaders.get(camera)
            self._frames[camera] = load() if load else None
        return self._frames[camera]

    def seen(self, camera: str) -> list[Seen]:
        """By the embedded detector, which knows only the simulator's objects."""
        if camera not in self._seen:
            frame = self.frame(camera)
            self._seen[camera] = sight(frame) if frame else []
        return self._seen[camera]

    def thumbnail(self, camera: str, width: int, height: int) -> Floats | None:
        """[height, width] brightness from 0 to 1."""
        if (frame := self.frame(camera)) is None:
            return None
        stride = max(1, frame.rgb.shape[1] // 160)
        grey = cv2.cvtColor(np.ascontiguousarray(frame.rgb[::stride, ::stride]), cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        return np.asarray(small / 255, float)
