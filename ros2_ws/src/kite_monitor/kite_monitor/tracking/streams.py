"""The streams that a profile's robot has."""

from __future__ import annotations

from roboretry_core.profile import Profile

JOINTS, TOOLS, CAMERAS = "joints", "tools", "cameras"
Key = tuple[str, str]
"""One of those kinds, and the name of a joint, an arm or a camera."""


def joint_names(profile: Profile) -> list[str]:
    """Every joint of every arm, the gripper's last."""
    return list(profile.joint_labels.values())


def joints_by_arm(profile: Profile) -> dict[str, list[str]]:
    """Each arm's part of `joint_names`. Two arms' joints of one name are told apart by topic."""
    labels = profile.joint_labels
    return {name: [labels[it] for it in arm.sources] for name, arm in profile.arms.items()}


def streams_of(profile: Profile) -> list[Key]:
    return [
        *((JOINTS, name) for name in joint_names(profile)),
        *((TOOLS, name) for name, arm in profile.arms.items() if arm.tool_frame),
        *((CAMERAS, name) for name in profile.cameras),
    ]
