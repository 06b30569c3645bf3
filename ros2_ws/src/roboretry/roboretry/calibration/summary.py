"""What `calibrate` says of its work: as JSON, from which the page and the printed lines come."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from kite_monitor.alarms import AlarmsConfig, Signal
from kite_monitor.alarms.calibration import TaskCalibration
from kite_monitor.alarms.learning import Learned, LearnedTask
from kite_monitor.alarms.references import FAR
from kite_monitor.alarms.signals import find_signals
from kite_monitor.locating.places import Place
from kite_monitor.task import TaskModel
from kite_monitor.task.body import JOINT, POSITION
from kite_monitor.task.groups import two_groups
from kite_monitor.task.learning import FEWEST, TELLS_ENOUGH, has_pretrained
from kite_monitor.task.trajectory import STATE, Trajectory
from kite_monitor.tracking import RATE_HZ
from roboretry_core.errors import install_line
from roboretry_core.profile import SIM_PROFILES

_STATE = {JOINT: "joints", POSITION: "tool poses"}


def summarise(learned: Learned, config: AlarmsConfig, warnings: Sequence[str]) -> dict[str, Any]:
    calibration, kinds = learned.calibration, find_signals(config.signals)
    tasks = [_task(it, learned.tasks[it.robot, it.task], kinds) for it in calibration.tasks]
    covered = {name for it in calibration.tasks for name in it.thresholds}
    return {
        "false_alarm_rate": calibration.rate,
        "successes": sum(len(it.successes) for it in learned.tasks.values()),
        "tasks": tasks,
        "uncalibrated": [name for name in kinds if name not in covered],
        "warnings": [*warnings, *_cautions(learned)],
    }


def _task(
    entry: TaskCalibration, task: LearnedTask, kinds: Mapping[str, type[Signal]]
) -> dict[str, Any]:
    longest_s = max(it.trajectory.length for it in task.successes) / RATE_HZ
    unreachable = [
        name
        for name, threshold in entry.thresholds.items()
        if (kinds[name].in_seconds and threshold > longest_s)
        or (entry.references[name].known and threshold >= FAR)
    ]
    model = entry.model
    return {
        "robot": entry.robot,
        "task": entry.task,
        "successes": len(task.successes),
        "demonstrations": entry.demonstrations,
        "thresholds": entry.thresholds,
        "unreachable": unreachable,
        "left_out": [{"name": it.success.name, "why": it.why} for it in task.left_out],
        "steps": [it.name for it in model.steps] if model else [],
        "places": [_place(it) for it in entry.places.places] if entry.places else [],
        "features": _features(model, task.successes[0].trajectory) if model else {},
        "checks": model and model.checks.model_dump() | {"tells_done": model.checks.tells_done},
    }


def _place(place: Place) -> dict[str, Any]:
    known = {"seen_by": place.seen_by, "error_m": round(place.error_m, 4)}
    return {"name": place.name, "arm": place.arm, **known, "turn_error_rad": place.turn_error_rad}


def _features(model: TaskModel, success: Trajectory) -> dict[str, str | None]:
    """By channel. None for one that is switched off."""
    kinds = {it.kind for it in success.columns}
    state = " and ".join(words for kind, words in _STATE.items() if kind in kinds) or "the gripper"
    used = {it.name: it.encoder or state for it in model.channels}
    return {name: used.get(name) for name in model.checks.placed}


def _cautions(learned: Learned) -> Iterator[str]:
    tasks = learned.tasks
    robots = {robot for robot, _ in tasks}
    ours = robots <= {*SIM_PROFILES}
    if len(robots) > 1 and not ours:
        yield f"the recordings have different sensors ({'; '.join(sorted(robots))})"
    if few := [task for (_, task), it in tasks.items() if it.lesson is None]:
        yield (
            f"{len(few)} of {len(tasks)} task(s), such as {few[0]!r}, have under {FEWEST} "
            "successes, so they have no steps and no outcome; each instruction is a task of its "
            "own, and --instruction makes them one"
        )
    for (_, name), task in tasks.items():
        yield from _of_task(task, f"{name!r}: " if len(tasks) > 1 else "", ours)
    if learned.rate_if_successes > learned.calibration.rate:
        yield (
            "if those that were rejected did succeed, the false-alarm rate is at most "
            f"{learned.rate_if_successes:.1%}, and not {learned.calibration.rate:.1%}"
        )


def _of_task(task: LearnedTask, which: str, ours: bool) -> Iterator[str]:
    for each in task.left_out:
        yield f"{which}rejected {each.success.name}, which may have failed: {each.why}"
    samples = [it.trajectory for it in task.successes]
    distinct = {
        b"".join(np.ravel(it.vectors).tobytes() for it in s.channels.values()) for s in samples
    }
    if copies := len(samples) - len(distinct):
        yield f"{which}{copies} successes repeat another exactly; the rate needs separate ones"
    if task.lesson is None:
        return
    if task.lesson.warning:
        yield which + task.lesson.warning
    checks = task.lesson.model.checks
    if not ours and (apart := two_groups(task.lesson, samples)):
        yield (
            f"{which}the successes may be of mixed tasks: {len(apart)} of them, such as "
            f"{task.successes[apart[0]].name}, are like each other and unlike the rest; "
            "calibrate each task apart"
        )
    if not checks.tells_done:
        yield (
            f"{which}telling when the task is done is switched off, so outcomes need a verdict: "
            f"of left-out successes, {checks.done:.0%} were seen to be done, and "
            f"{checks.done_too_soon:.0%} were called done before half way"
        )
    cameras = [share for name, share in checks.placed.items() if name != STATE]
    if cameras and max(cameras) < TELLS_ENOUGH and not (ours or has_pretrained()):
        yield f"{which}the pictures told little; a pretrained encoder may: {install_line('models')}"
