import numpy as np
import pytest

from alarms.made_up import (
    CAMERA_ONLY,
    FULL,
    JOINTS_ONLY,
    MISS,
    SLIP,
    STEADY,
    attempt,
    through,
    watcher,
)
from kite_monitor.alarms import Chunk, replay
from roboretry_core.errors import InputError

STOPS = through((0, 0), (3, 0.15))


@pytest.mark.parametrize("profile", [FULL, JOINTS_ONLY, CAMERA_ONLY])
def test_a_sound_attempt_raises_no_alarm(profile):
    watching = watcher(profile)
    assert replay(watching, attempt()) is None
    assert watching.time_s == 8
    assert watching.scores.keys() | watching.missing.keys() == set(watching.signals)


@pytest.mark.parametrize(
    ("profile", "changes", "signal", "arm", "began_s"),
    [
        (FULL, {"opening": MISS}, "empty_grasp", "arm", 2.3),
        (JOINTS_ONLY, {"opening": MISS}, "empty_grasp", "arm", 2.3),
        (JOINTS_ONLY, {"opening": SLIP}, "drop", "arm", 4.1),
        (FULL, {"x": STOPS}, "stall", "", 3),
        (JOINTS_ONLY, {"x": STOPS}, "stall", "", 3),
        (CAMERA_ONLY, {"x": STOPS}, "stall", "", 3),
    ],
)
def test_a_mishap_alarms_once_it_has_lasted_its_threshold(profile, changes, signal, arm, began_s):
    alarm = replay(watcher(profile), attempt(**changes))
    assert (alarm.signal, alarm.arm, alarm.calibrated) == (signal, arm, False)
    late_s = alarm.time_s - alarm.threshold - began_s
    assert -0.01 <= late_s <= (1 if profile is CAMERA_ONLY else 0.2)


def test_a_blocked_tool_is_a_tracking_error_but_a_fast_one_is_not():
    fast = through((0, 0), (8, 2))
    assert replay(watcher(), attempt(x=fast)) is None
    alarm = replay(watcher(), attempt(x=through((0, 0), (3, 0.75)), told=fast))
    assert (alarm.signal, alarm.arm) == ("tracking", "arm")
    assert 3 < alarm.time_s <= 3.6


def test_going_back_and_forth_is_no_progress():
    alarm = replay(watcher(), attempt(x=lambda time: 0.05 * np.sin(np.pi * time), seconds=10))
    assert alarm.signal == "no_progress"


def test_a_push_with_a_closed_gripper_is_no_empty_grasp():
    watching = watcher()
    assert replay(watching, attempt(opening=MISS, instruction="Press the doorbell")) is None
    assert "grasp" in watching.missing["empty_grasp"]
    turning = attempt(opening=MISS, instruction="turn the left tap")
    assert replay(watching, turning).signal == "empty_grasp"


def test_letting_go_is_no_drop():
    let_go = through((2, 1), (2.2, 0.4), (4, 0.4), (4.2, 1))
    assert replay(watcher(), attempt(opening=let_go)) is None


def test_a_robot_with_no_task_may_wait():
    idle = {"x": through((0, 0)), "opening": through((0, 1))}
    assert replay(watcher(), attempt(**idle, instruction="")) is None
    assert replay(watcher(), attempt(**idle)).signal == "stall"


def test_chunks_are_compared_over_the_time_that_they_share():
    def chunk(time_s, *speeds):
        return Chunk(time_s, np.outer(np.repeat(speeds, 5), np.eye(7)[0]), 0.1)

    watching = watcher()
    agreeing = [chunk(1, 0.05, -0.05), chunk(1.5, -0.05, 0.05), chunk(2.5, -0.05, 0.05)]
    assert replay(watching, attempt(), agreeing) is None
    assert watching.scores["chunk_disagreement"].value == 0
    alarm = replay(watching, attempt(), [chunk(1, 0.05, -0.05), chunk(1.5, 0.05, 0.05)])
    assert (alarm.signal, alarm.score) == ("chunk_disagreement", pytest.approx(0.5))


def test_each_signal_says_what_it_lacks():
    watching = watcher(CAMERA_ONLY)
    replay(watching, attempt())
    assert set(watching.scores) == {"stall", "no_progress"}
    for signal, word in [("drop", "gripper"), ("tracking", "pose"), ("novelty", "calibration")]:
        assert word in watching.missing[signal]


def test_a_users_signal_is_named_in_config():
    watching = watcher(FULL, "alarms.signals=[drop, 'alarms.made_up:Elbow']")
    alarm = replay(watching, attempt(x=STEADY))
    assert (alarm.signal, alarm.time_s, alarm.description) == (
        "elbow",
        4.1,
        "The elbow is bent too far.",
    )
    assert watching.signals == ("drop", "elbow")


def test_a_threshold_in_config_takes_the_signals_place():
    alarm = replay(watcher(FULL, "alarms.thresholds={empty_grasp: 4}"), attempt(opening=MISS))
    assert (alarm.threshold, alarm.time_s) == (4, pytest.approx(6.4))


def test_a_signal_that_crashes_is_a_fault_and_the_others_go_on():
    watching = watcher(FULL, "alarms.signals=['alarms.made_up:Broken', drop]")
    assert replay(watching, attempt(opening=SLIP)).signal == "drop"
    assert "ZeroDivisionError" in watching.faults["signal broken"]


@pytest.mark.parametrize(
    ("assignment", "said"),
    [
        ("signals=[stal]", "valid choices: empty_grasp"),
        ("signals=['no_such_module:Signal']", "cannot import"),
        ("signals=['pathlib:Path']", "must subclass Signal"),
        ("signals=['alarms.made_up:Nameless']", "needs a name"),
        ("thresholds={stal: 3}", "valid choices"),
        ("thresholds={stall: 0}", "greater than 0"),
        ("calibration=/no/such/file.json", "cannot read"),
    ],
)
def test_bad_settings_are_refused_at_the_start(assignment, said):
    with pytest.raises(InputError, match=said):
        watcher(FULL, f"alarms.{assignment}")
