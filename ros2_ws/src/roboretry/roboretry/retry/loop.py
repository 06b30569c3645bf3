"""The retry state machine. The ROS graph, evaluation and data collection all run this one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from pydantic import Field

from roboretry_core.config import Section
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import MAX_SLOTS, Failure, FailureSlot, Outcome


class RetryConfig(Section):
    budget: int = Field(ge=1, le=100)
    early: Literal["never", "calibrated", "always"]
    full_length: bool

    def stops_for(self, calibrated: bool) -> bool:
        """Whether such an alarm ends the attempt."""
        return self.early == "always" or (self.early == "calibrated" and calibrated)


class Cell(Protocol):
    """A world, a policy and a monitor, set up for one task and scene.

    Either method raises `RoboretryError` when the infrastructure breaks.
    """

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        """Restore the scene, run the policy with these slots, and give the verdict."""

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        """Explain the attempt that has just failed."""


@dataclass(frozen=True)
class Attempt:
    index: int
    outcome: Outcome
    slots: tuple[FailureSlot, ...]
    """What the policy had in its context."""
    failure: Failure | None = None
    slot: FailureSlot | None = None
    """What this attempt adds to the next one's context."""
    error: str | None = None


def retry(
    cell: Cell,
    budget: int,
    earlier: Sequence[Attempt] = (),
    review: Callable[[Attempt], FailureSlot | None] | None = None,
) -> Iterator[Attempt]:
    """Attempt until something other than a failure comes, or the budget is spent.

    `earlier` attempts count against the budget and lend their slots, but are not yielded. Before
    each retry, `review` gives the slot that the last failure lends from then on.
    """
    done = list(earlier)
    while len(done) < budget and (not done or done[-1].outcome is Outcome.FAILURE):
        if done and review:
            done[-1] = replace(done[-1], slot=review(done[-1]))
        slots = tuple(attempt.slot for attempt in done if attempt.slot)[-MAX_SLOTS:]
        done.append(_run(cell, len(done), slots))
        yield done[-1]


def _run(cell: Cell, index: int, slots: tuple[FailureSlot, ...]) -> Attempt:
    try:
        outcome = cell.attempt(index, slots)
        failure, slot = cell.diagnose() if outcome is Outcome.FAILURE else (None, None)
    except InputError:
        raise
    except RoboretryError as error:
        return Attempt(index, Outcome.ERROR, slots, error=str(error))
    return Attempt(index, outcome, slots, failure, slot)
