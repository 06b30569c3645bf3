"""Makes a calibration from successes: each task's model, then the thresholds of all signals."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kite_monitor.alarms import conformal
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.alarms.config import AlarmsConfig
from kite_monitor.alarms.grippers import grippers_of
from kite_monitor.alarms.offline import Curves, trace
from kite_monitor.alarms.signals import find_signals
from kite_monitor.alarms.signals.base import Reading, Signal
from kite_monitor.alarms.trace import Trace
from kite_monitor.alarms.watcher import Watcher
from kite_monitor.config import MonitorConfig
from kite_monitor.locating import Scene, learn_places
from kite_monitor.locating.sources import Sources
from kite_monitor.task import Lesson, Trajectory, learn_task
from kite_monitor.task.ending import DONE
from kite_monitor.task.learning import FEWEST
from kite_monitor.tracking import Chunk, Moment, profile_for
from kite_monitor.tracking.moment import Standing
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

_MOST_LEFT_OUT = 0.1
"""The share of a task's recordings that may be left out. More are its ordinary variety."""
_SHORTEST_S = 0.5
_FAR_BEYOND = 3.0
"""A recording whose score is this many times the others' is taken to have failed."""


@dataclass(frozen=True, eq=False)
class Success:
    """All that a calibration needs of one attempt. It is small, and holds no open file."""

    name: str
    """What a message calls it."""
    profile: Profile
    trace: Trace
    trajectory: Trajectory
    demonstration: bool = False
    """True if a person made it, and not the policy that will be watched."""
    scene: Scene | None = None


class LeftOut(NamedTuple):
    success: Success
    why: str


@dataclass(frozen=True, eq=False)
class LearnedTask:
    successes: Sequence[Success]
    """Those that were kept, in the order of the lesson's."""
    lesson: Lesson | None
    """None if they are too few."""
    left_out: Sequence[LeftOut] = ()


@dataclass(frozen=True, eq=False)
class Learned:
    calibration: Calibration
    tasks: Mapping[conformal.Group, LearnedTask]
    rate_if_successes: float
    """The false-alarm rate that holds if all that were left out were true successes."""


def observe(
    config: AlarmsConfig,
    episode: Episode,
    profile: Profile | None,
    name: str,
    chunks: Sequence[Chunk] = (),
    *,
    sampled: bool = True,
    monitor: MonitorConfig | None = None,
) -> Success:
    """One pass over the attempt, in which no earlier calibration has a part.

    `monitor` names the detector, if one is to locate the task's objects.
    """
    if not find_signals(config.signals):
        raise InputError("alarms.signals is empty, so there is nothing to calibrate")
    if episode.duration_s < _SHORTEST_S:
        raise InputError(f"{name} lasts {episode.duration_s:.2f} s, which is too short for a task")
    profile = profile_for(episode, profile)
    blank = config.model_copy(update={"calibration": None, "thresholds": None})
    traced, faults, trajectory = trace(Watcher(blank, profile), episode, chunks, sampled=sampled)
    if faults:
        raise InputError(f"in {name}, {faults[0]}")
    scene = Sources(monitor, profile).scene(episode).kept(trajectory) if trajectory else None
    return Success(name, profile, traced, trajectory or Trajectory(0, (), {}), scene=scene)


def learn_calibration(
    successes: Sequence[Success], rate: float, config: AlarmsConfig, *, pretrained: bool = False
) -> Learned:
    """Demonstrations teach a task too, but set its thresholds only if the policy's own cannot."""
    least, kinds = conformal.needed(rate), find_signals(config.signals)
    if len(successes) < least:
        raise InputError(
            f"a false-alarm rate of {100 * rate:g}% needs at least {least} successes, and there "
            f"are {len(successes)}; record {least - len(successes)} more"
        )
    groups: dict[conformal.Group, list[Success]] = defaultdict(list)
    for success in successes:
        groups[success.trace.robot, success.trace.task].append(success)
    # A rate lets so many successes raise an alarm in any case, and those set no threshold.
    spared = math.floor(rate * (len(successes) + 1) + 1e-9) - 1
    tasks = {key: _learn(it, kinds, pretrained) for key, it in groups.items()}
    if sum(len(_suspects(it, kinds)) for it in tasks.values()) > spared:
        tasks = {key: _weeded(it, groups[key], kinds, pretrained) for key, it in tasks.items()}

    own = {
        key: [it for it in task.successes if not it.demonstration] for key, task in tasks.items()
    }
    enough = sum(not it.demonstration for it in successes) >= least
    by_own = {key for key, it in own.items() if enough and len(it) > 1}
    traces = [
        it.trace for key in tasks for it in (own[key] if key in by_own else tasks[key].successes)
    ]
    if not any(it.curves for it in traces):
        raise InputError("no signal in alarms.signals has its inputs in these recordings")
    # With fewer left than the rate needs, the least rate that they can promise is the true one.
    fitted = Calibration.fit(traces, max(rate, 1 / (len(traces) + 1)))
    entries = []
    for entry in fitted.tasks:
        key = entry.robot, entry.task
        lesson, shown = tasks[key].lesson, len(own[key]) < len(tasks[key].successes)
        learned = {"model": lesson and lesson.model, "demonstrations": shown and key not in by_own}
        places = learn_places([it.scene for it in tasks[key].successes if it.scene])
        entries.append(entry.model_copy(update=learned | {"places": places}))
    gone = sum(len(it.left_out) for it in tasks.values())
    passing = math.floor(fitted.rate * (len(traces) + 1) + 1e-9) + gone
    worst = max(fitted.rate, passing / (len(traces) + gone + 1))
    grippers = {it.trace.robot: grippers_of(it.profile) for it in successes}
    whole = fitted.model_copy(update={"tasks": entries, "grippers": grippers})
    return Learned(whole, tasks, worst)


def _learn(
    successes: Sequence[Success], kinds: Mapping[str, type[Signal]], pretrained: bool
) -> LearnedTask:
    trajectories = [it.trajectory for it in successes]
    if len(trajectories) < FEWEST or not trajectories[0].channels:
        return LearnedTask(successes, None)
    if odd := [it for it in successes if it.trajectory.layout != trajectories[0].layout]:
        raise InputError(
            f"{odd[0].name} has other cameras or joints than {successes[0].name}; "
            "pass --profile or --camera, or calibrate them apart"
        )
    lesson = learn_task(trajectories, pretrained=pretrained)
    pairs = zip(successes, lesson.standings, strict=True)
    return LearnedTask([_rescored(it, standings, kinds) for it, standings in pairs], lesson)


def _weeded(
    task: LearnedTask,
    given: Sequence[Success],
    kinds: Mapping[str, type[Signal]],
    pretrained: bool,
) -> LearnedTask:
    """Without those that look like failures. One makes others look odd, so it goes first."""
    most, gone = round(_MOST_LEFT_OUT * len(given)), list[LeftOut]()
    while suspects := dict(list(_suspects(task, kinds).items())[: most - len(gone)]):
        plain = max(it for it, _ in suspects.values()) / 2
        odd = {at: why for at, (severity, why) in suspects.items() if severity >= plain}
        gone += [LeftOut(given[at], why) for at, why in odd.items()]
        given = [it for at, it in enumerate(given) if at not in odd]
        task = _learn(given, kinds, pretrained)
    return replace(task, left_out=gone)


def _rescored(
    success: Success, standings: Sequence[Standing], kinds: Mapping[str, type[Signal]]
) -> Success:
    """Its trace as a watcher would have made it, with a model that was learned without it."""
    added, done = Curves(), next((at for at, it in enumerate(standings) if it.done), None)
    for kind in kinds.values():
        signal = kind(success.profile, "") if kind.needs_model else None
        for index, standing in enumerate(standings) if signal else ():
            assert signal is not None
            if isinstance(answer := signal.score(Moment(index, {}, {}, task=standing)), Reading):
                added.add(index, signal, Reading(round(answer.value, 4)))
    curves = added.of(list(kinds)) | {
        name: it.until(done) if kinds[name].until_done and done is not None else it
        for name, it in success.trace.curves.items()
    }
    ordered = {name: curves[name] for name in kinds if name in curves}
    return replace(success, trace=success.trace.model_copy(update={"curves": ordered}))


def _suspects(task: LearnedTask, kinds: Mapping[str, type[Signal]]) -> dict[int, tuple[float, str]]:
    """How plainly, and why, each looks like a failure; the plainest first."""
    found: dict[int, tuple[float, str]] = {}
    if task.lesson and task.lesson.model.checks.tells_done:
        for at, standings in enumerate(task.lesson.standings):
            if (short := min(it.shortfall for it in standings)) > DONE:
                found[at] = short / DONE, "it never looks done, as the others do"
    for name, kind in kinds.items():
        curves = [it.trace.curves.get(name) for it in task.successes]
        peaks = np.array([max(it.scores, default=0.0) if it else 0.0 for it in curves])
        usual = float(np.quantile(peaks, 1 - 2 * _MOST_LEFT_OUT))
        bound = _FAR_BEYOND * max(usual, kind.usual or kind.threshold)
        for at in np.flatnonzero(peaks > bound).tolist() if not kind.needs_model else ():
            why = f"its {name} scores {peaks[at]:.3g}, where the others' is about {usual:.2g}"
            found[at] = max(found.get(at, (0.0, "")), (peaks[at] / bound, why))
    return dict(sorted(found.items(), key=lambda it: it[1], reverse=True))
