"""Signals that read what the policy asked for."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking.moment import COMMAND_LAG, Chunk, Moment
from kite_monitor.tracking.streams import joints_by_arm
from roboretry_core.arrays import Floats
from roboretry_core.profile import TOOL_DELTA, Profile
from roboretry_core.sensing import ACTION_WIDTH

_WINDOW = 5
"""Moments. It is long beside a servo's delay."""
_LEVER_M = 0.3
"""In joint space, a radian counts as this far: about the reach of an elbow."""


class Tracking(Signal):
    """Metres by which the tool fell short of its commands, along them, in half a second.

    In joint space: how far the worst joint stayed from all its targets of that time.
    """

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
        labels = joints_by_arm(profile)
        self._in_joints = {
            name: _JointTracking(labels[name][: len(arm.joints)])
            for name, arm in profile.arms.items()
        }

    def score(self, now: Moment) -> Reading | Lacks:
        if self.profile.action_space == TOOL_DELTA:
            return self._by_tools(now)
        self._commanded |= any(arm.targets for arm in now.arms.values())
        gaps = {name: it.gap_rad(now, name) for name, it in self._in_joints.items()}
        readings = [Reading(gap * _LEVER_M, name) for name, gap in gaps.items() if gap is not None]
        if not readings:
            return Lacks("joint states")
        return max(readings) if self._commanded else Lacks("executed actions")

    def _by_tools(self, now: Moment) -> Reading | Lacks:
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


class _JointTracking:
    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._path: deque[list[float]] = deque(maxlen=_WINDOW + COMMAND_LAG)
        self._told: deque[Sequence[Floats]] = deque(maxlen=_WINDOW)

    def gap_rad(self, now: Moment, arm: str) -> float | None:
        """None while a joint is silent."""
        self._told.append(now.arms[arm].targets)
        if not all(it in now.joints for it in self._joints):
            self._path.clear()
            return None
        self._path.append([now.joints[it] for it in self._joints])
        if len(self._path) < _WINDOW + COMMAND_LAG or not self._told[0]:
            return 0.0
        path = np.array(self._path) - self._path[-1]
        targets = np.array([it for each in self._told for it in each]) - self._path[-1]
        targets = (targets + np.pi) % (2 * np.pi) - np.pi
        gaps = np.maximum(targets.min(0) - path.max(0), path.min(0) - targets.max(0))
        return max(float(gaps.max()), 0.0)


class ChunkDisagreement(Signal):
    """Metres between where two chunks take the tool over the time that they share.

    In joint space: between the worst joint's two targets at the end of that time.
    """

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
        if self.profile.action_space != TOOL_DELTA:
            apart = np.abs(_target(new, end) - _target(old, end)) * _LEVER_M
            by_arm = np.split(apart, np.cumsum(list(self.profile.action_widths.values()))[:-1])
            pairs = zip(by_arm, self.profile.arms, strict=True)
            return [Reading(float(own[:-1].max()), name) for own, name in pairs]
        gaps = (_travel(new, start, end) - _travel(old, start, end)).reshape(-1, ACTION_WIDTH)
        lengths = np.linalg.norm(gaps[:, :3], axis=1).tolist()
        return [Reading(*pair) for pair in zip(lengths, self.profile.arms, strict=True)]


def _target(chunk: Chunk, time_s: float) -> Floats:
    """Where it has the joints at this time. Each action is reached at the end of its period."""
    reached = chunk.time_s + (np.arange(len(chunk.actions)) + 1) * chunk.period_s
    return np.array([np.interp(time_s, reached, column) for column in chunk.actions.T])


def _travel(chunk: Chunk, start_s: float, end_s: float) -> Floats:
    """The sum of its actions between two times, with parts of those that straddle either."""
    edges = chunk.time_s + np.arange(len(chunk.actions) + 1) * chunk.period_s
    return np.asarray(np.diff(edges.clip(start_s, end_s)) / chunk.period_s @ chunk.actions)
