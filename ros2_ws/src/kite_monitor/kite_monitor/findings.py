"""What the monitor measured in one attempt."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from kite_monitor.task import Course
from roboretry_core.failure import Failure, Outcome


@dataclass(frozen=True)
class Alarm:
    time_s: float
    """On the clock of the samples."""
    signal: str
    arm: str
    """Empty if no single arm is at fault."""
    score: float
    threshold: float
    calibrated: bool
    description: str


class EventKind(str, Enum):
    GRASP = "grasp"
    """The gripper closed and stopped on something."""
    EMPTY_CLOSE = "empty_close"
    CLOSE = "close"
    """The gripper closed; its range is unknown, so it may or may not hold something."""
    OPEN = "open"
    DROP = "drop"
    """The fingers met after a grasp, with no command to let go."""
    BLOCKED = "blocked"
    """The tool moved much less than it was told to."""
    STALL = "stall"
    """The arm stopped moving for a while."""


@dataclass(frozen=True)
class Event:
    time_s: float
    kind: EventKind
    arm: str


@dataclass(frozen=True)
class Findings:
    outcome: Outcome
    failure: Failure | None
    events: tuple[Event, ...]
    hints: tuple[str, ...] = ()
    """Which missing inputs would tell more, each as a sentence."""
    course: Course | None = None
    """How it went beside the task's successes. None without a calibration that has them."""
    alarm: Alarm | None = None
    """The first that the live monitor would have raised."""
    warnings: tuple[str, ...] = ()
    """About the calibration."""
