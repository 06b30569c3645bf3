"""Explains an attempt by where the tools went, relative to the objects that the cameras located."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product, takewhile
from math import prod

import numpy as np

from kite_monitor.diagnosis.events import RATE_HZ
from kite_monitor.diagnosis.hands import Hand
from kite_monitor.diagnosis.hypothesis import Hypothesis
from kite_monitor.diagnosis.locator import ObjectLocator
from kite_monitor.embedded.landmarks import candidates
from kite_monitor.embedded.plan import Step
from roboretry_core.failure import Category, Failure, Outcome

_FAILS_ANYWAY = {Outcome.FAILURE: 1.0, Outcome.UNKNOWN: 0.2, Outcome.SUCCESS: 0.001}
"""The chance that an attempt failed, given how it reads."""
_WRONG_OBJECT = 0.3
"""The odds of a policy's going to the wrong object, against the right one."""
_DOUBTFUL = 0.05
"""The odds of another reading that leave the outcome unknown."""
_MOST_READINGS = 27
_CUT_SHORT_S = 0.5


def by_geometry(
    steps: Sequence[Step],
    hands: Sequence[Hand],
    locator: ObjectLocator,
    frame: str,
    known: Outcome | None,
) -> tuple[Outcome, Failure | None] | None:
    """None if it gets to a step whose object was not located. Else it explains a known failure.

    Look-alikes give several readings. In hindsight, one in which all went well is unlikely.
    """
    wanted = [step.target for step in steps if step.arm == steps[0].arm]
    scene = locator.locate(wanted + [step.destination for step in steps if step.destination])
    asked, steps = steps, list(takewhile(lambda step: candidates(scene, step.target), steps))
    if not steps:
        return None
    options = [list(candidates(scene, step.target).items())[:3] for step in steps]
    doers = [_doer(step, hands) for step in steps]
    readings = []
    for choice in islice(product(*options), _MOST_READINGS):
        targets = [landmark for landmark, _ in choice]
        if len(set(targets)) >= len({step.target for step in steps}):
            reading = Hypothesis(steps, doers, targets, scene, locator).read()
            odds = prod(odds for _, odds in choice)
            odds *= _WRONG_OBJECT if reading.mistake.category is Category.INCORRECT_TARGET else 1
            readings.append((odds * (_FAILS_ANYWAY[reading.outcome] if known else 1), reading))
    if not readings:
        return None
    odds, best = max(readings, key=lambda each: each[0])
    if len(steps) < len(asked) and best.outcome is Outcome.SUCCESS:
        return None
    failure = best.mistake.failure(frame, name_arm=len(hands) > 1)
    if known:
        return Outcome.FAILURE, failure
    rivals = sum(each for each, reading in readings if reading.outcome is not best.outcome)
    cut_short = hands[0].last - best.mistake.index < _CUT_SHORT_S * RATE_HZ
    if rivals > _DOUBTFUL * odds or (best.outcome is Outcome.FAILURE and cut_short):
        return Outcome.UNKNOWN, None
    return best.outcome, failure if best.outcome is Outcome.FAILURE else None


def _doer(step: Step, hands: Sequence[Hand]) -> Hand:
    """The arm that the step names, or else the one that moves the most."""
    named = [hand for hand in hands if hand.arm == step.arm]
    return max(named or hands, key=lambda hand: float(np.ptp(hand.path, axis=0).sum()))
