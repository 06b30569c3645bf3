"""Lays out action tokens and failure slots at the fixed sizes that the transformer takes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roboretry_core.arrays import Ints
from roboretry_core.failure import MAX_SLOTS
from roboretry_core.sensing import STATE_WIDTH
from roboretry_core.tensors import Tensors
from roboretry_policy.encoding import CAMERAS, MAX_WORDS, VIEW_SHAPE
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.model import SLOT_PARTS

SLOT_TOKENS = 24
"""A slot's actions keep this many tokens, which drops only their highest frequencies."""


def padded(tokens: Sequence[int], length: int) -> Ints:
    return np.array([*tokens[:length], *[-1] * (length - len(tokens))], np.int32)


def lay_out_slots(slots: Sequence[Tensors], tokenizer: FastTokenizer) -> Tensors:
    """Encoded slots, oldest first, as arrays [MAX_SLOTS, ...] that end with the newest."""
    arrays: Tensors = {
        "slot_views": np.zeros((MAX_SLOTS, len(CAMERAS), *VIEW_SHAPE), np.float32),
        "slot_words": np.zeros((MAX_SLOTS, MAX_WORDS), np.uint8),
        "slot_states": np.zeros((MAX_SLOTS, tokenizer.horizon, STATE_WIDTH), np.float32),
        "slot_tokens": np.full((MAX_SLOTS, SLOT_TOKENS), -1, np.int32),
        "slot_subgoal": np.zeros((MAX_SLOTS, 1), np.uint8),
        "slot_residual": np.zeros((MAX_SLOTS, 4), np.float32),
        "slot_parts": np.zeros((MAX_SLOTS, len(SLOT_PARTS)), bool),
    }
    for place, slot in enumerate(slots, MAX_SLOTS - len(slots)):
        tokens = padded(tokenizer.encode(slot["slot_actions"]), SLOT_TOKENS)
        filled = {**slot, "slot_tokens": tokens, "slot_parts": True}
        for name, array in arrays.items():
            array[place] = filled[name]
    return arrays
