"""Joins each arm's events with the surveyed objects, and falls back on events alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from kite_monitor.diagnosis.by_events import by_events
from kite_monitor.diagnosis.events import clock, covered, find_events, resample
from kite_monitor.diagnosis.geometric import NEAR_M, Approach
from kite_monitor.diagnosis.intent import Intent
from kite_monitor.diagnosis.survey import Landmark, survey
from kite_monitor.diagnosis.views import View, look
from kite_monitor.findings import Event, EventKind, Findings
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure, Outcome
from roboretry_core.geometry import Pose
from roboretry_core.profile import EMPTY_BELOW, SIM_PROFILE, Profile
from roboretry_core.sensing import ArmState, ArmTrack, Episode, nearest
from roboretry_vision.detector import EmbeddedDetector

_LOOKS = 4
"""Instants of the approach that are surveyed, besides the first."""
_CLEARANCE_M = 0.035

Judgement = tuple[Outcome, Failure | None]


def measure(
    episode: Episode,
    verdict: Outcome | None,
    profile: Profile | None = None,
    detector: EmbeddedDetector | None = None,
) -> Findings:
    """`verdict` is how the attempt is known to have ended, if anything says; it then stands.

    `detector` takes the place of the shipped one. It is used on the simulator's robot alone, since
    it would invent its gripper and objects on any other.
    """
    known = None if verdict is Outcome.UNKNOWN else verdict
    intent = Intent.of(episode.instruction)
    arms = episode.arms or ({"arm": ArmTrack()} if episode.joints else {})
    events = {
        name: find_events(name, arm, episode, _empty_below(profile, name))
        for name, arm in arms.items()
    }
    timeline = tuple(sorted((e for each in events.values() for e in each), key=lambda e: e.time_s))
    if known in (Outcome.SUCCESS, Outcome.ERROR):
        return Findings(known, None, timeline)

    # An arm that waits while another works is not at fault.
    working = [name for name in arms if not _idle(events[name])] or list(arms)
    judgements, located = [], False
    for name in working:
        approach = None
        if profile and profile.name == SIM_PROFILE:
            eyes = detector or _shipped_detector()
            approach = _approach(episode, name, intent, events[name], profile.base_frame, eyes)
        located |= approach is not None
        judged = approach.judge(known) if approach else by_events(name, timeline, intent, known)
        judgements.append(_frozen(name, judged, known, intent) if _idle(events[name]) else judged)

    hints = tuple(_hints(episode, intent, located))
    if failures := [failure for _, failure in judgements if failure]:
        return Findings(Outcome.FAILURE, min(failures, key=lambda f: f.time_s), timeline, hints)
    succeeded = any(outcome is Outcome.SUCCESS for outcome, _ in judgements)
    return Findings(
        known or (Outcome.SUCCESS if succeeded else Outcome.UNKNOWN), None, timeline, hints
    )


@cache
def _shipped_detector() -> EmbeddedDetector:
    return EmbeddedDetector()


def _empty_below(profile: Profile | None, name: str) -> float:
    arm = profile.arms.get(name) if profile else None
    return arm.gripper.empty_below if arm and arm.gripper else EMPTY_BELOW


def _approach(
    episode: Episode,
    name: str,
    intent: Intent,
    events: Sequence[Event],
    base_frame: str,
    detector: EmbeddedDetector,
) -> Approach | None:
    """None unless the tool was tracked throughout and the cameras locate what was asked for."""
    arm, times = episode.arms.get(name, ArmTrack()), clock(episode.duration_s)
    tool, gripper = arm.tool, arm.gripper
    if not (tool and gripper and intent.verb and intent.target):
        return None
    if not (covered(tool, times) & covered(gripper, times)).all():
        return None

    def views_at(instants: Floats) -> Iterator[View]:
        for camera, footage in episode.cameras.items():
            stamps = footage.times
            for frame in footage.read(sorted({nearest(stamps, instant) for instant in instants})):
                pose, opening = Pose.from_vector(tool.at(frame.time_s)), gripper.at(frame.time_s)
                if view := look(camera, frame, ArmState(pose, float(opening)), detector):
                    yield view

    path, views = resample(tool, times)[:, :3], list(views_at(times[:1]))
    clear = times[: _steps_clear(path, views)]
    instants = np.unique(clear[np.linspace(0, len(clear) - 1, _LOOKS + 1).round().astype(int)])
    landmarks = survey([*views, *views_at(instants[1:])])
    candidates = [each for each in landmarks if each.kind == intent.target.kind]
    if not candidates:
        return None
    destination = _best(landmarks, intent)
    return Approach(name, base_frame, intent, times, path, events, candidates, destination)


def _steps_clear(path: Floats, opening_views: Sequence[View]) -> int:
    """How many samples pass before the tool may have disturbed something; at least one."""
    standing = [each.top for each in survey(opening_views) if each.kind != "target"]
    offsets = path[:, None] - np.reshape(standing, (-1, 3))
    close = (np.linalg.norm(offsets[..., :2], axis=2) < 2 * NEAR_M) & (
        offsets[..., 2] < _CLEARANCE_M
    )
    low = close.any(axis=1) | (path[:, 2] < path[:, 2].min() + _CLEARANCE_M)
    return max(1, int(low.argmax()))


def _best(landmarks: Sequence[Landmark], intent: Intent) -> Landmark | None:
    if (wanted := intent.destination) is None:
        return None
    alike = [each for each in landmarks if each.kind == wanted.kind]
    return max(alike, key=lambda each: each.match(wanted), default=None)


def _idle(events: Sequence[Event]) -> bool:
    """A stall from the very start is reported only if it lasts to the end."""
    return any(event.kind is EventKind.STALL and event.time_s == 0 for event in events)


def _frozen(arm: str, judged: Judgement, known: Outcome | None, intent: Intent) -> Judgement:
    """A still arm has failed only if it had something to do."""
    if not (known or intent.verb):
        return Outcome.UNKNOWN, None
    failure = judged[1] or Failure(0, Category.NO_ACTION, "", "Start the task.", Correction(arm))
    story = "The arm never moved."
    return Outcome.FAILURE, replace(
        failure, time_s=0.0, category=Category.NO_ACTION, description=story
    )


def _hints(episode: Episode, intent: Intent, located: bool) -> Iterator[str]:
    arms = episode.arms.values()
    if located:
        return
    if not episode.joints and not arms:
        yield "Joint states, with the gripper's, would show missed grasps, drops and stalls."
    elif not any(arm.gripper and arm.gripper_calibrated for arm in arms):
        yield (
            "A robot profile (--profile) with the gripper's joint and range would tell a grasp "
            "from a miss."
        )
    if not episode.instruction:
        yield "The task in words (--instruction) would say what the robot should have done."
    if arms:
        yield (
            "No correction was measured: that needs the tool's pose on /tf, and calibrated cameras "
            "that see the simulator's gripper and objects."
        )
