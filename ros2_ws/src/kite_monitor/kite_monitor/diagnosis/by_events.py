"""Explains an attempt from gripper and motion events, where no object could be located."""

from __future__ import annotations

from collections.abc import Sequence

from kite_monitor.diagnosis.events import GRIPPER_KINDS
from kite_monitor.findings import Event, EventKind
from roboretry_core.failure import Category, Correction, Failure, Outcome

_BY_EVENT = {
    EventKind.DROP: (
        Category.CONTACT_INSTABILITY,
        "The gripper held something, then its fingers met: the object slipped out.",
        "Grasp the object deeper and nearer its centre before moving it.",
    ),
    EventKind.EMPTY_CLOSE: (
        Category.MISALIGNMENT,
        "The gripper closed on nothing.",
        "Line the gripper up with the object before closing.",
    ),
    EventKind.BLOCKED: (
        Category.MISALIGNMENT,
        "The tool ran into something and fell behind its commands.",
        "Approach clear of the obstacle.",
    ),
    EventKind.STALL: (
        Category.NO_ACTION,
        "The arm stopped before the task was done.",
        "Carry on to the next step of the task.",
    ),
}


def by_events(
    arm: str, timeline: Sequence[Event], verbs: Sequence[str], known: Outcome | None
) -> tuple[Outcome, Failure | None]:
    """Only a lost or missed grasp that no arm made good shows a failure by itself.

    `timeline` has every arm's events. Closing on nothing is normal before a press, or for an arm
    that only steadies something, so it counts only if a grasp was asked for and none came.
    """
    last_grasp = max((e.time_s for e in timeline if e.kind is EventKind.GRASP), default=-1.0)
    since = [event for event in timeline if event.arm == arm and event.time_s > last_grasp]
    # A door or a tap may be pushed as well as held, so those verbs say nothing of the fingers.
    verb = next((each for each in verbs if each in ("press", "lift", "place")), None)
    telling = [] if verb == "press" else [EventKind.DROP]
    if last_grasp < 0 and verb != "press" and (verb or known):
        telling.append(EventKind.EMPTY_CLOSE)
    if known:
        telling += [EventKind.BLOCKED, EventKind.STALL]
    for kind in telling:
        if event := next((event for event in since if event.kind is kind), None):
            subgoal = "grasp" if kind in GRIPPER_KINDS else None
            correction = Correction(arm, subgoal=subgoal)
            return Outcome.FAILURE, Failure(event.time_s, *_BY_EVENT[kind], correction)
    return Outcome.UNKNOWN, None
