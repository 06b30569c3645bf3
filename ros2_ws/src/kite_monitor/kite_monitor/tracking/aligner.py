"""Turns streams that come at any rate, and in any order among themselves, into `Moment`s.

A moment holds each stream's first sample at or after its time, and is complete once every live
stream has got that far. So it does not depend on the order of arrival.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kite_monitor.tracking.moment import COMMAND_LAG, LOOK_EVERY, RATE_HZ, ArmMoment, Chunk, Moment
from kite_monitor.tracking.streams import CAMERAS, JOINTS, TOOLS, Key, joints_by_arm, streams_of
from roboretry_core.arrays import Floats, Ints
from roboretry_core.profile import TOOL_DELTA, Profile

_ROUNDING_S = 1e-3
_FRAME_LEAD_S = 1 / RATE_HZ - _ROUNDING_S
"""A picture may be this much older than its moment, so that a fast camera is never waited for."""
_STAND_IN_S = 0.25
"""A joint's sample stands in for an earlier moment by up to this; a picture for longer."""
_MAX_COMMANDS = 1000


def first_samples(times: Floats) -> Ints:
    """The rows of a joint's or a tool's samples that a moment can hold: the others change none."""
    reached = np.floor((times + _ROUNDING_S) * RATE_HZ)
    first = np.diff(reached, prepend=-np.inf) > 0
    first[-1] = True
    return np.flatnonzero(first)


@dataclass
class _Stream:
    every: int
    lead_s: float
    due: int = 0
    """The first moment for which no sample has come."""
    samples: dict[int, Any] = field(default_factory=dict)
    silent: bool = False
    newest: tuple[float, Any] = (-math.inf, None)


class Aligner:
    """One unbroken clock, in seconds from zero. It holds about `silence_s` of samples."""

    def __init__(self, profile: Profile, silence_s: float) -> None:
        self._profile, self._silence_s = profile, silence_s
        self._joints = joints_by_arm(profile)
        self._streams = {
            key: _Stream(LOOK_EVERY, _FRAME_LEAD_S)
            if key[0] == CAMERAS
            else _Stream(1, _ROUNDING_S)
            for key in streams_of(profile)
        }
        self._actions: dict[str, deque[tuple[float, Floats]]] = {
            name: deque(maxlen=_MAX_COMMANDS) for name in profile.arms
        }
        self._commands: dict[str, deque[tuple[float, float]]] = {
            name: deque(maxlen=_MAX_COMMANDS) for name in profile.arms
        }
        self._in_force: dict[str, float] = {}
        self._chunks: deque[Chunk] = deque(maxlen=_MAX_COMMANDS)
        self._next, self._finished = 0, False
        self.newest_s = 0.0

    @property
    def silent(self) -> list[Key]:
        return [key for key, stream in self._streams.items() if stream.silent]

    def sample(self, key: Key, time_s: float, value: object) -> bool:
        """Whether a moment may now be complete."""
        stream = self._streams[key]
        stream.newest = time_s, value
        before, self.newest_s = self._latest, max(self.newest_s, time_s)
        reached = math.floor((time_s + stream.lead_s) * RATE_HZ)
        if reached < stream.due:
            return self._latest > before
        stream.silent &= self.newest_s - time_s > self._silence_s
        for index in range(stream.due, reached + 1, stream.every):
            late_s = time_s - index / RATE_HZ
            if index >= self._next and late_s <= self._silence_s:
                stream.samples[index] = value if late_s < stream.every * _STAND_IN_S else None
        stream.due = (reached // stream.every + 1) * stream.every
        return True

    def action(self, arm: str, time_s: float, action: Floats) -> None:
        self._actions[arm].append((time_s, action))

    def command(self, arm: str, time_s: float, opening: float) -> None:
        self._commands[arm].append((time_s, opening))

    def finish(self) -> None:
        """Wait for nothing more. A stream's last sample stands in for the moments soon after it."""
        self._finished = True
        for stream in self._streams.values():
            time_s, value = stream.newest
            for index in range(stream.due, self._latest + 1, stream.every):
                if index / RATE_HZ - time_s <= self._silence_s:
                    stream.samples[index] = value

    def chunk(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)

    def moments(self) -> Iterator[Moment]:
        """Those that are complete, or that have waited long enough."""
        while self._next <= self._latest:
            index = self._next
            asked = {key: it for key, it in self._streams.items() if index % it.every == 0}
            awaited = any(it.due <= index and not it.silent for it in asked.values())
            awaited &= not self._finished
            if awaited and self.newest_s - index / RATE_HZ <= self._silence_s:
                return
            self._next += 1
            found: dict[str, dict[str, Any]] = {JOINTS: {}, TOOLS: {}, CAMERAS: {}}
            for (kind, name), stream in asked.items():
                stream.silent = index not in stream.samples
                if (value := stream.samples.pop(index, None)) is not None:
                    found[kind][name] = value
            yield self._moment(index, found)

    @property
    def _latest(self) -> int:
        """The last moment whose time has come."""
        return int((self.newest_s + _ROUNDING_S) * RATE_HZ)

    def _moment(self, index: int, found: dict[str, dict[str, Any]]) -> Moment:
        joints, arms = found[JOINTS], {}
        begun_s = (index - COMMAND_LAG + 1) / RATE_HZ - _ROUNDING_S
        for name, arm in self._profile.arms.items():
            opening, queue, actions = None, self._actions[name], []
            if arm.gripper and (jaw := self._joints[name][-1]) in joints:
                opening = arm.gripper.opening(joints[jaw])
            while queue and queue[0][0] < begun_s:
                actions.append(queue.popleft()[1])
            while self._commands[name] and self._commands[name][0][0] < begun_s:
                self._in_force[name] = self._commands[name].popleft()[1]
            tool, command = found[TOOLS].get(name), self._in_force.get(name)
            if self._profile.action_space == TOOL_DELTA:
                arms[name] = ArmMoment(tool, opening, actions, command)
            else:
                targets = [action[:-1] for action in actions]
                arms[name] = ArmMoment(tool, opening, (), command, targets=targets)
        chunks = []
        while self._chunks and self._chunks[0].time_s < begun_s:
            chunks.append(self._chunks.popleft())
        gone = {kind for kind, _ in self.silent}
        gone |= {
            kind for kind, name in self._streams if kind != CAMERAS and name not in found[kind]
        }
        return Moment(
            index,
            joints,
            arms,
            chunks,
            frozenset(gone),
            loaders=found[CAMERAS],
            silent_streams=tuple(self.silent),
        )
