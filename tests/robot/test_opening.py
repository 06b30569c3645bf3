"""A restored scene against the first attempt's, on the simulator's own frames."""

import numpy as np

from roboretry.manager.opening import changed_share, overlay
from roboretry_core.config import Settings
from support.scripted import SEED, world

LIMIT = Settings.load().tree["robot"]["scene"]["changed_share"]


def view(shift_m):
    scene = world()
    scene.reset("pick_up_cup", SEED)
    (joint,) = scene.scene.model.body("target").jntadr
    scene.data.qpos[scene.scene.model.jnt_qposadr[joint] + 1] += shift_m
    scene.step(np.array([0, 0, 0, 0, 0, 0, 1.0]))
    return scene.sense().frames["front"].rgb


def test_an_object_that_is_elsewhere_is_noticed_and_light_and_noise_are_not():
    opening, near, moved = view(0), view(0.002), view(0.05)
    noise = np.random.default_rng(0).normal(0, 6, near.shape)
    dimmer = (0.7 * near + noise).clip(0, 255).astype(np.uint8)
    assert changed_share(opening, dimmer) <= LIMIT < changed_share(opening, moved)
    assert np.abs(overlay(opening, moved) - (opening / 2 + moved / 2)).max() <= 0.5
    assert overlay(opening, moved[::2, ::2]).shape == moved[::2, ::2].shape
