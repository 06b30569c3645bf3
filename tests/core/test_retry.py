import numpy as np
import pytest

from roboretry.retry.loop import retry
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Category, Correction, Failure, Outcome, make_slot
from roboretry_core.sensing import ArmTrack, Episode, Series
from roboretry_core.wording import advise

FAILURE, SUCCESS = Outcome.FAILURE, Outcome.SUCCESS


class Cell:
    """Gives these outcomes in turn; each failure's slot is a name."""

    def __init__(self, *outcomes):
        self.outcomes = outcomes

    def attempt(self, index, slots):
        self.index = index
        if self.outcomes[index] is Outcome.ERROR:
            raise RoboretryError("the camera died")
        return self.outcomes[index]

    def diagnose(self):
        return "why", f"slot{self.index}"


def test_each_retry_has_the_last_two_slots_within_the_budget():
    attempts = list(retry(Cell(*[FAILURE] * 9), budget=4))
    assert [attempt.slots for attempt in attempts] == [
        (),
        ("slot0",),
        ("slot0", "slot1"),
        ("slot1", "slot2"),
    ]


@pytest.mark.parametrize("last", [SUCCESS, Outcome.UNKNOWN, Outcome.ERROR])
def test_only_a_failure_is_retried_or_becomes_a_slot(last):
    _, second = retry(Cell(FAILURE, last, SUCCESS), budget=3)
    assert (second.outcome, second.failure, second.slot) == (last, None, None)
    assert second.error == ("the camera died" if last is Outcome.ERROR else None)


def test_a_shared_first_attempt_counts_and_lends_its_slot():
    cell = Cell(FAILURE, FAILURE, FAILURE, SUCCESS)
    later = list(retry(cell, 3, list(retry(cell, 1))))
    assert [(attempt.index, attempt.slots[0]) for attempt in later] == [(1, "slot0"), (2, "slot0")]


@pytest.mark.parametrize(("time_s", "first", "valid"), [(0.5, 5, 10), (1.7, 17, 3), (2.0, 19, 1)])
def test_a_two_arm_slot_runs_forward_from_the_failure(time_s, first, valid):
    times = np.arange(21) / 10
    arm = ArmTrack(
        tool=Series(times, np.column_stack([times, np.zeros((21, 5)), np.ones(21)])),
        gripper=Series(times, np.ones(21)),
        actions=Series(times[:-1], np.outer(np.arange(20), np.ones(7))),
    )
    episode = Episode("", 2, {}, {"left": arm, "right": arm})
    slot = make_slot(episode, Failure(time_s, Category.MISALIGNMENT, "", ""), horizon=10)
    assert (slot.states.shape, slot.actions.shape, slot.valid_steps) == ((10, 16), (10, 14), valid)
    assert (slot.states[0, 8], slot.actions[0, 7]) == (first / 10, first)
    assert not slot.actions[valid:].any()


def test_advice_repeats_the_correction_in_words():
    correction = Correction(target="red cup", subgoal="grasp", translation_m=(-0.02, 0.001, 0.013))
    assert advise(correction) == "Aim 2.0 cm back and 1.3 cm up from there, and grasp the red cup."
