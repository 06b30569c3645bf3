"""Each way in which an arm could move, pull or let go with nobody expecting it."""

import numpy as np
import pytest

from roboretry_core.failure import Outcome
from robot.plant import PROFILES, Plant
from robot_bridge.cycle import Phase
from robot_bridge.events import Ended
from robot_bridge.gate import Refused, State
from sim_bridge.rehearsal.xs_sdk import SLEEP_RAD


def first(plant, rad):
    return rad * np.eye(len(plant.arms["left"].joints))[0]


def placed(name, joints):
    """Waiting to be armed, with both arms there."""
    plant = Plant(name)
    for arm in plant.arms.values():
        arm.joints = arm.target = np.array(joints, float)
    plant.cycle.reset("run-0")
    plant.tick()
    return plant


@pytest.mark.parametrize("latency_s", [0.1, 1.5])
def test_arms_that_wait_2_s_longer_than_usual_for_the_policy_are_stopped(latency_s):
    plant = Plant("realman", "robot.lead_s=null").start()
    for _ in range(3):
        plant.run(latency_s)
        plant.answer(plant.chunk(0.01))
        plant.until(lambda: plant.asking)
    plant.until(lambda: plant.gate.state is State.STOPPED, limit_s=5)
    still_s = plant.time_s - plant.arms["left"].of("send")[-1].time_s
    assert still_s == pytest.approx(latency_s + 2, abs=0.05)
    assert "waiting for the policy" in plant.gate.reason
    assert (plant.told(Ended)[0].outcome, plant.attempt) == (Outcome.ERROR, None)


def test_an_attempt_that_starts_long_after_the_scene_was_confirmed_is_stopped():
    plant = placed("realman", Plant("realman").arms["left"].joints)
    plant.cycle.arm()
    plant.go_home()
    plant.cycle.confirm()
    plant.run(4.1)
    plant.cycle.begin("run-0", "run")
    assert (plant.gate.state, plant.cycle.phase) == (State.STOPPED, Phase.IDLE)


def test_the_zeros_of_a_realman_driver_with_no_feed_are_never_armed_on_or_sent():
    with pytest.raises(Refused, match=r"exactly 0.*UDP"):
        placed("realman", np.zeros(7)).cycle.arm()
    upright = placed("realman", [0, 2e-5, 0, 0, 0, 0, 0])
    upright.cycle.arm()
    upright.arms["left"].misreport = np.zeros(7)
    upright.run(2)
    assert "exactly 0" in upright.gate.reason
    assert upright.arms["left"].of("hold") == upright.arms["left"].of("send") == []


@pytest.mark.parametrize("name", PROFILES)
def test_an_arm_that_is_pushed_far_from_its_target_is_held_where_it_ends(name):
    plant = Plant(name).moving()
    plant.shift("left", first(plant, -0.9))
    assert "rad from its target" in plant.gate.reason
    plant.run(0.6)
    left = plant.arms["left"]
    np.testing.assert_array_equal(left.target, left.joints)


def test_a_blocked_arm_stops_pulling_once_its_joints_are_heard_again():
    plant = Plant("realman").start()
    right = plant.arms["right"]
    plant.answer(plant.chunk(0.1))
    right.blocked, plant.silent = True, {"right"}
    plant.run(1)
    assert "stale" in plant.gate.reason
    assert np.abs(right.target - right.joints).max() > 0.1
    plant.silent = set()
    plant.run(0.1)
    np.testing.assert_array_equal(right.target, right.joints)


def test_an_arm_that_sags_after_each_hold_is_not_walked_down():
    plant = Plant("aloha2").moving()
    plant.arms["left"].sag = 0.06
    plant.gate.stop("a test")
    plant.run(10)
    assert len(plant.arms["left"].of("hold")) == 2


@pytest.mark.parametrize("name", PROFILES)
def test_a_hardware_stop_in_slow_motion_latches_and_leaves_nothing_to_jump_to(name):
    plant = Plant(name).moving()
    left = plant.arms["left"]
    left.blocked = True
    plant.until(lambda: plant.gate.state is State.STOPPED, limit_s=0.7)
    assert "does not follow" in plant.gate.reason
    np.testing.assert_array_equal(left.target, left.joints)


def test_an_idle_arm_has_time_to_set_off():
    plant = Plant("aloha2").start()
    for radians in (0.0, 0.0, 0.02):
        plant.until(lambda: plant.asking)
        plant.answer(plant.chunk(radians))
    left = plant.arms["left"]
    left.blocked = True  # For as long as a slow servo takes.
    plant.until(lambda: np.abs(left.target - left.joints).max() > 0.01)
    plant.run(0.2)
    assert np.abs(left.target - left.joints).max() > 0.05
    left.blocked = False
    plant.run(0.3)
    assert plant.gate.state is State.ARMED


def test_a_load_that_keeps_an_arm_off_its_target_is_no_stop():
    plant = Plant("aloha2").start()
    plant.arms["left"].sag, rows = 0.08, plant.chunk(0.0)
    for _ in range(4):
        plant.until(lambda: plant.asking)
        plant.answer(rows)
    plant.attempt.end(Outcome.UNKNOWN, "")
    plant.run(3)
    assert plant.gate.state is State.ARMED


def test_an_arm_that_sinks_under_a_hardware_stop_between_attempts_is_not_pulled_back():
    plant = Plant("aloha2").moving()
    plant.attempt.end(Outcome.UNKNOWN, "")
    plant.run(1)
    plant.shift("left", first(plant, 0.2))
    plant.run(0.6)
    assert "left arm was moved" in plant.gate.reason
    np.testing.assert_array_equal(plant.arms["left"].target, plant.arms["left"].joints)


def test_aloha_is_armed_in_its_sleep_pose_and_moves_only_inwards():
    plant = placed("aloha2", SLEEP_RAD)
    plant.cycle.arm()
    plant.go_home()
    excess = [plant.gate.limiters["left"].excess(it.value) for it in plant.arms["left"].of("send")]
    assert excess[0].max() > 0.15
    assert (np.diff(excess, axis=0) <= 0).all()


def test_an_arm_outside_its_limits_that_goes_further_out_is_stopped():
    plant = placed("aloha2", SLEEP_RAD)
    plant.cycle.arm()
    plant.shift("left", [0, -0.1, 0, 0, 0, 0])
    assert "shoulder at -2.1" in plant.gate.reason


@pytest.mark.parametrize(
    ("name", "under"),
    [("aloha2", [0.5, 0.3, 1.16, 0, -0.3, 0]), ("realman", [0.5, 1.2, 0, 1.2, 0, 0.7, 0])],
)
def test_a_shipped_profile_keeps_the_tool_out_of_its_table_and_slides_along_it(name, under):
    plant = Plant(name).start()
    limiter, floor_m = (
        plant.gate.limiters["left"],
        plant.profile.arms["left"].limits.workspace.lower_m[2],
    )
    rows = np.tile([*under, 1], (plant.profile.horizon, 2))
    assert limiter.tool_position(np.array(under))[2] < floor_m - 0.02
    for _ in range(3):
        plant.until(lambda: plant.asking)
        plant.answer(rows)
    plant.run(1)
    sent = [it.value for it in plant.arms["left"].of("send")]
    assert floor_m <= min(limiter.tool_position(it)[2] for it in sent) < floor_m + 0.005
    assert sent[-1][0] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("release", ["before", "after"])
def test_arming_again_drops_no_load_and_letting_go_alone_moves_no_arm(name, release):
    plant = Plant(name, f"safety.home.release={release}").moving()
    plant.gate.stop("the person")
    plant.tick()
    plant.gate.clear()
    plant.cycle.reset("run-1")
    with pytest.raises(Refused, match="no gripper is waiting"):
        plant.cycle.release(then_home=True)
    log = plant.arms["left"].log
    log.clear()
    plant.cycle.arm()
    plant.run(5)
    assert plant.cycle.loaded == ["left", "right"]
    assert {it.kind for it in log} == ({"send"} if release == "after" else set())
    log.clear()
    plant.cycle.release(then_home=False)
    plant.run(5)
    assert [(it.kind, it.value) for it in log if it.kind != "hold"] == [("grip", 1.0)]
    assert plant.cycle.phase is (Phase.SCENE if release == "after" else Phase.UNARMED)
