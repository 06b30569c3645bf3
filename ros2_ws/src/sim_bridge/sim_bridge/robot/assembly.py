"""Puts the bridge's plain parts together, for a profile."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from roboretry_core.config import Settings
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig
from sim_bridge.drivers import Driver
from sim_bridge.robot.attempt import Setup
from sim_bridge.robot.config import RobotConfig, SafetyConfig
from sim_bridge.robot.cycle import Cycle
from sim_bridge.robot.events import Tell
from sim_bridge.robot.gate import Gate
from sim_bridge.robot.joints import Joints
from sim_bridge.robot.limits import Limiter
from sim_bridge.robot.spaces import open_space
from sim_bridge.robot.watchdog import Watchdog

if TYPE_CHECKING:
    from sim_bridge.kinematics import Kinematics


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
    from sim_bridge.kinematics import open_kinematics

    return {
        name: open_kinematics(
            profile, name, descriptions.get(arm.urdf.topic or "") if arm.urdf else None
        )
        for name, arm in profile.arms.items()
    }
