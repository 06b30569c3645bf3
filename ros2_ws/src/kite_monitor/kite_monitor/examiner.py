"""Measures a finished attempt. Recordings, live attempts and batch runs all come through here."""

from __future__ import annotations

from dataclasses import replace

from kite_monitor.alarms import AlarmsConfig, Watcher, replay
from kite_monitor.alarms.grippers import rescaled
from kite_monitor.alarms.signals import find_signals
from kite_monitor.config import MonitorConfig
from kite_monitor.diagnosis import measure
from kite_monitor.findings import Findings
from kite_monitor.locating.residual import Visit, stray_release, visits, with_residual
from kite_monitor.locating.sources import Sources
from kite_monitor.task.course import course_of
from kite_monitor.tracking import profile_for
from roboretry_core.failure import Category, Failure, Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

_LATE_HINT = (
    "An attempt may have begun before its recording, so a still arm is not held against it."
)


def as_calibrated(
    config: AlarmsConfig, profile: Profile | None, episode: Episode
) -> tuple[Episode, Profile | None]:
    """With each gripper on the calibration's scale, on which `examine` reads it."""
    return _scaled(Watcher(config, profile_for(episode, profile)), episode, profile)


def _scaled(
    watcher: Watcher, episode: Episode, profile: Profile | None
) -> tuple[Episode, Profile | None]:
    if profile is None:
        return episode, None
    scaled = profile.model_copy(update={"arms": watcher.profile.arms})
    return rescaled(episode, profile, scaled), scaled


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
    episode, profile = _scaled(watcher, episode, profile)
    watcher.check(episode.instruction)
    alarm = replay(watcher, episode)
    course = course_of(watcher.follower) if watcher.follower and not watcher.segment else None
    if course and episode.under_way and course.starts_late and not course.done:
        # The stages that it seems to have skipped may lie before the recording.
        course = None
        if alarm and find_signals(config.signals)[alarm.signal].needs_model:
            alarm = None

    places = watcher.task.places if watcher.task else None

    def visited() -> list[Visit]:
        return visits(places, Sources(monitor, profile).scene(episode)) if places else []

    def correct(failure: Failure) -> Failure:
        return with_residual(failure, visited(), watcher.profile.base_frame)

    def doubt() -> str:
        lets_go = places and any(it.kind == "release" for it in places.places)
        return stray_release(visited()) if lets_go else ""

    found = measure(episode, verdict, profile, course=course, correct=correct, doubt=doubt)
    found = replace(found, alarm=alarm, warnings=(*watcher.warnings, *watcher.crashes))
    idle = found.failure is not None and found.failure.category is Category.NO_ACTION
    if episode.under_way and idle and verdict is not Outcome.FAILURE:
        hints = (_LATE_HINT, *found.hints)
        return replace(found, outcome=Outcome.UNKNOWN, failure=None, hints=hints)
    return found
