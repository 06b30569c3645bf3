"""What moves a real arm. A driver converts and publishes; every limit is applied before it."""

from __future__ import annotations

from typing import Any

from roboretry_core.errors import InputError
from roboretry_core.profile import Aloha2Driver, Profile, RealManDriver
from robot_bridge.drivers.base import PERIOD_S, Driver, Point

__all__ = ["PERIOD_S", "Driver", "Point", "open_driver"]


def open_driver(node: Any, profile: Profile, arm_name: str) -> Driver:
    """On an rclpy node, which the caller spins. Opening one commands nothing."""
    from robot_bridge.drivers.aloha2 import Aloha2
    from robot_bridge.drivers.realman import RealMan
    from robot_bridge.drivers.ros2_control import ForwardPosition, Trajectory

    arm = profile.arms[arm_name]
    if arm.driver is None:
        raise InputError(f"arms.{arm_name}.driver: is needed to move the arm")
    if isinstance(arm.driver, Aloha2Driver):
        return Aloha2(node, arm, arm.driver)
    if isinstance(arm.driver, RealManDriver):
        return RealMan(node, arm)
    controller = Trajectory if arm.driver.kind == "trajectory" else ForwardPosition
    return controller(node, arm, arm.driver)
