"""The embedded policy's transformer: failure slots, then the query, then its action tokens."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from roboretry_core.failure import MAX_SLOTS
from roboretry_policy import features
from roboretry_policy.encoding import CAMERAS, WORD_BUCKETS
from roboretry_policy.fast import FastTokenizer

Batch = Mapping[str, Any]
SLOT_PARTS = (*CAMERAS, "text", "states", "actions", "correction")
"""A slot's tokens. `slot_used` [batch, slots] tells a slot, even an empty one, from padding."""
_GIST = 24
"""This much of a text's embedding goes to the other tokens' perceptrons too."""
_MIXTURE = 3
_COUNTS_PER_UNIT = 25.0
_SHAPE_WEIGHT = 0.15
"""Of tokens past the lowest frequency, which shape a chunk's speed but not where it ends."""


def block_mask(sizes: Sequence[int], valid: jax.Array) -> jax.Array:
    """[batch, tokens, tokens]: each token sees the valid ones of its own block and earlier ones."""
    blocks = jnp.array(np.repeat(np.arange(len(sizes)), sizes))
    return (blocks[None, :] <= blocks[:, None]) & valid[:, None, :]


class SlotTransformer(nn.Module):
    tokenizer: FastTokenizer
    width: int = 96
    depth: int = 3
    heads: int = 4
    plain: bool = False
    """Whether it reads only what weights of format version 1 did."""

    def setup(self) -> None:
        self.views = [_Perceptron(self.width) for _ in CAMERAS]
        self.words = nn.Embed(WORD_BUCKETS, self.width)
        self.state, self.states = _Perceptron(self.width), nn.Dense(self.width)
        self.correction = _Perceptron(self.width)
        self.symbols = nn.Embed(self.tokenizer.size, self.width)
        self.places = nn.Embed(self.tokenizer.coefficients + 1, self.width)
        self.values = nn.Dense(self.width)
        roles = (MAX_SLOTS, len(SLOT_PARTS), self.width)
        self.roles = self.param("roles", nn.initializers.normal(0.3), roles)
        self.layers = [_Layer(self.heads) for _ in range(self.depth)]
        self.norm, small = nn.LayerNorm(), nn.initializers.normal(0.01)
        self.mixture = nn.Dense(3 * _MIXTURE, kernel_init=small)
        self.logits = nn.Dense(self.tokenizer.size, kernel_init=small)

    def __call__(self, batch: Batch, step: int | None = None) -> jax.Array:
        """The log-probability of each of the query's `tokens` (-1 pads), given those before it.

        With `step`, that of every possible token at that step instead. A batch may have room for
        fewer slots than `MAX_SLOTS`, or leave their arrays out.
        """
        tokens = batch["tokens"]
        count, steps = tokens.shape
        query = self._embed_query(batch)
        x = jnp.concatenate([query, self._embed_tokens(tokens) + query.sum(1)[:, None] / 2], 1)
        sizes, valid = [query.shape[1]] + [1] * steps, jnp.ones(x.shape[:2], bool)
        if "slot_used" in batch:
            x = jnp.concatenate([self._embed_slots(batch).reshape(count, -1, self.width), x], 1)
            valid = jnp.concatenate([batch["slot_used"].repeat(len(SLOT_PARTS), 1), valid], 1)
            sizes = [len(SLOT_PARTS)] * batch["slot_used"].shape[1] + sizes
        mask = block_mask(sizes, valid)
        for layer in self.layers[:-1]:
            x = layer(x, mask, x.shape[1])
        x = self.norm(self.layers[-1](x, mask, steps))
        if step is None:
            return self._log_probabilities(x, jnp.maximum(tokens, 0)[..., None])[..., 0]
        every = jnp.broadcast_to(jnp.arange(self.tokenizer.size), (count, 1, self.tokenizer.size))
        return self._log_probabilities(x[:, step][:, None], every)[:, 0]

    def _embed_query(self, batch: Batch) -> jax.Array:
        text, now = self._read(batch["words"]), self._now(batch)
        return jnp.stack(
            [*self._see(batch["views"], batch["state"], now), text, self.state(now)], 1
        )

    def _embed_slots(self, batch: Batch) -> jax.Array:
        """[batch, slots, parts, width], in the order of `SLOT_PARTS`."""
        states, sent, now = batch["slot_states"], batch["slot_tokens"], batch["state"][:, None]
        actions = self.symbols(sent) * self.places(self.cursors(sent)) * (sent >= 0)[..., None]
        residual, origin = batch["slot_residual"], batch["slot_origin"]
        subgoal, present = 4 * self._read(batch["slot_subgoal"]), self._now(batch)
        if self.plain:
            then = features.plain_state(states)
            told = [features.plain_correction(residual, origin, now), subgoal]
        else:
            then = features.state_features(states)
            told = [
                features.correction_features(residual, batch["slot_turn"], origin, now),
                batch["slot_target"],
                subgoal[..., :_GIST],
                4 * self._read(batch["slot_advice"])[..., :_GIST],
                present[:, None].repeat(sent.shape[1], 1),
            ]
        beside = jnp.pad(then[:, :, 0], ((0, 0), (0, 0), (0, present.shape[-1] - then.shape[-1])))
        parts = [
            *self._see(batch["slot_views"], states[:, :, 0], beside),
            self._read(batch["slot_words"]),
            self.states(then.reshape(*then.shape[:2], -1)) / 2,
            actions.sum(2),
            self.correction(jnp.concatenate(told, -1)),
        ]
        return jnp.stack(parts, 2) + self.roles[-sent.shape[1] :]

    def _now(self, batch: Batch) -> jax.Array:
        if self.plain:
            return features.plain_state(batch["state"])
        partner = features.partner_features(batch["partner"], batch["state"])
        gist = 4 * self._read(batch["words"])[..., :_GIST]
        return jnp.concatenate([features.state_features(batch["state"]), partner, gist], -1)

    def _embed_tokens(self, tokens: jax.Array) -> jax.Array:
        """Each step gets the token before it, and the place in the chunk that it must fill."""
        before = jnp.pad(tokens[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
        value = self._firsts()[before][..., None] / _COUNTS_PER_UNIT
        said = self.symbols(before) / 4 + self.values(value) / 3
        return said * (before >= 0)[..., None] + 4 * self.places(self.cursors(tokens))

    def _see(self, views: jax.Array, state: jax.Array, beside: jax.Array) -> list[jax.Array]:
        front, wrist = views[..., 0, :, :], views[..., 1, :, :]
        if self.plain:
            seen = [features.plain_view(view[..., :5, :]) for view in (front, wrist)]
        else:
            seen = [
                features.view_features(front, None),
                features.view_features(wrist, state[..., 5]),
            ]
        return [
            embed(jnp.concatenate([view, beside], -1))
            for embed, view in zip(self.views, seen, strict=True)
        ]

    def _read(self, words: jax.Array) -> jax.Array:
        said = (words > 0)[..., None]
        return (self.words(words.astype(int)) * said).sum(-2) / jnp.sqrt(1 + said.sum(-2))

    def _firsts(self) -> jax.Array:
        return jnp.array([spelling[0] for spelling in self.tokenizer.spellings], jnp.float32)

    def cursors(self, tokens: jax.Array) -> jax.Array:
        """How many coefficients come before each token."""
        lengths = jnp.array([len(spelling) for spelling in self.tokenizer.spellings])
        taken = jnp.where(tokens >= 0, lengths[tokens], 0)
        return jnp.cumsum(taken, -1) - taken

    def _log_probabilities(self, x: jax.Array, candidates: jax.Array) -> jax.Array:
        """For `candidates` [batch, steps, n]: P(its first coefficient) P(token | that).

        The first factor is a mixture of logistics, so that neighbouring values share evidence.
        A plain softmax would have to learn the order of the numbers from the data.
        """
        shares, means, spreads = jnp.split(self.mixture(x)[:, :, None], 3, -1)
        firsts = self._firsts()
        value = firsts[candidates][..., None]
        scale = 0.1 + jnp.exp(2 + 2 * spreads)
        centred = (value - _COUNTS_PER_UNIT * means) / scale
        mass = (
            nn.log_sigmoid(centred + 0.5 / scale)
            + nn.log_sigmoid(0.5 / scale - centred)
            + jnp.log(-jnp.expm1(-1 / scale))
        )
        first = nn.logsumexp(mass + nn.log_softmax(shares), -1)
        logits = 2 * self.logits(x)
        alike = nn.logsumexp(jnp.where(firsts == value, logits[:, :, None], -1e9), -1)
        return jnp.asarray(first + jnp.take_along_axis(logits, candidates, -1) - alike)


def action_loss(model: SlotTransformer, weights: Any, batch: Batch) -> jax.Array:
    """Next-token cross-entropy on the query's actions. A slot's are context, never targets."""
    tokens = batch["tokens"]
    scores = model.apply({"params": weights}, batch)
    lowest = model.cursors(tokens) < len(model.tokenizer.resolution)
    weight = (tokens >= 0) * jnp.where(lowest, 1, _SHAPE_WEIGHT)
    return -jnp.sum(jnp.asarray(scores) * weight, axis=1).mean()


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
