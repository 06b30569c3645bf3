"""The embedded policy: samples FAST tokens from the slot transformer, one at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from flax.errors import FlaxError

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.sensing import ACTION_WIDTH, STATE_WIDTH
from roboretry_core.tensors import Tensors, trusting
from roboretry_policy.config import SHIPPED, PolicyConfig
from roboretry_policy.context import lay_out_slots, padded
from roboretry_policy.encoding import CAMERAS, WRISTS, encode_query, encode_slot
from roboretry_policy.model import Batch
from roboretry_policy.neighbours import Neighbours
from roboretry_policy.text_encoder import TextEncoder
from roboretry_policy.weights import PolicyWeights
from roboretry_vision.detector import EmbeddedDetector


class EmbeddedPolicy:
    """A `Policy` for the simulator's robots, with one arm or two."""

    def __init__(self, config: PolicyConfig) -> None:
        self._file = config.weights or SHIPPED
        weights = PolicyWeights.load(self._file)
        with trusting(self._file):
            self.detector = EmbeddedDetector(weights.detector)
            self.text = TextEncoder(weights.text) if weights.text else None
            shown = weights.demonstrations
            self._neighbours = Neighbours(shown) if shown else None
        # An attempt's chunks all have the same slots.
        self._encode_slot = lru_cache(MAX_SLOTS)(partial(encode_slot, self.detector, self.text))
        self._tokenizer = weights.model.tokenizer
        self._lengths = np.array([len(spelling) for spelling in self._tokenizer.spellings])
        # Nearly every chunk fits in this many, which is quicker than room for the longest.
        self._usual_tokens = 16 if getattr(weights.model, "plain", False) else 8
        self._temperature = config.temperature
        self.reads_slots = weights.reads_slots
        self._weights = {
            1: jax.device_put({"params": weights.transformer}),
            2: jax.device_put({"params": weights.two_arms or weights.transformer}),
        }

        def score(variables: Batch, inputs: Batch, step: int) -> jax.Array:
            batch = jax.tree.map(lambda array: array[None], inputs)
            return jnp.asarray(weights.model.apply(variables, batch, step))[0]

        self._score = jax.jit(score)

    def warm_up(self) -> None:
        """Compile now, so that no chunk has to wait for it."""
        images = dict.fromkeys(CAMERAS, np.zeros((8, 8, 3), np.uint8))
        with trusting(self._file, FlaxError):
            (query,) = self.encode(Observation(images, np.zeros(STATE_WIDTH), ""))
            if self.text:
                self.text.embed(["", ""])
            for said in ([], [0] * self._usual_tokens):
                self._next_scores(self._inputs(query, ()), said, 1)

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        return self.act(self.encode(observation), observation.instruction, slots, noise)

    def encode(self, observation: Observation) -> list[Tensors]:
        """The first half of `infer`: each arm's query."""
        if observation.state.shape not in [(STATE_WIDTH * arms,) for arms in WRISTS]:
            raise RoboretryError(
                f"the embedded policy takes {STATE_WIDTH} values for each of 1 or 2 arms"
            )
        return encode_query(self.detector, observation)

    def act(
        self,
        queries: Sequence[Tensors],
        instruction: str,
        slots: Sequence[FailureSlot],
        noise: NoiseKey,
    ) -> Floats:
        self._check(slots, len(queries))
        encoded = [self._encode_slot(slot, instruction) for slot in slots]
        rng = np.random.default_rng(noise)
        return np.hstack(
            [
                self._sample(
                    self._inputs(query, [slot[arm] for slot in encoded]), rng, len(queries)
                )
                for arm, query in enumerate(queries)
            ]
        )

    def _check(self, slots: Sequence[FailureSlot], arms: int) -> None:
        horizon = self._tokenizer.horizon
        shapes = (horizon, arms * STATE_WIDTH), (horizon, arms * ACTION_WIDTH)
        if len(slots) > MAX_SLOTS:
            raise RoboretryError(f"the embedded policy takes up to {MAX_SLOTS} slots")
        if any((slot.states.shape, slot.actions.shape) != shapes for slot in slots):
            raise RoboretryError(f"a slot must hold {horizon} states and actions of {arms} arm(s)")
        if slots and not self.reads_slots:
            raise InputError(
                "policy.weights were trained without failures, so they cannot use a slot; run "
                "roboretry collect failures and train again, or set retry.budget=1"
            )

    def _inputs(self, query: Tensors, slots: Sequence[Tensors]) -> Batch:
        if self._neighbours:
            (rows,) = self._neighbours.nearest({name: each[None] for name, each in query.items()})
            slots = [self._neighbours.slot(row) for row in rows]
        return query | lay_out_slots(slots, self._tokenizer)

    def _sample(self, inputs: Batch, rng: np.random.Generator, arms: int) -> Floats:
        tokens: list[int] = []
        remaining = self._tokenizer.coefficients
        while remaining:
            scores = self._next_scores(inputs, tokens, arms)
            if not np.isfinite(scores).all():
                raise RoboretryError("the policy's output is not a number")
            scores = scores + self._temperature * rng.gumbel(size=len(scores))
            tokens.append(int(np.where(self._lengths <= remaining, scores, -np.inf).argmax()))
            remaining -= self._lengths[tokens[-1]]
        return self._tokenizer.decode(tokens)

    def _next_scores(self, inputs: Batch, tokens: Sequence[int], arms: int) -> Floats:
        usual = self._usual_tokens
        room = usual if len(tokens) < usual else self._tokenizer.coefficients
        said = {**inputs, "tokens": padded(tokens, room)}
        return np.asarray(self._score(self._weights[arms], said, len(tokens)))
