"""An arm under ros2_control: a trajectory or a forward controller, and a gripper action."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from rclpy.action import ActionClient

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS, Message
from roboretry_core.profile import Arm, ControllerDriver, Gripper, GripperAction
from robot_bridge.drivers.base import Memory, Point
from robot_bridge.drivers.enquiry import Enquiry
from robot_bridge.drivers.outlet import Outlet, vendor_class
from robot_bridge.drivers.wiring import FEEDBACK, FEEDBACK_TYPE, Wire, command_topics, wires

_STOPPING_S = 0.05
_STREAMING_S = 0.25
"""A trajectory that ended longer ago than this is not continued."""
_EFFORT_GRIPPER = "effort_controllers/GripperActionController"


class _Hand:
    """A goal is never cancelled: the controller would rest where it is, and stop squeezing.

    Results are not read, since a goal that stalls on an object is aborted and still grips.
    """

    def __init__(
        self, node: Any, wire: Wire, settings: GripperAction, sensed: Gripper, memory: Memory
    ) -> None:
        self._wire, self._settings, self._joint = wire, settings, sensed.joint
        self._closed = sensed.closed if settings.closed is None else settings.closed
        self._open = sensed.open if settings.open is None else settings.open
        self._memory, self._node = memory, node
        self._type_name = ""
        self._client: Any = None

    def missing(self) -> list[str]:
        """It takes the action that the controller serves."""
        servers = self._node.get_publishers_info_by_topic(self._wire.name + FEEDBACK)
        served = {it.topic_type.removesuffix(FEEDBACK_TYPE) for it in servers}
        wanted = next((it for it in self._wire.types if it in served), None)
        if wanted and wanted != self._type_name:
            if self._client:
                self._client.destroy()
            self._client = ActionClient(self._node, vendor_class(wanted), self._wire.name)
            self._type_name = wanted
        if self._client and self._client.server_is_ready():
            return []
        return [f"nothing serves {' or '.join(self._wire.types)} on {self._wire.name}"]

    def grip(self, opening: float) -> None:
        position = self._memory.new_grip(opening, self._closed, self._open)
        if position is None:
            return
        goal, effort = vendor_class(self._type_name).Goal(), self._settings.max_effort
        if self._type_name.endswith("/GripperCommand"):
            goal.command.position, goal.command.max_effort = position, effort or 0.0
        else:
            goal.command.name, goal.command.position = [self._joint], [position]
            goal.command.effort = [effort] if effort else []
        self._client.send_goal_async(goal).add_done_callback(self._answered)

    def _answered(self, answer: Any) -> None:
        if not answer.result().accepted:
            self._memory.forget_grip()
            self._node.get_logger().warning(
                f"{self._wire.name} rejected a goal", throttle_duration_sec=5
            )


class _Controller(ABC):
    def __init__(self, node: Any, arm: Arm, settings: ControllerDriver) -> None:
        self.topics, wired = command_topics(arm), wires(arm)
        self._names, self._memory = list(arm.joints), Memory()
        self._joints = Outlet(node, wired["joints"])
        self._controllers = [it.controller for it in (settings, settings.gripper) if it]
        self._manager = Enquiry(node, wired["manager"], self._unfit)
        self._gripper = settings.gripper
        self._hand = None
        if settings.gripper and arm.gripper:
            self._hand = _Hand(node, wired["gripper"], settings.gripper, arm.gripper, self._memory)

    def missing(self) -> list[str]:
        faults = self._joints.missing() + (self._hand.missing() if self._hand else [])
        return faults + (self._manager.missing() if self._manager.is_served else [])

    def send(self, points: Sequence[Point]) -> None:
        self._memory.sent(points[0])
        self._publish(points)

    def grip(self, opening: float) -> None:
        if self._hand:
            self._hand.grip(opening)

    def hold(self, measured: Floats | None) -> None:
        """By one point, since an empty trajectory is rejected and stops nothing."""
        if (target := self._memory.hold_at(measured)) is not None:
            self._publish([Point(_STOPPING_S, target)])

    def _unfit(self, answer: Message) -> str:
        return self._inactive(answer) or self._forceless(answer)

    def _forceless(self, answer: Message) -> str:
        """A gripper that is driven by effort has none unless its goals give it a limit."""
        if (gripper := self._gripper) is None or gripper.max_effort:
            return ""
        kinds = {it.name: it.type for it in answer.controller}
        if kinds.get(gripper.controller.rpartition("/")[2]) != _EFFORT_GRIPPER:
            return ""
        return f"{gripper.controller} would grip with no force; set driver.gripper.max_effort"

    def _inactive(self, answer: Message) -> str:
        """An inactive controller keeps its subscription, and ignores what comes on it."""
        states = {it.name: it.state for it in answer.controller}
        for controller in self._controllers:
            name = controller.rpartition("/")[2]
            if (state := states.get(name, "active")) != "active":
                how = f"ros2 control set_controller_state {name} active"
                return f"{controller} is {state}; run: {how}"
        return ""

    @abstractmethod
    def _publish(self, points: Sequence[Point]) -> None: ...


class Trajectory(_Controller):
    """With no stamp it starts on arrival, on any clock; with no velocities it may end anywhere.

    The controller starts each trajectory from the measured joints, so a stream of single points
    would keep pulling its target back to a servo that lags. A first point at time zero, where the
    last trajectory has got to, leaves the measured joints out of it.
    """

    _running: tuple[float, Sequence[Point]] | None = None
    """When the last trajectory was sent, on the monotonic clock, and its points."""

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
        timed = []
        for point in points:
            sec, nanosec = divmod(round(point.time_s * NS), NS)
            after = Duration(sec=sec, nanosec=nanosec)
            timed.append(kind(positions=point.positions.tolist(), time_from_start=after))
        self._joints.publish(joint_names=self._names, points=timed)


class ForwardPosition(_Controller):
    """Its values have neither names nor units, so the controller's parameters are checked."""

    def __init__(self, node: Any, arm: Arm, settings: ControllerDriver) -> None:
        super().__init__(node, arm, settings)
        self._controller = settings.controller
        names = ["interface_name", "joints"]
        self._enquiry = Enquiry(node, wires(arm)["info"], self._judge, names=names)

    def missing(self) -> list[str]:
        return super().missing() + self._enquiry.missing()

    def _judge(self, answer: Message) -> str:
        if len(answer.values) != 2 or answer.values[0].string_value != "position":
            return f"the interface_name of {self._controller} is not position"
        if (joints := list(answer.values[1].string_array_value)) != self._names:
            return f"joints must be in the order of {self._controller}: {', '.join(joints)}"
        return ""

    def _publish(self, points: Sequence[Point]) -> None:
        self._joints.publish(data=points[0].positions.tolist())
