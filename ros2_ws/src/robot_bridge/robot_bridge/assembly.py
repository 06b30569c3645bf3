"""Puts the bridge's plain parts together, for a profile."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from roboretry_core.config import Settings
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig
from robot_bridge.attempt import Setup
from robot_bridge.config import RobotConfig, SafetyConfig
from robot_bridge.cycle import Cycle
from robot_bridge.drivers import Driver
from robot_bridge.events import Tell
from robot_bridge.gate import Gate
from robot_bridge.joints import Joints
from robot_bridge.limits import Limiter
from robot_bridge.spaces import open_space
from robot_bridge.watchdog import Watchdog

if TYPE_CHECKING:
    from roboretry_core.kinematics.inverse import Kinematics


class Parts(NamedTuple):
    watchdog: Watchdog
    gate: Gate
    cycle: Cycle


def assemble(
    settings: Settings,
    profile: Profile,
    joints: Joints,
    drivers: Mapping[str, Driver],
    kinematics: Mapping[str, Kinematics | None],
    tell: Tell,
    *,
    dry_run: bool,
) -> Parts:
    """Every joint must have been measured."""
    safety, robot = settings.section("safety", SafetyConfig), settings.section("robot", RobotConfig)
    limiters = {name: Limiter(arm, kinematics[name]) for name, arm in profile.arms.items()}
    spaces = {
        name: open_space(profile, name, limiters[name], kinematics[name]) for name in limiters
    }
    watchdog = Watchdog(profile, safety, joints)
    gate = Gate(profile, limiters, drivers, joints, watchdog, dry_run=dry_run)
    setup = Setup(profile, spaces, safety, robot, settings.section("ros", RosConfig).chunk_retries)
    return Parts(watchdog, gate, Cycle(setup, gate, tell))


def read_kinematics(
    profile: Profile, descriptions: Mapping[str, str]
) -> dict[str, Kinematics | None]:
    """`descriptions` are URDFs by topic. A robot with no URDF needs no MuJoCo."""
    if not any(arm.urdf for arm in profile.arms.values()):
        return dict.fromkeys(profile.arms)
    from roboretry_core.kinematics.inverse import open_kinematics

    return {
        name: open_kinematics(
            profile, name, descriptions.get(arm.urdf.topic or "") if arm.urdf else None
        )
        for name, arm in profile.arms.items()
    }
