"""What the live monitor has to tell. Each stamp is on the sensors' clock."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from kite_monitor.alarms import Alarm, Score
from kite_monitor.live.failure_view import FailureView
from kite_monitor.tracking.moment import NO_TASK, Standing
from roboretry_core.arrays import Image
from roboretry_core.failure import Failure, FailureSlot, Outcome


@dataclass(frozen=True)
class Alarmed:
    attempt_id: str
    stamp: int
    alarm: Alarm


@dataclass(frozen=True)
class Scored:
    attempt_id: str
    stamp: int
    scores: Mapping[str, Score]
    alarm: Alarm | None
    """The attempt's, if it has had one by now."""
    step: str = ""
    """The one under way, in words. Empty if the task cannot be followed."""
    task: Standing = NO_TASK


@dataclass(frozen=True)
class Diagnosed:
    attempt_id: str
    stamp: int
    outcome: Outcome
    reason: str = ""
    failure: Failure | None = None
    slot: FailureSlot | None = None
    hints: tuple[str, ...] = ()
    view: FailureView | None = None


@dataclass(frozen=True)
class Blinded:
    """A sensor fault keeps an attempt in lockstep from going on."""

    attempt_id: str
    stamp: int
    reason: str


@dataclass(frozen=True, eq=False)
class Drawn:
    topic: str
    stamp: int
    rgb: Image


@dataclass(frozen=True)
class Explained:
    text: str


@dataclass(frozen=True)
class Warned:
    text: str


Event = Alarmed | Scored | Diagnosed | Blinded | Drawn | Explained | Warned | Exception
"""An exception is one that ended a thread's job."""


def as_line(event: Event) -> str | None:
    """For a terminal, if it is news to a person."""
    if isinstance(event, Alarmed):
        alarm = event.alarm
        kind = f"{alarm.signal}{'' if alarm.calibrated else ', uncalibrated'}"
        when = f"at {alarm.time_s:.1f} s"
        return f"attempt {event.attempt_id}: ALARM {when} ({kind}). {alarm.description}"
    if isinstance(event, Diagnosed):
        why = f" ({event.reason})" if event.reason else ""
        return f"attempt {event.attempt_id}: {event.outcome.value}{why}"
    return event.text if isinstance(event, Explained) else None
