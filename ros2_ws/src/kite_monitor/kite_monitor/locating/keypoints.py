"""Spots in a picture that can be found again in another.

A keypoint is what surrounds a pixel, and then which of three parts of that count. Its colour alone
finds the middle of a plain thing. With the colours and contrast within several radii, it finds a
spot however the thing turns. With their slopes too, it tells a thing's two ends apart.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image

_RADII_PX = (0.7, 1.8, 4.0, 8.0)
_LIGHT = 0.5
"""Brightness counts for less than colour, since it changes with the light."""
_CONTRAST, _SLOPE = 2.0, 1.0
_PARTS = np.repeat([0, 1, 2], [3, 11, 6])
"""The part that each feature belongs to."""
WIDTH = len(_PARTS) + 3
_COLOUR, _TURNING, _UPRIGHT = np.tril(np.ones((3, 3)))
_SAME_COLOUR = 20.0
_APART_PX, _NOISE = 3, 5
_SEEDS, _COLOURS = 4, 4
"""Pictures from which keypoints are proposed, and how many of each one's are only a colour."""


def changed_share(one: Image, other: Image) -> float:
    return float((cv2.blur(cv2.absdiff(one, other), (3, 3)).max(axis=2) > _NOISE).mean())


def propose(pictures: Sequence[Image], count: int) -> Floats:
    """[about `count`, `WIDTH`]: spots that stand out in some pictures and not in most."""
    usual = _describe(np.median(pictures, axis=0).astype(np.uint8))
    found = []
    for index in np.unique(np.linspace(0, len(pictures) - 1, _SEEDS).astype(int)):
        described = _describe(pictures[index])
        unusual = np.linalg.norm((described - usual)[..., :6], axis=2)
        striking = np.linalg.norm(described[..., :3] - described[..., 6:9], axis=2)
        score = np.minimum(unusual, 2 * striking).astype(np.float32)
        peaks = np.flatnonzero(score == cv2.dilate(score, np.ones((_APART_PX,) * 2)))
        best = peaks[np.argsort(-score.ravel()[peaks], kind="stable")[: count // _SEEDS // 2]]
        spots = described.reshape(score.size, -1)[best]
        few = spots[:: max(len(spots) // _COLOURS, 1)]
        for some, parts in ((spots, _TURNING), (spots, _UPRIGHT), (few, _COLOUR)):
            found.append(np.hstack([some * parts[_PARTS], np.tile(parts, (len(some), 1))]))
    return np.concatenate(found)


def find(small: Image, keypoints: Floats) -> tuple[Floats, Floats]:
    """Where each keypoint matches best, [n, 2] from -1 to 1, and how unlike it that spot is."""
    height, width = small.shape[:2]
    pixels, (features, parts) = (
        _describe(small).reshape(height * width, -1),
        np.hsplit(keypoints, [-3]),
    )
    lengths = pixels**2 @ np.eye(3, dtype=np.float32)[_PARTS]
    # Squared distances, less each keypoint's own squared length.
    gaps = np.hstack([-2 * features, parts]).astype(np.float32) @ np.hstack([pixels, lengths]).T
    best, each, own = gaps.argmin(axis=1), np.arange(len(keypoints)), (features**2).sum(axis=1)
    least, spots = gaps[each, best], np.empty((len(keypoints), 2))
    for axis, (at, size, step) in enumerate(
        [(best % width, width, 1), (best // width, height, width)]
    ):
        # A parabola through three neighbours gives a fraction of a pixel.
        inner = step * ((at > 0) & (at < size - 1))
        before, after = gaps[each, best - inner], gaps[each, best + inner]
        spots[:, axis] = at + (before - after) / np.maximum(2 * (before + after - 2 * least), 1e-3)
    for index in np.flatnonzero(parts[:, 1] == 0):
        likeness = np.maximum(_SAME_COLOUR**2 - own[index] - gaps[index], 0, dtype=np.float32)
        if (sums := cv2.moments(likeness.reshape(height, width)))["m00"]:
            spots[index] = sums["m10"] / sums["m00"], sums["m01"] / sums["m00"]
    return 2 * (spots + 0.5) / [width, height] - 1, np.sqrt(np.maximum(least + own, 0))


def _describe(small: Image) -> Floats:
    """[height, width, features]."""
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32) - 128
    lab[..., 0] = _LIGHT * (lab[..., 0] - lab[..., 0].mean())
    layers = [cv2.GaussianBlur(lab, (0, 0), radius) for radius in _RADII_PX]
    contrast = _CONTRAST * np.linalg.norm(layers[0] - layers[1], axis=2)
    edges = [cv2.GaussianBlur(contrast, (0, 0), radius) for radius in _RADII_PX[1:3]]
    slopes = [cv2.Sobel(layers[2], cv2.CV_32F, *way, scale=_SLOPE) for way in ((1, 0), (0, 1))]
    return np.dstack([*layers, *edges, *slopes])
