"""The embedded policy's transformer: failure slots, then the query, then its action tokens."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from roboretry_core.failure import MAX_SLOTS
from roboretry_core.sensing import STATE_WIDTH
from roboretry_policy import features
from roboretry_policy.encoding import CAMERAS, WORD_BUCKETS
from roboretry_policy.fast import FastTokenizer

Batch = Mapping[str, Any]
SLOT_PARTS = (*CAMERAS, "text", "states", "actions", "correction")
"""A slot's tokens. `slot_used` [batch, slots] tells a slot, even an empty one, from padding."""
GIST = 24
"""This much of a text's embedding goes to the other tokens' perceptrons too."""
_MIXTURE = 3
_COUNTS_PER_UNIT = 25.0
_SHAPE_WEIGHT = 0.15
"""Of tokens past the lowest frequency, which shape a chunk's speed but not where it ends."""
_READING_WEIGHT = 2.0
_POSE = np.array([0, 1, 2, 5])
"""Of a state, the position and the heading."""
_FLAG_OF_EACH, _FLAGS, _AMOUNTS = (
    np.array([0, 0, 0, 0, 4, 4]),
    np.array([0, 4]),
    np.array([1, 2, 3, 5]),
)
_FLAG_OF = _FLAG_OF_EACH[_AMOUNTS]
"""These index what `encoding.measured` gives."""


class Slots(NamedTuple):
    """Each array begins [batch, slots]."""

    tokens: jax.Array
    move: jax.Array
    """Where the network takes the correction to point, in `MOVE_UNITS`."""
    sure: jax.Array
    """The log-odds that the slot gives this arm a size for the move, and for the turn."""


def block_mask(sizes: Sequence[int], valid: jax.Array) -> jax.Array:
    """[batch, tokens, tokens]: each token sees the valid ones of its own block and earlier ones."""
    blocks = jnp.array(np.repeat(np.arange(len(sizes)), sizes))
    return (blocks[None, :] <= blocks[:, None]) & valid[:, None, :]


class SlotTransformer(nn.Module):
    tokenizer: FastTokenizer
    width: int = 96
    depth: int = 3
    heads: int = 4

    def setup(self) -> None:
        self.views = [Perceptron(self.width) for _ in CAMERAS]
        self.words = nn.Embed(WORD_BUCKETS, self.width)
        self.state, self.states = Perceptron(self.width), nn.Dense(self.width)
        self._set_up_advice()
        self.symbols = nn.Embed(self.tokenizer.size, self.width)
        self.places = nn.Embed(self.tokenizer.coefficients + 1, self.width)
        self.values = nn.Dense(self.width)
        roles = (MAX_SLOTS, len(SLOT_PARTS), self.width)
        self.roles = self.param("roles", nn.initializers.normal(0.3), roles)
        self.layers = [_Layer(self.heads) for _ in range(self.depth)]
        self.norm, small = nn.LayerNorm(), nn.initializers.normal(0.01)
        self.mixture = nn.Dense(3 * _MIXTURE, kernel_init=small)
        self.logits = nn.Dense(self.tokenizer.size, kernel_init=small)

    def _set_up_advice(self) -> None:
        self.text, self.correction, self.pairs = (Perceptron(self.width) for _ in range(3))
        zeros = nn.initializers.zeros_init()
        self.told, self.worded = (nn.Dense(4, False, kernel_init=zeros) for _ in range(2))
        self.sure, self.scores = (nn.Dense(it, kernel_init=zeros) for it in (2, self.heads))

    def __call__(self, batch: Batch, step: int | None = None) -> jax.Array:
        """The log-probability of each of the query's `tokens` (-1 pads), given those before it.

        With `step`, that of every possible token at that step instead. A batch may have room for
        fewer slots than `MAX_SLOTS`, or leave their arrays out.
        """
        tokens = batch["tokens"]
        count, steps = tokens.shape
        query = self._embed_query(batch)
        if "slot_used" in batch:
            slots, query = self._with_slots(batch, query)
        x = jnp.concatenate([query, self._embed_tokens(tokens) + query.sum(1)[:, None] / 2], 1)
        sizes, valid = [query.shape[1]] + [1] * steps, jnp.ones(x.shape[:2], bool)
        if "slot_used" in batch:
            x = jnp.concatenate([slots.reshape(count, -1, self.width), x], 1)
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

    def read_slots(self, batch: Batch) -> Slots:
        """Takes only the arrays whose names begin with `slot_`, so nothing of the query."""
        told, advice = _told(batch), batch["slot_read_advice"]
        # Words stand in for the numbers that the slot lacks.
        lacking = 1 - told[..., _FLAG_OF]
        move = self.told(told[..., _AMOUNTS] / features.MOVE_UNITS) + lacking * self.worded(advice)
        said = [jnp.tanh(advice), batch["slot_arm"]]
        correction = self.correction(
            jnp.concatenate(
                [
                    *said,
                    told[..., _FLAGS],
                    jnp.tanh(move),
                    jnp.tanh(4 * move),
                    batch["slot_target"],
                    4 * self._read(batch["slot_subgoal"])[..., :GIST],
                    features.state_features(batch["slot_origin"]),
                ],
                -1,
            )
        )
        text = self.text(jnp.concatenate([jnp.tanh(batch["slot_read_description"]), *said], -1))
        return Slots(self._slot_tokens(batch, text, correction), move, self.sure(correction))

    def reading_loss(self, batch: Batch) -> jax.Array:
        """How far each slot's move is from what its numbers, or else its words, truly say."""
        slots, told = self.read_slots(batch), _told(batch)
        truth = jnp.where(told[..., _FLAG_OF_EACH] > 0, told, batch["slot_said"])
        error = jnp.abs(slots.move - truth[..., _AMOUNTS] / features.MOVE_UNITS)
        doubt = -nn.log_sigmoid(slots.sure * (2 * truth[..., _FLAGS] - 1))
        return jnp.mean((error * truth[..., _FLAG_OF]).sum(-1) + 0.2 * doubt.sum(-1))

    def _with_slots(self, batch: Batch, query: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The slots' tokens, and the query's once they have attended to the slots' places.

        This attention encodes relative positions, as a language model's does for words: a slot
        stands where the network takes its correction to point, and the query where the tool is.
        """
        slots, origin = self.read_slots(batch), batch["slot_origin"]
        offset = (origin - batch["state"][:, None])[..., _POSE] + slots.move * features.MOVE_UNITS
        apart = features.offset_features(offset, nn.sigmoid(slots.sure)) * features.given(origin)
        asking = self._now(batch)[:, None].repeat(origin.shape[1], 1)
        values = self.pairs(jnp.concatenate([apart, slots.tokens[:, :, -1] / 2, asking], -1))
        scores = jnp.where(batch["slot_used"][..., None], self.scores(values) + 2, -jnp.inf)
        # A head may attend to no slot at all.
        shares = nn.softmax(jnp.pad(scores, ((0, 0), (1, 0), (0, 0))), 1)[:, 1:]
        attended = (shares.repeat(self.width // self.heads, -1) * values).sum(1)
        return slots.tokens, query.at[:, len(CAMERAS)].add(attended)

    def _slot_tokens(self, batch: Batch, text: jax.Array, correction: jax.Array) -> jax.Array:
        """[batch, slots, parts, width], in the order of `SLOT_PARTS`."""
        states, sent = batch["slot_states"], batch["slot_tokens"]
        actions = self.symbols(sent) * self.places(self.cursors(sent)) * (sent >= 0)[..., None]
        then = self._posture(states)
        # The query's views have more beside them, which a slot leaves blank.
        blank = dict.fromkeys(["state", "partner", "words"], jnp.zeros((1, STATE_WIDTH)))
        more = self._now(blank).shape[-1] - then.shape[-1]
        beside = jnp.pad(then[:, :, 0], ((0, 0), (0, 0), (0, more)))
        parts = [
            *self._see(batch["slot_views"], states[:, :, 0], beside),
            text,
            self.states(then.reshape(*then.shape[:2], -1)) / 2,
            actions.sum(2),
            correction,
        ]
        return jnp.stack(parts, 2) + self.roles[-sent.shape[1] :]

    def _posture(self, state: jax.Array) -> jax.Array:
        return features.state_features(state)

    def _sight(self, view: jax.Array, yaw: jax.Array | None) -> jax.Array:
        return features.view_features(view, yaw)

    def _now(self, batch: Batch) -> jax.Array:
        partner = features.partner_features(batch["partner"], batch["state"])
        gist = 4 * self._read(batch["words"])[..., :GIST]
        return jnp.concatenate([features.state_features(batch["state"]), partner, gist], -1)

    def _embed_tokens(self, tokens: jax.Array) -> jax.Array:
        """Each step gets the token before it, and the place in the chunk that it must fill."""
        before = jnp.pad(tokens[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
        value = self._firsts()[before][..., None] / _COUNTS_PER_UNIT
        said = self.symbols(before) / 4 + self.values(value) / 3
        return said * (before >= 0)[..., None] + 4 * self.places(self.cursors(tokens))

    def _see(self, views: jax.Array, state: jax.Array, beside: jax.Array) -> list[jax.Array]:
        seen = (
            self._sight(views[..., 0, :, :], None),
            self._sight(views[..., 1, :, :], state[..., 5]),
        )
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


def training_loss(model: SlotTransformer, weights: Any, batch: Batch) -> jax.Array:
    """Adds a term that teaches it to read, which the actions alone do too slowly on a CPU."""
    loss = action_loss(model, weights, batch)
    if "slot_said" in batch:
        misread = model.apply({"params": weights}, batch, method="reading_loss")
        loss += _READING_WEIGHT * jnp.asarray(misread)
    return loss


def _told(batch: Batch) -> jax.Array:
    return jnp.concatenate([batch["slot_residual"], batch["slot_turn"]], -1)


class Perceptron(nn.Module):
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
