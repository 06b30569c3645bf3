"""Scales encoded inputs for the transformer, and expresses places relative to the gripper.

The `plain_` features are all that weights of format version 1 read.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

_WORKSPACE_CENTRE_M = (0.5, 0.0, 0.15)
MOVE_UNITS = np.array([0.05, 0.05, 0.05, 1.0], np.float32)
"""A move and its turn count in these metres and radians inside the networks."""


def plain_state(state: jax.Array) -> jax.Array:
    """[..., 8] to [..., 8]. Angles go in as sines, which do not jump where roll wraps round."""
    position = (state[..., :3] - jnp.array(_WORKSPACE_CENTRE_M)) * 10
    opening = state[..., 6:7]
    shut = jnp.exp(-20 * jnp.abs(opening))
    return jnp.concatenate([position, jnp.sin(state[..., 3:6]), 3 * opening - 1.5, shut], -1)


def state_features(state: jax.Array) -> jax.Array:
    """All zero for a state that is absent."""
    yaw, opening = state[..., 5:6], state[..., 6:7]
    more = [jnp.cos(yaw), jnp.tanh(3 * yaw), 2 * jnp.exp(-10 * jnp.abs(1 - opening))]
    return jnp.concatenate([plain_state(state), *more], -1) * given(state)


def partner_features(partner: jax.Array, own: jax.Array) -> jax.Array:
    apart = partner[..., :3] - own[..., :3]
    described = [8 * apart, state_features(partner)[..., jnp.array([2, 6, 7, 10])], given(own)]
    return jnp.concatenate(described, -1) * given(partner)


def plain_view(view: jax.Array) -> jax.Array:
    """[..., rows, columns] to one vector: each object's place, size and offset from the fingers."""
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


def view_features(view: jax.Array, yaw: jax.Array | None) -> jax.Array:
    """Adds each object's axis and light. `yaw` [...] is given for a camera on the wrist, whose
    offsets are then also turned back to the base frame's directions."""
    hand, things = view[..., :1, :], view[..., 1:, :]
    across, down = jnp.split((things[..., 2:4] - hand[..., 2:4]) * (hand[..., :1] > 0), 2, -1)
    axis = things[..., 8:10]
    # How far the axis is from upright in the image, which is how far the wrist must turn.
    lean = jnp.arctan2(-axis[..., 1:], -axis[..., :1]) * jnp.hypot(axis[..., 1:], axis[..., :1])
    more = [axis, lean, 2 * things[..., 10:]]
    if yaw is None:
        more += [jnp.tanh(40 * across), jnp.tanh(40 * down)]
    else:
        cos, sin = jnp.cos(yaw)[..., None, None], jnp.sin(yaw)[..., None, None]
        # The fingers are below the image's centre, and whatever is beneath them appears above.
        for ahead in (down, down + 0.15):
            turned = jnp.concatenate([cos * across + sin * ahead, cos * ahead - sin * across], -1)
            more.append(3 * jnp.tanh(3 * turned))
    described = jnp.concatenate(more, -1) * (things[..., :1] > 0)
    return jnp.concatenate([plain_view(view), described.reshape(*view.shape[:-2], -1)], -1)


def offset_features(offset: jax.Array, sure: jax.Array) -> jax.Array:
    """Encodes a relative position [..., 4] for attention: metres, and then radians about z.

    `sure` [..., 2] fades its finer scales, for the position and for the heading.
    """
    ahead, placed, turned = offset[..., :3], sure[..., :1], sure[..., 1:]
    near = jnp.exp(-50 * jnp.sqrt((ahead[..., :2] ** 2).sum(-1, keepdims=True) + 1e-8))
    fine = jnp.concatenate([12 * ahead, jnp.tanh(40 * ahead), jnp.tanh(120 * ahead), 2 * near], -1)
    coarse = jnp.concatenate([3 * jnp.tanh(4 * ahead), jnp.tanh(25 * ahead)], -1)
    to_turn = 2 * jnp.sin(offset[..., 3:])
    return jnp.concatenate([sure, fine * placed, coarse * (1 - placed), to_turn * turned], -1)


def given(state: jax.Array) -> jax.Array:
    return (state != 0).any(-1, keepdims=True).astype(jnp.float32)
