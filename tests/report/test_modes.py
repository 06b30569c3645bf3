"""Which heaps of failures are one mode."""

from types import SimpleNamespace

import numpy as np
import pytest

from roboretry.overview import modes
from roboretry.overview.traits import TIGHTER, Rank, Trait
from roboretry_core.failure import Category, Correction, Failure


class Missed:
    def __init__(self, forward_m, step):
        move = Correction("arm", translation_m=(forward_m, 0, 0))
        self.failure = Failure(1, Category.TRAJECTORY_DEVIATION, "", "", move)
        progress = SimpleNamespace(way="strayed", wrong_step=step, steps="abcdef")
        self.diagnosis = SimpleNamespace(failure=self.failure, progress=progress)
        self.parts = SimpleNamespace(arrays=dict)
        self.summary = SimpleNamespace(task="", instruction="")
        self.outcome = modes.Outcome.FAILURE


@pytest.mark.parametrize(
    ("forward_m", "step", "sizes"), [(0.05, 0, [11]), (-0.05, 0, [6, 5]), (0.05, 4, [6, 5])]
)
def test_heaps_are_joined_unless_their_step_or_their_direction_differs(
    monkeypatch, forward_m, step, sizes
):
    tighter = np.array([-3.0] * 6 + [-9.0] * 5)
    traits = {Trait(Rank.GRASP, f"the gripper {TIGHTER}", ""): tighter}
    monkeypatch.setattr(modes, "traits_of", lambda failures, successes: traits)
    failures = [Missed(0.03, 0) for _ in range(6)] + [Missed(forward_m, step) for _ in range(5)]
    assert [len(it.members) for it in modes.find_modes(failures)] == sizes
