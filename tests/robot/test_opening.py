"""A restored scene against the first attempt's, on the simulator's own frames."""

from types import SimpleNamespace

import numpy as np
import pytest

from roboretry.manager.opening import changed_share, overlay
from roboretry.manager.real_arms import RealArms
from roboretry_core.config import Settings
from roboretry_core.messages.standard import NS
from robot_bridge.config import RobotConfig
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


@pytest.mark.parametrize(("restored_from_s", "changed"), [(0, False), (0.7, False), (9, True)])
def test_a_scene_is_not_judged_by_a_frame_that_predates_its_restoring(restored_from_s, changed):
    """The camera stamps each frame as it sends it, `restored_from_s` after it was taken."""
    tidy = np.full((96, 96, 3), 100, np.uint8)
    untidy = tidy.copy()
    untidy[20:40, 20:40] = 250
    config = Settings.load().section("robot", RobotConfig)
    sensors = SimpleNamespace(now=0, config=config, record=lambda *_: None, main_topic="/camera")

    def view(since):
        late = 5 * NS <= sensors.now <= (5 + restored_from_s) * NS
        return (sensors.now, untidy if late else tidy) if sensors.now >= since else None

    def wait(missing, _):
        while missing():
            sensors.now += NS // 10

    sensors.view = view
    wiring = SimpleNamespace(config=SimpleNamespace(silence_s=1), warn=lambda _: None)
    arms = RealArms(wiring, sensors, wait)
    arms.open(None, 0)
    sensors.now = 5 * NS
    start, different = arms.open(None, sensors.now)
    assert different == changed
    assert changed or view(start)[1] is tidy
