"""Faults of the streams, and pauses, must not become failures of the robot: recorded or live."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from kite_monitor.live import events
from kite_monitor.live.alone import Alone
from kite_monitor.live.managed import Managed
from kite_monitor.monitor import Monitor
from roboretry_core.config import Settings
from roboretry_core.failure import Category, Outcome
from roboretry_core.geometry import Pose
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.ours import AttemptState
from roboretry_core.profile import Arm, Camera, Gripper, Profile, load_profile
from roboretry_core.recordings import find_recordings
from support.episodes import opened
from support.forms import write_mcap
from support.recordings import NS, START, Sent, image, joint_state, restamped, tf, write_bag

CAMERA, JOINTS = "/cam/image_raw", "/joint_states"
NAMES = ("joint1", "joint2", "joint3", "gripper_width")
PROFILE = Profile(
    name="bench",
    cameras={"cam": Camera(topic=CAMERA)},
    arms={"arm": Arm(joints=NAMES[:3], gripper=Gripper(joint=NAMES[3], closed=0, open=0.08))},
)
TASK = "pick up the red block"


def pick(time, drop=np.inf):
    """The arm moves for 7 s. It grasps something 3 cm wide at 2.5 s, and may drop it."""
    width = np.interp(time, [2, 2.5], [0.08, 0.03]) - np.interp(time - drop, [0, 0.2], [0, 0.03])
    return [0.3 + 0.14 * min(time, 7), -0.8 + 0.07 * min(time, 7), 1.4, width]


def clock_face(time):
    return np.full((16, 16, 3), round(10 * time) % 250, np.uint8)


def robot(state=pick, seconds=7, view=clock_face):
    """Joints at 50 Hz and a camera at 10 Hz, each received 2 ms after its stamp."""
    sent = []
    for step in range(round(50 * seconds)):
        time, ns = step / 50, START + step * NS // 50
        if state:
            message = joint_state(dict(zip(NAMES, state(time), strict=True)), ns)
            sent.append(Sent(JOINTS, message, ns + 2 * 10**6))
        if step % 5 == 0:
            sent.append(Sent(CAMERA, image(view(time), ns=ns), ns + 2 * 10**6))
    return sent


def mixed(sent, times, values, names=NAMES):
    """With these states from another publisher, each just before a true one."""
    stamps = [START + round(time * NS) - 10**6 for time in times]
    stray = dict(zip(names, values, strict=True))
    others = [Sent(JOINTS, joint_state(stray, ns), ns + 2 * 10**6) for ns in stamps]
    return sorted([*sent, *others], key=lambda it: it.log_ns)


def judged(sent, tmp_path, profile=PROFILE, **selection):
    with opened(write_bag(tmp_path / "bag", sent), profile=profile, **selection) as (
        recording,
        found,
    ):
        monitor = Monitor(Settings.load(), recording.profile)
        episodes = [replace(it.episode, instruction=TASK) for it in found]
        return [monitor.measure(it) for it in episodes], (*recording.warnings, *recording.choices)


def live(sent, managed=False):
    told = []
    if managed:
        session = Managed(Settings.load(), PROFILE, told.append)
        session.on_state(AttemptState("a", "", 0, "", 0, TASK, 0, False, START), 0)
    else:
        session = Alone(Settings.load(), PROFILE, told.append, marked=False)
        session.instruction = TASK
    for topic, message, received in copy.deepcopy(sent):
        session.hear(topic, message, received, (received - START) / NS)
    return session, told


def scores(told):
    return [it for it in told if isinstance(it, events.Scored)]


STRAYS = {
    "one message of zeros": ([4], [0] * 4),
    "zeros for a while": (np.arange(4, 4.5, 0.01), [0] * 4),
    "one wild state": ([4], [2, 1, -1, 0]),
    "a second publisher": (np.arange(0.5, 7, 0.1), [0, 0.6, 0, 0]),
    "a busier second publisher": (np.arange(0.5, 7, 0.01), [0, 0.6, 0, 0]),
    "one with more joints": (np.arange(0.5, 7, 0.1), [0] * 5, (*NAMES, "mimic")),
}


@pytest.mark.parametrize("stray", STRAYS)
def test_a_state_that_the_arm_never_reached_is_ignored_and_reported(stray, tmp_path):
    sent = mixed(robot(), *STRAYS[stray])
    with opened(write_bag(tmp_path / "a", sent), profile=PROFILE) as (recording, (attempt,)):
        for column, name in enumerate(NAMES):
            expected = [pick(step / 50)[column] for step in range(350)]
            assert attempt.episode.joints[name].values.tolist() == expected
        (warning,) = recording.warnings
        assert "second publisher" in warning


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize("managed", [False, True])
def test_live_such_a_state_changes_no_score(stray, managed):
    _, told = live(mixed(robot(seconds=5), *STRAYS[stray]), managed)
    expected = scores(live(robot(seconds=5), managed)[1])
    assert len(expected) > 40
    assert scores(told) == expected


def test_the_policy_is_not_shown_such_a_state_nor_the_tool_pose_that_follows_from_it():
    arm = PROFILE.arms["arm"].model_copy(update={"tool_frame": "tool"})
    buffer = MessageBuffer(PROFILE.model_copy(update={"arms": {"arm": arm}}))
    for topic, message, received in mixed(robot(seconds=4), [4], [0] * 4):
        buffer.add(topic, message, received)
        if topic == JOINTS:
            pose = Pose(np.array([message.position[0], 0, 0]), np.array([0, 0, 0, 1.0]))
            buffer.add("/tf", tf({("base_link", "tool"): pose}, received - 2 * 10**6), received)
    snapshot = buffer.snapshot(START + 4 * NS, START, tolerance=NS // 5)
    assert snapshot.joints["joint1"] == snapshot.arms["arm"].tool.position[0] == pick(3.98)[0]


def test_a_simulators_reset_and_a_gripper_that_snaps_shut_are_believed(tmp_path):
    def state(time):
        return [*(np.array(pick(time)[:3]) + 2 * (time >= 3)), 255.0 * (not 1 < time < 1.3)]

    with opened(write_bag(tmp_path / "a", robot(state)), profile=PROFILE) as (
        recording,
        (attempt,),
    ):
        assert len(attempt.episode.joints["joint1"].times) == 350
        assert recording.warnings == ()


def skewed(sent, topic, seconds):
    def moved(it):
        return restamped(it.message, it.log_ns - 2 * 10**6 + round(seconds * NS))

    return [it._replace(message=moved(it)) if it.topic == topic else it for it in sent]


@pytest.mark.parametrize(
    ("topic", "ahead_s"), [(CAMERA, 0.1), (CAMERA, 5), (CAMERA, 59), (JOINTS, 5)]
)
def test_a_clock_that_runs_ahead_is_lined_up_and_named(topic, ahead_s, tmp_path):
    sent = skewed(robot(), topic, ahead_s)
    with opened(write_bag(tmp_path / "a", sent), profile=PROFILE) as (recording, (attempt,)):
        np.testing.assert_allclose(attempt.episode.cameras["cam"].times, np.arange(70) / 10)
        (warning,) = recording.warnings
        assert f"{CAMERA} is stamped by a clock that is {ahead_s:.2f} s" in warning
    session, told = live(sent)
    assert session.notes.lines == (warning,)
    assert [it.scores for it in scores(told)] == [it.scores for it in scores(live(robot())[1])]


def test_a_camera_that_is_only_slow_keeps_its_stamps(tmp_path):
    sent = [it._replace(log_ns=it.log_ns + NS // 2 * (it.topic == CAMERA)) for it in robot()]
    with opened(write_bag(tmp_path / "a", sent), profile=PROFILE) as (recording, (attempt,)):
        assert attempt.episode.cameras["cam"].times[0] == 0
        assert recording.warnings == ()


def test_a_camera_that_may_be_slow_or_behind_is_named(tmp_path):
    with opened(write_bag(tmp_path / "a", skewed(robot(), CAMERA, -3))) as (recording, _):
        assert any("3.0 s after its stamps" in it and "clock" in it for it in recording.warnings)


def test_the_parts_of_a_split_bag_stay_together_after_another_recording(tmp_path):
    sent = robot(seconds=6)
    for number, (start_s, end_s) in enumerate([(0, 1), (3, 4.5), (4.5, 6)]):
        part = [it for it in sent if start_s <= (it.log_ns - START) / NS < end_s]
        write_mcap(tmp_path / f"run_{number}.mcap", part)
    assert [len(it.files) for it in find_recordings(tmp_path)] == [1, 2]


def on_the_seam(time):
    reach = np.interp(time, [1, 3, 17, 19], [0.3, 0.6, 0.6, 0.9])
    return [reach, -0.8, 3.1415 * (-1) ** round(50 * time), 0.08]


def test_a_joint_that_rests_at_pi_does_not_move(tmp_path):
    findings, _ = judged(robot(on_the_seam, 20), tmp_path)
    assert len(findings) == 2
    assert not scores(live(robot(on_the_seam, 0.9))[1])
    assert scores(live(robot(on_the_seam, 2))[1])


SCENE = np.kron(np.random.default_rng(0).uniform(20, 220, (6, 8, 3)), np.ones((12, 12, 1)))
DISTURBANCES = {
    "exposure": lambda rgb, time: rgb * (1 + 0.4 * np.sin(time)),
    "gamma": lambda rgb, time: 255 * (rgb / 255) ** (1 + 0.3 * np.sin(time)),
    "a lamp at one side": lambda rgb, time: rgb + np.linspace(0, 35, 96)[:, None] * (time % 4 > 2),
    "noise": lambda rgb, time: (
        rgb + np.random.default_rng(round(10 * time)).normal(0, 8, rgb.shape)
    ),
}


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_light_and_noise_are_not_motion(disturbance, tmp_path):
    def view(time):
        rgb = SCENE.copy()
        rgb[30:40, round(np.interp(time, [1, 3, 17, 19], [0, 40, 40, 80])) :][:, :10] = (250, 0, 0)
        return np.clip(DISTURBANCES[disturbance](rgb, time), 0, 255).astype(np.uint8)

    with opened(write_bag(tmp_path / "a", robot(None, 20, view))) as (_, attempts):
        ends = [(it.start_s, it.start_s + it.episode.duration_s) for it in attempts]
        np.testing.assert_allclose(ends, [(0, 4), (16.5, 19.9)], atol=0.6)


def without(sent, start_s, end_s):
    return [it for it in sent if not start_s < (it.log_ns - START) / NS < end_s]


def paused(time):
    return pick(time - np.clip(time - 4, 0, 12), drop=5)


BREAKS = {
    "a gap while reaching": (lambda: without(robot(partial(pick, drop=5)), 0.7, 1.9), 5.1),
    "a gap while holding": (lambda: without(robot(partial(pick, drop=5)), 3, 4.2), 5.1),
    "a pause while holding": (lambda: robot(paused, 19), 17.1),
}


@pytest.mark.parametrize("fault", BREAKS)
def test_an_attempt_goes_on_after_a_gap_or_a_pause(fault, tmp_path):
    messages, drop_s = BREAKS[fault]
    (found,), said = judged(messages(), tmp_path)
    assert found.failure.category is Category.CONTACT_INSTABILITY
    assert found.failure.time_s == pytest.approx(drop_s, abs=0.2)
    assert any("a gap or a long pause lies within an attempt" in it for it in said)


def test_the_still_end_of_an_attempt_is_no_failure_of_its_own(tmp_path):
    sent = robot(seconds=14)
    for number, (messages, options) in enumerate(
        [(without(sent, 7.5, 8.7), {}), (sent, {"start_s": 8}), (without(sent, -1, 8), {})]
    ):
        (tmp_path / str(number)).mkdir()
        (found,), _ = judged(messages, tmp_path / str(number), **options)
        assert found.outcome is Outcome.UNKNOWN


def test_an_arm_that_never_sets_off_has_still_failed(tmp_path):
    (found,), _ = judged(robot(lambda _: pick(0)), tmp_path)
    assert found.failure.category is Category.NO_ACTION


def test_a_shipped_profile_that_matches_is_named_and_its_finger_range_is_not_trusted(tmp_path):
    """openpi's fingers meet at 0.018 m, so at 0.035 m they hold what our range calls air."""
    aloha, sent = load_profile("aloha2"), []
    for topic, message, log_ns in robot():
        if topic == CAMERA:
            sent.append(Sent(aloha.cameras["cam_high"].topic, message, log_ns))
            continue
        *angles, width = message.position
        for arm in aloha.arms.values():
            values = (*angles, 0, 0, 0, np.interp(width, [0.03, 0.08], [0.035, 0.058]))
            state = dict(zip((*arm.joints, arm.gripper.joint), values, strict=True))
            sent.append(Sent(arm.joint_topic, joint_state(state, log_ns), log_ns))
    (found,), said = judged(sent, tmp_path, profile=None)
    assert found.outcome is Outcome.UNKNOWN
    assert any("match the shipped profile aloha2" in it for it in said)
