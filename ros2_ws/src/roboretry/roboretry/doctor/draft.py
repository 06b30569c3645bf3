"""Writes a first profile from what was heard. Whatever could move the robot is left commented."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from roboretry.doctor.arms import measured
from roboretry.doctor.checks import listed
from roboretry.doctor.sample import GraphSample
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.messages.joints import is_finger
from roboretry_core.profile import JOINT_POSITION, Arm, Profile, Urdf
from roboretry_core.recordings import Selection
from roboretry_core.recordings.arms import arms_from, belongs, side_of
from roboretry_core.recordings.choosing import choose
from roboretry_core.text import one_line

_UNDERCARRIAGE = re.compile("wheel|caster")
_DRIVERS = {
    "/joint_trajectory": "kind: trajectory, controller: {}",
    "/commands": "kind: forward_position, controller: {}",
    "/commands/joint_group": (
        "kind: aloha2, namespace: {}, gripper_closed_rad: FILL, gripper_open_rad: FILL"
    ),
    "/movej_canfd_cmd": "kind: realman, namespace: {}",
}
"""By how the topic that each listens on ends."""


def write_draft(file: Path, sample: GraphSample, max_cameras: int) -> Profile:
    """Never over another file."""
    profile = guess(file.stem, sample, max_cameras)
    text = "".join(f"{line}\n" for line in _lines(profile, sample))
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error
    return profile


def guess(name: str, sample: GraphSample, max_cameras: int) -> Profile:
    survey = sample.survey
    choice = choose(survey, Selection(Profile(name=one_line(name), draft=True)), max_cameras)
    ranges = {
        (topic, joint): readings[:2]
        for (topic, joint), readings in sample.joints.items()
        if topic in choice.roles and not _UNDERCARRIAGE.search(joint)
    }
    frames = {topic: picture.frame for topic, picture in survey.pictures.items()}
    profile = arms_from(choice.profile, ranges, sample.links, frames)
    if not (profile.arms or profile.cameras):
        raise InputError(
            f"no joints and no colour camera were heard; the topics: {listed(sorted(survey.types))}"
        )
    arms = {}
    for side, arm in profile.arms.items():
        as_sent = [it for topic, it in ranges if topic == arm.joint_topic and it in arm.joints]
        arms[side] = arm.model_copy(update={"joints": tuple(as_sent)})
    return profile.model_copy(update={"arms": arms})


def _lines(profile: Profile, sample: GraphSample) -> Iterator[str]:
    yield "# Guessed from names by `roboretry doctor`. docs/profiles.md explains every key."
    yield "# Check each line marked CHECK. To drive the robot, complete each FILL and remove its #."
    yield "version: 1"
    yield "draft: true  # A draft can be watched, but drives nothing. Remove this last."
    yield f"name: {_yaml(profile.name)}"
    yield "# description: FILL  # the arms, grippers and cameras in a sentence, for a VLM"
    yield f"base_frame: {_yaml(profile.base_frame)}  # CHECK: x forward, y left, z up"
    yield f"# action_space: FILL  # {JOINT_POSITION}, or tool_delta: as your policy acts"
    yield "rate_hz: 10  # CHECK: your policy's actions a second"
    yield "horizon: 10  # CHECK: its actions in a chunk"
    yield "arms:  # CHECK: in your policy's order" if profile.arms else "arms: {}"
    for name in profile.arms:
        yield f"  {_yaml(name)}:"
        yield from (f"    {line}" for line in _arm(name, profile, sample))
    yield "cameras:  # CHECK: the first is the main view" if profile.cameras else "cameras: {}"
    for name, camera in profile.cameras.items():
        yield f"  {_yaml(name)}:"
        yield from (f"    {key}: {_yaml(topic)}" for key, topic in camera if topic)


def _arm(name: str, profile: Profile, sample: GraphSample) -> Iterator[str]:
    arm = profile.arms[name]
    yield f"joint_topic: {_yaml(arm.joint_topic)}"
    yield f"joints: {_yaml(arm.joints)}  # CHECK: in your policy's and your controller's order"
    yield from _gripper(name, arm, sample)
    if arm.tool_frame:
        yield f"tool_frame: {_yaml(arm.tool_frame)}  # CHECK: between the fingertips"
    else:
        yield "# tool_frame: FILL  # the frame between the fingertips"
    topic, ranges = _urdf(name, profile, sample)
    yield f"# urdf: {{topic: {_yaml(topic)}}}" if topic else "# urdf: {file: FILL}"
    yield "# limits:"
    for key, values in zip(("lower_rad", "upper_rad"), ranges, strict=True):
        yield f"#   {key}: FILL" + (f"  # the URDF's: {values}" if values else "")
    yield "#   velocity_rad_s: FILL"
    yield "#   step_rad: FILL  # how far a target may be from the measured joint"
    now = [round(it, 3) for it in measured(arm, sample) or ()]
    yield f"# home_rad: FILL  # last seen at {now}"
    drivers = [
        form.format(_yaml(topic.removesuffix(ending)))
        for topic in sorted(sample.subscriptions)
        for ending, form in _DRIVERS.items()
        if topic.endswith(ending) and {side_of(topic), side_of(name)} != {"left", "right"}
    ]
    for driver in drivers or ["kind: FILL"]:
        yield f"# driver: {{{driver}}}" + "  # CHECK: is it this arm's?" * bool(drivers)
    if any("controller" in it for it in drivers):
        yield "# # To command a gripper, add to the driver: gripper: {controller: NAME}"


def _gripper(name: str, arm: Arm, sample: GraphSample) -> Iterator[str]:
    if gripper := arm.gripper:
        yield "gripper:  # CHECK: these are only the extremes seen; then remove `calibrated`"
        yield f"  joint: {_yaml(gripper.joint)}"
        if gripper.topic != arm.joint_topic:
            yield f"  topic: {_yaml(gripper.topic)}"
        yield from (f"  closed: {gripper.closed:.6g}", f"  open: {gripper.open:.6g}")
        yield "  calibrated: false"
        return
    fingers = [it for it in sample.joints if it[0] == arm.joint_topic and is_finger(it[1])]
    own = [it for it in fingers if belongs(name, *it)] or fingers
    readings = [f"{_yaml(it[1])} reads {sample.joints[it].last:.4g}" for it in own]
    seen = listed(readings) if readings else "if it reports a position"
    yield f"# gripper: {{joint: FILL, closed: FILL, open: FILL}}  # {seen}"


def _urdf(name: str, profile: Profile, sample: GraphSample) -> tuple[str | None, list[list[float]]]:
    """The first description that fits the arm, and its lower and upper limits."""
    for topic, text in sample.texts.items():
        with suppress(RoboretryError):
            from roboretry_core.kinematics.inverse import open_kinematics

            arm = profile.arms[name].model_copy(update={"urdf": Urdf.model_construct(topic=topic)})
            tried = profile.model_copy(update={"arms": {name: arm}})
            if kinematics := open_kinematics(tried, name, text):
                return topic, kinematics.urdf_limits.round(4).tolist()
    return None, [[], []]


def _yaml(value: object) -> str:
    """JSON is YAML, and keeps a name as text whatever is in it."""
    return json.dumps(value)
