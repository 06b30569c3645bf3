"""Checks this install: ROS, the interface packages and the extras."""

from __future__ import annotations

import ctypes.util
import os
from collections.abc import Iterator
from importlib.util import find_spec

from roboretry.doctor.checks import Check, Level, listed
from roboretry.interfaces import require_ros
from roboretry.interfaces.finding import ALWAYS
from roboretry_core.errors import RoboretryError, install_line
from roboretry_core.profile import Profile
from robot_bridge.drivers.outlet import how_to_get
from robot_bridge.drivers.wiring import message_packages

_EXTRAS = {
    "sim": ("the simulator and the embedded policy", "mujoco mink jax flax optax dask matplotlib"),
    "robot": ("kinematics from a URDF", "mujoco mink"),
    "console": ("the console", "fastapi uvicorn"),
    "plots": ("the bank's plots", "matplotlib sklearn"),
    "models": ("pretrained detectors and VLMs in this process", "torch transformers"),
}
_STANDARD = ("diagnostic_msgs", "rosgraph_msgs", "sensor_msgs", "std_srvs")


def lacks_extra(extra: str) -> str:
    """The modules that it lacks, as text."""
    return ", ".join(it for it in _EXTRAS[extra][1].split() if not find_spec(it))


def check_ros(profile: Profile | None) -> list[Check]:
    """It builds the interfaces that are absent, and may then start the command again."""
    drivers = message_packages(profile) if profile else []
    try:
        require_ros(*drivers)
    except RoboretryError as error:
        fix = "see Install in the README; `analyze` and `inspect` work without ROS"
        return [Check(Level.FAULT, "ros", "rclpy", str(error), fix)]
    source = f"ROS 2 {distro}" if (distro := os.environ.get("ROS_DISTRO")) else "the ROS 2 wheels"
    checks = [Check(Level.OK, "ros", "rclpy", f"from {source}")]
    return checks + [_package(it) for it in dict.fromkeys((*_STANDARD, *ALWAYS, *drivers))]


def _package(name: str) -> Check:
    if find_spec(name):
        return Check(Level.OK, "package", name, "found")
    return Check(Level.FAULT, "package", name, "Python does not find it", how_to_get(name))


def check_extras() -> Iterator[Check]:
    present = [extra for extra in _EXTRAS if not lacks_extra(extra)]
    yield Check(Level.OK, "extra", "extras", f"installed: {listed(present)}")
    for extra, (use, _) in _EXTRAS.items():
        if extra not in present:
            yield Check(Level.OFF, "extra", f"extra {extra}", use, install_line(extra))
    software = os.environ.get("MUJOCO_GL", "osmesa") == "osmesa"
    if "robot" in present and software and not ctypes.util.find_library("OSMesa"):
        fix = "apt install libosmesa6; for kinematics alone, export MUJOCO_GL=disable"
        yield Check(Level.FAULT, "package", "libOSMesa", "MuJoCo cannot load without it", fix)
