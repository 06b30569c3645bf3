import json
from dataclasses import replace

import numpy as np
import pytest

from roboretry_core.failure import Category, Outcome
from roboretry_lab.training.teaching import expert_chunk
from roboretry_vision.instructions import read_steps
from sim_bridge.tasks import TASKS
from support.cli import roboretry
from support.scripted import SEED, mistaken_for, scripted_attempt, shifted, turned, world


@pytest.mark.parametrize("task", TASKS)
def test_the_expert_solves_three_scenes_and_the_instruction_names_its_target(task):
    for seed in range(SEED, SEED + 3):
        cell, outcome = scripted_attempt(task, seed=seed)
        assert outcome is Outcome.SUCCESS
        layout = cell.world.scene.layout
        target = next(prop for prop in layout.props if prop.name == "target")
        named = read_steps(layout.instruction)[0].target
        assert named.kind == target.kind
        assert named.quality in (None, target.quality)


@pytest.mark.parametrize("task", TASKS)
def test_no_task_does_itself(task):
    scene = world(robot=TASKS[task].profile)
    still = np.tile([0, 0, 0, 0, 0, 0, 1.0], len(scene.profile.arms))
    scene.reset(task, SEED)
    for _ in range(20):
        scene.step(still)
    assert max(np.linalg.norm(shift) for shift in scene.history[-1].moved.values()) < 0.002
    assert scene.oracle().category is Category.NO_ACTION


def test_a_cap_stays_on_until_it_is_turned():
    scene = world()
    scene.reset("open_wine_bottle", SEED)
    for _ in range(3):
        for action in expert_chunk(scene):
            scene.step(action)
    assert scene.history[-1].held == "target"
    for _ in range(15):
        scene.step(np.array([0, 0, 0.01, 0, 0, 0, 0]))
    assert scene.history[-1].moved["target"][2] < 0.005


def never_turns_far(truth):
    joint = truth.joints["target"]
    return replace(truth, joints={"target": joint._replace(position=joint.position + 1)})


def stops_after_one(truth):
    return replace(
        truth, top_points={name: top for name, top in truth.top_points.items() if name != "second"}
    )


def beside_the_tip(truth):
    return replace(
        truth, top_points={**truth.top_points, "second": truth.top_points["second"] + [0.05, 0, 0]}
    )


MISTAKES = {
    "the second button first": (
        "push_buttons",
        mistaken_for("second"),
        "incorrect_sequence",
        "press",
    ),
    "no second button": ("push_buttons", stops_after_one, "no_action", "press"),
    "the other tap": ("turn_tap", mistaken_for("other"), "incorrect_target", "grasp"),
    "half a turn": ("turn_tap", never_turns_far, "rotation_error", "turn"),
    "lengthways": ("meat_on_grill", turned("target", 1.5), "rotation_error", "grasp"),
    "above the knob": ("close_box", shifted("target", [0, 0, 0.04]), "premature_closure", "grasp"),
    "beside the tip": ("handover", beside_the_tip, "misalignment", "grasp"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_sim_oracle_names_a_known_mistake(mistake):
    task, mislead, category, subgoal = MISTAKES[mistake]
    cell, _ = scripted_attempt(task, mislead, SEED + 1)
    failure = cell.world.oracle()
    assert (failure.category, failure.correction.subgoal) == (category, subgoal)
    if mistake == "no second button":
        assert cell.episode.instruction.endswith(failure.correction.target)
    if mistake == "lengthways":
        assert failure.correction.rotation_rad[2] == pytest.approx(-1.5, abs=0.05)
    if mistake == "beside the tip":
        assert failure.correction.arm != cell.world.variation


def test_the_tasks_verb_reports_an_expert_that_fails():
    slippery = "sim.objects={friction: [0.05, 0.05], mass_kg: [1, 1]}"
    asked = "tasks", "--tasks", "push_button,pick_up_cup", "--seeds", "5:7", "--json"
    found = json.loads(roboretry(*asked, "--set", slippery).stdout)["tasks"]
    assert found["push_button"]["expert_success"] == 1
    assert (found["pick_up_cup"]["expert_success"], found["pick_up_cup"]["failed_seeds"]) == (
        0,
        [5, 6],
    )
