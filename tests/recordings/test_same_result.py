"""A simulated failure goes through the whole of `analyze`, in forms far from the clean one."""

import cv2
import numpy as np
import pytest

from kite_monitor.monitor import Monitor
from roboretry.analysis import analyze
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.profile import load_profile
from roboretry_core.sensing import ArmTrack, Episode, HeldFootage, Series
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld
from support.episodes import assert_same_episode, opened
from support.forms import FORMS
from support.recordings import sensor_messages, with_attempt, write_bag, write_video

SETTINGS = Settings.load()


@pytest.fixture(scope="module")
def episode():
    """The arm reaches forward and down, and closes on air."""
    world = MujocoWorld(SETTINGS.section("sim", SimConfig), load_profile())
    instruction = world.reset("pick_up_cup", 1_000_000).instruction
    plan = [(0.006, 0.004, -0.008, 1)] * 8 + [(0, 0, 0, 0)] * 6 + [(0, 0, 0.01, 0)] * 6
    sensed, executed = [world.sense()], []
    for *move, grip in plan:
        executed.append(world.step(np.array([*move, 0, 0, 0, grip], float)))
        sensed.append(world.sense())
    times = np.array([it.time_s for it in sensed])
    arm = ArmTrack(
        tool=Series(times, np.array([it.arms["arm"].tool.vector for it in sensed])),
        gripper=Series(times, np.array([it.arms["arm"].gripper for it in sensed])),
        actions=Series(times[:-1], np.array(executed)),
    )
    cameras = {name: HeldFootage([it.frames[name] for it in sensed]) for name in sensed[0].frames}
    joints = {
        name: Series(times, np.array([it.joints[name] for it in sensed]))
        for name in sensed[0].joints
    }
    return Episode(instruction, float(times[-1]), cameras, {"arm": arm}, joints)


@pytest.fixture(scope="module")
def in_process(episode):
    return Monitor(SETTINGS, load_profile()).analyze(episode)


def test_the_simulators_values_survive_a_bag_to_the_bit(episode, tmp_path):
    sent = with_attempt(sensor_messages(episode), Outcome.FAILURE)
    with opened(write_bag(tmp_path / "bag", sent)) as (_, (attempt,)):
        assert_same_episode(attempt.episode, episode)


@pytest.mark.parametrize(
    "form", ["sqlite3_message", "ros1_with_no_index", "compressed_transports", "zero_stamps"]
)
def test_analyze_gives_the_in_process_result(form, episode, in_process, tmp_path):
    (tmp_path / "in").mkdir()
    path = FORMS[form](tmp_path / "in", sensor_messages(episode))
    (result,) = analyze(path, tmp_path / "out", SETTINGS, instruction=episode.instruction).attempts
    assert result.outcome is in_process.outcome is Outcome.FAILURE
    assert result.failure.time_s == in_process.failure.time_s
    assert result.failure.category is in_process.failure.category
    assert [it.time_s for it in result.keyframes] == [
        it.time_s for it in in_process.evidence.keyframes
    ]
    first, front = result.keyframes[0], episode.cameras["front"].frames
    saved = cv2.imread(str(first.image))[..., ::-1]
    np.testing.assert_array_equal(saved, front[round(first.time_s * 10)].rgb)


@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9"])
def test_a_video_gives_the_keyframes_of_its_pictures(codec, episode, tmp_path):
    front = episode.cameras["front"]
    bare = Episode("", episode.duration_s, {"video": front})
    expected = [it.time_s for it in Monitor(SETTINGS).analyze(bare).evidence.keyframes]
    path = write_video(tmp_path / "clip.mkv", [it.rgb for it in front.frames], codec=codec)
    (result,) = analyze(path, tmp_path / "out", SETTINGS).attempts
    assert (result.outcome, result.frames) == (Outcome.UNKNOWN, len(front.frames))
    # Encoding is lossy, so a motion peak may move by a sample or two.
    np.testing.assert_allclose([it.time_s for it in result.keyframes], expected, atol=0.21)
