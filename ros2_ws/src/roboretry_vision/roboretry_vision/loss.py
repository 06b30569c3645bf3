"""What the detector learns from. Only training imports this, since it needs JAX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax

from roboretry_vision.network import CELLS, SPREAD, forward
from roboretry_vision.vocabulary import KINDS


def detector_loss(weights: Mapping[str, Any], batch: Mapping[str, Any]) -> jax.Array:
    """`batch` holds `images` and, per image and label, `kinds`, `colours` (-1 for none),
    `points` [2] and `boxes` [4] in cells."""
    maps = forward(jnp, weights, batch["images"])
    offsets = batch["points"][:, None] - CELLS[None, :, None].astype("float32")
    heat = jnp.exp(-(offsets**2).sum(-1) / (2 * SPREAD**2))  # [images, cells, labels]
    by_kind = (
        heat[:, :, None] * (batch["kinds"][:, None] == jnp.arange(len(KINDS))[:, None])[:, None]
    )
    near = by_kind.max(-1)  # [images, cells, kinds]
    owner = jax.nn.one_hot(by_kind.argmax(-1), heat.shape[-1])

    points, boxes = batch["points"], batch["boxes"]
    sides = jnp.concatenate([points - boxes[..., :2], boxes[..., 2:] - points], -1)
    offset_error = jnp.abs(maps.offset - (owner[..., None] * offsets[:, :, None]).sum(3)).sum(-1)
    extents = jnp.einsum("ickl,ils->icks", owner, jnp.log(jnp.maximum(sides, 0.1)))
    extent_error = jnp.abs(maps.extent - extents).mean(-1)

    painted = heat * (batch["colours"] >= 0)[:, None]
    colours = jnp.take_along_axis(jnp.maximum(batch["colours"], 0), painted.argmax(-1), axis=1)
    colour_error = optax.softmax_cross_entropy_with_integer_labels(maps.colour, colours)

    total = (
        optax.sigmoid_binary_cross_entropy(maps.heat, near).sum()
        + (near * (2 * offset_error + extent_error)).sum()
        + (painted.max(-1) * colour_error).sum()
    )
    return jnp.asarray(total / near.sum())
