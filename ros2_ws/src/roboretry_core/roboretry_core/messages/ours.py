"""Readers of the messages in `msg/`. They take rclpy's objects and rosbags' alike.

A message whose parts do not fit each other raises ValueError.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.assistance import Assistance
from roboretry_core.failure import Category, Correction, Failure, FailureSlot, Outcome, Vector
from roboretry_core.messages.standard import NS, nanoseconds
from roboretry_core.profile import TOOL_DELTA as TOOL_DELTA
from roboretry_core.profile import Profile
from roboretry_core.sensing import ACTION_WIDTH

_ENDED = 2


@dataclass(frozen=True)
class AttemptState:
    """An attempt owns the sensor messages stamped from its start to its end, both included."""

    attempt_id: str
    run_id: str
    index: int
    task: str
    seed: int
    instruction: str
    slot_count: int
    scene_changed: bool
    start_ns: int
    end_ns: int | None = None
    """None, like the outcome, until it has ended."""
    outcome: Outcome | None = None
    reason: str = ""
    steps: int = 0


def stamp_of(message: Any) -> int:
    """The nanoseconds on any message that a run records: ours, a sensor's, /tf or /clock."""
    if hasattr(message, "transforms"):
        return max(map(stamp_of, message.transforms), default=0)
    return nanoseconds(message.clock if hasattr(message, "clock") else message.header.stamp)


def read_attempt_state(message: Any) -> AttemptState:
    ended = message.phase == _ENDED
    return AttemptState(
        attempt_id=message.attempt_id,
        run_id=message.run_id,
        index=int(message.index),
        task=message.task,
        seed=int(message.seed),
        instruction=message.instruction,
        slot_count=int(message.slot_count),
        scene_changed=bool(message.scene_changed),
        start_ns=nanoseconds(message.start),
        end_ns=nanoseconds(message.header.stamp) if ended else None,
        outcome=Outcome(message.outcome) if ended else None,
        reason=message.reason,
        steps=int(message.steps),
    )


def read_executed_action(message: Any, profile: Profile | None = None) -> dict[str, Floats]:
    """Each arm's action in the profile's space. With no profile, only tool deltas are taken."""
    widths = _widths(message, profile)
    row = np.array(message.action, float).reshape(sum(widths))
    return dict(zip(message.arms, np.split(row, np.cumsum(widths, dtype=int))[:-1], strict=True))


def read_action_chunk(message: Any, profile: Profile | None = None) -> Floats:
    """[steps, the widths of the message's arms]. The space is as for `read_executed_action`."""
    return np.array(message.actions, float).reshape(message.steps, sum(_widths(message, profile)))


def read_assistance(messages: Iterable[Any], start_ns: int) -> Assistance | None:
    """From an attempt's `Assist` messages, in order."""
    told = None
    for it in messages:
        time_s = (stamp_of(it) - start_ns) / NS
        told = (told or Assistance("")).after(it.event, time_s, it.words)
    return told


def read_failure(optional: Any) -> Failure | None:
    """From a `Failure[<=1]` field."""
    if not len(optional):
        return None
    message = optional[0]
    return Failure(
        float(message.time_s),
        Category(message.category),
        message.description,
        message.advice,
        read_correction(message.correction),
    )


def read_slot(message: Any) -> FailureSlot:
    return FailureSlot(
        images=dict(zip(message.cameras, map(_rgb, message.images), strict=True)),
        description=message.description,
        advice=message.advice,
        states=np.array(message.states, float).reshape(message.horizon, -1),
        actions=np.array(message.actions, float).reshape(message.horizon, -1),
        valid_steps=int(message.valid_steps),
        correction=read_correction(message.correction),
    )


def read_slots(message: Any) -> tuple[FailureSlot, ...]:
    """What the policy was given for the attempt `message.attempt_id`, oldest first."""
    return tuple(map(read_slot, message.slots))


def _widths(message: Any, profile: Profile | None) -> list[int]:
    space = profile.action_space if profile else TOOL_DELTA
    if message.space != space:
        raise ValueError(f"the action space is {message.space!r}, not {space!r}")
    if profile is None or space == TOOL_DELTA:
        return [ACTION_WIDTH] * len(message.arms)
    widths = profile.action_widths
    if strangers := [arm for arm in message.arms if arm not in widths]:
        raise ValueError(f"the profile has no arm {strangers[0]!r}")
    return [widths[arm] for arm in message.arms]


def read_correction(optional: Any) -> Correction | None:
    """From a `Correction[<=1]` field."""
    if not len(optional):
        return None
    message = optional[0]
    return Correction(
        arm=message.arm or None,
        target=message.target or None,
        subgoal=message.subgoal or None,
        frame=message.frame or None,
        translation_m=_vector(message.translation_m),
        rotation_rad=_vector(message.rotation_rad),
    )


def _vector(optional: Any) -> Vector | None:
    return (optional[0].x, optional[0].y, optional[0].z) if len(optional) else None


def _rgb(message: Any) -> Image:
    if message.encoding != "rgb8":
        raise ValueError(f"a slot's image is {message.encoding!r}, not 'rgb8'")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    return rows[:, : 3 * message.width].reshape(message.height, message.width, 3)
