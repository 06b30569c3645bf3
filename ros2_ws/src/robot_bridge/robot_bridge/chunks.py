"""The actions that wait their turn, and when to ask for more. Times are the sensors', in ns."""

from __future__ import annotations

import statistics
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from robot_bridge.spaces import Space
from robot_bridge.trail import Trail

_ABSURD = 1000
"""No action in metres, radians or a gripper's share comes near this."""
_CAUTION = 1.5
"""The next answer is expected within this many times the slowest of the last few."""
_REST = NS // 5


class Row(NamedTuple):
    chunk: int
    step: int
    expires: int
    aims: Mapping[str, Floats]
    openings: Mapping[str, float]
    repeated: bool = False


class Chunks:
    """One request is open at a time. Its answer replaces every row that has not begun.

    With no `lead`, nothing overlaps: the policy is asked once the arms have come to rest.
    """

    def __init__(
        self,
        profile: Profile,
        spaces: Mapping[str, Space],
        trail: Trail,
        lead: int | None,
        max_age: int,
    ) -> None:
        self._profile, self._spaces, self._trail = profile, spaces, trail
        self._lead, self._max_age = lead, max_age
        self.period = round(NS / profile.rate_hz)
        self.number = -1
        """Of the last request."""
        self.asked: int | None = None
        """When the open request was made."""
        self._rows: deque[Row] = deque()
        self._begun: deque[int] = deque(maxlen=profile.horizon)
        self._latencies: deque[int] = deque(maxlen=3)
        self._untouched, self._accepted, self._rested_at = False, -1, 0

    @property
    def usual_latency(self) -> int:
        """Before the first answer, the longest with which a chunk would still be taken."""
        return statistics.median_low(self._latencies or [self._max_age])

    def ask(self, now: int, running: int) -> bool:
        """Open a request if one is due. `running` is what is left of the row that has begun."""
        left = running + len(self._rows) * self.period
        if self._lead is not None:
            early = left > max(self._lead, _CAUTION * max(self._latencies, default=0))
        else:
            early = bool(left or now < self._rested_at)
        if self.asked is not None or early or self._untouched:
            return False
        self.number, self.asked = self.number + 1, now
        return True

    def accept(self, stamp: int, actions: Floats, now: int) -> None:
        """Answer the open request, or raise ValueError and change nothing."""
        assert self.asked is not None
        self._check(stamp, actions, now)
        edges = np.cumsum(list(self._profile.action_widths.values()))[:-1]
        shares = dict(zip(self._spaces, np.hsplit(actions, edges), strict=True))
        aims = {
            name: space.aims(shares[name][:, :-1], self._trail.anchor(name, stamp))
            for name, space in self._spaces.items()
        }
        consumed = sum(begun + self.period // 2 > stamp for begun in self._begun)
        self._rows = deque(
            Row(
                self.number,
                step,
                stamp + step * self.period + self._max_age,
                {name: it[step] for name, it in aims.items()},
                {name: float(it[step, -1].clip(0, 1)) for name, it in shares.items()},
            )
            for step in range(consumed, len(actions))
        )
        self._latencies.append(now - self.asked)
        self.asked, self._untouched, self._accepted = None, bool(self._rows), self.number

    def take(self, now: int) -> Row | None:
        """The row that begins now."""
        self._untouched = False
        if not self._rows or now > self._rows[0].expires:
            self._rows.clear()
            return None
        self._rested_at = now + self.period + _REST
        if not self._rows[0].repeated:
            self._begun.append(now)
        return self._rows.popleft()

    def repeat(self, row: Row) -> None:
        """Give a row another period, unless a newer chunk has come."""
        if row.chunk == self._accepted:
            self._rows.appendleft(row._replace(repeated=True))

    def _check(self, stamp: int, actions: Floats, now: int) -> None:
        self._profile.check_chunk(actions)
        if (largest := np.abs(actions).max()) > _ABSURD:
            raise ValueError(f"it holds {largest:.3g}, which is neither metres nor radians")
        if abs(now - stamp) > self._max_age:
            raise ValueError(
                f"its observation is {(now - stamp) / NS:.3g} s old, and safety.max_age_s is "
                f"{self._max_age / NS:g}"
            )
