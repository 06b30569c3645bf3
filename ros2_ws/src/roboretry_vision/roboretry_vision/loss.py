"""What the detector learns from. Only training imports this, since it needs JAX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from roboretry_vision.network import AXIS, CELLS, EXTENT, GRID, LIT, OFFSET, SPREAD, Head, features
from roboretry_vision.vocabulary import FITTING, KINDS

_AROUND = np.stack(np.meshgrid(np.arange(4), np.arange(4)), -1).reshape(-1, 2)


def detector_loss(weights: Mapping[str, Any], batch: Mapping[str, Any]) -> jax.Array:
    """`batch` holds `images` and, per image and label: `kinds` and `colours` (of `QUALITIES`; -1
    for none), `points` [2] and `boxes` [4] in cells, `axes` [2] and `lit`."""
    cells, head = features(jnp, weights, batch["images"]), Head.of(jnp, weights)
    points, boxes, kinds = batch["points"], batch["boxes"], batch["kinds"]
    of_kind = jax.nn.one_hot(kinds, len(KINDS))
    near = jnp.minimum(_heat(points[:, None] - CELLS[:, None].astype("float32")) @ of_kind, 1)
    total = optax.sigmoid_binary_cross_entropy(cells @ head.heat, near).sum()

    # The rest is learnt in the 4 x 4 cells around each keypoint: [images, labels, 16, ...].
    places = jnp.clip(jnp.round(points).astype(int) - 2, 0, GRID - 4)[:, :, None] + _AROUND
    chosen = jnp.arange(len(points))[:, None, None], places[..., 1] * GRID + places[..., 0]
    offsets = points[:, :, None] - places - 0.5
    heat = _heat(offsets) * (kinds >= 0)[..., None]
    heat *= heat > 0.5 * near[(*chosen, kinds[..., None])]  # Unless another of its kind is nearer.
    local = cells[chosen]
    shapes = local @ head.shape[kinds]

    sides = jnp.concatenate([points - boxes[..., :2], boxes[..., 2:] - points], -1)
    logits = jnp.where(jnp.array(FITTING)[kinds][:, :, None], local @ head.quality, -1e4)
    named = jax.nn.one_hot(batch["colours"], logits.shape[-1])[:, :, None]
    error = (
        2 * jnp.abs(shapes[..., OFFSET] - offsets).sum(-1)
        + jnp.abs(shapes[..., EXTENT] - jnp.log(jnp.maximum(sides, 0.1))[:, :, None]).mean(-1)
        + jnp.abs(shapes[..., AXIS] - batch["axes"][:, :, None]).sum(-1)
        + optax.sigmoid_binary_cross_entropy(shapes[..., LIT], batch["lit"][..., None])
        - (named * jax.nn.log_softmax(logits)).sum(-1)
    )
    return jnp.asarray((total + (heat * error).sum()) / near.sum())


def _heat(offsets: jax.Array) -> jax.Array:
    return jnp.exp(-(offsets**2).sum(-1) / (2 * SPREAD**2))
