"""A camera's view of a scene that is being restored, against the first attempt's opening frame."""

from __future__ import annotations

import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image

_WIDTH = 192
_DIFFERENT = 40
"""Of 255, in any colour."""


def overlay(opening: Image, now: Image) -> Image:
    """Half of each, so that an object out of its place shows twice."""
    fitted = cv2.resize(opening, now.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.addWeighted(fitted, 0.5, now, 0.5, 0), np.uint8)


def changed_share(opening: Image, now: Image) -> float:
    """Of the view. Noise, a change of exposure and the thin edges of a near match do not count."""
    size = _WIDTH, max(round(_WIDTH * now.shape[0] / now.shape[1]), 1)
    before, after = (_small(it, size) for it in (opening, now))
    gain = np.median((before + 1) / (after + 1), axis=(0, 1))
    differs = np.abs(np.minimum(gain * after, 255) - before).max(axis=2) > _DIFFERENT
    patches = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return float(np.mean(patches))


def _small(image: Image, size: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), float)
