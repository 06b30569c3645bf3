"""Scales encoded inputs for the transformer, and expresses places relative to the gripper."""

from __future__ import annotations

import jax
import jax.numpy as jnp

_WORKSPACE_CENTRE_M = (0.5, 0.0, 0.15)


def state_features(state: jax.Array) -> jax.Array:
    """[..., 8] to [..., 8]. Angles go in as sines, which do not jump where roll wraps round."""
    position = (state[..., :3] - jnp.array(_WORKSPACE_CENTRE_M)) * 10
    opening = state[..., 6:7]
    shut = jnp.exp(-20 * jnp.abs(opening))
    return jnp.concatenate([position, jnp.sin(state[..., 3:6]), 3 * opening - 1.5, shut], -1)


def view_features(view: jax.Array) -> jax.Array:
    """[..., 5, 8] to one vector: each object's place and size, and its offset from the fingers."""
    hand, things = view[..., :1, :], view[..., 1:, :]
    seen, hand_seen = things[..., :1] > 0, hand[..., :1] > 0
    size = jnp.maximum(things[..., 6:8] - things[..., 4:6], 0.01)
    offset = (things[..., 2:4] - hand[..., 2:4]) * hand_seen
    described = [
        things[..., :2],
        jnp.log(things[..., 1:2] + 1e-4) / 4,
        4 * things[..., 2:4] - 2,
        jnp.log(size) + 2,
        4 * offset,
        jnp.tanh(16 * offset),
        jnp.tanh(offset / size[..., :1] / 4) * 2,
    ]
    objects = (jnp.concatenate(described, -1) * seen).reshape(*view.shape[:-2], -1)
    span = hand[..., 6:8] - hand[..., 4:6]
    fingers = jnp.concatenate([hand[..., :1], 6 * hand[..., 2:4] - 3, 4 * span], -1) * hand_seen
    return jnp.concatenate([objects, fingers[..., 0, :]], -1)


def correction_features(residual: jax.Array, then: jax.Array, now: jax.Array) -> jax.Array:
    """A slot's residual [..., 4], and where it points as seen from where the tool is now."""
    given, shift = residual[..., :1], residual[..., 1:]
    ahead = then[..., :3] + shift - now[..., :3]
    described = [given, jnp.tanh(20 * shift), 12 * ahead, jnp.tanh(40 * ahead)]
    return jnp.concatenate(described, -1) * given
