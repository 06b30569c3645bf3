"""A RealMan arm, through rm_driver. It passes each target on without planning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.profile import Arm, VendorDriver
from robot_bridge.drivers.base import Driver, Point, Wire
from robot_bridge.drivers.outlet import Outlet

_CLOSED, _OPEN = 1, 1000


class RealMan(Driver):
    """Nothing is sent as blocking, which would keep rm_driver from its next command."""

    def __init__(self, node: Any, arm: Arm, settings: VendorDriver) -> None:
        if len(arm.joints) not in (6, 7):  # rm_driver would read past the end of a shorter list.
            raise InputError(f"joints: a RealMan arm has 6 or 7, not {len(arm.joints)}")
        super().__init__(node, arm, settings)
        self._dof = len(arm.joints)
        self._outlets = {role: Outlet(node, wire) for role, wire in self._wires.items()}

    @staticmethod
    def wires(settings: VendorDriver) -> dict[str, Wire]:
        under, package = settings.namespace, "rm_ros_interfaces"
        return {
            "joints": Wire(f"{under}/movej_canfd_cmd", f"{package}/msg/Jointpos"),
            "gripper": Wire(f"{under}/set_gripper_position_cmd", f"{package}/msg/Gripperset"),
            "stop": Wire(f"{under}/move_stop_cmd", "std_msgs/msg/Empty", "std_msgs/msg/Bool"),
        }

    @staticmethod
    def doubt(measured: Floats) -> str:
        if measured.any():
            return ""
        return (
            "every joint at exactly 0, as rm_driver does with no UDP feed from the arm. Check "
            "its udp_ip and udp_port, or jog the arm if it does stand there"
        )

    def missing(self) -> list[str]:
        return [why for outlet in self._outlets.values() for why in outlet.missing()]

    def send(self, points: Sequence[Point]) -> None:
        """With low following: high following is for a faster, steadier stream than ours."""
        joint = points[0].positions.tolist()
        self._outlets["joints"].publish(joint=joint, follow=False, expand=0.0, dof=self._dof)

    def grip(self, opening: float) -> None:
        if (position := self._memory.new_grip(opening, _CLOSED, _OPEN)) is not None:
            self._outlets["gripper"].publish(position=round(position), block=False, timeout=0)

    def hold(self, measured: Floats | None) -> None:
        """Any message stops the arm. An older driver's Bool stays false, which is not to block."""
        self._memory.forget_grip()
        self._outlets["stop"].publish()


DRIVER = RealMan
