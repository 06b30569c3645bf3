"""Where an arm's commands go, whichever driver it has. None of this needs ROS."""

from __future__ import annotations

from roboretry_core.profile import Arm, Profile
from robot_bridge.drivers import driver_class
from robot_bridge.drivers.base import Wire


def wires(arm: Arm) -> dict[str, Wire]:
    return driver_class(arm.driver).wires(arm.driver) if arm.driver else {}


def required_wires(arm: Arm) -> list[Wire]:
    """A controller's topic may also be served by a program that has no controller manager."""
    return [wire for role, wire in wires(arm).items() if role != "manager"]


def message_packages(profile: Profile) -> list[str]:
    """Those that hold the types of the profile's commands."""
    return sorted({wire.package for arm in profile.arms.values() for wire in wires(arm).values()})
