"""An ALOHA-2 follower arm, through Interbotix's xs_sdk. Its motors go straight to each target."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import Message
from roboretry_core.profile import Aloha2Driver, Arm
from robot_bridge.drivers.base import Driver, Point, Wire
from robot_bridge.drivers.enquiry import Enquiry
from robot_bridge.drivers.outlet import Outlet

_GROUP, _GRIPPER = "arm", "gripper"
_ANGLE_MODES = ("position", "ext_position", "current_based_position")
_WANTED = {_GROUP: ("group", "position"), _GRIPPER: ("single", "current_based_position")}


class Aloha2(Driver):
    """A command means whatever the motor's mode says, so the modes are checked first.

    ALOHA's launch file leaves the gripper in `linear_position`, which takes an angle for metres.
    """

    def __init__(self, node: Any, arm: Arm, settings: Aloha2Driver) -> None:
        super().__init__(node, arm, settings)
        self._names, self._settings, wired = list(arm.joints), settings, self._wires
        self._joints = Outlet(node, wired["joints"])
        self._gripper = Outlet(node, wired["gripper"])
        self._enquiries = [
            Enquiry(node, wired["info"], partial(self._judge, name), cmd_type=kind, name=name)
            for name, (kind, _) in _WANTED.items()
        ]

    @staticmethod
    def wires(settings: Aloha2Driver) -> dict[str, Wire]:
        under, package = settings.namespace, "interbotix_xs_msgs"
        return {
            "joints": Wire(f"{under}/commands/joint_group", f"{package}/msg/JointGroupCommand"),
            "gripper": Wire(f"{under}/commands/joint_single", f"{package}/msg/JointSingleCommand"),
            "info": Wire(f"{under}/get_robot_info", f"{package}/srv/RobotInfo"),
        }

    def missing(self) -> list[str]:
        faults = dict.fromkeys(why for enquiry in self._enquiries for why in enquiry.missing())
        return [*self._joints.missing(), *self._gripper.missing(), *faults]

    def send(self, points: Sequence[Point]) -> None:
        self._memory.sent(points[0])
        self._joints.publish(name=_GROUP, cmd=points[0].positions.tolist())

    def grip(self, opening: float) -> None:
        closed, opened = self._settings.gripper_closed_rad, self._settings.gripper_open_rad
        if (angle := self._memory.new_grip(opening, closed, opened)) is not None:
            self._gripper.publish(name=_GRIPPER, cmd=angle)

    def hold(self, measured: Floats | None) -> None:
        if (target := self._memory.hold_at(measured)) is not None:
            self._joints.publish(name=_GROUP, cmd=target.tolist())

    def _judge(self, name: str, answer: Message) -> str:
        (kind, mode), under = _WANTED[name], self._settings.namespace
        if answer.mode not in _ANGLE_MODES:
            return (
                f"the {name} of {under} is in mode {answer.mode!r}; run: ros2 service call "
                f"{under}/set_operating_modes interbotix_xs_msgs/srv/OperatingModes "
                f"'{{cmd_type: {kind}, name: {name}, mode: {mode}, profile_type: velocity}}'"
            )
        if name == _GROUP and list(answer.joint_names) != self._names:
            return f"joints must be in the order of {under}: {', '.join(answer.joint_names)}"
        return ""


DRIVER = Aloha2
