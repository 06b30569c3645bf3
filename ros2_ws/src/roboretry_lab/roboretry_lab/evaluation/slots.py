"""The paper's interventions on a slot's content. A part that is taken away is all zeros."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from roboretry_core.failure import Correction, Failure, FailureSlot

GENERIC_TEXT = "The previous attempt failed."

_MAGNITUDE = re.compile(
    r"\s*(?:\b(?:by|about|only|just|for|after|within)\s+)*[-+]?\b\d+(?:\.\d+)?\s*"
    r"(?:°|%|(?:[cm]?m|deg(?:rees?)?|rad(?:ians?)?|s|seconds?)\b)"
)


def keep(
    slot: FailureSlot,
    *,
    images: bool = True,
    text: bool = True,
    states: bool = True,
    actions: bool = True,
) -> FailureSlot:
    """The slot with only these parts. The structured correction is part of the text."""
    return FailureSlot(
        images={name: rgb if images else np.zeros_like(rgb) for name, rgb in slot.images.items()},
        description=slot.description if text else "",
        advice=slot.advice if text else "",
        states=slot.states if states else np.zeros_like(slot.states),
        actions=slot.actions if actions else np.zeros_like(slot.actions),
        valid_steps=slot.valid_steps if states or actions else 0,
        correction=slot.correction if text else None,
    )


def with_generic_text(slot: FailureSlot) -> FailureSlot:
    return replace(keep(slot, text=False), description=GENERIC_TEXT)


def with_text_of(slot: FailureSlot, other: Failure) -> FailureSlot:
    return replace(
        slot, description=other.description, advice=other.advice, correction=other.correction
    )


def without_numbers(slot: FailureSlot) -> FailureSlot:
    """No residual and no magnitudes. The directions, arm, target and subgoal stay."""
    full = slot.correction
    return replace(
        slot,
        description=_MAGNITUDE.sub("", slot.description).strip(),
        advice=_MAGNITUDE.sub("", slot.advice).strip(),
        correction=full and Correction(full.arm, full.target, full.subgoal),
    )


def content(slot: FailureSlot) -> tuple[object, ...]:
    """Equal for two slots exactly when a policy cannot tell them apart."""
    arrays = (*slot.images.values(), slot.states, slot.actions)
    words = slot.description, slot.advice, slot.correction
    return (*slot.images, *(array.tobytes() for array in arrays), slot.valid_steps, *words)
