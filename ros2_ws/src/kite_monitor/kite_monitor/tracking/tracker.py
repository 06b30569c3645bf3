"""Takes a robot's streams as they come, and gives the moments that they complete."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kite_monitor.tracking.aligner import Aligner
from kite_monitor.tracking.clock import Clock
from kite_monitor.tracking.hand import HandReader
from kite_monitor.tracking.moment import Chunk, Load, Moment
from kite_monitor.tracking.posture import Movement, arm_posture
from kite_monitor.tracking.streams import CAMERAS, JOINTS, TOOLS, Key, joints_by_arm, streams_of
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile

SILENCE_S = 1.0
"""How far a stream may fall behind the others, unless `alarms.silence_s` says otherwise."""
_WRAP_RAD = 0.5
"""A joint that leaps by whole turns, give or take this, has wrapped round."""


class Tracker:
    """One attempt. Its memory does not grow with time. Not thread-safe.

    Times are seconds from the attempt's start, on the clock that stamped the sensors. Samples that
    are not finite, or that the profile does not name, are dropped.
    """

    def __init__(self, profile: Profile, silence_s: float = SILENCE_S) -> None:
        self._profile, self._silence_s = profile, silence_s
        self._streams = frozenset(streams_of(profile))
        self._widths = profile.action_widths
        labels = joints_by_arm(profile)
        self._arm_joints = {
            name: labels[name][: len(arm.joints)] for name, arm in profile.arms.items()
        }
        self._clock = Clock()
        self._begin_segment()

    def joints(self, time_s: float, positions: Mapping[str, float]) -> list[Moment]:
        """Any of the joints, by name."""
        moved = False
        for name, position in positions.items():
            if math.isfinite(position):
                moved |= self._sample((JOINTS, name), time_s, position)
        return self._moments() if moved else []

    def tool(self, time_s: float, arm: str, pose: Pose) -> list[Moment]:
        """The pose is in the base frame."""
        whole = np.isfinite(pose.vector).all() and pose.quaternion.any()
        return self._moments() if whole and self._sample((TOOLS, arm), time_s, pose) else []

    def frame(self, time_s: float, camera: str, load: Load) -> list[Moment]:
        """`load` is called only if the picture is asked for. It gives None for a broken one."""
        return self._moments() if self._sample((CAMERAS, camera), time_s, load) else []

    def action(self, time_s: float, arm: str, action: Floats) -> None:
        """One arm's action as executed, in the profile's space, stamped when it began."""
        sound = np.shape(action) == (self._widths.get(arm),) and np.isfinite(action).all()
        if sound and self._is_current(time_s):
            self._aligner.action(arm, time_s - self._clock.origin_s, np.asarray(action))
            self.command(time_s, arm, float(action[-1]))

    def command(self, time_s: float, arm: str, opening: float) -> None:
        """A gripper's command that is part of no `action`, from 0 (close) to 1 (open)."""
        if math.isfinite(opening) and arm in self._profile.arms and self._is_current(time_s):
            self._aligner.command(arm, time_s - self._clock.origin_s, min(max(opening, 0.0), 1.0))

    def chunk(self, time_s: float, actions: Floats, period_s: float) -> None:
        """[steps, the profile's `action_width`], stamped when its first action is due."""
        fits = np.shape(actions)[1:] == (self._profile.action_width,)
        if fits and np.isfinite(actions).all() and period_s > 0 and self._is_current(time_s):
            self._aligner.chunk(Chunk(time_s - self._clock.origin_s, np.asarray(actions), period_s))

    def finish(self) -> list[Moment]:
        """The moments that still wait for a stream, once no more samples will come."""
        self._aligner.finish()
        return self._moments()

    def _begin_segment(self) -> None:
        self._aligner = Aligner(self._profile, self._silence_s)
        self._hands = {name: HandReader(arm.gripper) for name, arm in self._profile.arms.items()}
        self._angles: dict[str, float] = {}
        self._movements = {name: Movement() for name in self._profile.arms}

    def _is_current(self, time_s: float) -> bool:
        """A command from another clock would hold up those queued behind it."""
        ahead_s = time_s - self._clock.origin_s - self._aligner.newest_s
        return abs(ahead_s) <= 2 * self._silence_s + 1

    def _sample(self, key: Key, time_s: float, value: object) -> bool:
        if key not in self._streams:
            return False
        segment = self._clock.segment
        placed_s = self._clock.place(key, time_s)
        if self._clock.segment != segment:
            self._begin_segment()
        return placed_s is not None and self._aligner.sample(key, placed_s, value)

    def _moments(self) -> list[Moment]:
        return [self._read(now) for now in self._aligner.moments()]

    def _read(self, now: Moment) -> Moment:
        joints, arms = dict(now.joints), {}
        for name, arm in now.arms.items():
            labels = self._arm_joints[name]
            joints |= {it: self._unwrapped(it, joints[it]) for it in labels if it in joints}
            angles = np.array([joints.get(it, np.nan) for it in labels])
            moved = self._movements[name].moves(arm_posture(arm.tool, angles))
            hold = self._hands[name].read(now.time_s, arm.opening, arm.command, moved)
            arms[name] = replace(arm, hold=hold)
        clock = self._clock
        return replace(
            now, joints=joints, arms=arms, segment=clock.segment, origin_s=clock.origin_s
        )

    def _unwrapped(self, joint: str, angle: float) -> float:
        """A driver may report a joint that rests at pi as pi and minus pi in turn."""
        last = self._angles.get(joint, angle)
        turns = round((angle - last) / math.tau)
        if abs(angle - last - turns * math.tau) < _WRAP_RAD:
            angle -= turns * math.tau
        self._angles[joint] = angle
        return angle
