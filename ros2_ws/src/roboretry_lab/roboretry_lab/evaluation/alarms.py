"""Watches a tuple's first attempt, blind to its verdict, and retries it early on an alarm."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from kite_monitor.alarms import AlarmsConfig, Watcher
from kite_monitor.alarms.calibration import calibration_file
from kite_monitor.diagnosis import measure
from roboretry.retry.local_cell import LocalCell, explain_by_monitor
from roboretry.retry.loop import Attempt, retry
from roboretry_core.arrays import Floats
from roboretry_core.failure import Failure, Outcome, make_slot
from roboretry_core.profile import load_profile
from roboretry_core.sensing import Episode, Footage, Frame, Series
from roboretry_lab.evaluation.alarms_baselines import BASELINES, MONITOR, baseline_file, trace_all


@dataclass(frozen=True)
class Watched:
    record: dict[str, Any]
    """As JSON."""
    config: AlarmsConfig
    first: Attempt | None
    """The first attempt as it would have ended under monitor-early, if that was asked for."""


def method(config: AlarmsConfig) -> dict[str, Any]:
    """What decides the alarms. Settings that no watcher would take are refused here."""
    Watcher(config, load_profile())
    file = calibration_file(config)
    files = [file, *(baseline_file(file, name) for name in BASELINES)] if file else []
    digest = hashlib.sha256(b"".join(it.read_bytes() for it in files if it.exists())).hexdigest()
    return {"config": config.model_dump(mode="json"), "calibration": digest if files else None}


def watch(cell: LocalCell, config: AlarmsConfig, early: bool = False) -> Watched:
    """The cell's last attempt must have run its full length, and its world not been reset."""
    episode, profile, succeeded_s = cell.episode, cell.profile, cell.succeeded_s
    traced = trace_all(episode, profile, config)
    alarm = traced[MONITOR][1]
    record: dict[str, Any] = {
        "duration_s": episode.duration_s,
        "succeeded_s": succeeded_s,
        "alarms": {name: asdict(it) if it else None for name, (_, it) in traced.items()},
        "traces": {name: it.model_dump(exclude_defaults=True) for name, (it, _) in traced.items()},
    }
    whole = None
    if succeeded_s is None:
        # What the monitor says after an alarm, and with none. Other calibrations need both.
        whole = measure(episode, Outcome.FAILURE, profile).failure
        record["alarmed"] = _brief(whole)
        record["unalarmed"] = _brief(measure(episode, None, profile).failure)
        record["oracle"] = _brief(cell.world.oracle())
    if not early:
        return Watched(record, config, None)
    if alarm and alarm.time_s < (succeeded_s or episode.duration_s):
        episode = _until(episode, alarm.time_s)
        failure = measure(episode, Outcome.FAILURE, profile).failure
    elif succeeded_s is None:
        failure = whole
    else:
        return Watched(record, config, Attempt(0, Outcome.SUCCESS, ()))
    record["stopped"] = _brief(failure)
    slot = make_slot(episode, failure, profile.horizon) if failure else None
    return Watched(record, config, Attempt(0, Outcome.FAILURE, (), failure, slot))


def retry_early(cell: LocalCell, watched: Watched, budget: int) -> list[Attempt]:
    """The whole history under monitor-early."""
    assert watched.first is not None, "watch(early=True) gives the first attempt"
    history, before = [watched.first], (cell.watcher, cell.explain)
    cell.watcher, cell.explain = Watcher(watched.config, cell.profile), explain_by_monitor
    try:
        return [*history, *retry(cell, budget, history)]
    finally:
        cell.watcher, cell.explain = before


def _brief(failure: Failure | None) -> dict[str, Any] | None:
    if failure is None:
        return None
    residual = failure.correction.translation_m if failure.correction else None
    return {"time_s": failure.time_s, "category": failure.category.value, "residual_m": residual}


def _until(episode: Episode, end_s: float) -> Episode:
    """The attempt as it would have been recorded, had it ended then."""

    def cut(series: Series | None, last_s: float) -> Any:
        count = 0 if series is None else int(np.searchsorted(series.times, last_s))
        return Series(series.times[:count], series.values[:count]) if series and count else None

    after_s, before_s = end_s + 1e-6, end_s - 1e-6
    arms = {
        name: replace(
            arm,
            tool=cut(arm.tool, after_s),
            gripper=cut(arm.gripper, after_s),
            actions=cut(arm.actions, before_s),
        )
        for name, arm in episode.arms.items()
    }
    joints = {name: cut(series, after_s) for name, series in episode.joints.items()}
    cameras = {
        name: _Opening(it, it.times[it.times < after_s]) for name, it in episode.cameras.items()
    }
    return Episode(episode.instruction, end_s, cameras, arms, joints)


@dataclass(frozen=True, eq=False)
class _Opening:
    """The first frames of some footage."""

    footage: Footage
    times: Floats

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return self.footage.read(indices)
