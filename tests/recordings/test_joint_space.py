"""A robot that acts in joint space, from its messages to a slot, a report and a bank."""

import json
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kite_monitor.live.alone import Alone
from kite_monitor.live.events import Diagnosed
from kite_monitor.live.managed import Managed
from roboretry.analysis import analyze
from roboretry.bank import Bank, behaviour
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Category, Failure, Outcome, make_slot
from roboretry_core.geometry import Pose
from roboretry_core.messages import ours
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.profile import Profile
from roboretry_core.sensing import frame_at
from support.cli import roboretry
from support.joint_robot import CLOSES_AT, PROFILE, STEPS, action, at, messages, state
from support.recordings import START, Sent, restamped, tf, with_attempt, write_bag

SENT = messages()


def fed(sent=SENT, profile=PROFILE):
    buffer = MessageBuffer(profile)
    for topic, message, log_ns in sent:
        buffer.add(topic, message, log_ns)
    return buffer


def changed(part, name, **keys):
    tree = PROFILE.model_dump()
    tree[part][name] |= keys
    return Profile(**tree)


def assert_slot_follows_the_robot(slot):
    first = round((slot.states[0, 0] - 0.1) / 0.02)
    steps = range(first, first + slot.valid_steps)
    np.testing.assert_allclose(slot.states[: len(steps)], [*map(state, steps)], atol=1e-12)
    np.testing.assert_array_equal(slot.actions[: len(steps)], [*map(action, steps)])
    return first


@pytest.mark.parametrize("step", [0, 1, CLOSES_AT, CLOSES_AT + 1])
def test_the_state_is_each_arms_own_joints_and_its_gripper_as_measured_or_last_told(step):
    buffer = fed()
    buffer.forget(at(step))
    snapshot = buffer.snapshot(at(step), START)
    np.testing.assert_allclose(snapshot.state, state(step), atol=1e-12)
    assert len(snapshot.state) == PROFILE.state_width == 14
    assert snapshot.joints["left/waist"] == -snapshot.joints["right/waist"] == state(step)[0]


def test_a_command_of_the_last_attempt_is_not_this_ones_opening():
    assert fed().snapshot(at(30), at(30)).state[-1] == 0.9


def test_one_arm_never_stands_in_for_its_silent_twin():
    buffer = fed([it for it in SENT if "right" not in it.topic])
    assert buffer.snapshot(at(3), START) is None
    (lacking,) = buffer.missing(at(3))
    assert lacking.endswith("wrist_rotate on /right/joint_states")
    episode = buffer.episode("", START, at(STEPS))
    assert "left/waist" in episode.joints
    assert make_slot(episode, Failure(1, Category.NO_ACTION, "", ""), 10) is None


def test_a_missing_tool_pose_is_told_but_not_waited_for():
    buffer = fed(profile=changed("arms", "left", tool_frame="tip"))
    assert buffer.snapshot(at(3), START).arms == {}
    buffer.episode("", START, at(STEPS))
    assert buffer.notes.lines == ("nothing was received for tip in base_link on /tf",)


@pytest.mark.parametrize(("time_s", "first", "valid"), [(0, 0, 10), (1.2, 12, 10), (3.7, 37, 3)])
def test_a_slot_needs_no_tool_pose(time_s, first, valid):
    episode = fed().episode("", START, at(STEPS))
    slot = make_slot(episode, Failure(time_s, Category.MISALIGNMENT, "", ""), 10)
    assert (assert_slot_follows_the_robot(slot), slot.valid_steps) == (first, valid)
    assert slot.states.shape == slot.actions.shape == (10, 14)


def test_six_joints_and_a_gripper_never_pass_for_a_tool_delta():
    assert [arm.actions for arm in fed().episode("", START, at(STEPS)).arms.values()] == [None] * 2
    executed = next(it.message for it in SENT if it.topic == topics.EXECUTED_ACTION)
    for profile in (None, PROFILE.model_copy(update={"action_space": "tool_delta"})):
        with pytest.raises(ValueError, match="joint_position"):
            ours.read_executed_action(executed, profile)
    with pytest.raises(ValueError, match="size 14"):
        ours.read_executed_action(executed, changed("arms", "left", joints=["waist"]))


def test_a_camera_is_placed_by_its_mount_on_the_base_or_on_a_moving_frame():
    turn = Rotation.from_euler("z", 90, degrees=True).as_quat()
    poses = {("base_link", name): Pose(np.array([1.0, 0, 0]), turn) for name in ("hand", "top")}
    sent = [*SENT, Sent(topics.TF, tf(poses, START), START)]
    for parent, position, yaw in ((None, (0.1, 0, 0.5), 0.25), ("hand", (1, 0.1, 0.5), 1.8208)):
        mount = {"parent": parent, "position_m": [0.1, 0, 0.5], "rpy_rad": [0, 0, 0.25]}
        episode = fed(sent, changed("cameras", "top", mount=mount)).episode("", START, at(5))
        pose = frame_at(episode.cameras["top"], 0.2).pose
        np.testing.assert_allclose(pose.position, position, atol=1e-12)
        np.testing.assert_allclose(pose.rotation.as_rotvec(), [0, 0, yaw], atol=1e-4)


def test_the_live_monitor_makes_a_slot_and_has_nothing_to_warn_of():
    events = []
    session = Managed(Settings.load(), PROFILE, events.append)
    for topic, message, ns in with_attempt(SENT, Outcome.FAILURE, steps=STEPS):
        if topic == topics.ATTEMPT:
            session.on_state(ours.read_attempt_state(message), time.monotonic())
        else:
            session.hear(topic, message, ns, time.monotonic())
    session.poll(time.monotonic())
    session.settle(600)
    (diagnosed,) = [it for it in events if isinstance(it, Diagnosed)]
    assert diagnosed.failure.correction.arm == "left"
    assert abs(assert_slot_follows_the_robot(diagnosed.slot) - CLOSES_AT) <= 1
    assert (session.notes.lines, session.watcher.faults) == ((), {})


def test_twins_at_rest_in_different_poses_begin_no_attempt():
    session = Alone(Settings.load(), PROFILE, print, marked=False)
    for step in range(STEPS):
        for topic, message, _ in SENT[:3]:
            session.hear(topic, restamped(message, at(step)), at(step), step / 10)
    with pytest.raises(RoboretryError, match="no attempt is running"):
        session.stop(STEPS / 10)


def test_another_tools_profile_yaml_does_not_keep_a_bag_from_opening(tmp_path):
    write_bag(tmp_path / "bag", SENT)
    (tmp_path / "bag" / "profile.yaml").write_text("site: lab 2\n")
    done = roboretry("inspect", tmp_path / "bag", "--json")
    (recording,) = json.loads(done.stdout)["recordings"]
    assert recording["topics"]
    assert any("profile.yaml is not used" in it for it in recording["warnings"])


def test_a_run_folder_is_analysed_by_its_own_profile_and_its_slot_survives_an_export(tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    write_bag(run / "bag", with_attempt(SENT, Outcome.FAILURE))
    Settings.load().save(run / "config.yaml")
    (run / "profile.yaml").write_text(PROFILE.model_dump_json())
    (run / "policy.json").write_text(json.dumps({"version": 1, "warnings": ["retries are blind"]}))
    analyze(run, tmp_path / "report", Settings.load(), bank=tmp_path / "first.db")
    pages = "".join(page.read_text() for page in (tmp_path / "report").rglob("*.html"))
    assert "right commanded" in pages
    assert "retries are blind" in pages
    assert (
        roboretry("bank", "export", tmp_path / "first.db", "--out", tmp_path / "x").returncode == 0
    )
    line = json.loads((tmp_path / "x" / "records.jsonl").read_text())
    assert line["keyframes"][0]["space"] == "joint_position"
    assert roboretry("bank", "import", tmp_path / "second.db", tmp_path / "x").returncode == 0
    with Bank(tmp_path / "second.db") as bank:
        (record,) = bank.records()
        assert_slot_follows_the_robot(bank.slot(record.description()))
    (group,) = behaviour.groups([behaviour.Sample(0, "id", "task", record.description())], 0)
    assert group.features.shape == (1, 10 * 14 * 2)
