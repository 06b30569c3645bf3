"""Signals that read what the policy asked for."""

from __future__ import annotations

from collections import deque

import numpy as np

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking.moment import COMMAND_LAG, Chunk, Moment
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile
from roboretry_core.sensing import ACTION_WIDTH

_WINDOW = 5
"""Moments. It is long beside a servo's delay."""


class Tracking(Signal):
    """Metres by which the tool fell short of its commands, along them, in half a second."""

    name = "tracking"
    description = "The tool is not following its commands; it may have hit something."
    threshold = 0.06
    spread = 0.5

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        tracked = [name for name, arm in profile.arms.items() if arm.tool_frame]
        self._paths: dict[str, deque[Floats]] = {
            name: deque(maxlen=_WINDOW + COMMAND_LAG) for name in tracked
        }
        self._told: dict[str, deque[Floats]] = {name: deque(maxlen=_WINDOW) for name in tracked}
        self._commanded = False

    def score(self, now: Moment) -> Reading | Lacks:
        readings = []
        for name, path in self._paths.items():
            arm, told = now.arms[name], self._told[name]
            self._commanded |= bool(arm.actions)
            if arm.tool is None:
                path.clear()
                continue
            path.append(arm.tool.position)
            told.append(sum((action[:3] for action in arm.actions), np.zeros(3)))
            asked, shortfall = sum(told, np.zeros(3)), 0.0
            if len(path) == path.maxlen and (length := float(np.linalg.norm(asked))) > 0:
                shortfall = length - float((path[_WINDOW] - path[0]) @ asked) / length
            readings.append(Reading(max(shortfall, 0.0), name))
        if not readings:
            return Lacks("the tool's pose")
        return max(readings) if self._commanded else Lacks("executed actions")


class ChunkDisagreement(Signal):
    """Metres between where two chunks take the tool over the time that they share."""

    name = "chunk_disagreement"
    description = "The policy's new chunk contradicts its last one."
    threshold = 0.15
    spread = 0.5

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._last: Chunk | None = None
        self._overlapped = False

    def score(self, now: Moment) -> Reading | Lacks | None:
        readings: list[Reading] = []
        for chunk in now.chunks:
            readings += self._compare(self._last, chunk) if self._last else []
            self._last = chunk
        self._overlapped |= bool(readings)
        if not self._overlapped:
            return Lacks("action chunks that overlap")
        return max(readings, default=None)

    def _compare(self, old: Chunk, new: Chunk) -> list[Reading]:
        start = max(old.time_s, new.time_s)
        end = min(it.time_s + len(it.actions) * it.period_s for it in (old, new))
        if end - start < new.period_s / 2:
            return []
        gaps = (_travel(new, start, end) - _travel(old, start, end)).reshape(-1, ACTION_WIDTH)
        lengths = np.linalg.norm(gaps[:, :3], axis=1).tolist()
        return [Reading(*pair) for pair in zip(lengths, self.profile.arms, strict=True)]


def _travel(chunk: Chunk, start_s: float, end_s: float) -> Floats:
    """The sum of its actions between two times, with parts of those that straddle either."""
    edges = chunk.time_s + np.arange(len(chunk.actions) + 1) * chunk.period_s
    return np.asarray(np.diff(edges.clip(start_s, end_s)) / chunk.period_s @ chunk.actions)
