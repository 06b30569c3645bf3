"""Judges an attempt: by geometry where objects can be located, by its successes, or by events."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from kite_monitor.diagnosis.by_course import by_course
from kite_monitor.diagnosis.by_events import by_events
from kite_monitor.diagnosis.events import clock, find_events
from kite_monitor.diagnosis.geometric import by_geometry
from kite_monitor.diagnosis.hands import Hand
from kite_monitor.diagnosis.locator import ObjectLocator
from kite_monitor.embedded.plan import plan
from kite_monitor.findings import Event, EventKind, Findings
from kite_monitor.task import Course, Way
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
    correct: Callable[[Failure], Failure] = lambda failure: failure,
    doubt: Callable[[], str] = str,
) -> Findings:
    """`verdict` is how the attempt is known to have ended, if anything says; it then stands.

    `detector` takes the place of the shipped one. It is used on the simulator's robots alone, since
    it would invent its gripper and objects on any other. `correct` adds the residual to a failure
    that was not found by geometry, and `doubt` says what speaks against such a success.
    """
    known = None if verdict is Outcome.UNKNOWN else verdict
    events = find_events(episode, profile)
    timeline = tuple(sorted((e for each in events.values() for e in each), key=lambda e: e.time_s))
    if known in (Outcome.SUCCESS, Outcome.ERROR):
        return Findings(known, None, timeline, course=course)

    steps = plan(episode.instruction)
    if profile and steps and (locator := locator_for(episode, profile, detector, events)):
        located = by_geometry(steps, locator.hands, locator, profile.base_frame, known)
        if located:
            return Findings(*located, timeline, course=course)

    seen = course and not course.standings[-1].lacks
    looks_done = course and seen and not known and course.outcome is Outcome.SUCCESS
    if course and looks_done and (why := _lost_load(course) or doubt()):
        hint = f"The attempt ended as successes do, but {why}."
        return Findings(Outcome.UNKNOWN, None, timeline, (hint,), course)
    if course and seen and (outcome := known or course.outcome) is not Outcome.UNKNOWN:
        failure = correct(by_course(course, list(events))) if outcome is Outcome.FAILURE else None
        return Findings(outcome, failure, timeline, course=course)
    if course and seen and course.done:
        return Findings(Outcome.UNKNOWN, None, timeline, (_UNDONE_HINT,), course)

    first = by_events(episode, events, known)
    outcome = Outcome.FAILURE if first else known or Outcome.UNKNOWN
    hints = (_NEAR_HINT,) if seen else tuple(_hints(episode, timeline))
    return Findings(outcome, first and correct(first), timeline, hints, course)


def _lost_load(course: Course) -> str:
    """An arm may go through the last moves with an empty hand, which a picture hardly shows."""
    what = {Way.MISSED: "closed on nothing", Way.DROPPED: "lost what it held"}.get(
        course.setback.way
    )
    early = course.done_s is not None and course.wrong_s < course.done_s
    return f"at {course.wrong_s:.1f} s the gripper {what}" if what and early else ""


def locator_for(
    episode: Episode,
    profile: Profile | None,
    detector: EmbeddedDetector | None = None,
    events: Mapping[str, Sequence[Event]] | None = None,
) -> ObjectLocator | None:
    """None unless the embedded detector serves the robot, and every tool was tracked throughout."""
    if not (profile and profile.uses_embedded_detector):
        return None
    times, events = clock(episode.duration_s), events or find_events(episode, profile)
    tracked = [Hand.of(name, arm, times, events[name]) for name, arm in episode.arms.items()]
    hands = [hand for hand in tracked if hand]
    if not hands or len(hands) < len(tracked):
        return None
    return ObjectLocator(episode, hands, detector or shipped_detector())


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
            "No correction was measured: that needs the tool's pose, from /tf or a URDF, and "
            "successes of this task."
        )
