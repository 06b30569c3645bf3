"""One attempt in real time, in which inference overlaps motion."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.assistance import AssistEvent
from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from robot_bridge.chunks import Chunks, Row
from robot_bridge.config import RobotConfig, SafetyConfig
from robot_bridge.events import Asked, Ended, Executed, Tell
from robot_bridge.gate import AHEAD, TICK, Gate, State
from robot_bridge.spaces import Goal, Space, Unreachable
from robot_bridge.trail import Trail

_CRUMB = NS // 1000
"""Less time than this is not worth a command."""
_NEARLY = 2 / 3
"""A step that covers this share of the way to its row's aims leaves the rest to the next row."""


class Setup(NamedTuple):
    profile: Profile
    spaces: Mapping[str, Space]
    safety: SafetyConfig
    robot: RobotConfig
    retries: int
    """Bad chunks in a row that are refused before giving up."""


@dataclass
class _Step:
    row: Row
    stamp: int
    starts: Mapping[str, Floats]
    goals: Mapping[str, Floats]
    share: float
    """Of the way to the row's aims, the same for every arm."""
    left: int
    reached: Mapping[str, Floats]
    """The last commands that went out for it."""

    @property
    def unfinished(self) -> bool:
        """Whether it only lacked time. An arm at a wall would get no further with more."""
        meant, missed = (
            max(np.abs(goal - joints[name]).max() for name, goal in self.goals.items())
            for joints in (self.starts, self.reached)
        )
        return self.share < _NEARLY and bool(missed < meant / 2)


class Attempt:
    """Call `step` at every joint message. Times are nanoseconds on the sensors' clock."""

    def __init__(self, setup: Setup, gate: Gate, tell: Tell) -> None:
        self._setup, self._gate, self._tell = setup, gate, tell
        lead = None if setup.robot.lead_s is None else round(setup.robot.lead_s * NS)
        max_age = round(setup.safety.max_age_s * NS)
        self._trail = Trail(gate, max_age)
        self._chunks = Chunks(setup.profile, setup.spaces, self._trail, lead, max_age)
        self._budget = max(round(setup.robot.budget_s * setup.profile.rate_hz), 1)
        self._step: _Step | None = None
        self._steps = self._refusals = self._last_stamp = 0
        self._moved_at = gate.joints.clock
        self._assist = AssistEvent.ORDINARY
        self.over = False
        gate.rest()

    def step(self, *, running: bool) -> None:
        """It is not `running` until the manager has said so."""
        gate, now = self._gate, self._gate.joints.clock
        if self.over:
            return
        if self._may_move() and running and gate.due:
            self._advance()
        if gate.state is not State.ARMED:
            self.end(Outcome.ERROR, gate.reason)
        elif self._steps >= self._budget:
            if now >= self._moved_at + AHEAD:
                self.end(Outcome.UNKNOWN, "")
        elif running and not self.over:
            self._trail.note()
            if self._chunks.ask(now, self._step.left if self._step else 0):
                self._tell(Asked(now, self._chunks.number))

    def hear(self, event: AssistEvent) -> None:
        """While a plan is put to the operator, they know that the arms will move again."""
        if self._assist is AssistEvent.PROPOSED:
            self._moved_at = now = self._gate.joints.clock
            self._chunks.asked = None if self._chunks.asked is None else now
        # The manager's answer and the policy node's next word may come in either order.
        if self._assist is not AssistEvent.TOOK_OVER or event is AssistEvent.HANDED_BACK:
            self._assist = event

    @property
    def _speed(self) -> float:
        """The most for any joint, in rad/s. Assist moves no faster than homing."""
        assisted = self._assist is AssistEvent.TOOK_OVER
        return self._setup.safety.home.speed_rad_s if assisted else math.inf

    def awaits(self, chunk: int) -> bool:
        return not self.over and self._chunks.asked is not None and chunk == self._chunks.number

    def accept(self, stamp: int, actions: Floats) -> None:
        """The chunk that it `awaits`. Raises ValueError for a bad one, and queues none of it."""
        self._chunks.accept(stamp, actions, self._gate.joints.clock)
        self._refusals = 0

    def refuse(self, why: str) -> None:
        """Ask again in place of a bad chunk, or give up."""
        self._chunks.asked = None
        self._refusals += 1
        if self._refusals > self._setup.retries:
            reason = f"the policy sent {self._refusals} bad chunk(s) in a row; the last: {why}"
            self.end(Outcome.ERROR, reason)

    def end(self, outcome: Outcome, reason: str) -> None:
        """Hold every arm. Whatever is left of the chunk goes with this object."""
        if self.over:
            return
        self.over = True
        self._gate.hold()
        end = max(self._gate.joints.clock, self._last_stamp)
        self._record()
        self._tell(Ended(end, outcome, reason, self._steps))

    def _may_move(self) -> bool:
        """A person takes arms that have stood still for a while to be finished, and reaches in."""
        gate = self._gate
        consenting = self._assist is AssistEvent.PROPOSED and not (self._steps or self._step)
        still_s = 0.0 if consenting else (gate.joints.clock - self._moved_at) / NS
        if gate.watch() and still_s > self._chunks.usual_latency / NS + self._setup.safety.still_s:
            gate.stop(f"the arms have stood still for {still_s:.1f} s, waiting for the policy")
        return gate.state is State.ARMED

    def _advance(self) -> None:
        gate, period = self._gate, self._chunks.period
        allowance = gate.allowance()
        while allowance >= _CRUMB and (step := self._step or self._begin()):
            piece = min(allowance, step.left)
            step.left = 0 if step.left - piece < _CRUMB else step.left - piece
            share = 1 - step.left / period
            targets = {
                name: start + share * (step.goals[name] - start)
                for name, start in step.starts.items()
            }
            gate.move(targets, piece, self._speed)
            if gate.state is not State.ARMED:
                return
            step.reached, self._moved_at = dict(gate.sent), gate.joints.clock
            allowance -= piece
            if not step.left:
                if step.unfinished:
                    self._chunks.repeat(step.row)
                self._record()

    def _begin(self) -> _Step | None:
        gate, goals = self._gate, {}
        stamp = max(gate.paced + TICK, self._last_stamp + 1)
        if self._steps >= self._budget or (row := self._chunks.take(stamp)) is None:
            gate.rest()
            return None
        for name, space in self._setup.spaces.items():
            try:
                goals[name] = space.goal(row.aims[name], gate.sent[name])
            except Unreachable as error:
                self.end(Outcome.FAILURE, f"the {name} arm was sent {error}")
                return None
        for name, opening in row.openings.items():
            gate.grip(name, opening)
        if gate.state is State.ARMED:
            self._step, self._last_stamp = self._slowed(row, stamp, goals), stamp
        return self._step

    def _slowed(self, row: Row, stamp: int, goals: Mapping[str, Goal]) -> _Step:
        """Every arm keeps pace with the slowest, so that two hands meet as the policy meant."""
        starts, limiters, period = dict(self._gate.sent), self._gate.limiters, self._chunks.period
        ways = {name: goal.joints - starts[name] for name, goal in goals.items()}
        share = min(
            goal.share * limiters[name].share(ways[name], period / NS)
            for name, goal in goals.items()
        )
        furthest = max(np.abs(ways[name]).max() / it.share for name, it in goals.items())
        share = min(share, self._speed * period / NS / max(furthest, 1e-9))
        ends = {name: starts[name] + ways[name] * share / it.share for name, it in goals.items()}
        return _Step(row, stamp, starts, ends, share, period, starts)

    def _record(self) -> None:
        """Tell what was really sent of the step that has begun, be it whole or cut short."""
        step, self._step = self._step, None
        if step is None:
            return
        parts = [
            [*space.executed(step.starts[name], step.reached[name]), step.row.openings[name]]
            for name, space in self._setup.spaces.items()
        ]
        self._steps += 1
        self._tell(Executed(step.stamp, step.row.chunk, step.row.step, np.concatenate(parts)))
