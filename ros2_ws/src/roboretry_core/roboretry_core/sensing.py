"""What a real robot's sensors give: one instant (`Snapshot`) and one attempt (`Episode`).

These types are all that the policy and the monitor ever see. Times are seconds from the attempt's
start, on the clock that stamped the sensors.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from roboretry_core.arrays import Floats, Image, Ints
from roboretry_core.geometry import Intrinsics, Pose

STATE_WIDTH = 8
"""Per arm: tool x, y, z (m), roll, pitch, yaw (rad, fixed axes), gripper opening, a zero pad."""
ACTION_WIDTH = 7
"""Per arm: tool translation (m) and rotation vector (rad) in the base frame, gripper command.

Gripper values run from 0 (closed) to 1 (open).
"""


@dataclass(frozen=True, eq=False)
class Frame:
    """One camera at one instant."""

    time_s: float
    rgb: Image
    depth: Floats | None = None
    """[height, width] metres along the optical axis, registered to `rgb`; 0 where unknown."""
    intrinsics: Intrinsics | None = None
    pose: Pose | None = None
    """The optical frame in the base frame, according to the calibration."""


@dataclass(frozen=True, eq=False)
class ArmState:
    tool: Pose
    """The point between the fingertips, in the base frame; its z axis points out of the hand."""
    gripper: float


def state_vector(arms: Iterable[ArmState]) -> Floats:
    """The policy's state, `STATE_WIDTH` values per arm."""
    return np.concatenate(
        [[*arm.tool.position, *arm.tool.rotation.as_euler("xyz"), arm.gripper, 0.0] for arm in arms]
    )


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Every sensor at one instant, in the profile's order of cameras and arms."""

    time_s: float
    frames: Mapping[str, Frame]
    joints: Mapping[str, float]
    """By name. A name that two topics share has its topic's namespace before it: `left/waist`."""
    arms: Mapping[str, ArmState]
    """Those whose tool pose is known."""
    postures: Mapping[str, Floats] = field(default_factory=dict)
    """Of a `joint_position` robot only: each arm's joints in order (rad), then its gripper."""
    objects: Mapping[str, Pose] = field(default_factory=dict)
    """In the base frame, by the user's own pose estimator or tags."""

    @property
    def state(self) -> Floats:
        """What the policy is given, [`Profile.state_width`]."""
        if self.postures:
            return np.concatenate(list(self.postures.values()))
        return state_vector(self.arms.values())


@dataclass(frozen=True, eq=False)
class Series:
    """Samples of one signal: `times` [n], never decreasing and never empty, `values` [n, ...]."""

    times: Floats
    values: Floats

    def at(self, time_s: float) -> Floats:
        """The sample nearest in time."""
        return np.asarray(self.values[nearest(self.times, time_s)])


def closest(times: Ints | Floats, wanted: Ints | Floats) -> Ints:
    """For each wanted time, the index of the nearest of the sorted `times`."""
    after = np.minimum(np.searchsorted(times, wanted), len(times) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(abs(times[before] - wanted) < abs(times[after] - wanted), before, after)


def nearest(times: Floats, time_s: float) -> int:
    return int(closest(times, np.asarray(time_s)))


class Footage(Protocol):
    """One camera over an attempt. Pixels are fetched on demand, so length costs no memory."""

    @property
    def times(self) -> Floats:
        """[n], never decreasing and never empty."""

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        """One frame for each of these increasing indices. One call is one pass over the source."""


@dataclass(frozen=True, eq=False)
class HeldFootage:
    """Footage that is already in memory."""

    frames: Sequence[Frame]

    @property
    def times(self) -> Floats:
        return np.array([frame.time_s for frame in self.frames])

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return (self.frames[index] for index in indices)


def frame_at(footage: Footage, time_s: float) -> Frame:
    (frame,) = footage.read([nearest(footage.times, time_s)])
    return frame


@dataclass(frozen=True, eq=False)
class ArmTrack:
    """One arm over an attempt. Whatever the robot did not report is None."""

    tool: Series | None = None
    """[n, 7], as `Pose.vector`."""
    gripper: Series | None = None
    """[n], measured opening from 0 (closed) to 1 (open)."""
    gripper_calibrated: bool = True
    """False if no profile gave the gripper's range, so that 0 may not be closed on nothing."""
    actions: Series | None = None
    """[n, `ACTION_WIDTH`] as executed, each stamped with the time at which it began.

    Always tool deltas: a `joint_position` robot has `joint_actions` instead.
    """
    joint_actions: Series | None = None
    """[n, joints + 1] as executed and stamped likewise: targets (rad), then the gripper command."""
    joints: Series | None = None
    """[n, joints], measured (rad), in the profile's order.

    Of a dataset or a `joint_position` robot only.
    """
    opening_at_start: float | None = None
    """Of a gripper that reports no position: its opening until the first action."""
    gripper_targets: Series | None = None
    """[n], a dataset's gripper commands, whatever its other actions are. See `gripper_commands`."""
    one_range: bool = False
    """Whether a dataset's commands were read with the same range as its measured opening."""

    @property
    def executed(self) -> Series | None:
        """The actions in the robot's own space, whichever that is."""
        return self.actions or self.joint_actions

    @property
    def gripper_commands(self) -> Series | None:
        """[n], from 0 (close) to 1 (open), in any space."""
        if self.gripper_targets:
            return self.gripper_targets
        return Series(sent.times, sent.values[:, -1]) if (sent := self.executed) else None

    def state_at(self, time_s: float) -> Floats | None:
        """This arm's part of what the policy was given then; None if a sensor for it is missing."""
        if self.gripper:
            opening = float(self.gripper.at(time_s))
        elif self.opening_at_start is not None and (told := self.gripper_commands):
            opening = [self.opening_at_start, *told.values[told.times < time_s][-1:]][-1]
        else:
            return None
        if self.joint_actions:
            return np.append(self.joints.at(time_s), opening) if self.joints else None
        if self.tool is None:
            return None
        return state_vector([ArmState(Pose.from_vector(self.tool.at(time_s)), opening)])


@dataclass(frozen=True, eq=False)
class Episode:
    """Everything sensed during one attempt. The first camera is the main view."""

    instruction: str
    duration_s: float
    cameras: Mapping[str, Footage]
    arms: Mapping[str, ArmTrack] = field(default_factory=dict)
    joints: Mapping[str, Series] = field(default_factory=dict)
    """Position [n] by joint name. Of a dataset, every column of its state."""
    commands: Mapping[str, Series] = field(default_factory=dict)
    """Of a dataset, every column [n] of its actions. A joint's target is in that joint's unit."""
    under_way: bool = False
    """True if the attempt may have begun before the episode did."""
    objects: Mapping[str, Series] = field(default_factory=dict)
    """[n, 7], as `Pose.vector` in the base frame, by the user's own pose estimator or tags."""
