"""Blames a step on a part with a joint, which stays where one hold leaves it for the next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kite_monitor.diagnosis.blame import Goal, Mistake
from kite_monitor.diagnosis.contact import Contact
from kite_monitor.diagnosis.events import RATE_HZ
from kite_monitor.diagnosis.hands import Grip, Hand
from kite_monitor.diagnosis.holding import LIFT_M, full_turn
from kite_monitor.embedded.plan import Step
from kite_monitor.findings import EventKind
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category

VERBS = ("turn", "open", "close")
_AMPLE = 3 * RATE_HZ
"""Samples. A hand that got its chance later than this before the end only ran out of time."""
_AS_FAR_M, _AS_FAR_RAD = 0.005, 0.1
_FREED = 0.83
"""The share of a full turn after which a thing may come off."""


def blame_holds(step: Step, contact: Contact, grips: Sequence[Grip]) -> Mistake | None:
    """The work, if the hand ends with a firm hold and had time; else the first hold that it lost.

    None if no hold moved the part, so that the fault lies before them.
    """
    hand = contact.hand
    moving = [grip for grip in grips if hand.stirred(grip) is not None]
    lost = next(filter(None, (_lost(contact, grip) for grip in moving)), None)
    if moving and grips[-1].ending is None and hand.firm(grips[-1])[-1]:
        short = _turn if step.verb == "turn" else _swing
        began, mistake = short(step, contact, grips)
        if hand.last - began >= _AMPLE:
            return mistake
    return lost


def _lost(contact: Contact, grip: Grip) -> Mistake | None:
    """How a hold that had moved the part came to an end, if it did."""
    hand, mention = contact.hand, contact.mention
    firm, stirred = hand.firm(grip), hand.stirred(grip) or grip.start
    if not firm[stirred - grip.start :].any():
        return None
    held = stirred - grip.start + int(firm[stirred - grip.start :].argmax())
    if not firm[held:].all() or grip.ending is EventKind.DROP:
        index = min(grip.start + held + int(np.append(firm[held:], False).argmin()), grip.end)
        phrase = f"lost its hold of the {mention}"
        if contact.off_centre(grip.start):
            phrase += f", after closing {contact.goal.missed_by(grip.start)}"
        return Mistake(index, Category.CONTACT_INSTABILITY, phrase, contact.goal)
    if grip.ending:
        phrase = f"let go of the {mention} too soon"
        return Mistake(grip.end, Category.INCORRECT_SEQUENCE, phrase, contact.goal)
    return None


def _firm_samples(hand: Hand, grips: Sequence[Grip]) -> list[int]:
    return [grip.start + int(at) for grip in grips for at in np.flatnonzero(hand.firm(grip))]


def _furthest(amounts: Floats, slack: float, samples: Sequence[int], last: Grip) -> int:
    """Which of the samples first had the part about as far as it got: of the last hold, if any."""
    far = amounts >= amounts.max() - slack
    lately = far & (np.array(samples) >= last.start)
    return int((lately if lately.any() else far).argmax())


def _turn(step: Step, contact: Contact, grips: Sequence[Grip]) -> tuple[int, Mistake]:
    """When what is left to do first fell due, and how far it got."""
    hand, mention = contact.hand, step.target
    turning = np.zeros(hand.last + 1)
    for grip in grips:
        turning[grip.held][1:] = np.diff(hand.headings[grip.held])
    samples = _firm_samples(hand, grips)
    turned = np.cumsum(turning)[samples]
    whole = full_turn(step, float(turned[np.abs(turned).argmax()]))
    onward = turned * np.sign(whole)
    freed = onward > _FREED * np.pi
    if step.comes_off and freed[-1]:
        index = samples[int(freed.argmax())]
        goal = Goal(hand, "lift", mention, contact.aim + np.array([0, 0, LIFT_M]))
        phrase = f"turned the {mention} free but did not lift it off"
        return index, Mistake(index, Category.TRAJECTORY_DEVIATION, phrase, goal)
    best = _furthest(onward, _AS_FAR_RAD, samples, grips[-1])
    heading = float(hand.headings[samples[best]] + whole - turned[best])
    goal = Goal(hand, "turn", mention, contact.target.aim("turn"), heading)
    phrase = f"turned the {mention} by only {abs(np.degrees(turned[best])):.0f} degrees"
    return samples[0], Mistake(samples[best], Category.ROTATION_ERROR, phrase, goal)


def _swing(step: Step, contact: Contact, grips: Sequence[Grip]) -> tuple[int, Mistake]:
    """The same for opening or closing. Nothing says where the part's travel ends."""
    hand = contact.hand
    samples = _firm_samples(hand, grips)
    moved = np.linalg.norm(hand.path[samples] - hand.path[samples[0]], axis=1)
    best = _furthest(moved, _AS_FAR_M, samples, grips[-1])
    phrase = f"moved the {step.target} {moved[best] * 100:.1f} cm, which did not {step.verb} it"
    goal = contact.goal if len(grips) > 1 else Goal(hand, step.verb, step.target)
    return samples[0], Mistake(samples[best], Category.TRAJECTORY_DEVIATION, phrase, goal)
