"""An arm under ros2_control's joint trajectory controller."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS
from roboretry_core.profile import ControllerDriver
from robot_bridge.drivers.base import Point, Wire
from robot_bridge.drivers.outlet import vendor_class
from robot_bridge.drivers.ros2_control import Controller

_STREAMING_S = 0.25
"""A trajectory that ended longer ago than this is not continued."""


class Trajectory(Controller):
    """With no stamp it starts on arrival, on any clock; with no velocities it may end anywhere.

    The controller starts each trajectory from the measured joints, so a stream of single points
    would keep pulling its target back to a servo that lags. A first point at time zero, where the
    last trajectory has got to, leaves the measured joints out of it.
    """

    _running: tuple[float, Sequence[Point]] | None = None
    """When the last trajectory was sent, on the monotonic clock, and its points."""

    @staticmethod
    def wires(settings: ControllerDriver) -> dict[str, Wire]:
        topic, kind = (
            f"{settings.controller}/joint_trajectory",
            "trajectory_msgs/msg/JointTrajectory",
        )
        return {"joints": Wire(topic, kind), **Controller.wires(settings)}

    def send(self, points: Sequence[Point]) -> None:
        self._memory.sent(points[0])
        now_s, start = time.monotonic(), []
        if self._running:
            elapsed_s, last = now_s - self._running[0], self._running[1]
            if elapsed_s < last[-1].time_s + _STREAMING_S:
                times, rows = zip(*last, strict=True)
                reached = [np.interp(elapsed_s, times, joint) for joint in np.transpose(rows)]
                start = [Point(0, np.array(reached))]
        self._running = now_s, [*start, *points]
        self._publish(self._running[1])

    def hold(self, measured: Floats | None) -> None:
        self._running = None
        super().hold(measured)

    def _publish(self, points: Sequence[Point]) -> None:
        kind = vendor_class("trajectory_msgs/msg/JointTrajectoryPoint")
        duration, timed = vendor_class("builtin_interfaces/msg/Duration"), []
        for point in points:
            sec, nanosec = divmod(round(point.time_s * NS), NS)
            after = duration(sec=sec, nanosec=nanosec)
            timed.append(kind(positions=point.positions.tolist(), time_from_start=after))
        self._joints.publish(joint_names=self._names, points=timed)


DRIVER = Trajectory
