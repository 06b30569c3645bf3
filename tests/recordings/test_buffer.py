"""The message buffer as a live node uses it."""

import dataclasses
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roboretry_core.geometry import Pose
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.roles import colour_only
from roboretry_core.messages.streams import Samples, settle
from roboretry_core.profile import load_profile
from support.episodes import assert_same_episode, assert_same_frame, frames
from support.recordings import (
    NS,
    START,
    changed,
    image,
    joint_state,
    scripted_episode,
    sensor_messages,
    tf,
)

EPISODE = scripted_episode(steps=10)
SENT = sensor_messages(EPISODE)


def fed(sent, buffer=None):
    buffer = buffer or MessageBuffer(load_profile())
    for topic, message, log_ns in sent:
        if topic in buffer.topics:
            buffer.add(topic, message, log_ns)
    return buffer


def test_topics_may_interleave_in_any_way():
    chance = random.Random(0)
    delays = {it.topic: chance.randrange(NS) for it in SENT}
    buffer = fed(sorted(SENT, key=lambda it: it.log_ns + delays[it.topic]))
    episode = buffer.episode("", START, START + NS)
    buffer.forget()
    assert_same_episode(episode, EPISODE)
    assert buffer.notes.lines == ()


def test_a_snapshot_comes_only_once_every_sensor_has():
    stamp = START + 3 * NS // 10
    buffer = fed(it for it in SENT if it.log_ns < stamp)
    due = [it for it in SENT if it.log_ns == stamp and not it.topic.endswith(("info", "action"))]
    for it in due:
        assert buffer.snapshot(stamp, START) is None
        assert any(name.endswith(it.topic) for name in buffer.missing(stamp))
        fed([it], buffer)
    snapshot = fed((it for it in SENT if it.log_ns > stamp), buffer).snapshot(stamp, START)
    assert snapshot.time_s == 0.3
    for name, footage in EPISODE.cameras.items():
        assert_same_frame(snapshot.frames[name], footage.frames[3])
    assert snapshot.joints == {name: it.values[3] for name, it in EPISODE.joints.items()}
    assert snapshot.arms["arm"].tool.vector.tolist() == EPISODE.arms["arm"].tool.values[3].tolist()
    assert snapshot.arms["arm"].gripper == EPISODE.arms["arm"].gripper.values[3]


def test_in_real_time_a_snapshot_takes_the_newest_samples_within_a_tolerance():
    no_depth = [it for it in SENT if "depth" not in it.topic]
    buffer = fed(no_depth, MessageBuffer(colour_only(load_profile())))
    stamp = START + 39 * NS // 100
    assert buffer.snapshot(stamp, START, tolerance=NS // 20) is None
    snapshot = buffer.snapshot(stamp, START, tolerance=NS // 5)
    assert snapshot.frames["front"].time_s == 0.3
    assert snapshot.arms["arm"].tool.vector.tolist() == EPISODE.arms["arm"].tool.values[3].tolist()


def test_a_missing_joint_and_a_silent_topic_are_named():
    def without_joint3(message):
        return dataclasses.replace(message, position=np.where(np.arange(8) == 2, np.nan, 0.0))

    sent = [it for it in SENT if it.topic != "/wrist/color/image_raw"]
    buffer = fed(changed(sent, "/joint_states", without_joint3))
    assert buffer.snapshot(START, START) is None
    assert buffer.missing(START) == ["/wrist/color/image_raw", "joint3 on /joint_states"]
    assert list(buffer.episode("", START, START + NS).cameras) == ["front"]
    assert buffer.notes.lines == (
        "nothing was received for /wrist/color/image_raw",
        "nothing was received for joint3 on /joint_states",
    )


def test_a_camera_that_dies_midway_is_named():
    sent = sensor_messages(scripted_episode(steps=40))
    buffer = fed(it for it in sent if it.log_ns <= START + NS or "wrist" not in it.topic)
    buffer.episode("", START, START + 4 * NS)
    assert buffer.notes.lines == ("/wrist/color/image_raw fell silent for 3.0 s during an attempt",)


def test_poses_through_static_and_moving_links_match_matrix_products():
    chance = np.random.default_rng(0)

    def pose():
        return Pose(chance.normal(size=3), Rotation.from_rotvec(chance.normal(size=3)).as_quat())

    def matrix(it):
        return np.block([[it.rotation.as_matrix(), it.position[:, None]], [np.zeros(3), 1]])

    mount, arm, hand, tip = pose(), pose(), [pose(), pose()], pose()
    buffer = MessageBuffer(load_profile())
    static = {("world", "base_link"): mount, ("world", "arm"): arm, ("hand", "tool"): tip}
    buffer.add("/tf_static", tf(static, 0), START)
    buffer.forget()
    for step in range(2):
        buffer.add("/tf", tf({("arm", "hand"): hand[step]}, START + step * NS), START)
    tool = buffer.episode("", START, START + NS).arms["arm"].tool
    for step in range(2):
        expected = np.linalg.inv(matrix(mount)) @ matrix(arm) @ matrix(hand[step]) @ matrix(tip)
        np.testing.assert_allclose(
            matrix(Pose.from_vector(tool.values[step])), expected, atol=1e-12
        )


def test_a_loop_in_tf_gives_no_pose():
    buffer, still = MessageBuffer(load_profile()), Pose(np.zeros(3), np.array([0, 0, 0, 1.0]))
    buffer.add("/tf", tf({("hand", "tool"): still, ("tool", "hand"): still}, START), START)
    assert buffer.episode("", START, START).arms["arm"].tool is None


def test_memory_stays_within_the_limit_and_what_is_left_spans_the_attempt():
    limit, steps = 4 * 2**20, 600
    buffer = MessageBuffer(load_profile(), limit)
    tracemalloc.start()
    for step in range(steps + 1):
        ns = START + step * NS // 10
        colour = image(np.full((128, 128, 3), step % 256, np.uint8), ns=ns)
        depth = image(np.full((128, 128), step + 1, np.uint16), "16UC1", ns)
        buffer.add("/front/color/image_raw", colour, ns)
        buffer.add("/front/depth/image_raw", depth, ns)
        buffer.add("/joint_states", joint_state({"joint1": step}, ns), ns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * limit
    assert "thinned to stay within 4 MiB" in buffer.notes.lines[0]
    episode = buffer.episode("", START, ns)
    kept = frames(episode.cameras["front"])
    assert (kept[0].time_s, kept[-1].time_s, len(episode.joints["joint1"].times)) == (0, 60, 601)
    assert np.diff([frame.time_s for frame in kept]).max() < 5
    assert all(round(it.depth[0, 0] * 1000) == round(it.time_s * 10) + 1 for it in kept)


def test_after_the_clock_jumps_back_only_the_new_run_is_seen():
    earlier = sensor_messages(scripted_episode(steps=20), START + NS // 2)
    buffer = fed([*earlier, *(it._replace(log_ns=it.log_ns + 9 * NS) for it in SENT)])
    assert_same_episode(buffer.episode("", START, START + NS), EPISODE)
    assert buffer.notes.lines == ()


@pytest.mark.parametrize("first", [0, 5])
def test_a_clock_may_start_at_zero(first):
    sent = [it._replace(log_ns=START + it.log_ns) for it in sensor_messages(EPISODE, first)]
    assert_same_episode(fed(sent).episode("", first, first + NS), EPISODE)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.tuples(st.integers(0, 5 * NS), st.integers(0, NS)), min_size=1, max_size=12))
def test_no_stamps_give_a_negative_interval(rows):
    stamps, waits = np.array(rows, np.int64).T
    times, replaced = settle(
        Samples(stamps, START + waits.cumsum(), waits, np.empty((len(rows), 0))), None
    )
    assert (np.diff(times) >= 0).all()
    assert (times != stamps).sum() <= replaced
