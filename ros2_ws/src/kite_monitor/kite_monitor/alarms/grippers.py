"""Keeps a gripper on one scale in the successes and in every attempt that they judge.

Without a profile, a gripper's range is the extremes of its own recording. Successes that always
hold something never show where the fingers meet, so that range differs from a failure's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from roboretry_core.profile import Gripper, Profile
from roboretry_core.sensing import Episode, Series


def grippers_of(profile: Profile) -> dict[str, Gripper]:
    """By the label of each one's joint."""
    labels = profile.joint_labels
    return {labels[it.sources[-1]]: it.gripper for it in profile.arms.values() if it.gripper}


def with_ranges(profile: Profile, known: Mapping[str, Gripper]) -> Profile:
    """With the known range for each gripper, unless both that and its own were measured."""
    arms = dict(profile.arms)
    for name, arm in profile.arms.items():
        theirs = arm.gripper and known.get(profile.joint_labels[arm.sources[-1]])
        if arm.gripper and theirs and not (arm.gripper.calibrated and theirs.calibrated):
            gripper = theirs.model_copy(
                update={"joint": arm.gripper.joint, "topic": arm.gripper.topic}
            )
            arms[name] = arm.model_copy(update={"gripper": gripper})
    return profile if arms == profile.arms else profile.model_copy(update={"arms": arms})


def rescaled(episode: Episode, read_with: Profile, wanted: Profile) -> Episode:
    """With the openings that `wanted` gives the same positions of the fingers."""
    arms = dict(episode.arms)
    for name in arms.keys() & read_with.arms.keys():
        old, new, track = read_with.arms[name].gripper, wanted.arms[name].gripper, arms[name]
        if old and new and old != new and track.gripper:
            positions = old.closed + track.gripper.values * (old.open - old.closed)
            openings = Series(
                track.gripper.times, (positions - new.closed) / (new.open - new.closed)
            )
            arms[name] = replace(track, gripper=openings, gripper_calibrated=new.calibrated)
    return replace(episode, arms=arms)
