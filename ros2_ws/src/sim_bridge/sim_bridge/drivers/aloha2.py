"""An ALOHA-2 follower arm, through Interbotix's xs_sdk. Its motors go straight to each target."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from roboretry_core.arrays import Floats
from roboretry_core.profile import Aloha2Driver, Arm
from roboretry_core.text import one_line
from sim_bridge.drivers.base import Memory, Point
from sim_bridge.drivers.outlet import Outlet, vendor_class
from sim_bridge.drivers.wiring import command_topics, wires

_GROUP, _GRIPPER = "arm", "gripper"
_ANGLE_MODES = ("position", "ext_position", "current_based_position")
_ASK_EVERY_S = 1.0
_WANTED = {_GROUP: ("group", "position"), _GRIPPER: ("single", "current_based_position")}


class Aloha2:
    """A command means whatever the motor's mode says, so the modes are checked first.

    ALOHA's launch file leaves the gripper in `linear_position`, which takes an angle for metres.
    """

    def __init__(self, node: Any, arm: Arm, settings: Aloha2Driver) -> None:
        self.topics, wired = command_topics(arm), wires(arm)
        self._names, self._settings, self._memory = list(arm.joints), settings, Memory()
        self._joints, self._gripper = (
            Outlet(node, *wired["joints"]),
            Outlet(node, *wired["gripper"]),
        )
        self._info = node.create_client(vendor_class(wired["info"].type), wired["info"].name)
        self._unanswered = dict.fromkeys(_WANTED, f"{wired['info'].name} has not answered")
        self._faults, self._asked_at = dict(self._unanswered), -math.inf

    def missing(self) -> list[str]:
        """It keeps asking, since a restart of xs_sdk sets the modes back."""
        if not self._info.service_is_ready():
            self._faults = dict(self._unanswered)
        elif time.monotonic() - self._asked_at > _ASK_EVERY_S:
            self._ask()
        faults = dict.fromkeys(filter(None, self._faults.values()))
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

    def _ask(self) -> None:
        self._asked_at = time.monotonic()
        for name, (kind, _) in _WANTED.items():
            question = self._info.call_async(self._info.srv_type.Request(cmd_type=kind, name=name))
            question.add_done_callback(partial(self._answered, name))

    def _answered(self, name: str, question: Any) -> None:
        answer, under = question.result(), self._settings.namespace
        kind, mode = _WANTED[name]
        fault = ""
        if answer.mode not in _ANGLE_MODES:
            fault = (
                f"the {name} of {under} is in mode {answer.mode!r}; run: ros2 service call "
                f"{under}/set_operating_modes interbotix_xs_msgs/srv/OperatingModes "
                f"'{{cmd_type: {kind}, name: {name}, mode: {mode}, profile_type: velocity}}'"
            )
        elif name == _GROUP and list(answer.joint_names) != self._names:
            fault = f"joints must be in the order of {under}: {', '.join(answer.joint_names)}"
        self._faults[name] = one_line(fault, 500)
