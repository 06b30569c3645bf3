"""Alarms on the simulator, with scripted policies whose mistakes are known."""

import json
from itertools import count

import pytest

from alarms.made_up import config
from kite_monitor.alarms import Watcher, replay
from kite_monitor.alarms.calibration import Calibration
from roboretry.retry.local_cell import LocalCell
from roboretry.retry.loop import RetryConfig, retry
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_lab.evaluation import alarms, alarms_calibration
from roboretry_lab.evaluation.alarms_baselines import BASELINES
from roboretry_lab.parallel.per_process import world_for
from sim_bridge.config import SimConfig
from support.episodes import assert_same_episode
from support.scripted import SEED, Scripted, shifted, world

UNCALIBRATED = "alarms.calibration=none"
MISSES = shifted("target", (0, 0, 0.06))


class MissesWithoutASlot(Scripted):
    def infer(self, observation, slots, noise):
        self.mislead = (lambda truth: truth) if slots else MISSES
        return super().infer(observation, slots, noise)


def cell_with(policy, task="pick_up_cup", **attributes):
    cell = LocalCell(world(), policy, world().profile, task, SEED)
    vars(cell).update(attributes)
    return cell


def watcher():
    return Watcher(config(UNCALIBRATED), world().profile)


def test_an_alarm_ends_the_attempt_early_and_its_diagnosis_feeds_the_retry():
    cell = cell_with(MissesWithoutASlot(world(), MISSES), watcher=watcher())
    attempts = retry(cell, budget=3)
    first = next(attempts)
    assert (first.outcome, cell.alarm.signal) == (Outcome.FAILURE, "empty_grasp")
    assert cell.episode.duration_s == cell.alarm.time_s < world().task.time_limit_s - 1
    assert replay(watcher(), cell.episode) == cell.alarm
    (second,) = attempts
    assert (second.outcome, second.slots, cell.alarm) == (Outcome.SUCCESS, (first.slot,), None)


@pytest.mark.parametrize(
    ("early", "stops"),
    [("never", [False, False]), ("calibrated", [False, True]), ("always", [True, True])],
)
def test_which_alarms_stop_an_attempt_is_configured(early, stops):
    rule = Settings.load(None, [f"retry.early={early}"]).section("retry", RetryConfig).stops_for
    assert [rule(calibrated) for calibrated in (False, True)] == stops


def test_an_alarm_that_does_not_stop_the_attempt_is_still_reported():
    cell = cell_with(Scripted(world(), MISSES), watcher=watcher(), stops_for=lambda it: it)
    assert cell.attempt(0, ()) is Outcome.FAILURE
    assert cell.alarm.time_s < cell.episode.duration_s == world().task.time_limit_s


def test_a_full_length_success_stands_though_the_object_is_then_dropped():
    class LetsGo(Scripted):
        chunks = count()

        def infer(self, observation, slots, noise):
            actions = super().infer(observation, slots, noise)
            actions[:, 6] = 1 if next(self.chunks) >= 5 else actions[:, 6]
            return actions

    cell = cell_with(LetsGo(world(), lambda truth: truth), full_length=True)
    assert cell.attempt(0, ()) is Outcome.SUCCESS
    assert not world().succeeded()
    assert cell.succeeded_s < 5 < cell.episode.duration_s == world().task.time_limit_s


def test_an_evaluation_cuts_its_shared_attempt_as_the_live_loop_would():
    policy = MissesWithoutASlot(world(), MISSES)
    cell = cell_with(policy, full_length=True)
    cell.attempt(0, ())
    whole, cell.full_length = cell.episode, False
    watched = alarms.watch(cell, config(UNCALIBRATED), early=True)
    live = cell_with(policy, watcher=watcher())
    (stopped,) = retry(live, budget=1)
    record = json.loads(json.dumps(watched.record, allow_nan=False))
    assert record["alarms"]["monitor"]["time_s"] == live.episode.duration_s
    assert watched.first.failure == stopped.failure
    assert_same_episode(alarms._until(whole, live.alarm.time_s), live.episode)
    history = alarms.retry_early(cell, watched, 3)
    assert [it.outcome for it in history] == [Outcome.FAILURE, Outcome.SUCCESS]
    assert cell.watcher is None


@pytest.mark.slow
def test_simulated_successes_calibrate_the_monitor_and_its_baselines(monkeypatch, tmp_path):
    settings = Settings.load()
    expert = Scripted(world_for("push_button", settings.section("sim", SimConfig)), lambda it: it)
    monkeypatch.setattr(alarms_calibration, "load_policy", lambda config: expert)
    with pytest.raises(InputError, match="at least 19 successes"):
        alarms_calibration.from_simulator(["push_button"], 4, 0.05, settings, 1, tmp_path)
    result = alarms_calibration.from_simulator(["push_button"], 12, 0.25, settings, 1, tmp_path)
    assert result["successes"] >= 10
    assert {it.stem for it in (tmp_path / "baselines").iterdir()} == {*BASELINES}
    cell = cell_with(Scripted(world(), MISSES), "push_button", full_length=True)
    cell.attempt(0, ())
    raised = alarms.watch(cell, config(f"alarms.calibration={tmp_path}")).record["alarms"]
    assert raised["monitor"]["calibrated"]
    (by_pictures,) = Calibration.load(tmp_path / "baselines" / "no-joints.json").tasks
    assert all(it.encoder for it in by_pictures.model.channels)
