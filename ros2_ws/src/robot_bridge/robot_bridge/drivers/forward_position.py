"""An arm under ros2_control's forward controller for positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from roboretry_core.messages.standard import Message
from roboretry_core.profile import Arm, ControllerDriver
from robot_bridge.drivers.base import Point, Wire
from robot_bridge.drivers.enquiry import Enquiry
from robot_bridge.drivers.ros2_control import Controller


class ForwardPosition(Controller):
    """Its values have neither names nor units, so the controller's parameters are checked."""

    def __init__(self, node: Any, arm: Arm, settings: ControllerDriver) -> None:
        super().__init__(node, arm, settings)
        self._controller = settings.controller
        names = ["interface_name", "joints"]
        self._enquiry = Enquiry(node, self._wires["info"], self._judge, names=names)

    @staticmethod
    def wires(settings: ControllerDriver) -> dict[str, Wire]:
        under = settings.controller
        return {
            "joints": Wire(f"{under}/commands", "std_msgs/msg/Float64MultiArray"),
            "info": Wire(f"{under}/get_parameters", "rcl_interfaces/srv/GetParameters"),
            **Controller.wires(settings),
        }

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


DRIVER = ForwardPosition
