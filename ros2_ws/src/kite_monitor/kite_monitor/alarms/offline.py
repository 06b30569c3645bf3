"""Plays a finished attempt to a watcher, as its sensors would have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kite_monitor.alarms.signals.base import Features, Reading, Signal
from kite_monitor.alarms.trace import Curve, Trace, task_key
from kite_monitor.alarms.watcher import Watcher
from kite_monitor.findings import Alarm
from kite_monitor.task.trajectory import Describer, MomentFeatures, Trajectory
from kite_monitor.tracking import Chunk, Moment, track
from roboretry_core.sensing import Episode


class Traced(NamedTuple):
    trace: Trace
    faults: tuple[str, ...]
    """Every fault that the watcher had at any time. With one, the trace is incomplete."""
    trajectory: Trajectory | None = None


class Curves:
    """Keeps what signals answer over one attempt."""

    def __init__(self) -> None:
        self._kept: dict[str, dict[str, Any]] = {}

    def add(self, index: int, signal: Signal, answer: Reading | Features) -> None:
        fresh = {"usual": signal.usual or signal.threshold, "spread": signal.spread}
        curve = self._kept.setdefault(
            signal.name, {**fresh, "moments": [], "scores": [], "features": []}
        )
        if isinstance(answer, Features):
            if curve["features"][-1:] == [row := answer.vector.tolist()]:
                return
            curve["features"].append(row)
        elif not curve["scores"] or answer.value > curve["scores"][-1]:
            curve["scores"].append(answer.value)
        else:
            return
        curve["moments"].append(index)

    def of(self, signals: Sequence[str]) -> dict[str, Curve]:
        return {name: Curve(**self._kept[name]) for name in signals if name in self._kept}


def replay(watcher: Watcher, episode: Episode, chunks: Sequence[Chunk] = ()) -> Alarm | None:
    """Start an attempt, and feed it all. Returns its first alarm; the watcher holds the rest."""
    for _ in _play(watcher, episode, chunks):
        pass
    return next(iter(watcher.alarms), None)


def trace(
    watcher: Watcher, episode: Episode, chunks: Sequence[Chunk] = (), *, sampled: bool = False
) -> Traced:
    """`replay`, keeping the signals' answers and, if `sampled`, what a task is learned from."""
    curves, describer = Curves(), Describer(watcher.profile, episode.instruction)
    faults: dict[str, str] = {}
    described: list[MomentFeatures] = []
    watcher.listener = curves.add
    try:
        for now in _play(watcher, episode, chunks):
            faults |= watcher.faults
            described += [describer.describe(now)] if sampled else []
    finally:
        watcher.listener = None
    if watcher.time_s is None:
        faults["all"] = "no sensor was heard"
    if watcher.segment:
        return Traced(Trace(robot=watcher.robot, task="", curves={}), ("its clock jumps",))
    task = task_key(episode.instruction, watcher.robot)
    whole = Trace(robot=watcher.robot, task=task, curves=curves.of(watcher.signals))
    trajectory = Trajectory.of(describer.columns, described) if sampled else None
    return Traced(whole, tuple(faults.values()), trajectory)


def _play(watcher: Watcher, episode: Episode, chunks: Sequence[Chunk]) -> Iterator[Moment]:
    """Yields whenever the watcher has new scores."""
    watcher.start(episode.instruction)
    for now in track(episode, watcher.profile, chunks, watcher.silence_s):
        watcher.see(now)
        yield now
