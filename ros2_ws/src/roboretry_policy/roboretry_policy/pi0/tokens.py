"""openpi's FAST tokenizer, with an error wherever that one would lose something in silence."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from openpi.models.tokenizer import FASTTokenizer

from roboretry_core.arrays import Floats, Ints
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.text import one_line
from roboretry_policy.pi0.normalising import REACH

Block = tuple[NDArray[Any], ...]
"""Tokens, validity, the ar mask and the loss mask, `max_len` long each."""

_SEAMS = 8
"""Tokens to spare, since two texts joined may take a few more than they take apart."""


class Undecodable(RoboretryError):
    """The model's tokens are not a chunk of actions."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the model's tokens do not decode: {why}")


class Tokenizer(FASTTokenizer):  # type: ignore[misc]
    """States and actions are normalised."""

    def __init__(self, max_len: int) -> None:
        super().__init__(max_len + 1)  # A token in the extra place shows an overflow.
        self.max_len = max_len

    def query(self, prompt: str, state: Floats, actions: Floats | None) -> Block:
        block = self.tokenize(one_line(prompt), state, actions)
        if block[1][-1]:
            raise InputError(
                f"the text {one_line(prompt, 60)!r} with its state and actions takes more than the "
                f"model's {self.max_len} tokens"
            )
        return tuple(part[:-1] for part in block)

    def slot(self, description: str, advice: str, state: Floats, actions: Floats | None) -> Block:
        """A query whose prompt is the slot's words, and with no loss.

        Too many words lose the description's end, then the advice's. openpi would cut the actions.
        """
        room = self.max_len - int(self.query("", state, actions)[1].sum()) - _SEAMS
        text, words = self._paligemma_tokenizer, list[str]()
        for said in (advice, description):
            kept = text.encode(one_line(said).lower().replace("_", " "))[: max(room, 0)]
            words.insert(0, text.decode(kept))
            room -= len(kept)
        tokens, valid, ar, loss = self.query(" ".join(words), state, actions)
        return tokens, valid, ar, np.zeros_like(loss)

    def extract_actions(self, tokens: Ints, action_horizon: int, action_dim: int) -> Floats:
        """Raises `Undecodable` where openpi and FAST give zeros, which is a mid-range motion."""
        text, fast = self._paligemma_tokenizer, self._fast_tokenizer
        opening, closing = text.encode("Action: "), text.encode("|", add_eos=True)
        said = tokens.tolist()
        if text.eos_id() not in said:
            raise Undecodable("they do not end")
        said = said[: said.index(text.eos_id()) + 1]
        if said[: len(opening)] != opening or said[-len(closing) :] != closing:
            raise Undecodable("they are not marked as actions")
        # The mapping between the two vocabularies is its own inverse.
        ids = self._act_tokens_to_paligemma_tokens(said[len(opening) : -len(closing)]).tolist()
        if not all(0 <= each < len(fast.bpe_tokenizer) for each in ids):
            raise Undecodable("there is text among the actions")
        if (count := len(fast.bpe_tokenizer.decode(ids))) != action_horizon * action_dim:
            raise Undecodable(f"they hold {count} coefficients, not {action_horizon * action_dim}")
        actions: Floats = fast.decode([ids], time_horizon=action_horizon, action_dim=action_dim)[0]
        # Half a character decodes too, to a coefficient in the thousands.
        if np.abs(actions).max() > REACH + 1:
            raise Undecodable("they lie far outside the demonstrations' range")
        return actions
