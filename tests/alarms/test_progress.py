"""Following a task's steps, on the simulator's expert with and without a known mistake."""

from dataclasses import replace

import numpy as np
import pytest

from alarms.made_up import SLIP, attempt, config, through, watcher
from kite_monitor.alarms import Watcher, replay
from kite_monitor.alarms.offline import trace
from roboretry.retry.local_cell import LocalCell
from sim_bridge.tasks import TASKS
from support import joint_robot
from support.scripted import SEED, Scripted, mistaken_for, shifted, world

STALL = "alarms.thresholds={stall: 2, empty_grasp: 60}"
"""A button is pressed with a shut, empty hand."""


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
    ("task", "mislead", "signals"),
    [
        ("push_button", shifted("target", (0.03, 0, 0)), ("stall", "tracking")),
        ("pick_and_lift", shifted("goal", (0, -0.04, 0)), ("stall", "stopped_short")),
        ("handover", shifted("goal", (0.04, 0, 0)), ("stopped_short",)),
    ],
)
def test_a_task_that_stops_short_is_overdue_and_alarms(task, mislead, signals):
    share, succeeded_s, alarm = latest_finish(task, mislead)
    assert succeeded_s is None
    assert share > 1.05
    assert alarm.signal in signals


@pytest.mark.parametrize("task", ["push_button", "pick_up_cup"])
def test_a_clean_run_at_the_wrong_object_is_caught(task):
    _, succeeded_s, alarm = latest_finish(task, mistaken_for("other"))
    assert (succeeded_s, alarm.signal, alarm.arm) == (None, "wrong_target", "arm")


def test_a_grasp_after_a_press_is_no_handover():
    cell, watching = watched("push_button")
    instruction = f"{cell.episode.instruction}, then pick up the cup with the arm arm"
    assert replay(watching, replace(cell.episode, instruction=instruction)).signal == "stall"
    assert not watching.faults


@pytest.mark.parametrize(
    ("instruction", "sets_off_s", "undone"),
    [
        ("pick up the cup", 3.4, True),
        ("twist the cap off the bottle", 3.6, True),
        ("pick up the cup", 2.5, False),
        ("close the door", 3.4, False),
        ("open the door", 3.4, False),
    ],
)
def test_a_slip_undoes_a_lift_only_at_once_and_leaves_a_jointed_part_where_it_is(
    instruction, sets_off_s, undone
):
    x = through((sets_off_s, 0), (sets_off_s + 0.5, 0.05))
    episode = attempt(x=x, opening=SLIP, instruction=instruction, seconds=6)
    poses = episode.arms["arm"].tool.values
    poses[:, 2] = 2 * poses[:, 0]
    assert (finish_s(episode) > 7) == undone


def finish_s(episode):
    return max(trace(watcher(), episode).trace.curves["overdue"].scores)


def test_a_hand_that_backs_off_is_late_at_once():
    def hovering(height):
        episode = attempt(opening=np.ones_like, instruction="pick up the cup", seconds=4)
        tool = episode.arms["arm"].tool
        tool.values[:, 2] = height(tool.times)
        return finish_s(episode)

    assert hovering(through((3.7, 0), (4, 0.02))) > hovering(np.zeros_like) + 1.5


@pytest.mark.parametrize(
    ("turn_rad", "travel_m", "done"), [(0, 0.08, True), (0.5, 0.08, False), (0.8, 0.12, True)]
)
def test_a_door_must_be_taken_further_than_a_lid_that_can_fall(turn_rad, travel_m, done):
    x, opening = through((3, 0), (4, travel_m)), through((2, 1), (2.2, 0.4), (4.2, 0.4), (4.4, 1))
    episode = attempt(x=x, opening=opening, instruction="close the door", seconds=6)
    poses = episode.arms["arm"].tool.values
    half = poses[:, 0] / travel_m * turn_rad / 2
    poses[:, 3], poses[:, 4] = np.cos(half), np.sin(half)
    assert (finish_s(episode) < 6) == done


def test_a_door_keeps_what_an_earlier_hold_did():
    x = through((3, 0), (4, 0.04), (7, 0.04), (8, 0.08))
    opening = through((2, 1), (2.2, 0.4), (4.2, 0.4), (4.4, 1), (6, 1), (6.2, 0.4))
    assert finish_s(attempt(x=x, opening=opening, instruction="close the door", seconds=10)) < 9


def test_fingers_that_barely_close_on_a_wide_thing_hold_it():
    x, opening = through((3, 0), (4, 0.1)), through((2, 1), (2.1, 0.96))
    episode = attempt(x=x, opening=opening, instruction="open the drawer")
    actions = episode.arms["arm"].actions
    actions.values[:, 6] = actions.times < 2
    assert finish_s(episode) < 5


def test_joints_of_one_name_on_two_arms_are_told_apart():
    watching = watcher(joint_robot.PROFILE, "alarms.signals=[empty_grasp, stall]")
    watching.start("fetch the spanner")
    for step in range(30):
        positions = dict.fromkeys(joint_robot.PROFILE.joint_labels.values(), step / 50)
        watching.joints(step / 10, positions | {"finger": 0.06 if step < 15 else 0.02})
    assert (watching.alarm.signal, watching.alarm.arm) == ("empty_grasp", "left")
    assert set(watching.faults) <= {"camera top"}
