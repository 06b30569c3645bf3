"""What the drivers remember and need. Plain Python, with no ROS."""

import math
import subprocess
import sys

import numpy as np
import pytest

from drivers.stage import PROFILES
from roboretry_core.errors import RoboretryError
from sim_bridge.drivers.base import Memory, Point
from sim_bridge.drivers.wiring import vendor_packages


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


def test_each_profile_needs_only_its_own_packages():
    assert {name: vendor_packages(profile) for name, profile in PROFILES.items()} == {
        "aloha2": ["interbotix_xs_msgs"],
        "realman": ["rm_ros_interfaces"],
        "rm65": ["rm_ros_interfaces"],
        "ros2_control": ["control_msgs", "trajectory_msgs"],
        "forward_position": ["control_msgs"],
    }


def test_no_vendor_package_is_imported_until_a_driver_is_opened():
    code = (
        "import sys, sim_bridge.drivers.aloha2, sim_bridge.drivers.realman,"
        "sim_bridge.drivers.ros2_control, sim_bridge.drivers.wiring as it;"
        "print(it.SOURCES.keys() & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_missing_package_is_named_with_where_it_comes_from(monkeypatch):
    from sim_bridge.drivers import open_driver

    monkeypatch.setitem(sys.modules, "rm_ros_interfaces.msg", None)
    with pytest.raises(RoboretryError, match=r"rm_ros_interfaces/msg/Jointpos .*ros2_rm_robot"):
        open_driver(None, PROFILES["realman"], "left")
