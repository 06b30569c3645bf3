"""An arm under ros2_control: a trajectory or a forward controller, and a gripper action."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from rclpy.action import ActionClient

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS, Message
from roboretry_core.profile import Arm, ControllerDriver, Gripper, GripperAction
from sim_bridge.drivers.base import Memory, Point
from sim_bridge.drivers.enquiry import Enquiry
from sim_bridge.drivers.outlet import Outlet, vendor_class
from sim_bridge.drivers.wiring import Wire, command_topics, wires

_STOPPING_S = 0.05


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
        self._memory, self._log, self._kind = memory, node.get_logger(), vendor_class(wire.type)
        self._client = ActionClient(node, self._kind, wire.name)

    def missing(self) -> list[str]:
        if self._client.server_is_ready():
            return []
        return [f"nothing serves {self._wire.type} on {self._wire.name}"]

    def grip(self, opening: float) -> None:
        position = self._memory.new_grip(opening, self._closed, self._open)
        if position is None:
            return
        goal, effort = self._kind.Goal(), self._settings.max_effort
        if self._settings.action == "GripperCommand":
            goal.command.position, goal.command.max_effort = position, effort or 0.0
        else:
            goal.command.name, goal.command.position = [self._joint], [position]
            goal.command.effort = [effort] if effort else []
        self._client.send_goal_async(goal).add_done_callback(self._answered)

    def _answered(self, answer: Any) -> None:
        if not answer.result().accepted:
            self._memory.forget_grip()
            self._log.warning(f"{self._wire.name} rejected a goal", throttle_duration_sec=5)


class _Controller(ABC):
    def __init__(self, node: Any, arm: Arm, settings: ControllerDriver) -> None:
        self.topics, wired = command_topics(arm), wires(arm)
        self._names, self._memory = list(arm.joints), Memory()
        self._joints = Outlet(node, *wired["joints"])
        self._hand = None
        if settings.gripper and arm.gripper:
            self._hand = _Hand(node, wired["gripper"], settings.gripper, arm.gripper, self._memory)

    def missing(self) -> list[str]:
        return self._joints.missing() + (self._hand.missing() if self._hand else [])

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

    @abstractmethod
    def _publish(self, points: Sequence[Point]) -> None: ...


class Trajectory(_Controller):
    """With no stamp it starts on arrival, on any clock; with no velocities it may end anywhere."""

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
