"""Each shipped profile's whole loop, over DDS, behind its own driver's topics."""

import pytest

from roboretry_core import topics
from roboretry_core.messages import ours
from robot.cell import LOOSE, attended
from robot.plant import PROFILES
from sim_bridge.rehearsal.options import REJECTIONS, RESTORE_SCENE
from support.graph import Command, read_bag

EAGER = "--set=alarms.signals=[stall]", "--set=alarms.thresholds={stall: 2.5}"
HANDOVER_SEED = 1_000_000


@pytest.mark.parametrize("name", PROFILES)
def test_attempt_alarm_hold_reset_and_retry(tmp_path, name):
    given = "--instruction=wave", "--json", "--set=retry.early=always", *EAGER
    given += "--set=console.edit_advice=false", "--set=robot.lead_s=0.5"
    with attended(tmp_path, name, *given) as cell:
        cell.until(lambda: cell.safety.awaiting == cell.safety.ARM)
        assert not cell.call(topics.CONFIRM_RESET).success
        assert cell.commands == 0
        cell.arm()
        cell.confirm()
        states = cell.node.heard[topics.ATTEMPT]
        cell.until(lambda: any(it.outcome for it in states))
        assert min(cell.from_home_rad) > 0.05

        cell.until(lambda: cell.safety.awaiting == cell.safety.SCENE)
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
    first, second = ours.read_attempts(bag[topics.ATTEMPT])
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
