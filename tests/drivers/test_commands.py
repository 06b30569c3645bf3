"""What the drivers remember and need. Plain Python, with no ROS."""

import math
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from drivers.stage import PROFILES
from roboretry_core.errors import RoboretryError
from robot_bridge.drivers.base import Memory, Point
from robot_bridge.drivers.wiring import message_packages
from sim_bridge.rehearsal.controllers import TrajectoryController
from sim_bridge.rehearsal.rig import TICK_NS


def test_an_opening_is_scaled_bounded_and_sent_once():
    memory = Memory()
    openings = [0, 0, -3, 0.5, 0.501, math.nan, 0.998, 1, 7]
    sent = [memory.new_grip(opening, 1, 1001) for opening in openings]
    assert sent == [1, None, None, 501, None, None, 999, 1001, None]
    memory.hold_at(np.zeros(6))
    assert memory.new_grip(1, 1, 1001) == 1001


def test_holding_again_does_not_follow_a_sagging_arm_down_or_pull_back_one_that_was_moved():
    memory, measured = Memory(), np.zeros(6)
    for _ in range(20):
        measured = memory.hold_at(measured) - 0.02
    np.testing.assert_allclose(measured, -0.02)
    np.testing.assert_array_equal(memory.hold_at(np.ones(6)), np.ones(6))


def test_a_hold_without_joints_uses_the_target_that_was_due_and_never_an_old_one():
    memory = Memory()
    assert memory.hold_at(None) is None
    memory.sent(Point(0.02, np.ones(6)))
    np.testing.assert_array_equal(memory.hold_at(None), np.ones(6))
    assert memory.hold_at(None) is None


def test_a_stream_of_trajectories_keeps_pace_on_a_servo_that_lags(monkeypatch):
    """The controller starts each from the measured joints, unless it has a point at time zero."""
    from robot_bridge.drivers import open_driver, trajectory

    arm, now_ns = PROFILES["ros2_control"].arms["left"], 0
    servo = mock.Mock(names=arm.joints, positions=np.zeros(7), checked=np.array)
    controller, node = TrajectoryController(servo), mock.Mock()
    node.create_publisher = lambda kind, *_: mock.Mock(
        msg_type=kind, publish=lambda it: controller.joint_trajectory(it, now_ns)
    )
    monkeypatch.setattr(trajectory, "time", mock.Mock(monotonic=lambda: now_ns / 1e9))
    driver, targets = open_driver(node, PROFILES["ros2_control"], "left"), []
    for tick in range(1, 100):  # At 1 rad/s.
        now_ns += TICK_NS
        driver.send([Point(0.05, np.full(7, tick * 0.02))])
        controller.update(now_ns)
        servo.positions = servo.positions + 0.2 * (servo.target - servo.positions)
        targets.append(servo.target[0])
    assert 1.98 - servo.positions[0] < 0.12  # The servo's own lag is 0.08 rad.
    assert 0 < np.diff(targets).min() <= np.diff(targets).max() < 0.021


def test_each_profile_needs_only_its_own_packages():
    assert {name: message_packages(profile) for name, profile in PROFILES.items()} == {
        "aloha2": ["interbotix_xs_msgs"],
        "realman": ["rm_ros_interfaces", "std_msgs"],
        "rm65": ["rm_ros_interfaces", "std_msgs"],
        "ros2_control": ["control_msgs", "controller_manager_msgs", "trajectory_msgs"],
        "forward_position": [
            "control_msgs",
            "controller_manager_msgs",
            "rcl_interfaces",
            "std_msgs",
        ],
    }


def test_every_driver_loads_with_no_ros():
    code = (
        "import sys, types; from roboretry_core.profile.drivers import KINDS;"
        "from robot_bridge.drivers import driver_class;"
        "[driver_class(types.SimpleNamespace(kind=it)) for it in KINDS];"
        "print([it for it in sys.modules if it == 'rclpy' or it.endswith('.msg')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_missing_package_is_named_with_where_it_comes_from(monkeypatch):
    from robot_bridge.drivers import open_driver

    monkeypatch.setitem(sys.modules, "rm_ros_interfaces.msg", None)
    with pytest.raises(
        RoboretryError, match=r"rm_ros_interfaces/msg/Jointpos .*source the workspace"
    ):
        open_driver(None, PROFILES["realman"], "left")
