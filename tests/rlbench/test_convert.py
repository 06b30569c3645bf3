"""The conversions, against matrices and against RLBench's own rules for a delta and a pixel."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from roboretry_core.geometry import Pose
from roboretry_core.profile import load_profile
from roboretry_core.sensing import state_vector
from sim_bridge.rlbench import convert

GRIPPER = load_profile("rlbench_panda").arms["arm"].gripper
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def vectors(size, bound):
    return st.lists(st.floats(-bound, bound), min_size=size, max_size=size).map(np.array)


quaternions = vectors(4, 1).filter(lambda q: q @ q > 0.01).map(lambda q: q / np.linalg.norm(q))
poses = st.builds(Pose, vectors(3, 2), quaternions)


def moved(pose, command):
    """RLBench adds the translation, and puts the quaternion on the left of Hamilton's product."""
    (*a, aw), (*b, bw) = command[3:7], pose.quaternion
    vector = aw * np.array(b) + bw * np.array(a) + np.cross(a, b)
    return Pose(pose.position + command[:3], np.array([*vector, aw * bw - np.dot(a, b)]))


@quick
@given(poses, vectors(3, 0.1), vectors(3, 7))
def test_a_command_turns_the_tool_about_the_worlds_axes(pose, shift, turn):
    command = convert.command(np.array([*shift, *turn, 1]))
    end = moved(pose, command)
    assert np.linalg.norm(command[3:7]) == pytest.approx(1)
    assert end.position == pytest.approx(pose.position + shift)
    expected = expm(np.cross(np.eye(3), turn)) @ pose.rotation.as_matrix()
    assert end.rotation.as_matrix() == pytest.approx(expected, abs=1e-9)


@quick
@given(poses, poses, st.sampled_from([-1, 1]))
def test_a_demonstrated_action_arrives_by_the_shortest_arc_whatever_the_sign(start, end, sign):
    action = convert.action_between(start, Pose(end.position, sign * end.quaternion), 0)
    reached = moved(start, convert.command(action))
    assert np.linalg.norm(action[3:6]) <= np.pi + 1e-9
    assert reached.position == pytest.approx(end.position, abs=1e-9)
    assert reached.rotation.as_matrix() == pytest.approx(end.rotation.as_matrix(), abs=1e-9)


@quick
@given(st.floats(-1e6, 1e6) | st.sampled_from([0.5, np.nextafter(0.5, 1)]))
def test_the_gripper_opens_above_one_half_and_that_is_what_is_logged(value):
    action = np.array([0, 0, 0, 0, 0, 0, value])
    assert convert.command(action)[7] == convert.as_executed(action)[6] == (value > 0.5)


@quick
@given(poses, st.floats(-0.002, 0.042), st.floats(-0.002, 0.042))
@pytest.mark.filterwarnings("ignore:Gimbal lock")
def test_the_state_holds_the_pose_and_the_share_of_the_fingers_travel(pose, left, right):
    arm = convert.arm_state(np.float32(pose.vector), np.array([left, right]), GRIPPER)
    state = state_vector([arm])
    assert state[:3] == pytest.approx(pose.position, abs=1e-6)
    turn = Rotation.from_euler("xyz", state[3:6]) * pose.rotation.inv()
    assert turn.magnitude() < 1e-5
    assert state[6:] == pytest.approx([min(max((left + right) / 0.08, 0), 1), 0])


@quick
@given(poses, vectors(2, 1), st.floats(0.1, 3), st.floats(50, 500), st.integers(8, 512))
def test_a_point_falls_on_pyreps_pixel_less_half_a_pixel(sensor, across, ahead, focal, half):
    lens, matrix = np.array([[-focal, 0, half], [0, -focal, half], [0, 0, 1]]), np.eye(4)
    matrix[:3] = np.column_stack([sensor.rotation.as_matrix(), sensor.position])
    local = np.array([*across, ahead])
    optical = convert.optical_pose(matrix).inverse().apply(sensor.apply(local))
    assert optical[2] == pytest.approx(ahead)
    pixel = convert.intrinsics(lens).project(optical)
    assert pixel == pytest.approx((lens @ local)[:2] / ahead - 0.5, abs=1e-6)


def test_depth_is_in_millimetres_and_unknown_at_the_far_plane():
    assert convert.depth(np.float32([0.12345, 4.4, 4.4999]), 4.5).tolist() == [0.123, 4.4, 0]


@quick
@given(st.lists(st.sampled_from([0.0, 1.0]), min_size=1, max_size=30), st.integers(1, 4))
def test_thinning_a_demonstration_never_merges_a_grip_with_a_move(opened, stride):
    ticks = convert.demonstration_ticks(np.array(opened), stride)
    assert (ticks[0], ticks[-1]) == (0, len(opened) - 1)
    for start, gap in zip(ticks, np.diff(ticks), strict=False):
        assert 1 <= gap <= stride
        assert gap == 1 or len(set(opened[start : start + gap + 1])) == 1
    assert len(ticks) <= len(opened) / stride + 2 + 2 * np.count_nonzero(np.diff(opened))
