"""The interface of a driver, and what all of them remember between commands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from roboretry_core.arrays import Floats

PERIOD_S = 0.02
"""How often `send` is due while an arm moves."""
SAG_RAD = 0.03
"""How far a loaded servo may rest from its target."""
GRIP_RESOLUTION = 0.005


class Point(NamedTuple):
    time_s: float
    """From now."""
    positions: Floats
    """Radians, in the order of the arm's `joints`."""


class Driver(Protocol):
    topics: tuple[str, ...]
    """Those that it publishes on."""

    def missing(self) -> list[str]:
        """Why commands would not work yet, each as a phrase. Ask again until there is none."""

    def send(self, points: Sequence[Point]) -> None:
        """Replace the motion. A driver that cannot interpolate publishes only the first point."""

    def grip(self, opening: float) -> None:
        """From 0 (closed) to 1 (open). An unchanged opening is not sent again."""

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
