"""Judges an attempt: by geometry where objects can be located, by its successes, or by events."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from kite_monitor.diagnosis.by_course import by_course
from kite_monitor.diagnosis.by_events import by_events
from kite_monitor.diagnosis.events import clock, find_events
from kite_monitor.diagnosis.geometric import by_geometry
from kite_monitor.diagnosis.hands import Hand
from kite_monitor.diagnosis.locator import Locator
from kite_monitor.embedded.plan import plan
from kite_monitor.findings import Event, EventKind, Findings
from kite_monitor.task import Course
from kite_monitor.tracking.sight import shipped_detector
from roboretry_core.failure import Failure, Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode
from roboretry_vision.detector import EmbeddedDetector

_UNDONE_HINT = "The task looked done at one time, but the attempt ended unlike its successes."
_NEAR_HINT = "The attempt is neither plainly like the task's successes nor plainly unlike them."


def measure(
    episode: Episode,
    verdict: Outcome | None,
    profile: Profile | None = None,
    detector: EmbeddedDetector | None = None,
    course: Course | None = None,
) -> Findings:
    """`verdict` is how the attempt is known to have ended, if anything says; it then stands.

    `detector` takes the place of the shipped one. It is used on the simulator's robots alone, since
    it would invent its gripper and objects on any other.
    """
    known = None if verdict is Outcome.UNKNOWN else verdict
    events = find_events(episode, profile)
    timeline = tuple(sorted((e for each in events.values() for e in each), key=lambda e: e.time_s))
    if known in (Outcome.SUCCESS, Outcome.ERROR):
        return Findings(known, None, timeline, course=course)

    if profile and profile.uses_embedded_detector:
        eyes = detector or shipped_detector()
        if located := _by_geometry(episode, events, profile.base_frame, eyes, known):
            return Findings(*located, timeline, course=course)

    if course and (outcome := known or course.outcome) is not Outcome.UNKNOWN:
        failure = by_course(course, list(events)) if outcome is Outcome.FAILURE else None
        return Findings(outcome, failure, timeline, course=course)
    if course and course.done:
        return Findings(Outcome.UNKNOWN, None, timeline, (_UNDONE_HINT,), course)

    first = by_events(episode, events, known)
    outcome = Outcome.FAILURE if first else known or Outcome.UNKNOWN
    hints = (_NEAR_HINT,) if course else tuple(_hints(episode, timeline))
    return Findings(outcome, first, timeline, hints, course)


def _by_geometry(
    episode: Episode,
    events: Mapping[str, Sequence[Event]],
    base_frame: str,
    detector: EmbeddedDetector,
    known: Outcome | None,
) -> tuple[Outcome, Failure | None] | None:
    """None unless every tool was tracked throughout and the cameras locate what was asked for."""
    times, steps = clock(episode.duration_s), plan(episode.instruction)
    tracked = [Hand.of(name, arm, times, events[name]) for name, arm in episode.arms.items()]
    hands = [hand for hand in tracked if hand]
    if not (steps and hands) or len(hands) < len(tracked):
        return None
    return by_geometry(steps, hands, Locator(episode, hands, detector), base_frame, known)


def _hints(episode: Episode, timeline: Sequence[Event]) -> Iterator[str]:
    arms = episode.arms.values()
    if not episode.joints and not arms:
        yield "Joint states, with the gripper's, would show missed grasps, drops and stalls."
    elif not any(arm.gripper and arm.gripper_calibrated for arm in arms):
        yield (
            "A robot profile (--profile) with the gripper's joint and range would tell a grasp "
            "from a miss."
        )
    elif any(event.kind is EventKind.CLOSE for event in timeline):
        yield (
            "A gripper closed part of the way, or all but shut, so its opening does not tell "
            "whether it held anything."
        )
    yield "The task's successes (`roboretry calibrate`, then --calibration) would tell more."
    if not episode.instruction:
        yield "The task in words (--instruction) would say what the robot should have done."
    if arms:
        yield (
            "No correction was measured: that needs the tool's pose on /tf, and calibrated cameras "
            "that see the simulator's gripper and objects."
        )
