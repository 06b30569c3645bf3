"""What one arm's tool and fingers did, sample by sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from kite_monitor.diagnosis.events import GRIPPER_KINDS, RATE_HZ, covered, resample
from kite_monitor.findings import Event, EventKind
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.sensing import ArmTrack, closest

_SETTLED, _SHIFT = 0.01, 0.07
"""Of the fingers' range: in one sample, and in all."""
_WEDGED = 0.018
"""Of their range too, since the hand set off."""
_SETTING_OFF = 2
"""Samples, before it has stirred."""
STIRRED_M, STIRRED_RAD = 0.012, 0.2
_STILL_M, _STILL_RAD = 0.015, 0.15


@dataclass(frozen=True)
class Grip:
    """One closing of the fingers, in samples. On nothing, it ends where it starts."""

    start: int
    end: int
    ending: EventKind | None
    """`EMPTY_CLOSE`, `DROP` or `OPEN`; None if it lasted to the attempt's end."""

    @property
    def span(self) -> slice:
        return slice(self.start, self.end + 1)

    @property
    def held(self) -> slice:
        """`span`, less the sample by which it has let go."""
        return slice(self.start, self.end + (self.ending is not EventKind.OPEN))


@dataclass(frozen=True, eq=False)
class Hand:
    """Sampled at `RATE_HZ` from the attempt's start, in the base frame."""

    arm: str
    path: Floats
    """[samples, 3] tool positions."""
    quaternions: Floats
    opening: Floats
    events: Sequence[Event]

    @classmethod
    def of(cls, arm: str, track: ArmTrack, times: Floats, events: Sequence[Event]) -> Hand | None:
        """None unless the tool and the gripper were tracked throughout."""
        tool, gripper = track.tool, track.gripper
        if not (tool and gripper and (covered(tool, times) & covered(gripper, times)).all()):
            return None
        quaternions = tool.values[closest(tool.times, times), 3:]
        path, opening = resample(tool, times)[:, :3], resample(gripper, times)[:, 0]
        return cls(arm, path, quaternions, opening, events)

    @property
    def last(self) -> int:
        return len(self.path) - 1

    def pose(self, index: int) -> Pose:
        return Pose(self.path[index], self.quaternions[index])

    @cached_property
    def rotations(self) -> Rotation:
        return Rotation.from_quat(self.quaternions)

    @cached_property
    def headings(self) -> Floats:
        """Of the tool's x axis, anticlockwise from above. The fingers close across it."""
        axes = self.rotations.as_matrix()
        return np.asarray(np.unwrap(np.arctan2(axes[:, 1, 0], axes[:, 0, 0])))

    @cached_property
    def grips(self) -> list[Grip]:
        grips: list[Grip] = []
        held: int | None = None
        for event in (each for each in self.events if each.kind in GRIPPER_KINDS):
            index = round(event.time_s * RATE_HZ)
            if event.kind in (EventKind.GRASP, EventKind.CLOSE):
                held = index if held is None else held
            elif event.kind is not EventKind.OPEN:
                ending = EventKind.EMPTY_CLOSE if held is None else EventKind.DROP
                grips.append(Grip(index if held is None else held, index, ending))
                held = None
            elif held is not None:
                grips.append(Grip(held, index, EventKind.OPEN))
                held = None
        return grips if held is None else [*grips, Grip(held, self.last, None)]

    def seized(self, grip: Grip) -> int:
        """The sample at which the fingers had closed as far as they then mostly stayed."""
        widths = self.opening[grip.span]
        return grip.start + int((widths <= np.median(widths) + _SHIFT).argmax())

    def slip(self, grip: Grip) -> int | None:
        """When the held thing first shifted between the fingers, once they had settled on it."""
        widths = self.opening[grip.held]
        settled = int(np.append(np.abs(np.diff(widths)) < _SETTLED, True).argmax())
        shifted = np.flatnonzero(np.abs(widths[settled:] - widths[settled : settled + 1]) > _SHIFT)
        if len(shifted):
            return grip.start + settled + int(shifted[0])
        return grip.end if grip.ending is EventKind.DROP else None

    def stirred(self, grip: Grip) -> int | None:
        """The sample by which a grip had moved or turned what it held, if it did."""
        moved = np.linalg.norm(self.path[grip.held] - self.path[grip.start], axis=1) > STIRRED_M
        moved |= np.abs(self.headings[grip.held] - self.headings[grip.start]) > STIRRED_RAD
        return grip.start + int(moved.argmax()) if moved.any() else None

    def firm(self, grip: Grip) -> NDArray[np.bool_]:
        """Over `grip.held`: whether the fingers sat square on what they held.

        A part on a joint that does not follow the hand wedges them apart, or slides out.
        """
        widths = self.opening[grip.held]
        settled = int(np.append(np.abs(np.diff(widths)) < _SETTLED, True).argmax())
        working = max((self.stirred(grip) or 0) - _SETTING_OFF - grip.start, settled)
        firm = (widths > widths[settled] - 2 * _SHIFT) & (np.arange(len(widths)) >= settled)
        firm[working:] &= widths[working:] < np.minimum.accumulate(widths[working:]) + _WEDGED
        return np.asarray(firm)

    def across(self, point: Floats) -> Floats:
        """The level distance from a point, at each sample."""
        return np.asarray(np.linalg.norm(self.path[:, :2] - point[:2], axis=1))

    def within(self, top: Floats, across_m: float, above_m: float) -> NDArray[np.bool_]:
        """When the tool was beside an object's top, and no further above it than this."""
        return np.asarray((self.across(top) < across_m) & (self.path[:, 2] - top[2] < above_m))

    def closest(self, point: Floats, since: int = 0, until: int | None = None) -> int:
        """The first sample that is about as near a point as the tool ever came."""
        gaps = np.linalg.norm(self.path[since:until] - point, axis=1)
        return since + int((gaps < gaps.min() + 0.003).argmax())

    def rests_from(self, since: int = 0) -> int:
        """The sample from which the tool stays where it ends."""
        away = np.linalg.norm(self.path - self.path[-1], axis=1) > _STILL_M
        away |= np.abs(self.headings - self.headings[-1]) > _STILL_RAD
        return max(since, int(np.flatnonzero(away).max(initial=-1)) + 1)
