"""A failure and its slot, in the operator's words."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from roboretry.console.reading import read_correction
from roboretry.console.rewording import with_move
from roboretry_core.errors import InputError
from roboretry_core.failure import Correction, Failure, FailureSlot
from roboretry_core.profile import Profile
from roboretry_core.text import one_line

MAX_TEXT = 2000
"""Characters, of a description or of advice."""
_BLANK_IMAGE = (96, 96, 3)


def typed(text: str, what: str) -> str:
    """What a person typed, as one clean line."""
    if len(text) > MAX_TEXT:
        raise InputError(f"the {what} has {len(text)} characters, and may have {MAX_TEXT}")
    return one_line(text)


@dataclass(frozen=True)
class Account:
    """What is known of a failed attempt. The monitor may have found no failure, or made no slot."""

    failure: Failure | None
    slot: FailureSlot | None

    def reworded(
        self,
        advice: str,
        description: str,
        instruction: str,
        robot: Profile,
        move: Correction | None = None,
    ) -> Account:
        """Itself if nothing changes. An empty text stands for the one that it has.

        New advice replaces the measured correction, and a description that could contradict it.
        `move` gives an arm, a translation and a turn, in place of those in the words.
        """
        was = self.failure or self.slot or _blank_slot(robot)
        advice = typed(advice, "advice") or was.advice
        description = typed(description, "description") or was.description
        kept = one_line(description) == one_line(was.description)
        correction = was.correction
        if move:
            advice = typed(with_move(advice, move, robot.arms), "advice")
        if one_line(advice) != one_line(was.advice):
            correction = read_correction(
                advice, robot.base_frame, instruction, robot.arms, was.correction
            )
            if move:  # It stands even beside words that are not understood.
                words = with_move("", move, robot.arms)
                alone = read_correction(words, robot.base_frame, arms=robot.arms) or Correction()
                told = correction or Correction()
                correction = replace(alone, arm=move.arm, target=told.target, subgoal=told.subgoal)
            if kept and not _still_holds(description, was.correction, correction):
                description = ""
        elif kept:
            return self
        slot = self.slot or _blank_slot(robot)
        return Account(
            self.failure
            and replace(
                self.failure, description=description, advice=advice, correction=correction
            ),
            replace(slot, description=description, advice=advice, correction=correction),
        )


def _still_holds(description: str, measured: Correction | None, said: Correction | None) -> bool:
    """Whether it gives no measurement, and is about the same arm and object."""
    before, after = measured or Correction(), said or Correction()
    same = after.arm in (None, before.arm) and after.target == before.target
    return same and not re.search(r"\d", description)


def _blank_slot(robot: Profile) -> FailureSlot:
    """All zeros, as in the paper's row with text alone."""
    return FailureSlot(
        images={name: np.zeros(_BLANK_IMAGE, np.uint8) for name in robot.cameras},
        description="",
        advice="",
        states=np.zeros((robot.horizon, robot.state_width)),
        actions=np.zeros((robot.horizon, robot.action_width)),
        valid_steps=0,
    )
