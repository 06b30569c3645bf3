"""How an attempt ended, what went wrong, and the slot that carries it into the next one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.sensing import Episode, Series, frame_at

MAX_SLOTS = 2

Vector = tuple[float, float, float]
CANCELLED = "cancelled"
"""The reason of an attempt whose goal was cancelled."""


def stopped_by(signal: str, time_s: float) -> str:
    """The reason that a run records for an attempt that an alarm ended."""
    return f"stopped at {time_s:.1f} s by the alarm {signal}"


class Outcome(str, Enum):
    SUCCESS = "success"
    FAILURE = "failure"
    UNKNOWN = "unknown"
    """No evidence either way."""
    ERROR = "error"
    """Our infrastructure broke. Never a slot, never the policy's failure."""


class Category(str, Enum):
    """The eight failure mechanisms of the RoboRetry paper."""

    MISALIGNMENT = "misalignment"
    PREMATURE_CLOSURE = "premature_closure"
    CONTACT_INSTABILITY = "contact_instability"
    TRAJECTORY_DEVIATION = "trajectory_deviation"
    INCORRECT_TARGET = "incorrect_target"
    ROTATION_ERROR = "rotation_error"
    INCORRECT_SEQUENCE = "incorrect_sequence"
    NO_ACTION = "no_action"


@dataclass(frozen=True)
class Correction:
    """What to change. The residual is the desired minus the actual tool pose at the failure."""

    arm: str | None = None
    target: str | None = None
    subgoal: str | None = None
    frame: str | None = None
    translation_m: Vector | None = None
    rotation_rad: Vector | None = None


@dataclass(frozen=True)
class Failure:
    time_s: float
    category: Category
    description: str
    advice: str
    correction: Correction | None = None


@dataclass(frozen=True, eq=False)
class FailureSlot:
    """A failed attempt as the policy sees it: the failure's keyframe and the steps from there."""

    images: Mapping[str, Image]
    description: str
    advice: str
    states: Floats
    """[horizon, state width]; rows past `valid_steps` are zero."""
    actions: Floats
    """[horizon, action width], as executed; rows past `valid_steps` are zero."""
    valid_steps: int
    correction: Correction | None = None


def slot_times(actions: Series, time_s: float, horizon: int) -> Floats:
    """When a slot's steps began. The first is the time of its keyframe.

    A failure at the attempt's very end takes the last executed step, so one is always valid.
    """
    first = min(int(np.searchsorted(actions.times, time_s - 1e-6)), len(actions.times) - 1)
    return actions.times[first : first + horizon]


def make_slot(episode: Episode, failure: Failure, horizon: int) -> FailureSlot | None:
    """The slot for a failure, or None unless every arm has its state and its actions."""
    arms = list(episode.arms.values())
    executed = [sent for arm in arms if (sent := arm.executed) and arm.state_at(0) is not None]
    if not executed or len(executed) < len(arms):
        return None
    times = slot_times(executed[0], failure.time_s, horizon)
    parts = [[arm.state_at(time) for arm in arms] for time in times]
    states = [np.concatenate([part for part in row if part is not None]) for row in parts]
    actions = [np.concatenate([sent.at(time) for sent in executed]) for time in times]
    padding = ((0, horizon - len(times)), (0, 0))
    return FailureSlot(
        images={name: frame_at(view, times[0]).rgb for name, view in episode.cameras.items()},
        description=failure.description,
        advice=failure.advice,
        states=np.pad(np.array(states), padding),
        actions=np.pad(np.array(actions), padding),
        valid_steps=len(times),
        correction=failure.correction,
    )
