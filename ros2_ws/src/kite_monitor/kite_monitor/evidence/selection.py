"""Chooses keyframes: motion peaks, then the failure and events, then a uniform fill."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kite_monitor.config import MonitorConfig
from kite_monitor.evidence.drawing import to_square
from kite_monitor.evidence.keyframe import FAILURE, MOTION, UNIFORM
from kite_monitor.evidence.motion import score_motion
from kite_monitor.findings import EventKind, Findings
from roboretry_core.arrays import Image
from roboretry_core.sensing import Footage, Series, nearest

SUPPRESSION_S = 0.35
"""Motion keyframes are further apart than this: KITE's ten frames at 30 Hz, at any frame rate."""

_TROUBLE = (EventKind.DROP, EventKind.EMPTY_CLOSE, EventKind.BLOCKED, EventKind.STALL)


@dataclass(frozen=True, eq=False)
class Selection:
    reasons: dict[int, tuple[str, ...]]
    """By frame index, in order."""
    motion: Series | None


def select_keyframes(
    footage: Footage, config: MonitorConfig, findings: Findings | None = None
) -> Selection:
    """Reads the footage once, or not at all if the selection is uniform."""
    times = footage.times
    reasons: dict[int, tuple[str, ...]] = {}
    motion = None
    if config.selection == MOTION:
        images = (frame.rgb for frame in footage.read(range(len(times))))
        motion = Series(times, score_motion(images, config.recipe.flow))
        reasons = dict.fromkeys(motion_peaks(motion, config.keyframes), (MOTION,))
        if findings is not None and config.recipe.event_keyframes:
            limit = len(reasons) + config.recipe.event_keyframes
            for time_s, reason in _moments(findings):
                index = nearest(times, time_s)
                if index in reasons or len(reasons) < limit:
                    reasons[index] = tuple(dict.fromkeys([*reasons.get(index, ()), reason]))
    for index in uniform_fill(len(times), list(reasons), config.keyframes):
        reasons[index] = (UNIFORM,)
    return Selection(dict(sorted(reasons.items())), motion)


def plain_keyframes(footage: Footage, config: MonitorConfig) -> list[Image]:
    """The keyframes with nothing of KITE on them, at 512 x 512: the paper's baseline input."""
    indices = list(select_keyframes(footage, config).reasons)
    return [to_square(frame.rgb) for frame in footage.read(indices)]


def motion_peaks(motion: Series, count: int) -> list[int]:
    """Up to `count` salient local peaks, highest first. Salient means above the mean score."""
    times, scores = motion.times, motion.values
    padded = np.pad(scores, 1)
    peaks = np.flatnonzero(
        (scores > padded[:-2]) & (scores >= padded[2:]) & (scores > scores.mean())
    )
    kept: list[int] = []
    for peak in peaks[np.argsort(-scores[peaks], kind="stable")]:
        if len(kept) == count:
            break
        if all(abs(times[peak] - times[other]) > SUPPRESSION_S for other in kept):
            kept.append(int(peak))
    return kept


def uniform_fill(frames: int, taken: list[int], count: int) -> list[int]:
    """Evenly spaced indices that bring `taken` up to `count`, the furthest from it first."""
    grid = sorted({round(index) for index in np.linspace(0, frames - 1, count)} - set(taken))
    chosen = list(taken)
    while grid and len(chosen) < count:
        best = max(grid, key=lambda index: min((abs(index - at) for at in chosen), default=0))
        grid.remove(best)
        chosen.append(best)
    return chosen[len(taken) :]


def _moments(findings: Findings) -> list[tuple[float, str]]:
    """The failure, signs of trouble, steps' ends, other events; the nearest of each first."""
    failure = findings.failure
    focus_s = failure.time_s if failure else 0.0
    events = sorted(
        findings.events, key=lambda event: (event.kind not in _TROUBLE, abs(event.time_s - focus_s))
    )
    ended = enumerate(findings.course.ended_s if findings.course else (), 1)
    steps = [(time_s, f"end of step {number}") for number, time_s in ended]
    moments = [(event.time_s, event.kind.value) for event in events]
    troubles = sum(event.kind in _TROUBLE for event in events)
    moments[troubles:troubles] = sorted(steps, key=lambda it: abs(it[0] - focus_s))
    return [(focus_s, FAILURE), *moments] if failure else moments
