"""Checks what each arm reports against its profile: joint names, units, limits and tool pose."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from roboretry.doctor.checks import Check, Level, listed
from roboretry.doctor.sample import TEXT_TYPE, GraphSample
from roboretry.doctor.streams import arrival_fault
from roboretry_core.errors import RoboretryError
from roboretry_core.geometry import Pose
from roboretry_core.messages.transforms import Chain
from roboretry_core.profile import TOOL_DELTA, Arm, Profile
from roboretry_core.profile.known_arms import known_arm
from roboretry_core.recordings.storage.files import JOINTS_TYPE
from robot_bridge.drivers import driver_class
from robot_bridge.limits import FAR_RAD, Limiter

if TYPE_CHECKING:
    from roboretry_core.kinematics.inverse import Kinematics

_SLACK_RAD = 0.01
_SLACK_OPENING = 0.15
_DEGREES_PAST = 3 * math.pi
_TOOL_GAP_M, _TOOL_GAP_RAD = 0.01, 0.05
_STILL_RAD = 0.01


def check_arms(profile: Profile, sample: GraphSample) -> Iterator[Check]:
    """A topic on which nothing came is left to `check_streams`."""
    for name, arm in profile.arms.items():
        yield from _names(name, arm, sample)
        yield from _angles(name, arm, sample)
        yield from _opening(name, arm, sample)
        yield from _tool_frame(name, arm, profile, sample)


def check_kinematics(profile: Profile, sample: GraphSample) -> Iterator[Check]:
    for name, arm in profile.arms.items():
        if arm.urdf is None:
            yield from _workspace(name, arm, None, sample) if known_arm(arm) else ()
            continue
        key, topic = f"arms.{name}.urdf", arm.urdf.topic
        if topic and (fault := _description_fault(f"{key}.topic", topic, sample)):
            yield fault
            continue
        try:
            from roboretry_core.kinematics.inverse import open_kinematics

            kinematics = open_kinematics(profile, name, sample.texts.get(topic or ""))
        except RoboretryError as error:
            fix = "make joints, tool_frame and base_frame agree with the URDF's names"
            yield Check(Level.FAULT, "urdf", key, str(error).removeprefix(f"{key}: "), fix)
            continue
        assert kinematics is not None
        yield Check(Level.OK, "urdf", key, f"kinematics for {len(arm.joints)} joints")
        yield from _urdf_limits(name, arm, kinematics)
        yield from _workspace(name, arm, kinematics, sample)
        yield from _agreement(name, arm, kinematics, profile, sample)


def measured(arm: Arm, sample: GraphSample) -> list[float] | None:
    """The arm's newest joints, if all were heard."""
    found = [sample.joints.get((arm.joint_topic, joint)) for joint in arm.joints]
    return [it.last for it in found if it] if found and all(found) else None


def _names(name: str, arm: Arm, sample: GraphSample) -> Iterator[Check]:
    wanted = {
        "joints": arm.sources[: len(arm.joints)],
        "gripper.joint": arm.sources[len(arm.joints) :],
    }
    for key, sources in wanted.items():
        absent = [it for it in sources if it not in sample.joints and sample.times[it[0]]]
        if absent and (topic := absent[0][0]) in sample.topics_of(JOINTS_TYPE):
            text = f"{topic} gives no position for {listed(joint for _, joint in absent)}"
            there = listed(joint for source, joint in sample.joints if source == topic)
            fix = f"use the driver's own names, which are: {there}"
            yield Check(Level.FAULT, "joints", f"arms.{name}.{key}", text, fix)


def _angles(name: str, arm: Arm, sample: GraphSample) -> Iterator[Check]:
    if (angles := measured(arm, sample)) is None:
        return
    count, key = len(angles), f"arms.{name}.joints"
    if arm.driver and (lost := driver_class(arm.driver).doubt(np.array(angles))):
        what, _, fix = lost.partition(". ")
        yield Check(Level.FAULT, "joints", key, f"it reports {what}", fix[:1].lower() + fix[1:])
        return
    lower = arm.limits.lower_rad if arm.limits else (-math.inf,) * count
    upper = arm.limits.upper_rad if arm.limits else (math.inf,) * count
    outside = [
        f"{joint} is at {angle:.3g}, outside {low:g} to {high:g}"
        for joint, angle, low, high in zip(arm.joints, angles, lower, upper, strict=True)
        if not low - _SLACK_RAD <= angle <= high + _SLACK_RAD
    ]
    if (most := max(map(abs, angles))) > _DEGREES_PAST:
        text = f"a joint on {arm.joint_topic} reads {most:.3g}, which looks like degrees"
        level = Level.FAULT if arm.limits else Level.WARNING
        yield Check(level, "units", key, text, "have the driver publish radians")
    elif outside:
        near = np.abs(np.clip(angles, lower, upper) - angles).max() <= FAR_RAD
        fix = "arming brings it inside them" if near else "move the arm inside them"
        fix += "; if it is inside, correct limits and check the order of joints"
        yield Check(
            Level.WARNING if near else Level.FAULT,
            "limits",
            f"arms.{name}.limits",
            "; ".join(outside),
            fix,
        )
    if most <= _DEGREES_PAST:
        within = ", all within their limits" if arm.limits and not outside else ""
        yield Check(Level.OK, "joints", key, f"{count} joints are heard{within}")


def _opening(name: str, arm: Arm, sample: GraphSample) -> Iterator[Check]:
    if arm.gripper is None or (readings := sample.joints.get(arm.sources[-1])) is None:
        return
    gripper, key = arm.gripper, f"arms.{name}.gripper"
    worst = max(readings, key=lambda it: abs(gripper.opening(it) - 0.5))
    if abs(gripper.opening(worst) - 0.5) <= 0.5 + _SLACK_OPENING:
        yield Check(Level.OK, "gripper", key, f"it is {gripper.opening(readings.last):.0%} open")
        return
    text = f"{gripper.joint} reads {worst:.4g}, outside {gripper.closed:g} to {gripper.open:g}"
    fix = "set closed and open to what this joint reads when shut on nothing and when fully open"
    yield Check(Level.FAULT, "gripper", key, text, fix)


def _tool_pose(arm: Arm, profile: Profile, sample: GraphSample) -> Pose | None:
    chain = Chain.find(sample.links, profile.base_frame, arm.tool_frame)
    return chain.pose if chain else None


def _tool_frame(name: str, arm: Arm, profile: Profile, sample: GraphSample) -> Iterator[Check]:
    if not arm.tool_frame:
        return
    key, frames = f"arms.{name}.tool_frame", f"{arm.tool_frame} in {profile.base_frame}"
    if _tool_pose(arm, profile, sample):
        yield Check(Level.OK, "tf", key, f"{frames} is on /tf")
    elif arm.urdf and arm.driver and sample.live:
        text = (
            f"{frames} is not on /tf. `roboretry robot` puts it there, from the URDF, but "
            "`monitor` alone, and `analyze` on bags of your own, have no tool pose"
        )
        yield Check(Level.OFF, "tf", key, text, "for those, start robot_state_publisher")
    else:
        level = Level.FAULT if profile.action_space == TOOL_DELTA else Level.WARNING
        known = listed(sorted({*sample.links, *(it.parent for it in sample.links.values())}))
        fix = f"start robot_state_publisher, or take tool_frame and base_frame from: {known}"
        yield Check(level, "tf", key, f"{frames} is not on /tf", fix)


def _description_fault(key: str, topic: str, sample: GraphSample) -> Check | None:
    for peer in sample.publishers.get(topic, ()) if sample.live else ():
        if peer.type == TEXT_TYPE and not (peer.durable and peer.reliable):
            text = f"{peer.node} does not keep {topic} for those who come later"
            fix = "publish it reliable and transient local, or give urdf.file"
            return Check(Level.FAULT, "qos", key, text, fix)
    return arrival_fault(key, topic, (TEXT_TYPE,), sample)


def _urdf_limits(name: str, arm: Arm, kinematics: Kinematics) -> Iterator[Check]:
    if arm.limits is None:
        return
    lower, upper = kinematics.urdf_limits
    wider = (arm.limits.lower_rad < lower - _SLACK_RAD) | (
        arm.limits.upper_rad > upper + _SLACK_RAD
    )
    if wider.any():
        rows = np.flatnonzero(wider)
        text = f"they are wider than the URDF's for {listed(arm.joints[at] for at in rows)}"
        ranges = listed(f"{arm.joints[at]} from {lower[at]:.4g} to {upper[at]:.4g}" for at in rows)
        yield Check(Level.FAULT, "limits", f"arms.{name}.limits", text, f"keep {ranges}")


def _workspace(
    name: str, arm: Arm, kinematics: Kinematics | None, sample: GraphSample
) -> Iterator[Check]:
    if arm.limits is None or (box := arm.limits.workspace) is None:
        return
    for level, when, joints in (
        (Level.FAULT, "at home_rad", arm.home_rad),
        (Level.WARNING, "now", measured(arm, sample)),
    ):
        tool = Limiter(arm, kinematics).tool_position(np.array(joints)) if joints else None
        if tool is not None and (np.clip(tool, box.lower_m, box.upper_m) != tool).any():
            text = f"the tool is outside it {when}, at {tool.round(3).tolist()} m"
            fix = "widen the box, move the arm, or correct urdf.base"
            yield Check(level, "workspace", f"arms.{name}.limits.workspace", text, fix)


def _agreement(
    name: str, arm: Arm, kinematics: Kinematics, profile: Profile, sample: GraphSample
) -> Iterator[Check]:
    """Only of an arm at rest, whose joints and /tf need not have come together."""
    told, joints = _tool_pose(arm, profile, sample), measured(arm, sample)
    if told is None or joints is None:
        return
    readings = [sample.joints[arm.joint_topic, joint] for joint in arm.joints]
    if any(it.high - it.low > _STILL_RAD for it in readings):
        return
    gap = kinematics.forward(joints).inverse() @ told
    gap_m, gap_rad = float(np.linalg.norm(gap.position)), float(gap.rotation.magnitude())
    if gap_m > _TOOL_GAP_M or gap_rad > _TOOL_GAP_RAD:
        text = f"it puts the tool {gap_m:.3f} m and {gap_rad:.2f} rad from where /tf does"
        fix = "use the URDF that the robot runs with, and check base and tool_offset"
        yield Check(Level.FAULT, "tool", f"arms.{name}.urdf", text, fix)
