"""Which simulated arm, task and view stands in for each part of a profile."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roboretry_core.errors import InputError
from roboretry_core.kinematics.inverse import open_kinematics
from roboretry_core.profile import Arm, Profile, load_profile, require_drivable
from sim_bridge.controller import JOINTS
from sim_bridge.rehearsal.chains import RM65, RM75, VIPERX, Chain
from sim_bridge.scene import BASES_Y_M
from sim_bridge.tasks import get_task
from sim_bridge.tasks.base import Task

DEFAULT_TASKS = {1: "pick_and_lift", 2: "handover"}
"""By the number of arms."""
_OURS = "the simulator's own arm"
_CONTROLLED: dict[int, tuple[str, Chain | None]] = {6: ("a ViperX", VIPERX), JOINTS: (_OURS, None)}
_STAND_INS: dict[str, dict[int, tuple[str, Chain | None]]] = {
    "aloha2": {6: ("a ViperX", VIPERX)},
    "realman": {6: ("an RM65", RM65), 7: ("an RM75", RM75)},
    "trajectory": _CONTROLLED,
    "forward_position": _CONTROLLED,
}


@dataclass(frozen=True)
class Part:
    place: str
    """The arm's name in the scene."""
    played_by: str
    mjcf: str | None
    """None for the simulator's own arm."""


@dataclass(frozen=True)
class Cast:
    profile: Profile
    task: Task
    arms: dict[str, Part]
    views: dict[str, str]
    """The scene's camera for each of the profile's."""


def cast(profile: Profile, task_name: str = "") -> Cast:
    """Raises `InputError` for a profile that the rehearsal cannot stand in for."""
    require_drivable(profile)
    count = len(profile.arms)
    if count not in DEFAULT_TASKS:
        raise InputError(f"arms: the rehearsal has one arm or two, and {profile.name} has {count}")
    task = get_task(task_name or DEFAULT_TASKS[count])
    places = list(load_profile(task.profile).arms)
    if len(places) != count:
        raise InputError(
            f"{task.name} is a task for {len(places)} arm(s), and {profile.name} has {count}; "
            f"try --task {DEFAULT_TASKS[count]}"
        )
    names = sorted(profile.arms, key=lambda name: ("right" in name) - ("left" in name))
    arms = {name: _part(profile, name, place) for name, place in zip(names, places, strict=True)}
    return Cast(profile, task, arms, {name: _view(name, arms) for name in profile.cameras})


def _part(profile: Profile, name: str, place: str) -> Part:
    arm = profile.arms[name]
    if arm.driver and arm.driver.kind not in _STAND_INS:
        raise InputError(f"arms.{name}.driver: the rehearsal has no stand-in for {arm.driver.kind}")
    if profile.uses_embedded_detector and len(arm.joints) == JOINTS:
        return Part(place, _OURS, None)
    if arm.urdf is None:
        played_by, chain = _by_joint_count(name, arm)
        return Part(place, played_by, chain.mjcf() if chain else None)
    if arm.urdf.topic:
        raise InputError(
            f"arms.{name}.urdf.topic: no robot publishes it in a rehearsal; "
            "save the URDF, and name it as urdf.file"
        )
    kinematics, stand = open_kinematics(profile, name), np.array([0, BASES_Y_M[place], 0])
    assert kinematics is not None
    chain = Chain.measure(kinematics.forward, len(arm.joints), np.zeros(3))
    return Part(place, "an arm built from its URDF", chain.moved(-stand).mjcf())


def _by_joint_count(name: str, arm: Arm) -> tuple[str, Chain | None]:
    assert arm.driver is not None
    choices = _STAND_INS[arm.driver.kind]
    if len(arm.joints) not in choices:
        raise InputError(
            f"arms.{name}.joints: the rehearsal's {arm.driver.kind} arms have "
            f"{' or '.join(map(str, choices))} joints, not {len(arm.joints)}; "
            "for any other, give urdf.file"
        )
    return choices[len(arm.joints)]


def _view(camera: str, arms: dict[str, Part]) -> str:
    """A camera rides on a wrist if its name says so."""
    if not any(word in camera for word in ("wrist", "hand")):
        return "front"
    if len(arms) == 1:
        return "wrist"
    named = (part.place for name, part in arms.items() if name in camera or part.place in camera)
    return f"{next(named, 'left')}_wrist"
