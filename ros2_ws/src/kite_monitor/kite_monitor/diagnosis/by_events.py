"""Explains an attempt from gripper and motion events, where no object could be located."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kite_monitor.diagnosis.events import GRIPPER_KINDS
from kite_monitor.embedded.plan import verbs
from kite_monitor.findings import Event, EventKind
from kite_monitor.tracking.hand import PARTLY_CLOSED
from roboretry_core.failure import Category, Correction, Failure, Outcome
from roboretry_core.sensing import ArmTrack, Episode

_BY_EVENT = {
    EventKind.DROP: (
        Category.CONTACT_INSTABILITY,
        "The {side}gripper held something, then its fingers met: the object slipped out.",
        "Grasp the object deeper and nearer its centre before moving it.",
    ),
    EventKind.EMPTY_CLOSE: (
        Category.MISALIGNMENT,
        "The {side}gripper closed on nothing.",
        "Line the gripper up with the object before closing.",
    ),
    EventKind.BLOCKED: (
        Category.MISALIGNMENT,
        "The {side}tool ran into something and fell behind its commands.",
        "Approach clear of the obstacle.",
    ),
    EventKind.STALL: (
        Category.NO_ACTION,
        "The {side}arm stopped before the task was done.",
        "Carry on to the next step of the task.",
    ),
}
_NEVER_MOVED = "The {side}arm never moved."
_MET_AFTER_UNSEEN_START = (
    "The {side}gripper was partly closed when the recording began, then its fingers met: it lost "
    "what it held, or missed a grasp."
)


def by_events(
    episode: Episode, events: Mapping[str, Sequence[Event]], known: Outcome | None
) -> Failure | None:
    """The earliest failure of any arm. One that waits while another works is not at fault."""
    asked, failures = verbs(episode.instruction), []
    grasps = (it.time_s for own in events.values() for it in own if it.kind is EventKind.GRASP)
    last_grasp_s = max(grasps, default=-1.0)
    for arm in [name for name in events if not _idle(events[name])] or list(events):
        side = f"{arm} " if len(events) > 1 else ""
        if _idle(events[arm]):
            description, advice = _NEVER_MOVED.format(side=side), "Start the task."
            failure = Failure(0.0, Category.NO_ACTION, description, advice, Correction(arm))
            failures += [failure] if known or asked else []
        elif event := _telling_event(events[arm], last_grasp_s, asked, known):
            category, description, advice = _BY_EVENT[event.kind]
            if _may_be_a_drop(event, events[arm], episode.arms.get(arm, ArmTrack())):
                description = _MET_AFTER_UNSEEN_START
            correction = Correction(arm, subgoal="grasp" if event.kind in GRIPPER_KINDS else None)
            description = description.format(side=side)
            failures.append(Failure(event.time_s, category, description, advice, correction))
    return min(failures, key=lambda each: each.time_s, default=None)


def _telling_event(
    events: Sequence[Event], last_grasp_s: float, asked: Sequence[str], known: Outcome | None
) -> Event | None:
    """Only a lost or missed grasp that no arm made good shows a failure by itself.

    Closing on nothing is normal before a press, or for an arm that only steadies something, so it
    counts only if a grasp was asked for and none came.
    """
    # A later close may have made it good, for all that the sensors can tell.
    closes = [it.time_s for it in events if it.kind is EventKind.CLOSE and not known]
    since = [event for event in events if event.time_s > max([last_grasp_s, *closes])]
    # A door or a tap may be pushed as well as held, so those verbs say nothing of the fingers.
    verb = next((each for each in asked if each in ("press", "lift", "place")), None)
    telling = [] if verb == "press" else [EventKind.DROP]
    if last_grasp_s < 0 and verb != "press" and (verb or known):
        telling.append(EventKind.EMPTY_CLOSE)
    if known:
        telling += [EventKind.BLOCKED, EventKind.STALL]
    return next((event for kind in telling for event in since if event.kind is kind), None)


def _may_be_a_drop(event: Event, events: Sequence[Event], arm: ArmTrack) -> bool:
    """Whether an empty close is the first stroke of a hand that may have begun with a load."""
    first = next((it for it in events if it.kind in GRIPPER_KINDS), None)
    if event.kind is not EventKind.EMPTY_CLOSE or event is not first or arm.gripper_commands:
        return False
    return arm.gripper is not None and bool(arm.gripper.values[0] < PARTLY_CLOSED)


def _idle(events: Sequence[Event]) -> bool:
    """A stall from the very start is reported only if it lasts to the end."""
    return any(event.kind is EventKind.STALL and event.time_s == 0 for event in events)
