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
from roboretry_policy.text_encoder import TEXT_WIDTH

SLOT_TOKENS = 24
"""A slot's actions keep this many tokens, which drops only their highest frequencies."""


def padded(tokens: Sequence[int], length: int) -> Ints:
    return np.array([*tokens[:length], *[-1] * (length - len(tokens))], np.int32)


def _blank_slots(count: int, horizon: int) -> Tensors:
    """Every array that the transformer reads of a slot, with every part absent."""
    floats = {
        "slot_views": (len(CAMERAS), *VIEW_SHAPE),
        "slot_states": (horizon, STATE_WIDTH),
        "slot_origin": (STATE_WIDTH,),
        "slot_residual": (4,),
        "slot_turn": (2,),
        "slot_target": (2,),
        "slot_arm": (2,),
        "slot_read_description": (TEXT_WIDTH,),
        "slot_read_advice": (TEXT_WIDTH,),
    }
    texts = {"slot_words": MAX_WORDS, "slot_advice": MAX_WORDS, "slot_subgoal": 1}
    return {
        **{name: np.zeros((count, *shape), np.float32) for name, shape in floats.items()},
        **{name: np.zeros((count, length), np.uint8) for name, length in texts.items()},
        "slot_tokens": np.full((count, SLOT_TOKENS), -1, np.int32),
        "slot_used": np.zeros(count, bool),
    }


def lay_out_slots(
    slots: Sequence[Tensors], tokenizer: FastTokenizer, count: int = MAX_SLOTS
) -> Tensors:
    """Encoded slots, oldest first, as arrays [count, ...] that end with the newest."""
    arrays = _blank_slots(count, tokenizer.horizon)
    for place, slot in enumerate(slots, count - len(slots)):
        sent = slot["slot_actions"]
        tokens = padded(tokenizer.encode(sent) if sent.any() else [], SLOT_TOKENS)
        filled = {**slot, "slot_tokens": tokens, "slot_used": True}
        for name in arrays.keys() & filled.keys():
            arrays[name][place] = filled[name]
    return arrays
