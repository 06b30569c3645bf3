"""What moves a real arm. A driver converts and publishes; every limit is applied before it."""

from __future__ import annotations

import pkgutil
from typing import Any

from roboretry_core.errors import InputError
from roboretry_core.profile import Profile
from robot_bridge.drivers.base import PERIOD_S, Driver, Point

__all__ = ["PERIOD_S", "Driver", "Point", "open_driver"]


DRIVERS = {
    "aloha2": "aloha2:Aloha2",
    "realman": "realman:RealMan",
    "trajectory": "ros2_control:Trajectory",
    "forward_position": "ros2_control:ForwardPosition",
}
"""By `driver.kind`: a module here and its class. They are named as text, since they import ROS."""


def open_driver(node: Any, profile: Profile, arm_name: str) -> Driver:
    """On an rclpy node, which the caller spins. Opening one commands nothing."""
    arm = profile.arms[arm_name]
    if arm.driver is None:
        raise InputError(f"arms.{arm_name}.driver: is needed to move the arm")
    kind = pkgutil.resolve_name(f"{__name__}.{DRIVERS[arm.driver.kind]}")
    driver: Driver = kind(node, arm, arm.driver)
    return driver
