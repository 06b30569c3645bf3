"""What each of a profile's topics carries."""

from __future__ import annotations

from typing import Literal

from roboretry_core import topics
from roboretry_core.profile import Profile

Role = Literal["colour", "depth", "info", "joints", "tf", "tf_static", "clock", "actions"]


def roles(profile: Profile) -> dict[str, Role]:
    """The topics that are read for a profile."""
    found: dict[str | None, Role] = {}
    for camera in profile.cameras.values():
        found |= {camera.topic: "colour", camera.depth_topic: "depth", camera.info_topic: "info"}
    for arm in profile.arms.values():
        found |= {arm.joint_topic: "joints", arm.gripper.topic if arm.gripper else None: "joints"}
    found |= {topics.TF: "tf", topics.TF_STATIC: "tf_static", topics.EXECUTED_ACTION: "actions"}
    return {topic: role for topic, role in found.items() if topic}


def colour_only(profile: Profile) -> Profile:
    """The profile less depth and calibration, which a policy has no need to wait for."""
    bare = {"depth_topic": None, "info_topic": None}
    cameras = {name: camera.model_copy(update=bare) for name, camera in profile.cameras.items()}
    return profile.model_copy(update={"cameras": cameras})
