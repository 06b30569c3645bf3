"""Assist on two arms behind ros2_control's topics, for a stock server that ignores slots."""

from dataclasses import replace

import numpy as np
import pytest
from roboretry_msgs.msg import Plan, Question
from roboretry_msgs.srv import AnswerPlan, EditAdvice

from kite_monitor.alarms.calibration import SHIPPED
from roboretry.assist import Assistant
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core import topics
from roboretry_core.assistance import AssistEvent
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.profile import load_profile
from roboretry_core.sensing import ArmTrack, Episode, HeldFootage, Series
from robot.cell import attended
from sim_bridge.cameras import Cameras
from sim_bridge.config import SimConfig
from sim_bridge.rehearsal.casting import cast
from sim_bridge.rehearsal.options import RESTORE_SCENE, Options
from sim_bridge.rehearsal.rig import Rig

SEED = 1_000_000
BATON, BESIDE_THE_BATON = np.array([[0.458, 0.095, 0.035], [0.48, 0.095, 0.045]])


def timid(request):
    """It brings the left hand to just beside the baton, and never closes it."""
    assert "slots" not in request
    state, actions = request["state"], np.zeros((10, 14))
    way = BESIDE_THE_BATON - state[:3]
    # The client takes a constant chunk from a stock server for a failure to decode.
    actions[:, :3] = np.outer(np.linspace(0.09, 0.05, 10), way)
    actions[:, 6], actions[:, 13] = state[6] > 0.8, 1
    return {"actions": actions}


def reach(cell, event):
    said, end_s = cell.node.heard[topics.ASSIST], cell.now_s + 200
    cell.until(lambda: said[-1].event in (event, AssistEvent.ORDINARY) or cell.now_s > end_s)
    assert said[-1].event == event, said[-1].words


def allow_the_plan(cell):
    """Returns once assist has taken over."""
    cell.confirm()
    said, attempt = cell.node.heard[topics.ASSIST], cell.safety.attempt_id
    cell.until(lambda: said and said[-1].attempt_id == attempt)
    assert said[-1].event == AssistEvent.PROPOSED, said[-1].words
    question, plans = cell.asked(Question.PLAN), cell.node.heard[topics.PLAN]
    plan = cell.until(lambda: plans and plans[-1].attempt_id == question.attempt_id and plans[-1])
    cell.wait(0.3)
    assert max(cell.from_home_rad) <= 0.03
    answer = {"attempt_id": plan.attempt_id, "number": plan.number, "consent": True}
    assert cell.call(topics.ANSWER_PLAN, AnswerPlan, **answer).accepted
    reach(cell, AssistEvent.TOOK_OVER)
    return plan.attempt_id


@pytest.mark.parametrize("late_s", [0.0, 0.34, 3.0])
def test_the_baton_is_found_however_late_the_node_hears_of_the_retry(late_s):
    """With the rehearsal's scene and calibration but no graph, so it also checks a new one."""
    profile, settings = load_profile("ros2_control"), Settings.load()
    rig = Rig(parts := cast(profile, ""), SEED, settings.section("sim", SimConfig))
    cameras, instruction = Cameras(rig.scene.model), rig.briefing.instruction
    shot = {name: cameras.capture(rig.scene, rig.data, it, 0) for name, it in parts.views.items()}

    def sensed(from_s, until_s, goals):
        times, arms = np.arange(from_s, until_s, 0.02), {}
        for name, servo in rig.servos.items():
            poses, home = np.tile(servo.tool.vector, (len(times), 1)), servo.tool.position
            poses[:, :3] = np.linspace(home, goals.get(name, home), len(times))
            arms[name] = ArmTrack(Series(times, poses), Series(times, np.ones(len(times))))
        footage = {
            name: HeldFootage([replace(it, time_s=from_s), replace(it, time_s=until_s, depth=None)])
            for name, it in shot.items()
        }
        return Episode(instruction, until_s, footage, arms)

    settings = with_calibration(settings, str(SHIPPED))
    assistant = Assistant.of(settings, profile, instruction, real=True)
    assistant.end(sensed(0, 3, {"left": BESIDE_THE_BATON}), Outcome.FAILURE)
    for _ in range(2):  # The plan after a stop follows another success, from further away.
        driver = assistant.begin(sensed(late_s, late_s + 0.34, {}))
        assert driver, assistant.assistance.words
        ((sample, place),) = driver.plan.places.items()
        assert (place.arm, place.holds) == ("left", True)
        assert driver.plan.tracks["left"][sample, :3] == pytest.approx(BATON, abs=0.015)


@pytest.mark.slow
def test_assist_makes_the_grasp_that_the_policy_cannot_and_can_be_stopped(tmp_path):
    profile = load_profile("ros2_control")
    rig = Rig(cast(profile, ""), SEED, Settings.load().section("sim", SimConfig))
    given = f"--instruction={rig.briefing.instruction}", "--assist", f"--calibration={SHIPPED}"
    given += "--json", "--set=remote.mapping=roboretry", "--set=console.advice_s=6000"
    given += "--set=retry.early=never", "--time-budget=200"
    scene = Options(camera_hz=3, seed=SEED)
    with attended(tmp_path, "ros2_control", *given, scene=scene, stock=timid) as cell:
        cell.node.listen(topics.ASSIST)
        cell.node.watch(topics.PLAN, Plan)
        cell.arm()
        cell.confirm()
        cell.mark(cell.executed(30), "failure")
        question = cell.asked(Question.ADVICE)
        assert cell.call(topics.EDIT_ADVICE, EditAdvice, attempt_id=question.attempt_id).accepted

        def restore():
            cell.go_home()
            assert cell.call(RESTORE_SCENE).success

        restore()
        allow_the_plan(cell)
        cell.wait(0.5)
        assert cell.call(topics.STOP).success
        cell.wait(0.5)
        held = cell.commands, pytest.approx(cell.from_home_rad, abs=0.002)
        cell.wait(0.5)
        assert (cell.commands, cell.from_home_rad) == held

        assert cell.call(topics.CLEAR_STOP).success
        cell.arm()
        restore()
        attempt = allow_the_plan(cell)
        reach(cell, AssistEvent.HANDED_BACK)
        widths = [cell.joints["/joint_states"][it.gripper.joint] for it in profile.arms.values()]
        assert 0.005 < min(widths) < 0.06
        cell.mark(attempt, "success")
        assert cell.command.wait() == 0, cell.command.stderr
    outcomes = [it["outcome"] for it in cell.command.json["attempts"]]
    assert outcomes == ["failure", "error", "success"]
