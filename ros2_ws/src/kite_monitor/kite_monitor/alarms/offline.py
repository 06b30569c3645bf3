"""Plays a finished attempt to a watcher, as its sensors would have."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from kite_monitor.alarms.moment import Chunk
from kite_monitor.alarms.signals.base import Features, Reading, Signal
from kite_monitor.alarms.trace import Curve, Trace, task_key
from kite_monitor.alarms.watcher import Alarm, Watcher
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.sensing import Episode, Footage, Frame, Series

_Call = tuple[float, Callable[[], object]]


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
        faults["all"] = "it ended before every sensor had been heard"
    if watcher.segment:
        return Traced(Trace(robot=watcher.robot, task="", curves={}), ("its clock jumps",))
    ordered = {name: Curve(**curves[name]) for name in watcher.signals if name in curves}
    whole = Trace(robot=watcher.robot, task=task_key(episode.instruction), curves=ordered)
    return Traced(whole, tuple(faults.values()))


def _play(watcher: Watcher, episode: Episode, chunks: Sequence[Chunk]) -> Iterator[None]:
    """Yields whenever the watcher has new scores."""
    watcher.start(episode.instruction)
    scored_s = None
    for _, call in heapq.merge(*_streams(watcher, episode, chunks), key=itemgetter(0)):
        call()
        if watcher.time_s != scored_s:
            scored_s = watcher.time_s
            yield


def _streams(
    watcher: Watcher, episode: Episode, chunks: Sequence[Chunk]
) -> Iterator[Iterator[_Call]]:
    def joint(name: str, time_s: float, position: Floats) -> None:
        watcher.joints(time_s, {name: float(position)})

    def tool(arm: str, time_s: float, vector: Floats) -> None:
        watcher.tool(time_s, arm, Pose.from_vector(vector))

    def action(arm: str, time_s: float, values: Floats) -> None:
        watcher.action(time_s, arm, values)

    yield ((it.time_s, partial(watcher.chunk, *it)) for it in chunks)
    for name, arm in episode.arms.items():
        if arm.actions:
            yield _calls(arm.actions, partial(action, name))
        if arm.tool:
            yield _calls(arm.tool, partial(tool, name))
    for name, series in episode.joints.items():
        yield _calls(series, partial(joint, name))
    for name, footage in episode.cameras.items():
        yield _frames(watcher, name, footage)


def _calls(series: Series, feed: Callable[[float, Floats], None]) -> Iterator[_Call]:
    for time_s, value in zip(series.times.tolist(), series.values, strict=True):
        yield time_s, partial(feed, time_s, value)


def _frames(watcher: Watcher, camera: str, footage: Footage) -> Iterator[_Call]:
    def load(index: int) -> Frame:
        (frame,) = footage.read([index])
        return frame

    for index, time_s in enumerate(footage.times.tolist()):
        yield time_s, partial(watcher.frame, time_s, camera, partial(load, index))
