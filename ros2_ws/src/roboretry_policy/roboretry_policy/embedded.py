"""The embedded policy: samples FAST tokens from the slot transformer, one at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.sensing import ACTION_WIDTH, STATE_WIDTH
from roboretry_policy.config import SHIPPED, PolicyConfig
from roboretry_policy.context import lay_out_slots, padded
from roboretry_policy.encoding import CAMERAS, encode_query, encode_slot
from roboretry_policy.model import Batch
from roboretry_policy.weights import PolicyWeights
from roboretry_vision.detector import EmbeddedDetector

_USUAL_TOKENS = 16
"""Nearly every chunk fits in this many, which is quicker than leaving room for the longest."""


class EmbeddedPolicy:
    """A `Policy` for the simulator's arm."""

    def __init__(self, config: PolicyConfig) -> None:
        weights = PolicyWeights.load(config.weights or SHIPPED)
        self.detector = EmbeddedDetector(weights.detector)
        # An attempt's chunks all have the same slots.
        self._encode_slot = lru_cache(MAX_SLOTS)(partial(encode_slot, self.detector))
        self._tokenizer = weights.model.tokenizer
        self._lengths = np.array([len(spelling) for spelling in self._tokenizer.spellings])
        self._temperature = config.temperature
        self.reads_slots = weights.reads_slots
        self._weights = jax.device_put({"params": weights.transformer})

        def score(variables: Batch, inputs: Batch, step: int) -> jax.Array:
            batch = jax.tree.map(lambda array: array[None], inputs)
            return jnp.asarray(weights.model.apply(variables, batch, step))[0]

        self._score = jax.jit(score)

    def warm_up(self) -> None:
        """Compile now, so that no chunk has to wait for it."""
        images = dict.fromkeys(CAMERAS, np.zeros((8, 8, 3), np.uint8))
        inputs = self._encode(Observation(images, np.zeros(STATE_WIDTH), ""), ())
        for said in ([], [0] * _USUAL_TOKENS):
            self._next_scores(inputs, said)

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        inputs, rng = self._encode(observation, slots), np.random.default_rng(noise)
        tokens: list[int] = []
        remaining = self._tokenizer.coefficients
        while remaining:
            scores = self._next_scores(inputs, tokens)
            if not np.isfinite(scores).all():
                raise RoboretryError("the policy's output is not a number")
            scores = scores + self._temperature * rng.gumbel(size=len(scores))
            tokens.append(int(np.where(self._lengths <= remaining, scores, -np.inf).argmax()))
            remaining -= self._lengths[tokens[-1]]
        return self._tokenizer.decode(tokens)

    def _encode(self, observation: Observation, slots: Sequence[FailureSlot]) -> Batch:
        horizon = self._tokenizer.horizon
        shapes = (horizon, STATE_WIDTH), (horizon, ACTION_WIDTH)
        if observation.state.shape != (STATE_WIDTH,) or len(slots) > MAX_SLOTS:
            raise RoboretryError(f"the embedded policy takes one arm and up to {MAX_SLOTS} slots")
        if any((slot.states.shape, slot.actions.shape) != shapes for slot in slots):
            raise RoboretryError(f"a slot must hold {horizon} states and actions of one arm")
        if slots and not self.reads_slots:
            raise InputError(
                "policy.weights were trained without failures, so they cannot use a slot; run "
                "roboretry collect failures and train again, or set retry.budget=1"
            )
        encoded = [self._encode_slot(slot, observation.instruction) for slot in slots]
        inputs = encode_query(self.detector, observation) | lay_out_slots(encoded, self._tokenizer)
        return dict(jax.device_put(inputs))

    def _next_scores(self, inputs: Batch, tokens: Sequence[int]) -> Floats:
        room = _USUAL_TOKENS if len(tokens) < _USUAL_TOKENS else self._tokenizer.coefficients
        said = {**inputs, "tokens": padded(tokens, room)}
        return np.asarray(self._score(self._weights, said, len(tokens)))
