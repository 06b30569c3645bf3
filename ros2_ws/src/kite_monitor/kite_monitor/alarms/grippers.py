"""Keeps a gripper on one scale in the successes and in every attempt that they judge.

Without a profile, a gripper's range is the extremes of its own recording. Successes that always
hold something never show where the fingers meet, so that range differs from a failure's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from roboretry_core.profile import Gripper, Profile
from roboretry_core.sensing import ArmTrack, Episode, Series

_LEAST_SHARE, _OPEN_SLACK = 0.05, 0.25
"""Shares of the longer of two ranges: the shorter one's, and the gap between their open ends."""


def grippers_of(profile: Profile) -> dict[str, Gripper]:
    """By the label of each one's joint."""
    labels = profile.joint_labels
    return {labels[it.sources[-1]]: it.gripper for it in profile.arms.values() if it.gripper}


def with_ranges(profile: Profile, known: Mapping[str, Gripper]) -> Profile:
    """With the known range for each gripper, unless both that and its own were measured.

    A range in another unit cannot be used, but a guessed one still makes the gripper a guessed one.
    """
    arms = dict(profile.arms)
    for name, arm in profile.arms.items():
        theirs = arm.gripper and known.get(profile.joint_labels[arm.sources[-1]])
        if arm.gripper and theirs and not (arm.gripper.calibrated and theirs.calibrated):
            taken: dict[str, object] = {"calibrated": False}
            if in_one_unit(arm.gripper, theirs):
                taken = theirs.model_dump(exclude={"joint", "topic"})
            arms[name] = arm.model_copy(update={"gripper": arm.gripper.model_copy(update=taken)})
    return profile if arms == profile.arms else profile.model_copy(update={"arms": arms})


def in_one_unit(one: Gripper, other: Gripper) -> bool:
    """Two recordings of a gripper agree on its open end, however little either has closed."""
    less, more = sorted((it.open - it.closed for it in (one, other)), key=abs)
    return less / more > _LEAST_SHARE and abs(one.open - other.open) < _OPEN_SLACK * abs(more)


def rescaled(episode: Episode, read_with: Profile, wanted: Profile) -> Episode:
    """With the openings that `wanted` gives the same positions of the fingers."""
    arms = dict(episode.arms)
    for name in arms.keys() & read_with.arms.keys():
        old, new = read_with.arms[name].gripper, wanted.arms[name].gripper
        if old and new and old != new:
            arms[name] = _rescaled(arms[name], old, new)
    return replace(episode, arms=arms)


def _rescaled(arm: ArmTrack, old: Gripper, new: Gripper) -> ArmTrack:
    def moved(series: Series | None) -> Series | None:
        """The opening is the only column, or the last."""
        if series is None:
            return None
        values = series.values.astype(float)
        openings = values.reshape(len(values), -1)[:, -1]
        openings[:] = [new.opening(it) for it in old.closed + openings * (old.open - old.closed)]
        return Series(series.times, values)

    arm = replace(arm, gripper=moved(arm.gripper), gripper_calibrated=new.calibrated)
    if not arm.one_range:
        return arm
    return replace(
        arm, gripper_targets=moved(arm.gripper_targets), joint_actions=moved(arm.joint_actions)
    )
