"""The embedded policy's transformer: failure slots, then the query, then its action tokens."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from roboretry_core.failure import MAX_SLOTS
from roboretry_policy.encoding import CAMERAS, WORD_BUCKETS
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.features import correction_features, state_features, view_features

Batch = Mapping[str, Any]
SLOT_PARTS = (*CAMERAS, "text", "states", "actions", "correction")
"""A slot's tokens. `slot_parts` [batch, slots, parts] says which are present."""
_MIXTURE = 3
_COUNTS_PER_UNIT = 25.0
_SHAPE_WEIGHT = 0.15
"""Of tokens past the lowest frequency, which shape a chunk's speed but not where it ends."""


def block_mask(blocks: jax.Array, valid: jax.Array) -> jax.Array:
    """[batch, tokens, tokens]: each token sees the valid ones of its own block and earlier ones."""
    return (blocks[None, :] <= blocks[:, None]) & valid[:, None, :]


class SlotTransformer(nn.Module):
    tokenizer: FastTokenizer
    width: int = 96
    depth: int = 3
    heads: int = 4

    @nn.compact
    def __call__(self, batch: Batch, step: int | None = None) -> jax.Array:
        """The log-probability of each of the query's `tokens`, given those before it.

        With `step`, that of every possible token at that step instead. Tokens are padded with -1.
        """
        views = [_Perceptron(self.width, name=camera) for camera in CAMERAS]
        text = nn.Embed(WORD_BUCKETS, self.width, name="words")
        symbol = nn.Embed(self.tokenizer.size, self.width, name="symbols")
        place = nn.Embed(self.tokenizer.coefficients + 1, self.width, name="places")
        firsts = jnp.array([spelling[0] for spelling in self.tokenizer.spellings], jnp.float32)

        def see(view: jax.Array, state: jax.Array) -> list[jax.Array]:
            return [
                encode(jnp.concatenate([view_features(view[..., index, :, :]), state], -1))
                for index, encode in enumerate(views)
            ]

        def read(words: jax.Array) -> jax.Array:
            bag = jax.nn.one_hot(words, WORD_BUCKETS).max(-2).at[..., 0].set(0)
            return jnp.asarray(bag @ text.embedding / jnp.sqrt(1 + bag.sum(-1, keepdims=True)))

        now, then = state_features(batch["state"]), state_features(batch["slot_states"])
        query = jnp.stack(
            [*see(batch["views"], now), read(batch["words"]), _Perceptron(self.width)(now)], 1
        )
        sent = batch["slot_tokens"]
        correction = correction_features(
            batch["slot_residual"], batch["slot_states"][:, :, 0], batch["state"][:, None]
        )
        slots = jnp.stack(
            [
                *see(batch["slot_views"], then[:, :, 0]),
                read(batch["slot_words"]),
                nn.Dense(self.width)(then.reshape(*then.shape[:2], -1)) / 2,
                (symbol(sent) * place(self.cursors(sent)) * (sent >= 0)[..., None]).sum(2),
                _Perceptron(self.width)(
                    jnp.concatenate([correction, 4 * read(batch["slot_subgoal"])], -1)
                ),
            ],
            2,
        )
        roles = (MAX_SLOTS, len(SLOT_PARTS), self.width)
        slots += self.param("roles", nn.initializers.normal(0.3), roles)

        tokens = batch["tokens"]
        before = jnp.pad(tokens[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
        value = firsts[before][..., None] / _COUNTS_PER_UNIT
        said = symbol(before) / 4 + nn.Dense(self.width)(value) / 3
        actions = said * (before >= 0)[..., None] + 4 * place(self.cursors(tokens))
        actions += query.sum(1, keepdims=True) / 2

        count, steps = tokens.shape
        x = jnp.concatenate([slots.reshape(count, -1, self.width), query, actions], 1)
        sizes = [len(SLOT_PARTS)] * MAX_SLOTS + [query.shape[1]] + [1] * steps
        present = batch["slot_parts"].reshape(count, -1)
        valid = jnp.pad(present, ((0, 0), (0, x.shape[1] - present.shape[1])), constant_values=True)
        mask = block_mask(jnp.array(np.repeat(np.arange(len(sizes)), sizes)), valid)
        for layer in range(self.depth):
            x = _Layer(self.heads)(x, mask, steps if layer == self.depth - 1 else x.shape[1])
        x = nn.LayerNorm()(x)
        if step is None:
            return self._log_probabilities(x, firsts, jnp.maximum(tokens, 0)[..., None])[..., 0]
        every = jnp.broadcast_to(jnp.arange(len(firsts)), (count, 1, len(firsts)))
        return self._log_probabilities(x[:, step][:, None], firsts, every)[:, 0]

    def cursors(self, tokens: jax.Array) -> jax.Array:
        """How many coefficients come before each token."""
        lengths = jnp.array([len(spelling) for spelling in self.tokenizer.spellings])
        taken = jnp.where(tokens >= 0, lengths[tokens], 0)
        return jnp.cumsum(taken, -1) - taken

    def _log_probabilities(
        self, x: jax.Array, firsts: jax.Array, candidates: jax.Array
    ) -> jax.Array:
        """Of `candidates` [batch, steps, n]: P(token) = P(its first coefficient) P(token | that coefficient).

        The first factor is a mixture of logistics, so that neighbouring values share evidence.
        A plain softmax would have to learn the order of the numbers from the data.
        """
        small = nn.initializers.normal(0.01)
        mixture = nn.Dense(3 * _MIXTURE, kernel_init=small)(x)[:, :, None]
        shares, means, spreads = jnp.split(mixture, 3, -1)
        value = firsts[candidates][..., None]
        scale = 0.1 + jnp.exp(2 + 2 * spreads)
        centred = (value - _COUNTS_PER_UNIT * means) / scale
        mass = (
            nn.log_sigmoid(centred + 0.5 / scale)
            + nn.log_sigmoid(0.5 / scale - centred)
            + jnp.log(-jnp.expm1(-1 / scale))
        )
        first = nn.logsumexp(mass + nn.log_softmax(shares), -1)
        logits = 2 * nn.Dense(self.tokenizer.size, kernel_init=small)(x)
        alike = nn.logsumexp(jnp.where(firsts == value, logits[:, :, None], -1e9), -1)
        return jnp.asarray(first + jnp.take_along_axis(logits, candidates, -1) - alike)


def action_loss(model: SlotTransformer, weights: Any, batch: Batch) -> jax.Array:
    """Next-token cross-entropy on the query's actions. A slot's are context, never targets."""
    tokens = batch["tokens"]
    scores = model.apply({"params": weights}, batch)
    lowest = model.cursors(tokens) < len(model.tokenizer.resolution)
    weight = (tokens >= 0) * jnp.where(lowest, 1, _SHAPE_WEIGHT)
    return -(jnp.asarray(scores) * weight).sum(1).mean()


class _Perceptron(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        hidden = nn.silu(nn.Dense(2 * self.width)(x))
        return nn.Dense(self.width)(jnp.concatenate([x, hidden], -1))


class _Layer(nn.Module):
    heads: int

    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array, kept: int) -> jax.Array:
        """Only the last `kept` tokens are updated and returned."""
        count, length, width = x.shape
        normed, small = nn.LayerNorm()(x), nn.initializers.normal(0.02)
        queries = nn.Dense(width)(normed[:, -kept:]).reshape(count, kept, self.heads, -1)
        pairs = nn.Dense(2 * width)(normed).reshape(count, length, self.heads, -1)
        keys, values = jnp.split(pairs, 2, -1)
        attended = nn.dot_product_attention(queries, keys, values, mask=mask[:, None, -kept:])
        x = x[:, -kept:] + nn.Dense(width, kernel_init=small)(attended.reshape(count, kept, width))
        hidden = nn.silu(nn.Dense(2 * width)(nn.LayerNorm()(x)))
        return x + nn.Dense(width, kernel_init=small)(hidden)
