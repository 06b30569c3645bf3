"""What moves a real arm. A driver converts and publishes; every limit is applied before it.

Each is the `DRIVER` of the file here that is named for its `kind` in a profile.
"""

from __future__ import annotations

import importlib
from typing import Any

from roboretry_core.errors import InputError
from roboretry_core.profile import DriverSettings, Profile
from robot_bridge.drivers.base import PERIOD_S, Driver, Point

__all__ = ["PERIOD_S", "Driver", "Point", "driver_class", "open_driver"]


def driver_class(settings: DriverSettings) -> type[Driver]:
    found: type[Driver] = importlib.import_module(f"{__name__}.{settings.kind}").DRIVER
    return found


def open_driver(node: Any, profile: Profile, arm_name: str) -> Driver:
    """On an rclpy node, which the caller spins. Opening one commands nothing."""
    arm = profile.arms[arm_name]
    if arm.driver is None:
        raise InputError(f"arms.{arm_name}.driver: is needed to move the arm")
    return driver_class(arm.driver)(node, arm, arm.driver)
