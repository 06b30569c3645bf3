"""The unit of each of a dataset's columns, told from its name and from the values that it takes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.joints import unwrapped
from roboretry_core.sensing import Series

_TICKS = 4096
"""In a turn of a Feetech or Dynamixel servo."""
_MAX_RADIANS = 4 * math.pi
_MAX_DEGREES = 400
_MAX_METRES = 10
_NOT_POSITION = re.compile(r"(?<![a-z])(vel|velocity|speed|effort|torque|force|current|load|temp)")


@dataclass
class Extent:
    """What one column does over a whole dataset."""

    low: float = math.inf
    high: float = -math.inf
    whole_numbers: bool = True
    two_valued: bool = True
    firsts: list[float] = field(default_factory=list)

    def add(self, values: Floats) -> None:
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
        self.whole_numbers &= bool((values == np.rint(values)).all())
        self.two_valued &= bool(np.isin(values, (self.low, self.high)).all())
        self.firsts.append(float(values[0]))

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    @property
    def start(self) -> float:
        """A value at which an episode did begin, and the middle one of those."""
        return sorted(self.firsts)[len(self.firsts) // 2]


@dataclass(frozen=True)
class Unit:
    name: str
    scale: float = 1.0
    zero: float = 0.0

    def convert(self, values: Floats) -> Floats:
        """To radians or metres."""
        return (values - self.zero) * self.scale


STORED = Unit("stored")
DEGREES = Unit("degrees", math.pi / 180)
TICKS = Unit(f"servo ticks, {_TICKS} to a turn", 2 * math.pi / _TICKS, _TICKS / 2)
MILLIMETRES = Unit("millimetres", 0.001)


def words(name: str) -> str:
    """`kLeftElbow` as `k_left_elbow`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def is_position(name: str) -> bool:
    return not _NOT_POSITION.search(words(name))


def angle_unit(extents: Sequence[Extent]) -> Unit:
    """Of angles that are stored together. Fewer than three could as well be pixels."""
    size = max((it.size for it in extents), default=0)
    if len(extents) < 3 or size <= _MAX_RADIANS:
        return STORED
    if size <= _MAX_DEGREES:
        return DEGREES
    return TICKS if size <= 2 * _TICKS and all(it.whole_numbers for it in extents) else STORED


def length_unit(extents: Iterable[Extent]) -> Unit:
    return MILLIMETRES if max(it.size for it in extents) > _MAX_METRES else STORED


def alike(one: Sequence[Extent], other: Sequence[Extent]) -> bool:
    """Whether two sets of columns cover the same values, as joints and their targets do."""
    pairs = list(zip(one, other, strict=True))
    apart = sum(abs(a.low - b.low) + abs(a.high - b.high) for a, b in pairs)
    return apart <= 0.5 * sum(max(a.high, b.high) - min(a.low, b.low) for a, b in pairs)


def converted(
    columns: Mapping[str, Series], units: Mapping[str, Unit], starts: Mapping[str, float]
) -> dict[str, Series]:
    """In radians and metres. The angles in `starts` run on past pi, from the turn nearest it."""
    found = {}
    for name, series in columns.items():
        values = units.get(name, STORED).convert(series.values)
        if name in starts:
            values = unwrapped(np.append(starts[name], values))[1:]
        found[name] = Series(series.times, values)
    return found
