"""The detector's network, written once for NumPy (to run) and JAX (to train).

Each cell of a coarse grid says, for each kind, whether a keypoint is near, where it is, how large
the object's box is, which way it lies and whether it is lit; and the nearest object's quality.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_vision.vocabulary import COLOURS, KINDS, QUALITIES

SIZE = 128
STRIDE = 8
GRID = SIZE // STRIDE
CELLS = np.stack(np.meshgrid(np.arange(GRID), np.arange(GRID)), -1).reshape(-1, 2) + 0.5
"""[cells, 2] centres as (column, row). One cell is the unit, and 0 is the image's edge."""
SPREAD = 0.8
"""The standard deviation of a keypoint's heat, in cells."""

OFFSET, EXTENT, AXIS, LIT = slice(0, 2), slice(2, 6), slice(6, 8), 8
"""A kind's shape outputs: cells from the cell's centre to the keypoint; log cells from there to the
box's left, top, right and bottom; `Sighting.axis`; and a logit."""
_PER_KIND = 1 + 9
_VERSION_1 = (6, 7)
"""The kinds, and the outputs of each, in weights of format version 1."""
_LAYERS = {
    "patches": (48, 32),
    "down1": (4 * 32, 56),
    "fine": (9 * 56, 56),
    "down2": (4 * 56, 72),
    "coarse1": (9 * 72, 72),
    "context": (72, 72),
    "coarse2": (9 * 72, 72),
    "up": (72, 4 * 56),
    "merge": (9 * 56, 56),
    "widen": (56, 128),
    "head": (128, len(KINDS) * _PER_KIND + len(QUALITIES)),
}


class Head(NamedTuple):
    """Matrices that take a cell's features, whose last is always 1, to its outputs."""

    heat: Any
    """[features, kinds], to logits."""
    shape: Any
    """[kinds, features, 9]."""
    quality: Any
    """[features, qualities], to logits."""

    @classmethod
    def of(cls, xp: ModuleType, weights: Mapping[str, Any]) -> Head:
        """Weights that knew fewer kinds never see the others."""
        whole = xp.concatenate([weights["head"], weights["head.bias"][None]])
        old = whole.shape[1] == np.prod(_VERSION_1) + len(COLOURS)
        kinds, each = (
            _VERSION_1 if old else ((whole.shape[1] - len(QUALITIES)) // _PER_KIND, _PER_KIND)
        )
        by_kind, quality = whole[:, : kinds * each], whole[:, kinds * each :]
        missing = (0, 0), (0, len(KINDS) - kinds), (0, _PER_KIND - each)
        never = np.zeros((len(whole), len(KINDS), _PER_KIND), np.float32)
        never[-1, kinds:, 0] = -20
        never[-1, :, 1 + LIT] = -20 * old
        by_kind = xp.pad(by_kind.reshape(-1, kinds, each), missing) + never
        quality = xp.pad(quality, ((0, 0), (0, len(QUALITIES) - quality.shape[1])))
        return cls(by_kind[..., 0], by_kind[..., 1:].transpose(1, 0, 2), quality)


def shrink(rgb: Image) -> Image:
    return np.asarray(cv2.resize(rgb, (SIZE, SIZE), interpolation=cv2.INTER_AREA), np.uint8)


def initial_weights(rng: np.random.Generator) -> dict[str, Floats]:
    weights: dict[str, Floats] = {}
    for name, (inputs, outputs) in _LAYERS.items():
        gain = 0.01 if name == "head" else 1.0
        weights[name] = rng.normal(0, gain / inputs**0.5, (inputs, outputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    weights["head.bias"][: len(KINDS) * _PER_KIND : _PER_KIND] = -4
    return weights


def features(xp: ModuleType, weights: Mapping[str, Any], images: Any) -> Any:
    """[n, cells, features] of [n, SIZE, SIZE, 3] bytes. `xp` is `numpy` or `jax.numpy`."""

    def dense(name: str, x: Any) -> Any:
        flat = x.reshape(-1, x.shape[-1]) @ weights[name] + weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def layer(name: str, x: Any) -> Any:
        return xp.maximum(dense(name, x), 0)

    def fold(x: Any, by: int) -> Any:
        n, side, _, depth = x.shape
        blocks = x.reshape(n, side // by, by, side // by, by * depth)
        return blocks.transpose(0, 1, 3, 2, 4).reshape(n, side // by, side // by, -1)

    def unfold(x: Any) -> Any:
        n, side = x.shape[:2]
        blocks = x.reshape(n, side, side, 2, -1).transpose(0, 1, 3, 2, 4)
        return blocks.reshape(n, 2 * side, 2 * side, -1)

    def around(x: Any) -> Any:
        side, padded = x.shape[1], xp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        shifted = [padded[:, i : i + side, j : j + side] for i in range(3) for j in range(3)]
        return xp.concatenate(shifted, axis=-1)

    fine = layer("patches", fold(images, 4).astype(xp.float32) / 64 - 2)
    fine = layer("down1", fold(fine, 2))
    fine = fine + layer("fine", around(fine))
    coarse = layer("down2", fold(fine, 2))
    coarse = coarse + layer("coarse1", around(coarse))
    # The whole picture's mean tells the light, which a colour must be judged against.
    coarse = coarse + dense("context", coarse.mean(axis=(1, 2), keepdims=True))
    coarse = coarse + layer("coarse2", around(coarse))
    fine = fine + unfold(dense("up", coarse))
    fine = fine + layer("merge", around(fine))
    wide = layer("widen", fine).reshape(len(images), GRID * GRID, -1)
    return xp.concatenate([wide, xp.ones_like(wide[..., :1])], axis=-1)
