import numpy as np
import pytest

from kite_monitor.embedded.landmarks import Landmark, candidates
from kite_monitor.embedded.plan import plan
from roboretry_core.failure import Correction
from roboretry_core.wording import advise
from roboretry_vision.vocabulary import QUALITIES, Mention


@pytest.mark.parametrize(
    ("instruction", "steps"),
    [
        ("press the red button to turn on the fan", [("press", "red button", None, False)]),
        ("take the lid off the box", [("lift", "lid", None, False)]),
        ("grab the cube and raise it to the target", [("carry", "block", "target", False)]),
        ("pick up the cup and put it on the box", [("place", "cup", "box", False)]),
        ("close the lid of the box", [("close", "lid", None, False)]),
        ("twist the cap off the jar", [("turn", "cap", None, True)]),
        ("unscrew the cap", [("turn", "cap", None, True)]),
        ("turn off the left tap", [("turn", "left tap", None, False)]),
        ("turn the tap off", [("turn", "tap", None, False)]),
        ("push the red button, then dance", []),
        ("put the lego brick in the box", []),
        ("take the spanner out of the drawer", []),
        ("push the block to the target", []),
        ("press on the red button", [("press", "red button", None, False)]),
    ],
)
def test_an_instruction_becomes_steps(instruction, steps):
    assert [
        (step.verb, str(step.target), step.destination and str(step.destination), step.comes_off)
        for step in plan(instruction)
    ] == steps


@pytest.mark.parametrize(("place", "index"), [("bottom", 0), ("middle", 1), ("top", 2)])
def test_where_parts_stand_overrules_how_they_look(place, index):
    def looking_like(quality, z):
        qualities = np.where(np.array(QUALITIES) == quality, 0.9, 0.05)
        return Landmark("drawer", np.array([0.5, 0, z]), None, qualities, 1.0, 0.2)

    parts = [looking_like(*each) for each in [("middle", 0.1), ("top", 0.15), ("bottom", 0.2)]]
    assert next(iter(candidates(parts, Mention("drawer", place)))) is parts[index]


@pytest.mark.parametrize(
    ("correction", "advice"),
    [
        (Correction("arm", "door", "close"), "Close the door."),
        (Correction("arm", "box", "place"), "Place it on the box."),
        (Correction("left", "red baton", "release"), "With the left arm, release the red baton."),
        (
            Correction("arm", "left tap", "grasp", "base", (0.01, 0, 0), (0, 0, -0.5)),
            "Aim 1.0 cm forward from there, turn the wrist 29 degrees clockwise, "
            "and grasp the left tap.",
        ),
        (
            Correction("arm", "cap", "turn", "base", (0, 0, 0), (0, 0, 1.0)),
            "Turn the wrist 57 degrees anticlockwise, and turn the cap.",
        ),
    ],
)
def test_advice(correction, advice):
    assert advise(correction) == advice
