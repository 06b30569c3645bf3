"""Measures a finished attempt. Recordings, live attempts and batch runs all come through here."""

from __future__ import annotations

from dataclasses import replace

from kite_monitor.alarms import AlarmsConfig, Watcher, replay
from kite_monitor.alarms.signals import find_signals
from kite_monitor.config import MonitorConfig
from kite_monitor.diagnosis import measure
from kite_monitor.findings import Findings
from kite_monitor.locating.residual import visits, with_residual
from kite_monitor.locating.sources import Sources
from kite_monitor.task.course import course_of
from kite_monitor.tracking import profile_for
from roboretry_core.failure import Category, Failure, Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

_LATE_HINT = (
    "An attempt may have begun before its recording, so a still arm is not held against it."
)


def examine(
    config: AlarmsConfig,
    profile: Profile | None,
    episode: Episode,
    verdict: Outcome | None = None,
    monitor: MonitorConfig | None = None,
) -> Findings:
    """The alarms as they would have come live, and then the diagnosis with hindsight.

    `verdict` is how the attempt is known to have ended, if anything says; it then stands.
    `monitor` names the detector, if one is to locate the task's objects.
    """
    if verdict is Outcome.ERROR:
        return measure(episode, verdict, profile)
    watcher = Watcher(config, profile_for(episode, profile), remember=True)
    watcher.check(episode.instruction)
    alarm = replay(watcher, episode)
    course = course_of(watcher.follower) if watcher.follower and not watcher.segment else None
    if course and episode.under_way and course.starts_late and not course.done:
        # The stages that it seems to have skipped may lie before the recording.
        course = None
        if alarm and find_signals(config.signals)[alarm.signal].needs_model:
            alarm = None

    def correct(failure: Failure) -> Failure:
        if not (watcher.task and (places := watcher.task.places)):
            return failure
        visited = visits(places, Sources(monitor, profile).scene(episode))
        return with_residual(failure, visited, watcher.profile.base_frame)

    found = measure(episode, verdict, profile, course=course, correct=correct)
    found = replace(found, alarm=alarm, warnings=(*watcher.warnings, *watcher.crashes))
    idle = found.failure is not None and found.failure.category is Category.NO_ACTION
    if episode.under_way and idle and verdict is not Outcome.FAILURE:
        hints = (_LATE_HINT, *found.hints)
        return replace(found, outcome=Outcome.UNKNOWN, failure=None, hints=hints)
    return found
