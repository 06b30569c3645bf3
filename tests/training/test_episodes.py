import numpy as np
import pytest

from roboretry.bank import Bank
from roboretry_core.config import Settings
from roboretry_core.sensing import Episode
from roboretry_lab.parallel.per_process import world_for
from roboretry_lab.training import demonstrations, episodes
from roboretry_lab.training.collect import collect
from sim_bridge.config import SimConfig
from sim_bridge.tasks import TASKS
from support.cli import roboretry

SETTINGS = Settings.load()
SIM = SETTINGS.section("sim", SimConfig)


@pytest.mark.parametrize("task", ["push_button", "handover"])
def test_an_episodes_actions_lead_through_its_states_to_success_and_a_hold(task):
    world = world_for(task, SIM)
    shown = episodes.record(world, task, 3_000_000)
    world.reset(task, shown.seed)
    np.testing.assert_array_equal(shown.images["front"][0], world.sense().frames["front"].rgb)
    for state, action in zip(shown.states, shown.actions, strict=True):
        np.testing.assert_allclose(world.sense(cameras=False).state, state, atol=1e-3)
        world.step(action)
    assert world.succeeded()
    before, last = shown.actions[-2:].reshape(2, -1, 7)
    assert not last[:, :6].any()
    np.testing.assert_array_equal(last[:, 6], before[:, 6])


def test_each_training_scene_that_failed_is_demonstrated_once(tmp_path, monkeypatch):
    world = world_for("push_button", SIM)
    with Bank(tmp_path / "bank.sqlite") as bank:
        for seed in (7, 4_000_000):
            world.reset("push_button", seed)
            episode = Episode("push", 0.0, {"front": world.footage("front")})
            bank.add(episode, {}, task="push_button", seed=seed, robot=world.profile.name)
    assert collect("episodes", tmp_path, 1, SETTINGS, 1) == 2
    kept = {(it.task, it.seed) for it in map(demonstrations.load, demonstrations.files(tmp_path))}
    assert kept == {(next(iter(TASKS)), 3_000_000), ("push_button", 4_000_000)}
    monkeypatch.delattr(episodes, "record")
    assert collect("episodes", tmp_path, 1, SETTINGS, 1) == 2


def test_without_openpi_the_command_says_where_it_runs(tmp_path):
    done = roboretry("pi0", "export", tmp_path, "--out", tmp_path / "export")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "runs in openpi's environment" in done.stderr
