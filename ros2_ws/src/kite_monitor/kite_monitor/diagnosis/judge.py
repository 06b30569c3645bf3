"""Joins each arm's events with the surveyed objects, and falls back on events alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kite_monitor.diagnosis.events import GRIPPER_KINDS, clock, find_events, resample
from kite_monitor.diagnosis.geometric import NEAR_M, Approach
from kite_monitor.diagnosis.intent import Intent
from kite_monitor.diagnosis.survey import Landmark, survey
from kite_monitor.diagnosis.views import View, look
from kite_monitor.findings import Event, EventKind, Findings
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure, Outcome
from roboretry_core.geometry import Pose
from roboretry_core.profile import SIM_PROFILE, Profile
from roboretry_core.sensing import ArmState, ArmTrack, Episode, Series, nearest

_LOOKS = 4
"""Instants of the approach that are surveyed, besides the first."""
_CLEARANCE_M = 0.035

Judgement = tuple[Outcome, Failure | None]


def measure(episode: Episode, verdict: Outcome | None, profile: Profile | None = None) -> Findings:
    """`verdict` is how the attempt is known to have ended, if anything says; it then stands."""
    known = None if verdict is Outcome.UNKNOWN else verdict
    intent = Intent.of(episode.instruction)
    arms = episode.arms or ({"arm": ArmTrack()} if episode.joints else {})
    events = {
        name: find_events(name, arm, episode.joints, episode.duration_s)
        for name, arm in arms.items()
    }
    timeline = tuple(sorted((e for each in events.values() for e in each), key=lambda e: e.time_s))
    if known in (Outcome.SUCCESS, Outcome.ERROR):
        return Findings(known, None, timeline)

    # An arm that waits while another works is not at fault.
    working = [name for name in arms if not _idle(events[name])] or list(arms)
    judgements, located = [], False
    for name in working:
        approach = _approach(episode, name, arms[name], intent, events[name], profile)
        located |= approach is not None
        judged = (
            approach.judge(known) if approach else _by_events(name, events[name], intent, known)
        )
        judgements.append(_frozen(name, judged, known, intent) if _idle(events[name]) else judged)

    hints = tuple(_hints(episode, intent, located))
    if failures := [failure for _, failure in judgements if failure]:
        return Findings(Outcome.FAILURE, min(failures, key=lambda f: f.time_s), timeline, hints)
    succeeded = any(outcome is Outcome.SUCCESS for outcome, _ in judgements)
    return Findings(
        known or (Outcome.SUCCESS if succeeded else Outcome.UNKNOWN), None, timeline, hints
    )


def _approach(
    episode: Episode,
    name: str,
    arm: ArmTrack,
    intent: Intent,
    events: Sequence[Event],
    profile: Profile | None,
) -> Approach | None:
    """None unless the cameras can locate what the instruction names.

    The embedded detector knows only the simulator's gripper and objects, and would invent them on
    any other robot.
    """
    if profile is None or profile.name != SIM_PROFILE:
        return None
    if not (arm.tool and arm.gripper and intent.verb and intent.target):
        return None
    times = clock(episode.duration_s)
    path = resample(arm.tool, times)[:, :3]
    views = list(_views(episode, arm.tool, arm.gripper, times[:1]))
    clear = times[: _steps_clear(path, views)]
    instants = np.unique(clear[np.linspace(0, len(clear) - 1, _LOOKS + 1).round().astype(int)])
    views += _views(episode, arm.tool, arm.gripper, instants[1:])
    landmarks = survey(views)
    candidates = [each for each in landmarks if each.kind == intent.target.kind]
    if not candidates:
        return None
    destination = _best(landmarks, intent)
    return Approach(name, profile.base_frame, intent, times, path, events, candidates, destination)


def _views(episode: Episode, tool: Series, gripper: Series, instants: Floats) -> Iterator[View]:
    for camera, footage in episode.cameras.items():
        times = footage.times
        for frame in footage.read(sorted({nearest(times, instant) for instant in instants})):
            pose = Pose.from_vector(tool.at(frame.time_s))
            if view := look(camera, frame, ArmState(pose, float(gripper.at(frame.time_s)))):
                yield view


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


def _by_events(
    arm: str, events: Sequence[Event], intent: Intent, known: Outcome | None
) -> Judgement:
    """With no object located, only a lost or missed grasp that was never made good shows failure.

    Closing on nothing is normal before a press, so it counts only if a grasp was asked for.
    """
    last_grasp = max((e.time_s for e in events if e.kind is EventKind.GRASP), default=-1.0)
    since = [event for event in events if event.time_s > last_grasp]
    telling = [EventKind.DROP]
    if last_grasp < 0 and (intent.verb == "grasp" or (known and intent.verb is None)):
        telling.append(EventKind.EMPTY_CLOSE)
    if known:
        telling += [EventKind.BLOCKED, EventKind.STALL]
    for kind in telling:
        if event := next((event for event in since if event.kind is kind), None):
            subgoal = "grasp" if kind in GRIPPER_KINDS else None
            correction = Correction(arm, subgoal=subgoal)
            return Outcome.FAILURE, Failure(event.time_s, *_BY_EVENT[kind], correction)
    return Outcome.UNKNOWN, None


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
