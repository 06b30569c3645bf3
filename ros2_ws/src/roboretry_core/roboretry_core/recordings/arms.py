"""A robot's arms, grippers and frames, guessed from their names when there is no profile."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from roboretry_core.messages.joints import is_finger
from roboretry_core.messages.timeline import Timeline
from roboretry_core.messages.transforms import Chain, Link, ancestors
from roboretry_core.profile import Arm, Gripper, Profile

_Joint = tuple[str, str]
"""Topic and name."""

_SIDE = re.compile(r"(?<![a-z])(left|right|l|r)(?![a-z])")
_NUMBERED = re.compile(r"(.+?)_?joint_?\d+")
_PREFERRED = re.compile(r"width|gripper(_joint)?$|(?<!inner_)(?<!outer_)(finger|knuckle)_joint\d?$")
_CLOSES_UPWARDS = re.compile(r"robotiq|knuckle|^((left|right)_)?finger_joint$")
_TOOLS = (
    r"tcp",
    r"(^|_)tool(_frame)?$",
    r"grasp|ee_gripper_link",
    r"tool0|ee_link|end_effector|eef",
)
_LEAST_JOINTS = 3
_LEAST_TRAVEL = 0.003
"""Metres or radians. A gripper that moved less has shown nothing but noise."""


def guess_arms(profile: Profile, timelines: Sequence[Timeline]) -> Profile:
    """Each gripper's range is only the extremes seen."""
    ranges: dict[_Joint, tuple[float, float]] = {}
    links: dict[str, Link] = {}
    for timeline in timelines:
        links |= timeline.links
        for joint, track in timeline.joints.items():
            seen = [track.values.min(), track.values.max(), *ranges.get(joint, ())]
            ranges[joint] = float(np.min(seen)), float(np.max(seen))
    return arms_from(profile, ranges, links, timelines[0].frame_ids)


def with_seen_ranges(profile: Profile, timelines: Sequence[Timeline]) -> Profile:
    """The profile with each gripper's range as the extremes seen, if it moved."""
    arms = dict(profile.arms)
    for name, arm in profile.arms.items():
        if arm.gripper:
            seen = np.concatenate([it.joint(*arm.sources[-1]).values for it in timelines])
            update: dict[str, object] = {"calibrated": False}
            if len(seen) and np.ptp(seen) >= _LEAST_TRAVEL:
                ends = sorted(
                    (float(seen.min()), float(seen.max())),
                    reverse=arm.gripper.open < arm.gripper.closed,
                )
                update |= {"closed": ends[0], "open": ends[1]}
            arms[name] = arm.model_copy(update={"gripper": arm.gripper.model_copy(update=update)})
    return profile.model_copy(update={"arms": arms})


def arms_from(
    profile: Profile,
    ranges: Mapping[_Joint, tuple[float, float]],
    links: Mapping[str, Link],
    frame_ids: Mapping[str, str],
) -> Profile:
    """`ranges` are each joint's extremes, and `frame_ids` the frame of each camera topic."""
    fingers = sorted(joint for joint in ranges if is_finger(joint[1]))
    groups = _groups(sorted(set(ranges) - set(fingers))) or ({"arm": []} if fingers else {})
    frames = {*links, *(link.parent for link in links.values())}
    tools = {name: _tool(frames, name if len(groups) > 1 else None) for name in groups}
    seen_from = [frame_ids.get(it.topic) for it in profile.cameras.values()]
    base = _base(profile.base_frame, links, [*tools.values(), *seen_from])
    arms = {}
    for name, joints in groups.items():
        topic = Counter(topic for topic, _ in joints or fingers).most_common(1)[0][0]
        alone = [it for it in groups if any(joint[0] == topic for joint in groups[it])] == [name]
        own = [
            finger
            for finger in fingers
            if len(groups) == 1 or (finger[0] == topic and alone) or belongs(name, *finger)
        ]
        tool = tools[name]
        arms[name] = Arm(
            joint_topic=topic,
            joints=tuple(joint for _, joint in joints),
            gripper=_gripper([it for it in own if it[0] == topic] or own, ranges),
            tool_frame=tool if Chain.find(links, base, tool) else None,
        )
    return profile.model_copy(update={"arms": arms, "base_frame": base})


def describe(name: str, arm: Arm, base: str) -> str:
    gripper = "no gripper that moves"
    if arm.gripper:
        gripper = f"the gripper {arm.gripper.joint}, taken as closed at {arm.gripper.closed:.3g}"
    tool = f"the tool frame {arm.tool_frame} in {base}" if arm.tool_frame else "no tool frame"
    return (
        f"by their names, {name} has {len(arm.joints)} joints on {arm.joint_topic}, {gripper}, "
        f"and {tool}; --profile overrides that"
    )


def side_of(text: str) -> str | None:
    found = _SIDE.search(text.lower())
    return {"l": "left", "r": "right"}[found[1][0]] if found else None


def belongs(arm: str, *texts: str) -> bool:
    """The first side named counts: `l_gripper_r_finger` is on the left arm."""
    if arm in ("left", "right"):
        return side_of(" ".join(texts)) == arm
    return any(text.lstrip("/").replace("/", "_").startswith(arm) for text in texts)


def _groups(joints: Sequence[_Joint]) -> dict[str, list[_Joint]]:
    """Arms apart by side, by a numbered joint's prefix, or by topic; otherwise one arm."""
    for keys in (
        [side_of(" ".join(joint)) for joint in joints],
        [found[1] if (found := _NUMBERED.fullmatch(name)) else None for _, name in joints],
        [topic.removesuffix("joint_states").strip("/").replace("/", "_") for topic, _ in joints],
    ):
        groups = defaultdict(list)
        for key, joint in zip(keys, joints, strict=True):
            groups[key].append(joint)
        arms = {key: group for key, group in groups.items() if key and len(group) >= _LEAST_JOINTS}
        if len(arms) > 1:
            return arms
    return {"arm": list(joints)} if joints else {}


def _gripper(
    fingers: Sequence[_Joint], ranges: Mapping[_Joint, tuple[float, float]]
) -> Gripper | None:
    moving = [it for it in fingers if ranges[it][1] - ranges[it][0] >= _LEAST_TRAVEL]
    if not moving:
        return None
    joint = min(moving, key=lambda it: (not _PREFERRED.search(it[1].lower()), len(it[1]), it))
    closed, opened = ranges[joint]
    # Robotiq's joints grow as it closes, and a mirrored finger runs below zero as it opens.
    if bool(_CLOSES_UPWARDS.search(joint[1].lower())) != (opened < _LEAST_TRAVEL):
        closed, opened = opened, closed
    return Gripper(joint=joint[1], closed=closed, open=opened, topic=joint[0], calibrated=False)


def _tool(frames: Collection[str], arm: str | None) -> str | None:
    own = sorted(
        (it for it in frames if arm is None or belongs(arm, it)), key=lambda it: (len(it), it)
    )
    return next((it for pattern in _TOOLS for it in own if re.search(pattern, it.lower())), None)


def _base(usual: str, links: Mapping[str, Link], frames: Sequence[str | None]) -> str:
    """The usual base if the first frame that /tf knows is joined to it, else that frame's root."""
    frame = next((frame for frame in frames if frame in links), None)
    return (
        usual if frame is None or Chain.find(links, usual, frame) else ancestors(links, frame)[-1]
    )
