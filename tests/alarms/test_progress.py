"""Following a task's steps, on the simulator's expert with and without a known mistake."""

from dataclasses import replace

import pytest

from alarms.made_up import JOINTS_ONLY, MISS, SLIP, attempt, config, through, watcher
from kite_monitor.alarms import Watcher, replay
from kite_monitor.alarms.offline import trace
from roboretry.local import LocalCell
from roboretry_core.sensing import HeldFootage
from sim_bridge.tasks import TASKS
from support.scripted import SEED, Scripted, mistaken_for, shifted, world

STALL = "alarms.thresholds={stall: 2}"


def watched(task, mislead=lambda truth: truth):
    scene = world(robot=TASKS[task].profile)
    cell = LocalCell(scene, Scripted(scene, mislead), scene.profile, task, SEED)
    cell.full_length = True
    cell.attempt(0, ())
    return cell, Watcher(config("alarms.calibration=none", STALL), scene.profile)


def latest_finish(task, mislead=lambda truth: truth):
    """The largest score of `overdue`, as a share of the time limit; and the alarm, if any."""
    cell, watching = watched(task, mislead)
    scores = trace(watching, cell.episode).trace.curves["overdue"].scores
    return max(scores) / cell.episode.duration_s, cell.succeeded_s, watching.alarm


@pytest.mark.parametrize(
    "task",
    ["push_buttons", "pick_and_lift", "open_wine_bottle", "turn_tap", "close_box", "handover"],
)
def test_a_success_is_seen_to_be_done_and_may_then_stand_still(task):
    share, succeeded_s, alarm = latest_finish(task)
    assert succeeded_s is not None
    assert share < 1
    assert alarm is None


@pytest.mark.parametrize(
    ("task", "mislead"),
    [
        ("push_button", shifted("target", (0.03, 0, 0))),
        ("pick_and_lift", shifted("goal", (0, -0.09, 0))),
    ],
)
def test_a_task_that_stops_short_is_overdue_and_stalls(task, mislead):
    share, succeeded_s, alarm = latest_finish(task, mislead)
    assert succeeded_s is None
    assert share > 1.05
    assert alarm.signal in ("stall", "tracking")


@pytest.mark.parametrize("task", ["push_button", "pick_up_cup"])
def test_a_clean_run_at_the_wrong_object_is_caught(task):
    _, succeeded_s, alarm = latest_finish(task, mistaken_for("other"))
    assert (succeeded_s, alarm.signal, alarm.arm) == (None, "wrong_target", "arm")


def test_a_press_that_no_camera_saw_is_no_stall():
    cell, watching = watched("push_button")
    front = HeldFootage(list(cell.episode.cameras["front"].read(range(5))))
    assert replay(watching, replace(cell.episode, cameras={"front": front})) is None
    assert set(watching.faults) == {"camera front", "camera wrist"}
    assert "unbroken" in watching.missing["stall"]


def test_joints_alone_follow_a_pick():
    changes = {"x": through((0, 0), (3, 0.15)), "instruction": "pick up the cup"}
    assert replay(watcher(JOINTS_ONLY), attempt(**changes)) is None
    overdue = watcher(JOINTS_ONLY, "alarms.signals=[overdue]", "alarms.thresholds={overdue: 5}")
    assert replay(overdue, attempt(**changes)) is None
    assert replay(overdue, attempt(**changes, opening=MISS)).time_s == pytest.approx(2.3)


def test_a_grasp_after_a_press_is_no_handover():
    cell, watching = watched("push_button")
    instruction = f"{cell.episode.instruction}, then pick up the cup with the arm arm"
    assert replay(watching, replace(cell.episode, instruction=instruction)).signal == "stall"
    assert not watching.faults


@pytest.mark.parametrize(
    ("instruction", "undone"),
    [("pick up the cup", True), ("close the door", False), ("open the door", False)],
)
def test_a_slip_undoes_a_lift_but_leaves_a_jointed_part_where_it_is(instruction, undone):
    episode = attempt(opening=SLIP, instruction=instruction, seconds=6)
    poses = episode.arms["arm"].tool.values
    poses[:, 2] = 2 * poses[:, 0]
    scores = trace(watcher(), episode).trace.curves["overdue"].scores
    assert (max(scores) > 6) == undone
