"""Attempts and descriptions for the bank's tests."""

from dataclasses import replace

import numpy as np

from roboretry.bank import Source
from roboretry_core.failure import Category, Correction, Failure
from roboretry_core.sensing import HeldFootage, Series
from support.recordings import scripted_episode

MEASURED = Failure(
    1.23,
    Category.MISALIGNMENT,
    "Closed on air'); DROP TABLE records; --",
    "Aim 2.0 cm left.",
    Correction("arm", "red block", "grasp", "base_link", (0.1 + 0.2, 0.02, 0.0), (0.0, 0.0, 0.3)),
)
LATE = Failure(2.65, Category.PREMATURE_CLOSURE, "Trop tôt\n=1+1 \u2028 早", "Go lower first.")
BOTH = {Source.MONITOR: MEASURED, Source.ORACLE: LATE}


def noisy_episode(seed=0, arms=1):
    """Every frame is different noise, which no lossy codec would keep."""
    rng = np.random.default_rng(seed)
    episode = scripted_episode(width=32, height=32)
    footage = episode.cameras["front"]
    cameras = {
        name: HeldFootage(
            [replace(it, rgb=rng.integers(0, 256, (12, 16, 3), np.uint8)) for it in footage.frames]
        )
        for name in ("wrist_0", "front", "wrist_1")[: arms + 1]
    }
    (arm,) = episode.arms.values()
    tracks = {
        f"arm{n}": replace(arm, actions=Series(arm.actions.times, rng.normal(size=(30, 7))))
        for n in range(arms)
    }
    return replace(episode, instruction="pick up the red block", cameras=cameras, arms=tracks)


def assert_same_slot(slot, expected):
    assert list(slot.images) == list(expected.images)
    for camera, image in expected.images.items():
        np.testing.assert_array_equal(slot.images[camera], image, strict=True)
    np.testing.assert_array_equal(slot.states, expected.states, strict=True)
    np.testing.assert_array_equal(slot.actions, expected.actions, strict=True)
    for name in ("description", "advice", "valid_steps", "correction"):
        assert getattr(slot, name) == getattr(expected, name)
