"""Assist's chunks through the real bridge's gate, with arms that lag their commands."""

from functools import cache

import numpy as np
import pytest

from assist.table import RATE_HZ, TASK, Policy, Table, tagged
from kite_monitor.locating import learn_places
from kite_monitor.locating.sources import Sources
from roboretry.assist import Assistant, AssistConfig
from roboretry.assist.chunks import Chunker
from roboretry.assist.driver import CAREFUL, Driver
from roboretry.assist.planner import Plan
from roboretry.assist.real_arms import require_assistable
from roboretry.gym import Setup
from roboretry.gym.world import GymWorld
from roboretry_core.assistance import AssistEvent
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.geometry import Pose
from roboretry_core.profile import Limits, Workspace, load_profile
from roboretry_core.sensing import ArmState, Snapshot
from robot import plant as plants
from robot.plant import Plant
from robot_bridge.gate import State

SHIFT = np.array([0.02, 0.03, -0.06])


def episode(seed, policy, table=None):
    cell = GymWorld(Setup(table or Table(), policy, tagged, TASK, RATE_HZ)).cell(seed)
    cell.attempt(0, ())
    return cell.episode


@cache
def places():
    return learn_places([Sources().scene(episode(seed, Policy())) for seed in range(100, 110)])


def retried(policy, table=None, upper_m=(1, 1, 1)):
    """What assist would do on real arms, after this policy has failed."""
    profile = GymWorld(Setup(Table(), policy, tagged, TASK, RATE_HZ)).profile
    limits = Limits.model_construct(workspace=Workspace(lower_m=(-1, -1, -1), upper_m=upper_m))
    arms = {name: it.model_copy(update={"limits": limits}) for name, it in profile.arms.items()}
    config = AssistConfig(enabled=True, max_error_m=0.1)
    assistant = Assistant(places(), config, Sources(), profile.model_copy(update={"arms": arms}))
    assistant.end(episode(1, policy), Outcome.FAILURE)
    return assistant.begin(episode(1, lambda *_: [0, 0, 0, 0, 1], table)), assistant.assistance


def test_the_plan_moves_one_arm_to_where_the_object_now_lies():
    driver, _ = retried(Policy(rod=(0.03, 0)), table := Table(moved=(0.0, 0.02)))
    ((sample, _),) = driver.plan.places.items()
    assert list(driver.plan.tracks) == ["right"]
    assert driver.plan.tracks["right"][sample, :3] == pytest.approx(table.rod, abs=0.004)


@pytest.mark.parametrize(
    ("policy", "changes", "why"),
    [
        (Policy(mark=(0.2, 0)), {}, "on real arms assist drives only grasps"),
        (Policy(rod=(0.03, 0)), {"upper_m": (0.15, 1, 1)}, "would leave the workspace"),
        (Policy(rod=(0.03, 0)), {"table": Table(moved=(0.25, 0))}, "from where the policy or any"),
    ],
)
def test_what_is_not_safe_gives_an_ordinary_retry_and_the_reason(policy, changes, why):
    driver, told = retried(policy, **changes)
    assert driver is None
    assert why in told.words


@pytest.mark.parametrize(("opening", "takes_over"), [(1.0, True), (0.4, False)])
def test_taking_over_never_opens_a_hand_that_may_hold_something(opening, takes_over):
    driver, _ = retried(Policy(rod=(0.03, 0)))
    tool = Pose.from_vector(driver.plan.tracks["right"][1, :7])
    assert (driver.step(0.1, {"right": ArmState(tool, opening)}) is not None) is takes_over
    assert ("may hold something" in driver.assistance.words) is not takes_over


def test_a_profile_needs_a_urdf_and_a_workspace():
    require_assistable(load_profile("ros2_control"))
    with pytest.raises(InputError, match=r"needs arms\.left\.urdf\.file"):
        require_assistable(load_profile("aloha2"))


@pytest.fixture(params=["tool_delta", "joint_position"])
def plant(request, monkeypatch):
    profile, kinematics = plants.robot("ros2_control")
    changed = profile.model_copy(update={"action_space": request.param})
    monkeypatch.setattr(plants, "robot", lambda _: (changed, kinematics))
    return Plant("ros2_control", "safety.home.speed_rad_s=0.1").start()


def grasping(plant):
    """Down and aside by `SHIFT` in half a second, and back up with the gripper closed."""
    track = np.tile([*plant.tool().vector, 1, 1], (21, 1))
    track[:, :3] += np.outer(1 - np.abs(np.linspace(-1, 1, 21)), SHIFT)
    track[11:, 8] = 0
    plan = Plan({"left": track}, {10: places().places[0].model_copy(update={"arm": "left"})}, "it")
    plant.attempt.hear(AssistEvent.TOOK_OVER)
    return Chunker(Driver(plan, CAREFUL), plant.profile, plant.kinematics)


def drive(plant, chunker, until=lambda: False):
    while not (until() or chunker.driver.ended_s) and plant.attempt:
        if plant.asking:
            arms = {name: ArmState(plant.tool(name), it.opening) for name, it in plant.arms.items()}
            joints = {name: np.append(it.joints, it.opening) for name, it in plant.arms.items()}
            postures = joints if plant.profile.action_space == "joint_position" else {}
            if (chunk := chunker.own(Snapshot(plant.time_s, {}, {}, arms, postures))) is not None:
                plant.answer(chunk)
        plant.tick()


def test_it_closes_at_the_place_no_faster_than_homing_and_leaves_the_other_arm(plant):
    start, idle, chunker = plant.tool().position, plant.tool("right").position, grasping(plant)
    drive(plant, chunker, until=lambda: plant.arms["left"].opening == 0)
    assert plant.tool().position == pytest.approx(start + SHIFT, abs=0.005)
    drive(plant, chunker)
    assert not chunker.driver.fault
    assert plant.tool().position == pytest.approx(start, abs=0.015)
    assert plant.tool("right").position == pytest.approx(idle, abs=0.001)
    sent = plant.arms["left"].of("send")
    speeds = np.abs(np.diff([it.value for it in sent], axis=0)).max(axis=1)
    assert (speeds / np.diff([it.time_s for it in sent])).max() == pytest.approx(0.1, rel=0.01)


def test_a_blocked_arm_is_not_pushed_on(plant):
    chunker = grasping(plant)
    drive(
        plant,
        chunker,
        until=lambda: plant.tool().position[2] < chunker.driver.plan.tracks["left"][3, 2],
    )
    plant.arms["left"].blocked, blocked_s = True, plant.time_s
    drive(plant, chunker)
    assert "from its route" in chunker.driver.fault or plant.gate.state is State.STOPPED
    assert (plant.time_s - blocked_s < 2, plant.arms["left"].opening) == (True, 1)


def test_a_stop_in_the_middle_holds_at_once(plant):
    chunker, began_s = grasping(plant), plant.time_s
    drive(plant, chunker, until=lambda: plant.time_s > began_s + 0.6)
    plant.gate.stop("the operator stopped it")
    count = len(plant.arms["left"].of("send"))
    plant.run(1)
    assert (plant.attempt, len(plant.arms["left"].of("send"))) == (None, count)
    assert count


def test_still_arms_wait_for_consent_but_no_longer():
    plant = Plant("ros2_control").start()
    plant.attempt.hear(AssistEvent.PROPOSED)
    plant.run(8)
    plant.attempt.hear(AssistEvent.READY)
    plant.run(3)
    assert plant.gate.state is State.ARMED
    plant.run(2)
    assert "waiting for the policy" in plant.gate.reason
