"""Each shipped profile's whole loop, over DDS, behind its own driver's topics."""

import pytest
from roboretry_msgs.msg import Question
from roboretry_msgs.srv import EditAdvice

from roboretry_core import topics
from roboretry_core.messages import ours
from robot.cell import LOOSE, attended
from robot.plant import PROFILES
from robot_bridge.drivers.wiring import wires
from sim_bridge.rehearsal.options import REJECTIONS, RESTORE_SCENE
from support.graph import Command, read_attempts, read_bag

pytestmark = pytest.mark.slow

EAGER = "--set=alarms.signals=[stall]", "--set=alarms.thresholds={stall: 2.5}"
HANDOVER_SEED = 1_000_000


def assert_told_to_hold(cell, arm):
    """By its driver's own means, and with the gripper still half closed."""
    heard = {role: cell.node.heard[wire.name] for role, wire in wires(arm).items()}
    joints = cell.joints[arm.joint_topic]
    if arm.driver.kind == "realman":
        assert heard["stop"]
        assert heard["gripper"][-1].position == pytest.approx(500, abs=1)
    else:
        last = heard["joints"][-1]
        target = last.cmd if arm.driver.kind == "aloha2" else last.points[0].positions
        assert list(target) == pytest.approx([joints[it] for it in arm.joints], abs=0.01)
        assert 0.4 < arm.gripper.opening(joints[arm.gripper.joint]) < 0.8


@pytest.mark.parametrize("name", PROFILES)
def test_attempt_alarm_hold_reset_and_retry(tmp_path, name):
    given = "--instruction=wave", "--json", "--set=retry.early=always", *EAGER
    given += "--set=console.advice_s=6000", "--set=robot.lead_s=0.5"
    with attended(tmp_path, name, *given) as cell:
        cell.until(lambda: cell.safety.awaiting == cell.safety.ARM)
        assert not cell.call(topics.CONFIRM_RESET).success
        assert cell.commands == 0
        cell.arm()
        cell.confirm()
        question = cell.asked(Question.ADVICE)
        cell.wait(0.3)
        held = cell.commands, pytest.approx(cell.from_home_rad, abs=0.002)
        cell.wait(0.5)
        assert (cell.commands, cell.from_home_rad) == held
        assert min(cell.from_home_rad) > 0.05
        for arm in cell.profile.arms.values():
            assert_told_to_hold(cell, arm)

        assert cell.call(topics.EDIT_ADVICE, EditAdvice, attempt_id=question.attempt_id).accepted
        cell.go_home()
        cell.until(lambda: cell.node.heard[topics.RESET_OVERLAY])
        assert max(cell.from_home_rad) <= 0.03
        assert cell.call(RESTORE_SCENE).success
        cell.confirm()
        cell.mark(cell.executed(2), "success")
        assert cell.call(REJECTIONS).success
        assert cell.command.wait() == 0, cell.command.stderr

    failed, retried = cell.command.json["attempts"]
    assert (failed["outcome"], retried["outcome"], retried["slots"]) == ("failure", "success", 1)
    assert failed["reason"].endswith("by the alarm stall")
    assert (tmp_path / "run" / "report.html").exists()
    bag = read_bag(cell.command.json["bag"])
    first, second = read_attempts(bag[topics.ATTEMPT])
    assert [it.hold for it in bag[topics.CLEARANCE]] == [True, True]
    assert not second.scene_changed
    sent = [it.action for it in bag[topics.EXECUTED_ACTION] if it.attempt_id == first.attempt_id]
    (slot,) = ours.read_slots(bag[topics.SLOTS][1])
    assert all(
        row.tolist() in [it.tolist() for it in sent] for row in slot.actions[: slot.valid_steps]
    )
    assert len(cell.requests[-1]["slots"]) == 1
    frames = map(ours.stamp_of, bag[next(iter(cell.profile.cameras.values())).topic])
    assert not [it for it in frames if first.end_ns + 3e8 < it < second.start_ns - 1e9]


def test_the_embedded_policy_hands_over_through_ros2_control(tmp_path):
    """Real time repeats no run exactly, so it has retries to spare."""
    given = "--profile=ros2_control", "--rehearse", "--unattended", f"--seed={HANDOVER_SEED}"
    given += "--speed=0.5", "--set=retry.budget=8", "--json", *LOOSE
    with Command(tmp_path, "robot", *given) as command:
        assert command.process.wait(3600) == 0, command.stderr
    assert command.json["outcome"] == "success"
    assert command.json["attempts"][-1]["reason"].endswith("/rehearsal/check_success")
