"""Sensors on computers whose clocks disagree. Nanoseconds.

A message cannot arrive before it was stamped, so a stream that seems to has a clock that is ahead.
One that seems late may really be, so it is moved only if the clock that it is held to is ahead.
"""

from __future__ import annotations

import numpy as np

from roboretry_core.arrays import Ints
from roboretry_core.messages.standard import NS
from roboretry_core.messages.streams import OTHER_CLOCK, Samples, trusted

STAMPED = ("colour", "depth", "joints")
"""The roles that are lined up. A transform may be dated ahead on purpose."""
_WALL_CLOCK = 10**9 * NS
"""Earlier times are a simulator's, which does not keep pace with the clock of receipt."""
_EARLY, _LATE = NS // 100, NS // 4
"""Less than this is jitter, or a camera's own latency."""
_USUAL_DELAY = NS // 20


def lead(delays: Ints, reference: Ints, now: int) -> int:
    """How far a stream's clock is ahead of the reference's. Delays are receipt less stamp."""
    low, own, high = (int(it) for it in np.percentile(delays, (25, 50, 75), method="lower"))
    other = int(np.percentile(reference, 50, method="lower"))
    if now < _WALL_CLOCK or abs(own - other) > OTHER_CLOCK:
        return 0
    ahead = max(-own, 0) - max(-other, 0)
    if -_LATE <= ahead <= _EARLY or high - low > abs(ahead):
        return 0
    return min(other, _USUAL_DELAY) - own


def lined_up(samples: Samples, reference: Samples | None) -> tuple[Samples, int]:
    """The samples on the reference's clock, and how far theirs was ahead."""
    good = samples.take(trusted(samples.stamps))
    if reference is None or not len(good.stamps) or not len(reference.stamps):
        return samples, 0
    delays = good.received - good.stamps, reference.received - reference.stamps
    ahead = lead(*delays, int(good.received[0]))
    return samples._replace(stamps=samples.stamps - ahead * (samples.stamps > 0)), ahead


def lag_s(samples: Samples, reference: Samples | None) -> float:
    """How much later than the reference a stream arrives, if more than a healthy one would."""
    good = samples.take(trusted(samples.stamps))
    if reference is None or not len(good.stamps) or good.received[0] < _WALL_CLOCK:
        return 0.0
    lag = np.median(good.received - good.stamps) - np.median(reference.received - reference.stamps)
    return float(lag / NS) if NS < lag < OTHER_CLOCK else 0.0


def told(topic: str, ahead: int) -> str:
    way = "ahead of" if ahead > 0 else "behind"
    return (
        f"{topic} is stamped by a clock that is {abs(ahead) / NS:.2f} s {way} the robot's; "
        "the streams are lined up by when they arrived"
    )
