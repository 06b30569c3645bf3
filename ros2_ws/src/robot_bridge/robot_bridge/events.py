"""What the robot's bridge has to tell the graph. Stamps are nanoseconds on the sensors' clock."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from roboretry_core.arrays import Floats
from roboretry_core.failure import Outcome


class Restored(NamedTuple):
    """The reset is over: done, or else given up for the reason `fault`."""

    stamp: int
    fault: str = ""


class Asked(NamedTuple):
    stamp: int
    chunk: int


class Executed(NamedTuple):
    stamp: int
    chunk: int
    step: int
    action: Floats


class Ended(NamedTuple):
    """`UNKNOWN` leaves the verdict to the manager. Any stop is an `ERROR`, so never a slot."""

    stamp: int
    outcome: Outcome
    reason: str
    steps: int


Event: TypeAlias = Restored | Asked | Executed | Ended
Tell: TypeAlias = Callable[[Event], None]
