"""A scripted arm makes one known mistake. The monitor and the sim oracle must each find it."""

from dataclasses import replace

import numpy as np
import pytest

from kite_monitor.diagnosis import measure
from roboretry.evaluation.conditions import CONDITIONS
from roboretry.local import LocalCell
from roboretry_core.failure import Category, Outcome
from roboretry_core.sensing import ArmTrack, HeldFootage
from support.scripted import PROFILE, SEED, mistaken_for, scripted_attempt, shifted, world

MISTAKES = {
    "beside the button": ("push_button", shifted("target", [0, 0.022, 0]), Category.MISALIGNMENT),
    "on the rim": ("pick_up_cup", shifted("target", [0, 0.016, 0]), Category.MISALIGNMENT),
    "above the cup": ("pick_up_cup", shifted("target", [0, 0, 0.04]), Category.PREMATURE_CLOSURE),
    "the other cup": ("pick_up_cup", mistaken_for("other"), Category.INCORRECT_TARGET),
    "the other button": ("push_button", mistaken_for("other"), Category.INCORRECT_TARGET),
    "past the marker": (
        "pick_and_lift",
        shifted("goal", [0.05, 0, 0]),
        Category.TRAJECTORY_DEVIATION,
    ),
}


def aim(cell, failure):
    """Where the correction says that the tool belongs."""
    then = cell.episode.arms["arm"].tool.at(failure.time_s)[:3]
    return then + failure.correction.translation_m


@pytest.mark.parametrize("mistake", MISTAKES)
def test_time_category_and_correction(mistake):
    task, mislead, category = MISTAKES[mistake]
    cell, outcome = scripted_attempt(task, mislead, settings=["sim.objects.scale=[1.1, 1.1]"])
    assert outcome is Outcome.FAILURE
    true, (found, slot) = cell.world.oracle(), cell.diagnose()
    assert true.category is found.category is category
    assert found.time_s == pytest.approx(true.time_s, abs=0.3)
    assert np.linalg.norm(aim(cell, found) - aim(cell, true)) < 0.012
    assert found.correction.target == true.correction.target
    assert slot.correction == found.correction
    assert slot.states[0, :3] == pytest.approx(cell.episode.arms["arm"].tool.at(found.time_s)[:3])

    # Neither the verdict nor the commands are needed to find the same failure.
    arms = {name: replace(arm, actions=None) for name, arm in cell.episode.arms.items()}
    assert measure(replace(cell.episode, arms=arms), None, PROFILE).failure == found


@pytest.mark.parametrize("condition", ["monitor", "monitor-no-depth"])
def test_the_residual_is_measured_through_miscalibrated_cameras(condition):
    cell, _ = scripted_attempt("push_button", shifted("target", [0, 0.022, 0]))
    found = CONDITIONS[condition](cell)
    assert found.correction.translation_m[:2] == pytest.approx([0, -0.022], abs=0.005)
    assert "cm too far left" in found.description
    assert "cm right" in found.advice


@pytest.mark.parametrize("task", ["push_button", "pick_up_cup", "pick_and_lift"])
def test_a_success_is_not_called_a_failure(task):
    cell, _ = scripted_attempt(task)
    assert cell.world.oracle() is None
    assert measure(cell.episode, None, PROFILE).outcome is not Outcome.FAILURE


def test_an_arm_that_never_moves():
    class Still:
        def infer(self, observation, slots, noise):
            return np.tile([0, 0, 0, 0, 0, 0, 1.0], (10, 1))

    cell = LocalCell(world(), Still(), PROFILE, "pick_up_cup", SEED)
    cell.attempt(0, ())
    for failure in (cell.world.oracle(), cell.diagnose()[0]):
        assert (failure.category, failure.time_s) == (Category.NO_ACTION, 0)


def test_without_a_tool_pose_there_is_a_time_but_no_residual():
    cell, _ = scripted_attempt("pick_up_cup", shifted("target", [0, 0, 0.04]))
    arms = {"arm": ArmTrack(gripper=cell.episode.arms["arm"].gripper)}
    findings = measure(replace(cell.episode, arms=arms), None, PROFILE)
    assert findings.failure.time_s == pytest.approx(cell.world.oracle().time_s, abs=0.2)
    assert findings.failure.correction.translation_m is None
    assert any("/tf" in hint for hint in findings.hints)


def test_cameras_that_do_not_see_the_gripper_give_no_residual():
    cell, _ = scripted_attempt("pick_up_cup", shifted("target", [0, 0, 0.04]))
    covered = {
        name: HeldFootage([replace(f, rgb=np.zeros_like(f.rgb)) for f in footage.read([0, 10])])
        for name, footage in cell.episode.cameras.items()
    }
    findings = measure(replace(cell.episode, cameras=covered), None, PROFILE)
    assert findings.failure.correction.translation_m is None
    assert any("No correction was measured" in hint for hint in findings.hints)


def test_the_simulators_detector_is_not_trusted_on_another_robot():
    cell, _ = scripted_attempt("pick_up_cup", shifted("target", [0, 0, 0.04]))
    failure = measure(cell.episode, None, PROFILE.model_copy(update={"name": "ur5"})).failure
    assert failure.correction.translation_m is None
