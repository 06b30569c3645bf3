"""Stand-ins for ros2_control's controllers, with Jazzy's default parameters."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from roboretry_core.messages.standard import Message, nanoseconds
from roboretry_core.profile import Gripper
from sim_bridge.rehearsal.rejections import Rejected
from sim_bridge.rehearsal.rig import TICK_NS, TICK_S, Servo, State

_GOAL_TOLERANCE, _STALL_VELOCITY, _STALL_S = 0.01, 0.001, 1.0


class TrajectoryController:
    """Each trajectory starts from the measured joints. It runs straight from point to point."""

    def __init__(self, servo: Servo) -> None:
        self._servo = servo
        self._times: list[int] = []
        self._rows = np.empty((0, 0))

    def joint_trajectory(self, message: Message, now_ns: int) -> None:
        """A rejected one leaves the last one running."""
        names, points = list(message.joint_names), message.points
        start = nanoseconds(message.header.stamp)
        times = [(start or now_ns) + nanoseconds(point.time_from_start) for point in points]
        if sorted(names) != sorted(self._servo.names):
            raise Rejected("wrong_joints", f"it names {names}, not {list(self._servo.names)}")
        if not points:
            raise Rejected("empty_trajectory", "it has no points, and stops nothing")
        if any(abs(speed) > np.finfo(np.float32).eps for speed in points[-1].velocities):
            raise Rejected("final_velocity", "its last point's velocity is not zero")
        if start and times[-1] < now_ns:
            raise Rejected("in_the_past", "it has a stamp, and ends before now")
        if (np.diff(times) <= 0).any():
            raise Rejected("times_not_increasing", "time_from_start must strictly increase")
        for point in points:
            optional = {len(point.velocities), len(point.accelerations)} - {0}
            if {len(point.positions), *optional} != {len(names)}:
                raise Rejected("wrong_length", f"a point does not have {len(names)} values")
            if len(point.effort):
                raise Rejected("effort", "a position interface takes no effort")
        order = [names.index(name) for name in self._servo.names]
        rows = [self._servo.checked(np.array(point.positions)[order]) for point in points]
        if times[0] > now_ns:
            times, rows = [now_ns, *times], [self._servo.positions, *rows]
        self._times, self._rows = times, np.array(rows)

    def update(self, now_ns: int) -> None:
        """Set the target for the end of the tick that starts now."""
        if self._times:
            due = [np.interp(now_ns + TICK_NS, self._times, joint) for joint in self._rows.T]
            self._servo.target = np.array(due)


class ForwardController:
    def __init__(self, servo: Servo) -> None:
        self._servo = servo

    def commands(self, message: Message) -> None:
        count = len(self._servo.names)
        if len(message.data) != count:
            raise Rejected("wrong_length", f"{len(message.data)} values for {count} joints")
        self._servo.target = self._servo.checked(message.data)


class GripperController:
    """Both gripper actions. Positions are of the profile's gripper joint, in its own unit."""

    def __init__(self, servo: Servo, joint: Gripper) -> None:
        self._servo, self._joint, self._travel = servo, joint, joint.open - joint.closed
        self._goal: float | None = None
        self._still_s = 0.0

    @property
    def position(self) -> float:
        return self._joint.closed + self._travel * self._servo.opening

    def goal(self, command: Message) -> None:
        """A GripperCommand's `command`, or a ParallelGripperCommand's."""
        positions = np.atleast_1d(command.position)
        if len(positions) != 1:
            raise Rejected("wrong_length", f"it has {len(positions)} positions, not 1")
        if not math.isfinite(positions[0]):
            raise Rejected("not_finite", "the position is NaN or infinite")
        self._goal, self._still_s = float(positions[0]), 0.0
        self._servo.grip(self._joint.opening(self._goal))

    def cancel(self) -> None:
        """The fingers rest where they are, and so stop squeezing."""
        self._goal = None
        self._servo.grip(self._servo.opening)

    def update(self) -> Literal["reached", "stalled"] | None:
        """Once a tick. Says how the goal ended, if it just did; its command stands either way."""
        if self._goal is None:
            return None
        moving = abs(self._travel * self._servo.opening_rate) > _STALL_VELOCITY
        self._still_s = 0.0 if moving else self._still_s + TICK_S
        reached = abs(self._goal - self.position) < _GOAL_TOLERANCE
        if not reached and self._still_s <= _STALL_S:
            return None
        self._goal = None
        return "reached" if reached else "stalled"

    def state(self) -> State:
        return {self._joint.joint: (self.position, self._travel * self._servo.opening_rate)}
