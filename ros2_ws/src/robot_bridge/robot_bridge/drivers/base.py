"""The interface of a driver, and what all of them remember between commands."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.profile import Arm

PERIOD_S = 0.02
"""How often `send` is due while an arm moves."""
SAG_RAD = 0.03
"""How far a loaded servo may rest from its target."""
GRIP_RESOLUTION = 0.005
FEEDBACK, FEEDBACK_TYPE = "/_action/feedback", "_FeedbackMessage"
"""An action's server shows as the publisher of this topic, with this after its type."""


class Point(NamedTuple):
    time_s: float
    """From now."""
    positions: Floats
    """Radians, in the order of the arm's `joints`."""


class Wire(NamedTuple):
    name: str
    type: str
    """Such as std_msgs/msg/Bool. The middle part tells a topic from a service or an action."""
    older: str | None = None
    """The type that earlier releases of the driver have instead."""

    @property
    def types(self) -> tuple[str, ...]:
        return (self.type, self.older) if self.older else (self.type,)

    @property
    def package(self) -> str:
        return self.type.partition("/")[0]


class Driver(ABC):
    """Its file must load with no ROS, since `doctor` reads `wires` before ROS is set up.

    So message classes come by name, from `outlet.vendor_class`.
    """

    def __init__(self, node: Any, arm: Arm, settings: Any) -> None:
        """`node` is rclpy's, and `settings` is the arm's `driver`. This commands nothing."""
        self._wires, self._memory = self.wires(settings), Memory()
        self.topics = tuple(it.name for it in self._wires.values() if "/msg/" in it.type)
        """Those that it publishes on."""

    @staticmethod
    @abstractmethod
    def wires(settings: Any) -> dict[str, Wire]:
        """By role: `joints`, and where it has them `gripper`, `stop`, `info` and `manager`."""

    @staticmethod
    def doubt(measured: Floats) -> str:
        """If these joint angles show that the driver has lost its arm: what they are, and then a
        sentence on what to do."""
        return ""

    @abstractmethod
    def missing(self) -> list[str]:
        """Why commands would not work yet, each as a phrase. Ask again until there is none."""

    @abstractmethod
    def send(self, points: Sequence[Point]) -> None:
        """Replace the motion. A driver that cannot interpolate publishes only the first point."""

    @abstractmethod
    def grip(self, opening: float) -> None:
        """From 0 (closed) to 1 (open). An unchanged opening is not sent again."""

    @abstractmethod
    def hold(self, measured: Floats | None) -> None:
        """Stop the arm, and leave the gripper's command standing. None if the joints are stale."""


class Memory:
    """One arm's last commands."""

    def __init__(self) -> None:
        self._due: Floats | None = None
        self._held: Floats | None = None
        self._opening: float | None = None

    def sent(self, first: Point) -> None:
        self._due, self._held = np.array(first.positions), None

    def hold_at(self, measured: Floats | None) -> Floats | None:
        """The target that holds the arm, or None if it is to be left as it is.

        A repeated hold keeps its target, since following a sagging arm would walk it down. With
        stale joints it is the target that was next due, and only if the arm was moving.
        """
        due, self._due = self._due, None
        self.forget_grip()  # Someone else may move the gripper before we go on.
        if measured is None:
            return due
        if self._held is None or np.abs(measured - self._held).max() > SAG_RAD:
            self._held = np.array(measured)
        return self._held

    def new_grip(self, opening: float, closed: float, opened: float) -> float | None:
        """The opening on a driver's own scale, or None if it has had that already."""
        if not math.isfinite(opening):
            return None
        opening = min(max(float(opening), 0.0), 1.0)
        resolution = 0 if opening in (0, 1) else GRIP_RESOLUTION
        if self._opening is not None and abs(opening - self._opening) <= resolution:
            return None
        self._opening = opening
        return closed + opening * (opened - closed)

    def forget_grip(self) -> None:
        self._opening = None
