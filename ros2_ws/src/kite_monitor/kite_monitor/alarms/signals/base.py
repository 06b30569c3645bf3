"""The interface that every signal, ours or a user's, implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from kite_monitor.tracking.moment import Moment
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile


class Reading(NamedTuple):
    value: float
    """Zero or more; higher is worse."""
    arm: str = ""


class Features(NamedTuple):
    """A description of the present. Its score is the distance from the calibration's successes."""

    vector: Floats
    """Of one length for one robot. A difference under 1 in any value should be negligible."""


class Lacks(NamedTuple):
    what: str
    """The missing input, in words."""


class Signal(ABC):
    """Made anew for each attempt, then shown each of its moments in order."""

    name: str
    description: str
    """What its alarm says, as a sentence."""
    threshold: float
    """Used without a calibration."""
    usual: float | None = None
    """The least that a calibration takes successes to score, if that is not `threshold`."""
    spread: float = 1.0
    """How widely the worst scores of successes vary, as a standard deviation of logarithms."""
    needs_calibration: bool = False
    """True if no threshold could suit every robot, so that it raises no uncalibrated alarm."""
    passes: bool = False
    """True if its alarm makes way for another signal's once its score has fallen again."""
    until_done: bool = False
    """True if it scores nothing once the task is seen to be done."""
    needs_model: bool = False
    """True if it reads `Moment.task` and nothing else, so that it can be scored afterwards."""
    of_time: bool = False
    """True if time alone raises it, so that it is not scored while the robot awaits its policy."""
    in_seconds: bool = False
    """True if it scores time within the attempt, so that the attempt's length bounds it."""

    def __init__(self, profile: Profile, instruction: str) -> None:
        self.profile, self.instruction = profile, instruction

    @abstractmethod
    def score(self, now: Moment) -> Reading | Features | Lacks | None:
        """None leaves the last answer standing."""
