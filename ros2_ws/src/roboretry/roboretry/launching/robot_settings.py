"""The settings that a rehearsal changes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from roboretry_core.config import Settings, read_yaml
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.profile import Profile
from robot_bridge.config import RobotConfig, SafetyConfig
from sim_bridge.config import SimConfig
from sim_bridge.rehearsal.options import CHECK_SUCCESS, RESTORE_SCENE, Options

_MORE_TIME = 1.5
"""Than the task has in lockstep, since chunks that overlap each do less."""


def changed(settings: Settings, section: str, **values: object) -> Settings:
    return Settings({**settings.tree, section: {**settings.tree[section], **values}})


def refuse_rehearsed(file: Path | None) -> None:
    """Earlier releases saved what a rehearsal had changed in its run folder's `config.yaml`."""
    saved = read_yaml(file) if file else {}
    if "safety" not in saved:
        return
    tree = Settings.load(file).tree
    if (
        tree["robot"]["scene"]["service"] == RESTORE_SCENE
        or tree["verdict"]["service"] == CHECK_SUCCESS
    ):
        raise InputError(
            f"{file} holds a rehearsal's deadlines and services, which are not for real arms; "
            "pass a copy without its sections safety, robot, verdict and console"
        )


def rehearsed(
    settings: Settings, profile: Profile, chosen: Options, unattended: bool
) -> tuple[Settings, str, str]:
    """The settings, the task's name and its instruction.

    Slow motion stretches deadlines. With no operator, the rehearsal's services restore the scene
    and judge it.
    """
    with needs_extra("sim"):
        from sim_bridge.rehearsal.casting import cast
        from sim_bridge.rehearsal.rig import Rig

    parts = cast(profile, chosen.task)
    briefing = Rig(parts, chosen.seed, settings.section("sim", SimConfig)).briefing
    safety, robot = settings.section("safety", SafetyConfig), settings.section("robot", RobotConfig)
    slowed = {key: getattr(safety, key) / chosen.speed for key in ("joints_s", "pulse_s")}
    settings = changed(settings, "safety", **slowed)
    if robot.budget_s == Settings.load().tree["robot"]["budget_s"]:
        settings = changed(settings, "robot", budget_s=_MORE_TIME * parts.task.time_limit_s)
    return _unattended(settings) if unattended else settings, parts.task.name, briefing.instruction


def _unattended(settings: Settings) -> Settings:
    scene, source = settings.tree["robot"]["scene"], settings.tree["verdict"]["source"]
    if source == "operator":
        raise InputError("verdict.source=operator needs an operator")
    if source == "simulator":
        settings = changed(settings, "verdict", source="service", service=CHECK_SUCCESS)
    settings = changed(settings, "console", edit_advice=False)
    return changed(settings, "robot", scene={**scene, "service": scene["service"] or RESTORE_SCENE})


def out_of_reach(profile: Profile) -> Profile:
    """With its drivers under other names, so that no real one can hear a rehearsal's commands."""

    def moved(part: Any) -> Any:
        names = {key: f"/rehearsal{it}" for key, it in part if key in ("namespace", "controller")}
        hand = getattr(part, "gripper", None)
        return part.model_copy(update=names | ({"gripper": moved(hand)} if hand else {}))

    arms = {
        name: arm.model_copy(update={"driver": moved(arm.driver)})
        for name, arm in profile.arms.items()
    }
    return profile.model_copy(update={"arms": arms})
