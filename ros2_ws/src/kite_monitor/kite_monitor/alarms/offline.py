"""Plays a finished attempt to a watcher, as its sensors would have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kite_monitor.alarms.signals.base import Features, Reading, Signal
from kite_monitor.alarms.trace import Curve, Trace, task_key
from kite_monitor.alarms.watcher import Alarm, Watcher
from kite_monitor.tracking import track
from kite_monitor.tracking.moment import Chunk
from roboretry_core.sensing import Episode


class Traced(NamedTuple):
    trace: Trace
    faults: tuple[str, ...]
    """Every fault that the watcher had at any time. With one, the trace is incomplete."""


def replay(watcher: Watcher, episode: Episode, chunks: Sequence[Chunk] = ()) -> Alarm | None:
    """Start an attempt, and feed it all. Returns its first alarm; the watcher holds the rest."""
    for _ in _play(watcher, episode, chunks):
        pass
    return next(iter(watcher.alarms), None)


def trace(watcher: Watcher, episode: Episode, chunks: Sequence[Chunk] = ()) -> Traced:
    """`replay`, keeping what a calibration needs to know of the attempt."""
    curves: dict[str, dict[str, Any]] = {}

    def listen(index: int, signal: Signal, answer: Reading | Features) -> None:
        fresh = {"usual": signal.usual or signal.threshold, "spread": signal.spread}
        curve = curves.setdefault(
            signal.name, {**fresh, "moments": [], "scores": [], "features": []}
        )
        if signal.is_time:
            curve["lasted_s"] = episode.duration_s
        if isinstance(answer, Features):
            if curve["features"][-1:] == [row := answer.vector.tolist()]:
                return
            curve["features"].append(row)
        elif not curve["scores"] or answer.value > curve["scores"][-1]:
            curve["scores"].append(answer.value)
        else:
            return
        curve["moments"].append(index)

    faults: dict[str, str] = {}
    watcher.listener = listen
    try:
        for _ in _play(watcher, episode, chunks):
            faults |= watcher.faults
    finally:
        watcher.listener = None
    if watcher.time_s is None:
        faults["all"] = "no sensor was heard"
    if watcher.segment:
        return Traced(Trace(robot=watcher.robot, task="", curves={}), ("its clock jumps",))
    ordered = {name: Curve(**curves[name]) for name in watcher.signals if name in curves}
    whole = Trace(robot=watcher.robot, task=task_key(episode.instruction), curves=ordered)
    return Traced(whole, tuple(faults.values()))


def _play(watcher: Watcher, episode: Episode, chunks: Sequence[Chunk]) -> Iterator[None]:
    """Yields whenever the watcher has new scores."""
    watcher.start(episode.instruction)
    for now in track(episode, watcher.profile, chunks, watcher.silence_s):
        watcher.see(now)
        yield
