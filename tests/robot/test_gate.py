"""Arming, holds, the latch and the reset."""

import re

import numpy as np
import pytest

from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import NS
from robot.plant import PROFILES, Plant
from robot_bridge.events import Ended, Executed, Restored
from robot_bridge.gate import Refused, State
from robot_bridge.joints import Joints


def moving():
    return Plant("realman").moving()


def commands(plant):
    return sum(len(arm.log) for arm in plant.arms.values())


def test_nothing_is_commanded_before_arming_and_arming_needs_a_waiting_attempt():
    plant = Plant("aloha2", away_rad=0.3)
    with pytest.raises(Refused, match="no attempt is waiting"):
        plant.cycle.arm()
    plant.cycle.reset("run-0")
    plant.run(2)
    with pytest.raises(Refused, match="not waiting at home"):
        plant.cycle.confirm()
    plant.gate.stop("a test")
    plant.cycle.abandon("a test")
    assert commands(plant) == 0


@pytest.mark.parametrize("name", PROFILES)
def test_a_dry_run_tells_its_actions_and_commands_nothing(name):
    plant = Plant(name, dry_run=True, away_rad=0.1)
    plant.cycle.reset("run-0")
    plant.cycle.arm()
    plant.go_home()
    plant.cycle.confirm()
    plant.cycle.begin("run-0", "run")
    plant.tick()
    plant.answer(plant.chunk(0.01, opening=0.0))
    plant.run(1.1)
    plant.gate.stop("a test")
    assert len(plant.told(Executed)) == plant.profile.horizon
    assert commands(plant) == 0


@pytest.mark.parametrize(
    ("silent", "cause"),
    [
        ("policy", "policy node has sent no pulse"),
        ("manager", "manager node has sent no pulse"),
        ("left", "left arm's joints are stale"),
        ("right", "right arm's joints are stale"),
    ],
)
def test_silence_holds_both_arms_within_200_ms_and_keeps_the_grip(silent, cause):
    plant = moving()
    plant.silent, since_s = {silent}, plant.time_s
    plant.run(1)
    for name, arm in plant.arms.items():
        hold = arm.log[-1]
        assert (hold.kind, len(arm.of("hold"))) == ("hold", 1)
        assert hold.time_s - since_s < 0.2
        assert (hold.value is None) == (name == silent)
        assert {it.value for it in arm.of("grip")} == {0.0}
    (ended,) = plant.told(Ended)
    assert (ended.outcome, ended.steps) == (Outcome.ERROR, len(plant.told(Executed)))
    assert cause in ended.reason


def test_a_stop_stays_until_it_is_cleared_and_the_arms_are_armed_again():
    plant = moving()
    plant.silent = {"policy"}
    plant.run(0.3)
    plant.silent, held = set(), commands(plant)
    plant.cycle.reset("run-1")
    plant.run(1)
    with pytest.raises(Refused, match=r"clear the stop first: .*no pulse"):
        plant.cycle.arm()
    plant.gate.clear()
    plant.run(1)
    assert (plant.gate.state, commands(plant)) == (State.DISARMED, held)
    plant.cycle.arm()
    plant.go_home()


def test_arming_is_refused_with_its_cause():
    plant = Plant("realman")
    plant.cycle.reset("run-0")
    plant.watchdog.wiring = "/teleop can also command it"
    with pytest.raises(Refused, match="/teleop"):
        plant.cycle.arm()
    plant.watchdog.wiring, left = "", plant.arms["left"]
    left.joints = left.target = np.degrees(left.joints)
    plant.tick()
    with pytest.raises(Refused, match=r"left arm reports joint\d at 90 rad, outside its limits"):
        plant.cycle.arm()


def test_a_measurement_that_leaps_stops_the_arms_and_is_not_followed():
    plant = moving()
    left = plant.arms["left"]
    left.misreport, sent = left.joints + 0.6, len(left.of("send"))
    plant.run(5)
    assert "left arm reports a leap of 0.6" in plant.gate.reason
    assert (len(left.of("send")), left.log[-1].kind, left.log[-1].value) == (sent, "hold", None)


def test_stamps_that_stand_still_are_stale_and_a_clock_that_jumps_back_stops():
    frozen, jumped = moving(), moving()
    for _ in range(9):
        frozen.tick(stamp_s=0)
    jumped.tick(stamp_s=-50)
    assert "stale" in frozen.gate.reason
    assert "jumped back" in jumped.gate.reason


def test_a_bridge_that_was_frozen_stops_and_one_that_was_only_late_goes_on():
    frozen, late = moving(), moving()
    sent = len(frozen.arms["left"].of("send"))
    frozen.tick(1.2)
    late.tick(0.5)
    assert frozen.gate.reason == "the bridge itself was frozen for 1.2 s"
    assert len(frozen.arms["left"].of("send")) == sent
    assert [arm.log[-1].kind for arm in frozen.arms.values()] == ["hold", "hold"]
    assert late.gate.state is State.ARMED


def test_a_driver_that_fails_keeps_no_other_arm_from_its_hold():
    plant = moving()
    plant.arms["right"].hold = lambda _: 1 / 0
    with pytest.raises(ZeroDivisionError):
        plant.gate.stop("a test")
    assert (plant.gate.state, plant.arms["left"].log[-1].kind) == (State.STOPPED, "hold")


def test_joints_are_merged_by_topic_and_name_and_a_missing_one_is_named():
    plant = Plant("aloha2")
    joints, (left, right) = Joints(plant.profile, float), plant.profile.arms.values()
    joints.add(left.joint_topic, dict(zip(left.joints[:0:-1], range(5, 0, -1), strict=True)), NS)
    assert joints.missing().startswith(f"waist, left_finger on {left.joint_topic}, which has wrist")
    assert joints.missing().endswith(f"any message on {right.joint_topic}")
    joints.add(left.joint_topic, {"left_finger": 0.05, "waist": 0.0}, NS)
    assert joints.measured("left").tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("release", ["before", "after"])
def test_the_move_home_is_slow_and_is_confirmed_from_measured_joints(name, release):
    plant = Plant(name, f"safety.home.release={release}", away_rad=0.2)
    plant.cycle.reset("run-0")
    plant.cycle.arm()
    plant.go_home()
    assert not plant.told(Restored)
    for arm, described in zip(plant.arms.values(), plant.profile.arms.values(), strict=True):
        sent = arm.of("send")
        steps, times = np.diff([it.value for it in sent], axis=0), [it.time_s for it in sent]
        assert np.max(np.abs(steps).max(axis=1) / np.diff(times)) == pytest.approx(0.3)
        assert np.abs(arm.joints - described.home_rad).max() <= 0.03
        (grip,) = arm.of("grip")
        at_home = np.abs(grip.measured - described.home_rad).max() <= 0.03
        assert (grip.value, at_home) == (1.0, release == "after")


def test_an_arm_that_is_blocked_on_its_way_home_stops_both_and_the_reset_can_go_on():
    plant = Plant("realman", away_rad=0.6)
    plant.arms["right"].blocked = True
    plant.cycle.reset("run-0")
    plant.cycle.arm()
    plant.let_go()
    plant.until(lambda: plant.gate.state is State.STOPPED)
    assert re.search(r"right arm's joint\d does not follow", plant.gate.reason)
    assert (
        max(np.abs(it.value - it.measured).max() for it in plant.arms["right"].of("send")) < 0.301
    )
    plant.arms["right"].blocked = False
    plant.run(1)
    plant.gate.clear()
    plant.cycle.arm()
    plant.go_home()
    plant.cycle.confirm()
    assert plant.told(Restored) == [Restored(plant.stamp)]


def test_one_arms_progress_does_not_hide_that_the_other_gets_no_nearer_home():
    plant = Plant("realman", "safety.home.speed_rad_s=0.05", away_rad=0.6)
    right = plant.arms["right"]
    right.joints, right.blocked = right.joints - 0.5, True
    plant.tick()
    plant.cycle.reset("run-0")
    plant.cycle.arm()
    plant.let_go()
    for tick in range(200):  # It trembles, so it is not taken for switched off.
        right.joints = right.joints + 0.004 * (-1) ** tick
        plant.tick()
    assert "right arm gets no nearer home" in plant.gate.reason


def test_an_arm_that_does_not_follow_stops_both_and_its_target_is_taken_back():
    plant = Plant("aloha2").start()
    left = plant.arms["left"]
    left.blocked = True
    plant.answer(plant.chunk(0.6 / plant.profile.horizon))
    plant.until(lambda: plant.gate.state is State.STOPPED, limit_s=1.5)
    assert "the left arm's waist does not follow" in plant.gate.reason
    assert [arm.log[-1].kind for arm in plant.arms.values()] == ["hold", "hold"]
    np.testing.assert_array_equal(left.target, left.joints)


def test_the_second_arms_stamps_are_watched_as_the_first_arms_are():
    late, jumped = moving(), moving()
    for plant, back in ((late, NS // 2), (jumped, 50 * NS)):
        right, plant.silent = plant.profile.arms["right"], {"right"}
        positions = dict(zip(right.joints, plant.arms["right"].joints, strict=True))
        for _ in range(9):
            plant.joints.add(right.joint_topic, positions, plant.stamp - back)
            plant.tick()
    assert "right arm's joints are stale" in late.gate.reason
    assert "jumped back" in jumped.gate.reason


@pytest.mark.parametrize(
    ("attempt_id", "asked_s_ago", "state"),
    [
        ("run-1", 0, State.ARMED),
        ("run-1", 3, State.DISARMED),
        ("run-1", None, State.DISARMED),
        ("other-0", 0, State.DISARMED),
    ],
)
def test_only_a_retry_that_a_person_has_just_asked_for_stays_armed(attempt_id, asked_s_ago, state):
    plant = moving()
    plant.cycle.abandon("it failed")
    if asked_s_ago is not None:
        plant.cycle.expect()
        plant.run(asked_s_ago)
    plant.cycle.reset(attempt_id)
    plant.run(1)
    assert plant.gate.state is state
    assert bool(plant.cycle.loaded) == (state is State.ARMED)
    assert [arm.of("grip")[-1].value for arm in plant.arms.values()] == [0, 0]
