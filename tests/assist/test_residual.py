"""Which place gets the blame."""

from types import SimpleNamespace

import numpy as np
import pytest

from kite_monitor.locating.cues import Leg
from kite_monitor.locating.paths import Path
from kite_monitor.locating.residual import with_residual
from kite_monitor.locating.scene import Scene
from roboretry_core.failure import Category, Correction, Failure

HOLDING = Path(
    np.linspace([0, 0, 0], [1, 0, 0], 200), np.tile([1.0, 0, 0, 0], (200, 1)), np.full(200, 0.4)
)


def visit(kind, time_s, left_m, done, arm="arm"):
    holds = {"holds": kind == "grasp", "is_usual": lambda opening: opening == 0.4}
    place = SimpleNamespace(kind=kind, arm=arm, opening=(0.4, 0.4), error_m=0.004, **holds)
    miss = {"residual": np.array([0, left_m, 0]), "miss_m": left_m, "missed": left_m > 0.004}
    leg = Leg(Scene({"arm": HOLDING}, {}), "arm", 0, 20 * time_s)
    return SimpleNamespace(place=place, leg=leg, time_s=time_s, turn_rad=0, done=done, **miss)


@pytest.mark.parametrize(
    ("grasp_m", "end_m", "blamed_m"), [(0.015, 0.2, 0.015), (0.002, 0.2, 0.2), (0.015, 0.03, 0.03)]
)
def test_a_place_that_was_never_neared_is_blamed_on_a_miss_just_before(grasp_m, end_m, blamed_m):
    visited = [visit("grasp", 2, grasp_m, done=True), visit("end", 6, end_m, done=False)]
    failure = with_residual(Failure(6, Category.NO_ACTION, "It stopped.", ""), visited, "base")
    assert failure.correction.translation_m == (0, blamed_m, 0)


@pytest.mark.parametrize(
    ("category", "subgoal", "told", "move_m"),
    [
        (Category.NO_ACTION, None, Category.NO_ACTION, (0, 0.06, 0)),
        (Category.TRAJECTORY_DEVIATION, None, Category.TRAJECTORY_DEVIATION, (0, 0.06, 0)),
        (Category.INCORRECT_SEQUENCE, None, Category.INCORRECT_SEQUENCE, None),
        (Category.CONTACT_INSTABILITY, "grasp", Category.MISALIGNMENT, (0, 0.008, 0)),
    ],
)
def test_a_grasp_that_held_is_blamed_only_if_the_load_was_lost(category, subgoal, told, move_m):
    visited = [visit("grasp", 2, 0.008, done=False), visit("touch", 4, 0.06, done=False)]
    found = Failure(4, category, "", "", Correction("arm", subgoal=subgoal))
    failure = with_residual(found, visited, "base")
    assert (failure.category, failure.correction.translation_m) == (told, move_m)


@pytest.mark.parametrize("category", [Category.INCORRECT_SEQUENCE, Category.NO_ACTION])
@pytest.mark.parametrize(
    "later",
    [
        [visit("grasp", 6, 0.025, done=False, arm="other")],
        [visit("release", 4, 0, done=True), visit("touch", 6, 0.025, done=False)],
    ],
)
def test_a_sound_grasp_does_not_excuse_an_empty_hands_later_miss(category, later):
    visited = [visit("grasp", 2, 0.005, done=True), *later]
    failure = with_residual(Failure(9, category, "", ""), visited, "base")
    assert (failure.time_s, failure.category) == (6, Category.MISALIGNMENT)
    assert failure.correction.translation_m == (0, 0.025, 0)
