"""A scripted arm makes one known mistake, and the monitor must find it from its sensors alone."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from kite_monitor.diagnosis import measure
from roboretry.retry.local_cell import LocalCell
from roboretry_core.failure import Category, Outcome
from roboretry_core.sensing import ArmTrack, HeldFootage
from roboretry_lab.evaluation.sources import without_depth
from sim_bridge.tasks import TASKS
from support.scripted import PROFILE, SEED, Scripted, mistaken_for, shifted, turned, world

TWO_BUTTONS = SEED + 1
BELOW_TOP_M = {"press": 0.004, "grasp": 0.015, "carry": 0.015, "place": -0.03}


def run(task, mislead=lambda truth: truth, edit=lambda actions, truth: actions, seed=SEED):
    """One attempt of the expert, who is shown a false truth or whose chunks are edited."""
    scene = world("sim.objects.scale=[1.1, 1.1]", robot=TASKS[task].profile)
    expert = Scripted(scene, mislead)
    policy = SimpleNamespace(infer=lambda *given: edit(expert.infer(*given), scene.history[-1]))
    cell = LocalCell(scene, policy, scene.profile, task, seed)
    return SimpleNamespace(
        outcome=cell.attempt(0, ()),
        episode=cell.episode,
        profile=scene.profile,
        history=scene.history,
        labels={prop.name: prop.label for prop in scene.scene.layout.props},
        oracle=scene.oracle(),
    )


def diagnose(attempt, verdict=Outcome.FAILURE, **changes):
    return measure(replace(attempt.episode, **changes), verdict, attempt.profile)


def aim_error(attempt, failure, prop, step=0):
    """From where the tool truly belongs at a step, to where the correction points."""
    correction = failure.correction
    then = attempt.episode.arms[correction.arm].tool.at(failure.time_s)[:3]
    true = attempt.history[step].top_points[prop] - [0, 0, BELOW_TOP_M[correction.subgoal]]
    return np.linalg.norm(then + correction.translation_m - true)


def still_from(time_s):
    def edit(actions, truth):
        if truth.time_s >= time_s:
            actions[:, :6] = 0
        return actions

    return edit


def opens_in_the_air(actions, truth):
    if truth.held and truth.time_s >= 3:
        actions[5:, 6] = 1
    return actions


def rises_while_turning(actions, truth):
    if truth.time_s >= 3:
        actions[:, 2], actions[:, 6] = 0.004, 0
    return actions


def second_first(truth):
    top_points = {
        **truth.top_points,
        "target": truth.top_points["second"],
        "second": truth.top_points["target"],
    }
    pressed = tuple({"target": "second", "second": "target"}[name] for name in truth.pressed)
    return replace(
        truth, top_points=top_points, pressed=pressed, moved=dict.fromkeys(top_points, np.zeros(3))
    )


def mistake(task, category, mislead=lambda truth: truth, subgoal="grasp", prop="target", **more):
    return {"task": task, "mislead": mislead, **more}, Category(category), subgoal, prop


MISTAKES = {
    "beside the button": mistake(
        "push_button", "misalignment", shifted("target", [0, 0.024, 0]), "press"
    ),
    "on the rim": mistake("pick_up_cup", "misalignment", shifted("target", [0, 0.016, 0])),
    "beside the handle": mistake(
        "close_microwave", "misalignment", shifted("target", [0.012, 0.035, 0])
    ),
    "above the cup": mistake("pick_up_cup", "premature_closure", shifted("target", [0, 0, 0.04])),
    "off the tap": mistake("turn_tap", "contact_instability", edit=rises_while_turning),
    "past the marker": mistake(
        "pick_and_lift", "trajectory_deviation", shifted("goal", [0.05, 0, 0]), "carry", "goal"
    ),
    "the other cup": mistake("pick_up_cup", "incorrect_target", mistaken_for("other")),
    "the other button": mistake("push_button", "incorrect_target", mistaken_for("other"), "press"),
    "the other tap": mistake("turn_tap", "incorrect_target", mistaken_for("other")),
    "across the handle": mistake("close_microwave", "rotation_error", turned("target", 1.4)),
    "the second button first": mistake(
        "push_buttons", "incorrect_sequence", second_first, "press", seed=TWO_BUTTONS
    ),
    "beside the second button": mistake(
        "push_buttons",
        "misalignment",
        shifted("second", [0, 0.024, 0]),
        "press",
        "second",
        seed=TWO_BUTTONS,
    ),
    "lets go on the way": mistake(
        "pick_and_lift", "incorrect_sequence", subgoal="carry", prop="goal", edit=opens_in_the_air
    ),
    "never moves": mistake("pick_up_cup", "no_action", edit=still_from(0)),
}


@cache
def made(name):
    return run(**MISTAKES[name][0])


@pytest.mark.parametrize("name", MISTAKES)
def test_category_time_and_correction(name):
    attempt, (_, category, subgoal, prop) = made(name), MISTAKES[name]
    assert attempt.outcome is Outcome.FAILURE
    found = diagnose(attempt).failure
    assert found.category is category
    assert found.time_s == pytest.approx(attempt.oracle.time_s, abs=1)
    assert (found.correction.subgoal, found.correction.target) == (subgoal, attempt.labels[prop])
    # The marker and an untried object are seen only from afar.
    assert aim_error(attempt, found, prop) < (
        0.008 if prop == "goal" or name == "never moves" else 0.005
    )


@pytest.mark.parametrize("name", ["beside the button", "above the cup", "the other tap"])
def test_neither_the_verdict_nor_the_commands_are_needed(name):
    attempt = made(name)
    arms = {name: replace(arm, actions=None) for name, arm in attempt.episode.arms.items()}
    assert diagnose(attempt, None, arms=arms).failure == diagnose(attempt).failure


def test_the_slot_starts_at_the_failure():
    scene = world()
    cell = LocalCell(scene, Scripted(scene, mistaken_for("other")), PROFILE, "pick_up_cup", SEED)
    cell.attempt(0, ())
    found, slot = cell.diagnose()
    assert slot.correction == found.correction
    assert slot.states[0, :3] == pytest.approx(cell.episode.arms["arm"].tool.at(found.time_s)[:3])


def test_the_residual_is_measured_without_depth():
    attempt = made("beside the button")
    found = diagnose(attempt, cameras=without_depth(attempt.episode).cameras).failure
    assert found.correction.translation_m[:2] == pytest.approx([0, -0.024], abs=0.005)
    assert "cm too far left" in found.description
    assert "cm right" in found.advice


def test_only_a_thing_with_an_axis_gets_a_rotation():
    attempt = made("across the handle")
    found = diagnose(attempt).failure
    heading = attempt.history[round(found.time_s * 10)].hand().heading
    wanted = attempt.history[0].headings["target"] - heading
    assert found.correction.rotation_rad == pytest.approx([0, 0, wanted], abs=0.1)
    assert "degrees clockwise" in found.advice
    assert diagnose(made("on the rim")).failure.correction.rotation_rad is None


def test_a_turn_that_stops_short():
    def half(actions, truth):
        actions[:, 5] *= 0.5 * (truth.time_s < 4) if truth.held else 1
        return actions

    found = diagnose(run("turn_tap", edit=half)).failure
    assert (found.category, found.correction.subgoal) == (Category.ROTATION_ERROR, "turn")
    assert found.correction.rotation_rad[2] > 0.5


@pytest.mark.parametrize(("seed", "giver", "taker"), [(0, "left", "right"), (1, "right", "left")])
def test_a_handover_names_the_arm_at_fault(seed, giver, taker):
    def beside_the_tip(truth):
        return replace(
            truth,
            top_points={**truth.top_points, "second": truth.top_points["second"] + [0.035, 0, 0]},
        )

    attempt = run("handover", beside_the_tip, seed=SEED + seed)
    found = diagnose(attempt).failure
    assert (found.correction.arm, found.correction.target) == (taker, attempt.labels["second"])
    assert aim_error(attempt, found, "second", round(found.time_s * 10)) < 0.005
    assert found.description.startswith(f"The {taker} gripper")
    assert found.advice.startswith(f"With the {taker} arm")

    # The taker, which is still waiting for its turn, is not to blame.
    attempt = run("handover", shifted("target", [0, 0, 0.04]), seed=SEED + seed)
    found = diagnose(attempt).failure
    assert (found.correction.arm, found.category) == (giver, Category.PREMATURE_CLOSURE)
    assert aim_error(attempt, found, "target") < 0.005


def test_a_carry_that_fell_short_is_blamed_before_the_arm_that_came_next():
    attempt = run("handover", shifted("goal", [0.04, 0, 0]))
    found = diagnose(attempt).failure
    assert (found.category, found.correction.arm) == (Category.TRAJECTORY_DEVIATION, "left")
    assert aim_error(attempt, found, "goal") < 0.01


def test_a_place_belongs_above_its_destination():
    attempt = made("past the marker")
    told = f"put the {attempt.labels['target']} on the target"
    found = diagnose(attempt, instruction=told).failure
    assert (found.correction.subgoal, found.correction.target) == ("place", "target")
    assert aim_error(attempt, found, "goal") < 0.008


def test_a_door_that_stops_half_way_has_a_subgoal_but_no_residual():
    found = diagnose(run("close_microwave", edit=still_from(4))).failure
    assert (found.category, found.correction.subgoal) == (Category.TRAJECTORY_DEVIATION, "close")
    assert found.time_s == pytest.approx(4, abs=0.3)
    assert found.correction.translation_m is None


@pytest.mark.parametrize("duration_s", [0, 0.1, 1.5])
def test_an_attempt_that_was_stopped_early_still_gets_its_target(duration_s):
    attempt = made("beside the button")
    found = diagnose(attempt, duration_s=duration_s).failure
    assert found.time_s <= duration_s
    assert aim_error(attempt, found, "target") < 0.008


@pytest.mark.parametrize(
    ("task", "seed", "outcome"),
    [
        ("push_buttons", TWO_BUTTONS, Outcome.SUCCESS),
        ("take_lid_off_saucepan", SEED, Outcome.SUCCESS),
        ("handover", SEED, Outcome.SUCCESS),
        ("close_box", SEED, Outcome.UNKNOWN),
        ("turn_tap", SEED, Outcome.UNKNOWN),
    ],
)
def test_a_success_is_not_called_a_failure(task, seed, outcome):
    attempt = run(task, seed=seed)
    assert attempt.outcome is Outcome.SUCCESS
    assert diagnose(attempt, None).outcome is outcome


def test_a_clean_run_that_failed_was_at_the_look_alike():
    """Words that fit two things leave hindsight alone to choose."""
    attempt = made("the other cup")
    found = diagnose(attempt, instruction="pick up the cup").failure
    assert found.category is Category.INCORRECT_TARGET
    assert aim_error(attempt, found, "target") < 0.005
    assert diagnose(attempt, None, instruction="pick up the cup").outcome is Outcome.UNKNOWN


def test_without_a_tool_pose_there_is_a_time_but_no_residual():
    attempt = made("above the cup")
    findings = diagnose(
        attempt, None, arms={"arm": ArmTrack(None, attempt.episode.arms["arm"].gripper)}
    )
    assert findings.failure.time_s == pytest.approx(attempt.oracle.time_s, abs=0.2)
    assert findings.failure.correction.translation_m is None
    assert any("/tf" in hint for hint in findings.hints)


def test_cameras_that_do_not_see_the_gripper_give_no_residual():
    attempt = made("above the cup")
    covered = {
        name: HeldFootage([replace(f, rgb=np.zeros_like(f.rgb)) for f in footage.read([0, 10])])
        for name, footage in attempt.episode.cameras.items()
    }
    for cameras in (covered, {}):
        findings = diagnose(attempt, None, cameras=cameras)
        assert findings.failure.correction.translation_m is None
        assert any("No correction was measured" in hint for hint in findings.hints)


def test_the_simulators_detector_is_not_trusted_on_another_robot():
    other = PROFILE.model_copy(update={"name": "ur5"})
    assert measure(made("above the cup").episode, None, other).failure.correction.frame is None
