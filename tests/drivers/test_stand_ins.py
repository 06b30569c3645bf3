"""What each stand-in refuses, and what it then does. Plain Python, with no ROS."""

import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from drivers.stage import PROFILES, rig_for, run
from roboretry_core.messages.standard import NS
from sim_bridge.rehearsal.controllers import (
    ForwardController,
    GripperController,
    TrajectoryController,
)
from sim_bridge.rehearsal.rejections import Rejected, Rejections
from sim_bridge.rehearsal.rig import TICK_NS
from sim_bridge.rehearsal.rm_driver import RmDriver
from sim_bridge.rehearsal.xs_sdk import XsSdk, finger_m

ARM = PROFILES["ros2_control"].arms["left"]
HOME, NOW = np.array(ARM.home_rad), 10 * NS


def time(seconds):
    return Fields(sec=int(seconds), nanosec=round(seconds % 1 * NS))


def point(after_s, positions=HOME + 0.2, **more):
    empty = {"velocities": [], "accelerations": [], "effort": []}
    return Fields(time_from_start=time(after_s), positions=positions, **empty | more)


def trajectory(*points, names=ARM.joints, stamp_s=0):
    return Fields(header=Fields(stamp=time(stamp_s)), joint_names=names, points=points)


def rule(command, *arguments):
    with pytest.raises(Rejected) as raised:
        command(*arguments)
    return raised.value.rule


def follow(rig, controller, ticks):
    run(rig, ticks, lambda: controller.update(NOW + rig.ticks * TICK_NS))
    return rig.servos["left"].positions


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (trajectory(), "empty_trajectory"),
        (trajectory(point(1), names=()), "wrong_joints"),
        (trajectory(point(1, HOME[:6]), names=ARM.joints[:6]), "wrong_joints"),
        (trajectory(point(1), names=(*ARM.joints[:6], "other")), "wrong_joints"),
        (trajectory(point(1), point(1)), "times_not_increasing"),
        (trajectory(point(1, velocities=[0.1] * 7)), "final_velocity"),
        (trajectory(point(1), stamp_s=8), "in_the_past"),
        (trajectory(point(1, HOME[:6])), "wrong_length"),
        (trajectory(point(1, velocities=[0.0])), "wrong_length"),
        (trajectory(point(1, effort=[0.0] * 7)), "effort"),
        (trajectory(point(1, HOME * math.nan)), "not_finite"),
        (trajectory(point(1, np.degrees(HOME))), "out_of_range"),
    ],
)
def test_a_rejected_trajectory_stops_nothing(message, expected):
    rig = rig_for("ros2_control")
    controller = TrajectoryController(rig.servos["left"])
    controller.joint_trajectory(trajectory(point(0.4, HOME - 0.1)), NOW)
    assert rule(controller.joint_trajectory, message, NOW) == expected
    np.testing.assert_allclose(follow(rig, controller, 40), HOME - 0.1, atol=0.002)


def test_a_trajectory_is_followed_on_time_by_joint_name_until_the_next_replaces_it():
    rig = rig_for("ros2_control")
    controller, change = TrajectoryController(rig.servos["left"]), np.linspace(0, -0.4, 7)
    backwards = trajectory(point(1, (HOME + change)[::-1]), names=ARM.joints[::-1])
    controller.joint_trajectory(backwards, NOW)
    halfway = follow(rig, controller, 25)
    np.testing.assert_allclose(halfway, HOME + change / 2, atol=0.003)
    controller.joint_trajectory(trajectory(point(0.05, halfway)), NOW + NS // 2)
    np.testing.assert_allclose(follow(rig, controller, 40), halfway, atol=0.001)


def test_the_forward_controller_takes_one_finite_value_for_each_joint():
    servo = rig_for("forward_position").servos["left"]
    commands = ForwardController(servo).commands
    assert rule(commands, Fields(data=HOME[:6])) == "wrong_length"
    assert rule(commands, Fields(data=HOME * math.inf)) == "not_finite"
    np.testing.assert_array_equal(servo.target, HOME)


def test_a_parallel_gripper_goal_has_exactly_one_position():
    gripper = GripperController(rig_for("ros2_control").servos["left"], ARM.gripper)
    assert rule(gripper.goal, Fields(position=[])) == "wrong_length"
    assert rule(gripper.goal, Fields(position=[0.01, 0.01])) == "wrong_length"


def test_cancelling_a_gripper_goal_ends_the_squeeze():
    rig = rig_for("ros2_control")
    gripper = GripperController(rig.servos["left"], ARM.gripper)
    gripper.goal(Fields(position=0.0))
    run(rig, 5)
    gripper.cancel()
    where = gripper.position
    run(rig, 30)
    assert 0.03 < where < 0.07
    assert gripper.position == pytest.approx(where, abs=0.001)


def test_xs_sdk_refuses_other_names_and_lengths():
    sdk = XsSdk(rig_for("aloha2").servos["left"], PROFILES["aloha2"].arms["left"].driver)
    assert rule(sdk.joint_group, Fields(name="arms", cmd=[0.0] * 6)) == "unknown_group"
    assert rule(sdk.joint_group, Fields(name="arm", cmd=[0.0] * 7)) == "wrong_length"
    assert rule(sdk.joint_single, Fields(name="left_finger", cmd=0.05)) == "unknown_joint"
    assert rule(sdk.joint_single, Fields(name="elbow", cmd=2.0)) == "out_of_range"


def test_an_aloha_gripper_that_is_sent_its_open_position_in_metres_closes():
    rig, arm = rig_for("aloha2"), PROFILES["aloha2"].arms["left"]
    sdk = XsSdk(rig.servos["left"], arm.driver)
    sdk.joint_single(Fields(name="gripper", cmd=arm.gripper.open))
    run(rig, 40)
    assert list(sdk.state())[6:] == ["gripper", "left_finger", "right_finger"]
    assert sdk.state()["left_finger"][0] == pytest.approx(arm.gripper.closed, abs=1e-4)


@pytest.mark.parametrize(
    ("angle", "metres"), [(0.6197, 0.044), (1.6214, 0.0579), (-0.6213, 0.0184)]
)
def test_the_crank_joins_the_ranges_that_aloha_and_openpi_publish(angle, metres):
    assert finger_m(angle) == pytest.approx(metres, abs=1e-4)


def test_rm_driver_needs_dof_for_a_seventh_joint_and_a_gripper_from_1_to_1000():
    driver = RmDriver(rig_for("realman").servos["left"])
    assert rule(driver.movej_canfd, Fields(joint=[0.0] * 7, dof=0)) == "wrong_dof"
    assert rule(driver.movej_canfd, Fields(joint=[0.0] * 6, dof=7)) == "wrong_length"
    for position in (0, 1001):
        assert rule(driver.set_gripper_position, Fields(position=position)) == "gripper_range"
    assert list(driver.state()) == [f"joint{number}" for number in range(1, 8)]


@pytest.mark.parametrize("value", [True, False])
def test_any_message_stops_a_realman_arm_short_of_its_target(value):
    rig = rig_for("realman")
    servo, driver = rig.servos["left"], RmDriver(rig.servos["left"])
    driver.movej_canfd(Fields(joint=servo.positions + np.eye(7)[0], dof=7))
    run(rig, 3)
    driver.move_stop(Fields(data=value))
    run(rig, 40)
    assert 0 < servo.positions[0] < 0.5


def test_each_rejection_is_logged_and_counted_by_its_rule():
    logged, driver = [], RmDriver(rig_for("realman").servos["left"])
    rejections = Rejections(logged.append)
    passed = [
        rejections.passes("/grip", driver.set_gripper_position, Fields(position=position))
        for position in (0, 500, 2000)
    ]
    assert passed == [False, True, False]
    assert rejections.counts == {"gripper_range": 2}
    assert logged[0].startswith("/grip rejected a command (gripper_range): position 0")
    assert len(logged) == 2
