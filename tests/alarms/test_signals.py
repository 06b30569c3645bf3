from dataclasses import replace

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
from roboretry_core.sensing import Series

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


WORDINGS = ["", "pick up the cup", "pick up the cup and set it on the shelf", "Press the doorbell"]


@pytest.mark.parametrize("instruction", WORDINGS)
@pytest.mark.parametrize("profile", [FULL, JOINTS_ONLY])
@pytest.mark.parametrize(
    ("changes", "signal"),
    [({"opening": MISS}, "empty_grasp"), ({"opening": SLIP}, "drop"), ({"x": STOPS}, "stall")],
)
def test_no_wording_mutes_an_alarm(instruction, profile, changes, signal):
    episode = attempt(**changes, instruction=instruction, joint_hz=10)
    tool = episode.arms["arm"].tool
    tool.values[:, 2] = through((2.5, 0), (3, 0.2))(tool.times)
    assert replay(watcher(profile), episode).signal == signal


def test_letting_go_is_no_drop():
    let_go = through((2, 1), (2.2, 0.4), (4, 0.4), (4.2, 1))
    assert replay(watcher(), attempt(opening=let_go)) is None


def commanded(episode, keep):
    arm = episode.arms["arm"]
    kept = keep(arm.actions.times)
    actions = Series(arm.actions.times[kept], arm.actions.values[kept]) if kept.any() else None
    return replace(episode, arms={"arm": replace(arm, actions=actions)})


def test_a_robot_that_is_told_to_stand_still_has_stalled():
    idle = attempt(x=through((0, 0)), opening=through((0, 1)), instruction="")
    assert replay(watcher(), idle).time_s == pytest.approx(3.2, abs=0.11)


@pytest.mark.parametrize(
    ("x", "keep"),
    [
        (through((5, 0), (9, 0.2)), lambda times: times < 0),
        (through((5, 0), (9, 0.2)), lambda times: times >= 5),
        (through((0, 0), (1, 0.05), (5, 0.05), (9, 0.2)), lambda times: abs(times - 3) >= 2),
    ],
)
def test_waiting_for_the_policy_is_no_stall(x, keep):
    watching = watcher()
    replay(watching, commanded(attempt(x=x, opening=through((7, 1), (7.3, 0)), seconds=9), keep))
    assert [alarm.signal for alarm in watching.alarms] == ["empty_grasp"]


def test_a_policy_that_never_answers_is_a_stall_in_the_end():
    idle = attempt(x=through((0, 0)), opening=through((0, 1)), seconds=14, joint_hz=10)
    alarm = replay(watcher(), commanded(idle, lambda times: times < 0))
    assert (alarm.signal, alarm.time_s) == ("stall", 13.1)


def test_a_stall_that_has_passed_does_not_use_up_the_alarm():
    x = through((0, 0), (1, 0.05), (5, 0.05), (9, 0.2))
    watching = watcher()
    replay(watching, attempt(x=x, opening=through((7, 1), (7.3, 0)), seconds=9))
    assert [alarm.signal for alarm in watching.alarms] == ["stall", "empty_grasp"]


def test_a_joint_that_wraps_at_pi_hides_no_stall():
    episode = attempt(x=STOPS, joint_hz=10)
    elbow = episode.joints["elbow"].values
    elbow[:] = (np.pi - 0.001) * (-1) ** np.arange(len(elbow))
    assert replay(watcher(JOINTS_ONLY), episode).signal == "stall"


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
