"""The transformer as weights of format versions 1 and 2 have it, so that they act as they did.

It reads a slot's text as a bag of words, and gets the correction already relative to the tool.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp

from roboretry_policy import features
from roboretry_policy.model import GIST, Batch, Perceptron, SlotTransformer


class EarlierTransformer(SlotTransformer):
    plain: bool = False
    """Whether it reads only what weights of format version 1 did."""

    def _set_up_advice(self) -> None:
        self.correction = Perceptron(self.width)

    def _with_slots(self, batch: Batch, query: jax.Array) -> tuple[jax.Array, jax.Array]:
        residual, origin, now = (
            batch["slot_residual"],
            batch["slot_origin"],
            batch["state"][:, None],
        )
        subgoal = 4 * self._read(batch["slot_subgoal"])
        if self.plain:
            told = [_plain_correction(residual, origin, now), subgoal]
        else:
            told = [
                _correction(residual, batch["slot_turn"], origin, now),
                batch["slot_target"],
                subgoal[..., :GIST],
                4 * self._read(batch["slot_advice"])[..., :GIST],
                self._now(batch)[:, None].repeat(origin.shape[1], 1),
            ]
        correction = self.correction(jnp.concatenate(told, -1))
        return self._slot_tokens(batch, self._read(batch["slot_words"]), correction), query

    def _posture(self, state: jax.Array) -> jax.Array:
        return features.plain_state(state) if self.plain else super()._posture(state)

    def _now(self, batch: Batch) -> jax.Array:
        return features.plain_state(batch["state"]) if self.plain else super()._now(batch)

    def _sight(self, view: jax.Array, yaw: jax.Array | None) -> jax.Array:
        return features.plain_view(view[..., :5, :]) if self.plain else super()._sight(view, yaw)


def _plain_correction(residual: jax.Array, then: jax.Array, now: jax.Array) -> jax.Array:
    """A slot's residual [..., 4], and where it points as seen from where the tool is now."""
    given, shift = residual[..., :1], residual[..., 1:]
    ahead = then[..., :3] + shift - now[..., :3]
    described = [given, jnp.tanh(20 * shift), 12 * ahead, jnp.tanh(40 * ahead)]
    return jnp.concatenate(described, -1) * given


def _correction(residual: jax.Array, turn: jax.Array, then: jax.Array, now: jax.Array) -> jax.Array:
    """Adds the turn [..., 2]. With no residual, it still says where the tool was at the failure."""
    ahead = then[..., :3] + residual[..., 1:] - now[..., :3]
    near = jnp.exp(-50 * jnp.linalg.norm(ahead[..., :2], axis=-1, keepdims=True))
    finer = jnp.concatenate([jnp.tanh(120 * ahead), 2 * near], -1) * residual[..., :1]
    unmeasured = jnp.concatenate([features.given(then) + 0 * near, 3 * jnp.tanh(4 * ahead)], -1)
    to_turn = jnp.sin(then[..., 5:6] + turn[..., 1:] - now[..., 5:6])
    placed = [
        _plain_correction(residual, then, now),
        finer,
        unmeasured * (1 - residual[..., :1]),
        jnp.concatenate([turn[..., :1], 2 * to_turn], -1) * turn[..., :1],
    ]
    told = [jnp.tanh(20 * residual[..., 1:]), turn[..., 1:]]
    return jnp.concatenate([jnp.concatenate(placed, -1) * features.given(then), *told], -1)
