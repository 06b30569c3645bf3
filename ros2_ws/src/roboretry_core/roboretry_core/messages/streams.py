"""One source's samples as they arrived, and the times that they really have. Nanoseconds."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats, Ints
from roboretry_core.messages.standard import NS

OTHER_CLOCK = 60 * NS
"""Streams received together whose stamps are further apart than this are on different clocks."""
RESTAMPED = "stamps are zero, out of order or on another clock; receive time is used"


class Samples(NamedTuple):
    """Columns of equal length, in order of arrival."""

    stamps: Ints
    received: Ints
    addresses: Ints
    """Grow with arrival, across all streams."""
    values: Floats
    """[n, width]."""

    def take(self, rows: Ints | slice) -> Samples:
        return Samples(
            self.stamps[rows], self.received[rows], self.addresses[rows], self.values[rows]
        )


class Stream:
    """Growing `Samples`, at 24 bytes and 8 per value each."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._heads = array("q")
        self._values = array("d")

    def __len__(self) -> int:
        return len(self._heads) // 3

    @property
    def nbytes(self) -> int:
        return 8 * (len(self._heads) + len(self._values))

    def since_last(self, stamp: int) -> int:
        """How much later this stamp is than the newest one; 0 if there is none."""
        return stamp - self._heads[-3] if self._heads else 0

    def step(self, values: Sequence[float]) -> float:
        """The most that any of these differs from the newest sample's."""
        newest = self._values[-self._width :]
        return max(abs(now - then) for now, then in zip(values, newest, strict=True))

    def append(self, stamp: int, received: int, address: int, values: Sequence[float]) -> None:
        self._heads.extend((stamp, received, address))
        self._values.extend(values)

    def samples(self) -> Samples:
        """A copy, so that the stream may go on growing."""
        heads = np.array(self._heads, np.int64).reshape(-1, 3)
        values = np.array(self._values).reshape(len(heads), self._width)
        return Samples(heads[:, 0], heads[:, 1], heads[:, 2], values)

    def keep(self, rows: Ints) -> None:
        kept = self.samples().take(rows)
        self._heads = array("q", np.column_stack(kept[:3]).tobytes())
        self._values = array("d", kept.values.tobytes())


def restarts(stamps: Ints) -> Ints:
    """Where the stamps fall back and run on from there, unlike one that is merely wrong."""
    if len(stamps) < 5:
        return np.empty(0, np.int64)
    older, old, now, second, third = (stamps[at : len(stamps) - 4 + at] for at in range(5))
    running = (now <= second) & (second <= third) & (now < third)
    return np.flatnonzero(running & (now < older) & (third < old)) + 2


def trusted(stamps: Ints) -> Ints:
    """The rows whose stamps are set and in order."""
    good = stamps > 0
    if len(stamps) > 1 and 0 < stamps[1] <= NS:
        good[0] = True  # A simulator's clock really starts at zero.
    if len(stamps) > 2:
        before, now, after = np.append(0, stamps[:-3]), stamps[:-2], stamps[1:-1]
        good[:-2] &= ~((now > stamps[2:]) & (now > after) & (after >= before) & (after > 0))
    return np.flatnonzero(good & (stamps >= np.maximum.accumulate(stamps * good)))


def settle(samples: Samples, reference: Samples | None) -> tuple[Ints, int]:
    """Times that never decrease, and how many of them are not the message's own stamp.

    Receive time stands in for a bad stamp. It is moved onto the sensors' clock by the delay of the
    nearest good stamps, or by that of `reference` (good stamps only) if this stream has none.
    """
    rows = trusted(samples.stamps)
    if len(rows) and reference is not None and _apart(samples.take(rows), reference):
        rows = rows[:0]
    if len(rows) == len(samples.stamps):
        return samples.stamps, 0
    guide = samples.take(rows) if len(rows) else reference
    times = samples.received.copy()
    if guide is not None:
        delays, origin = guide.received - guide.stamps, guide.received[0]
        drift = np.interp(times - origin, guide.received - origin, delays - delays[0])
        times -= delays[0] + np.rint(drift).astype(np.int64)
    # A stand-in never passes the next good stamp, so it cannot displace it.
    ceiling = np.full(len(times), np.iinfo(np.int64).max)
    times[rows] = ceiling[rows] = samples.stamps[rows]
    times = np.minimum(times, np.minimum.accumulate(ceiling[::-1])[::-1])
    return np.maximum.accumulate(times), len(times) - len(rows)


def _apart(one: Samples, other: Samples) -> bool:
    def gap(first: Ints, second: Ints) -> int:
        return int(max(first[0] - second[-1], second[0] - first[-1], 0))

    return gap(one.stamps, other.stamps) > gap(one.received, other.received) + OTHER_CLOCK
