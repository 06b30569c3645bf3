import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from own_policy import sense
from toy_env import Lift, policy

from roboretry.gym import Arm, Sensors, attempts, world
from roboretry_core.config import Settings
from roboretry_core.errors import InputError

ROOT = Path(__file__).parents[2]


def run(env=None, act=policy, read=sense, sets=(), **options):
    options = {"rate_hz": 10, "settings": Settings.load(None, sets), **options}
    return list(attempts(env or Lift(), act, read, "lift the red block", **options))


def outcomes(results):
    return [it.outcome.value for it in results]


def test_the_manual_shows_the_example_and_what_it_prints():
    example = ROOT / "examples/own_policy.py"
    printed = subprocess.check_output([sys.executable, example], text=True)
    assert printed.startswith("failure with 0")
    assert printed.endswith("success with 1 slot(s)\n")
    page = (ROOT / "docs/python.md").read_text()
    assert printed in page
    assert example.read_text().split("\n\n", 1)[1] in page


def test_it_is_the_slot_that_helps():
    assert outcomes(run(act=lambda seen, slots: policy(seen, ()))) == ["failure"] * 3


@pytest.mark.parametrize("arms", [1, 2, 5])
def test_a_slot_holds_the_policys_own_actions_from_the_failure_on(arms):
    sent = []

    def act(seen, slots):
        sent.append(policy(seen, slots))
        return sent[-1]

    def read(seen):
        idle = {f"idle{it}": Arm([0, it, 0.3], 1) for it in range(1, arms)}
        return replace(sense(seen), arms={**sense(seen).arms, **idle})

    first, second, *_ = run(act=act, read=read)
    (slot,), step = second.slots, round(first.failure.time_s * 10)
    assert first.failure.correction.arm == "arm"
    assert (sent[step - 2][3], sent[step - 1][3]) == (1, 0)
    np.testing.assert_array_equal(slot.actions, sent[step : step + 10])
    assert slot.states.shape == (10, 8 * arms)


@pytest.mark.parametrize(("early", "stops"), [("calibrated", False), ("always", True)])
def test_an_alarm_ends_the_attempt_if_the_settings_say_so(early, stops):
    env = Lift()
    (result,) = run(env, sets=["retry.budget=1", f"retry.early={early}"])
    assert not result.alarm.calibrated
    assert (env.steps < 60) == stops


def test_an_environment_may_reuse_its_arrays():
    canvas = np.zeros((64, 64, 3), np.uint8)

    def read(seen):
        canvas[:] = seen["top"]
        return replace(sense(seen), images={"top": canvas})

    _, second = run(read=read)
    assert not np.shares_memory(second.slots[0].images["top"], canvas)


@pytest.mark.parametrize("action", [[0, 0, np.nan, 1], {"arm": 1}, "up"])
def test_a_bad_action_is_an_error_and_is_not_executed(action):
    env = Lift()
    (result,) = run(env, act=lambda seen, slots: action)
    assert (result.outcome.value, result.failure, env.steps) == ("error", None, 0)
    assert "the policy's action" in result.error


IMAGE, ARM = np.zeros((8, 8, 3), np.uint8), Arm([0, 0, 0], 1)


@pytest.mark.parametrize(
    ("images", "arm", "message"),
    [
        ({}, ARM, "at least one image"),
        ({"top": IMAGE / 255}, ARM, "must be uint8"),
        ({"top": IMAGE.T}, ARM, r"\[height, width, 3\]"),
        ({"top": IMAGE}, Arm([0, 0], 1), "position of arm must be 3"),
        ({"top": IMAGE}, Arm([0, 0, 0], 85), "runs from 0 to 1"),
        ({"top": IMAGE}, Arm([0, 0, 0], 1, [0, 0, 90, 0]), "must have length 1"),
    ],
)
def test_wrong_sensors_are_named(images, arm, message):
    with pytest.raises(InputError, match=message):
        run(read=lambda seen: Sensors(images, {"arm": arm}))


def test_an_end_with_no_verdict_is_never_called_a_failure():
    class Silent(gymnasium.Wrapper):
        def step(self, action):
            return *self.env.step(action)[:4], {}

    with pytest.raises(InputError, match="is_success"):
        run(Silent(Lift()))


def test_an_attempt_is_bounded(monkeypatch):
    monkeypatch.setattr(world, "MAX_FOOTAGE_BYTES", 20 * 64 * 64 * 3)
    env = Lift()
    with pytest.raises(InputError, match="time limit"):
        run(env)
    assert env.steps == 20
