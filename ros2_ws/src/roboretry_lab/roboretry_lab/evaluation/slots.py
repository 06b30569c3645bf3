"""The paper's interventions on a slot's content. A part that is taken away is all zeros."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from roboretry_core.failure import Failure, FailureSlot
from roboretry_core.wording import MOVES
from roboretry_lab.phrasing import HELD_OUT, phrase

GENERIC_TEXT = "The previous attempt failed."

_MAGNITUDE = re.compile(
    r"\s*(?:\b(?:by|about|only|just|for|after|within)\s+)*[-+]?\b\d+(?:\.\d+)?\s*"
    r"(?:°|%|(?:[cm]?m|deg(?:rees?)?|rad(?:ians?)?|s|seconds?)\b)"
)
_PAIRS = (*MOVES[:2], ("clockwise", "anticlockwise"))
_OPPOSITE = dict(_PAIRS) | {other: one for one, other in _PAIRS}
_DIRECTION = re.compile(rf"\b((?:cm|far|degrees) )({'|'.join(_OPPOSITE)})\b")
"""After a size, so that it leaves the name of an arm or an object alone."""


def keep(
    slot: FailureSlot,
    *,
    images: bool = True,
    text: bool = True,
    states: bool = True,
    actions: bool = True,
    correction: bool = True,
) -> FailureSlot:
    """The slot with only these parts. The structured correction goes with the text."""
    return FailureSlot(
        images={name: rgb if images else np.zeros_like(rgb) for name, rgb in slot.images.items()},
        description=slot.description if text else "",
        advice=slot.advice if text else "",
        states=slot.states if states else np.zeros_like(slot.states),
        actions=slot.actions if actions else np.zeros_like(slot.actions),
        valid_steps=slot.valid_steps if states or actions else 0,
        correction=slot.correction if text and correction else None,
    )


def with_generic_text(slot: FailureSlot) -> FailureSlot:
    return replace(keep(slot, text=False), description=GENERIC_TEXT)


def with_text_of(slot: FailureSlot, other: Failure) -> FailureSlot:
    return replace(slot, description=other.description, advice=other.advice, correction=None)


def without_numbers(slot: FailureSlot) -> FailureSlot:
    """Words alone, with directions but no sizes, which is all that the paper allows its VLM."""
    return _edited(slot, lambda text: _MAGNITUDE.sub("", text).strip())


def mirrored(slot: FailureSlot) -> FailureSlot:
    """Words alone, which point the other way across the table, and turn the other way."""
    return _edited(slot, partial(_DIRECTION.sub, lambda it: it[1] + _OPPOSITE[it[2]]))


def reworded(slot: FailureSlot) -> FailureSlot:
    """The advice alone, in phrasings that no network was trained on."""
    told = slot.correction
    advice = phrase(told, Random(slot.advice), HELD_OUT) if told else slot.advice
    return replace(slot, description="", advice=advice, correction=None)


def _edited(slot: FailureSlot, edit: Callable[[str], str]) -> FailureSlot:
    description, advice = edit(slot.description), edit(slot.advice)
    return replace(slot, description=description, advice=advice, correction=None)


def content(slot: FailureSlot) -> tuple[object, ...]:
    """Equal for two slots exactly when a policy cannot tell them apart."""
    arrays = (*slot.images.values(), slot.states, slot.actions)
    words = slot.description, slot.advice, slot.correction
    return (*slot.images, *(array.tobytes() for array in arrays), slot.valid_steps, *words)
