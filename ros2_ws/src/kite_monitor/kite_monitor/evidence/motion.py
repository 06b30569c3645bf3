"""Scores each frame by its mean optical flow, holding two small frames at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np
from cv2.typing import MatLike

from roboretry_core.arrays import Floats, Image

_FARNEBACK_PX, _DIS_PX = 512, 128
_FULL_TEXTURE = 30
"""The local contrast, in grey levels, at which a pixel's flow counts in full."""


def score_motion(images: Iterable[Image], method: Literal["dis", "farneback"]) -> Floats:
    """[frames] mean flow since the frame before, in image sizes; 0 for the first frame."""
    scores = _dis(images) if method == "dis" else _farneback(images)
    return np.pad(np.fromiter(scores, float), (1, 0))


def _farneback(images: Iterable[Image]) -> Iterator[float]:
    flow = cv2.FarnebackOpticalFlow.create(
        numLevels=3, pyrScale=0.5, winSize=15, numIters=3, polyN=5, polySigma=1.2
    )
    for before, after in pairwise(_grey(image, _FARNEBACK_PX) for image in images):
        yield float(_lengths(flow, before, after).mean()) / _FARNEBACK_PX


def _dis(images: Iterable[Image]) -> Iterator[float]:
    """DIS spreads an arm's motion over the blank table around it, where Farneback finds none.

    Weighting the flow by texture takes that back out, so the two peak at the same frames.
    """
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    # Sampling at twice the size and then averaging costs the same for any camera.
    doubles = (cv2.resize(image, (2 * _DIS_PX, 2 * _DIS_PX)) for image in images)
    for before, after in pairwise(_grey(image, _DIS_PX) for image in doubles):
        contrast = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        texture = np.minimum(cv2.blur(contrast, (3, 3)), _FULL_TEXTURE)
        yield float((_lengths(flow, before, after) * texture).mean()) / (_FULL_TEXTURE * _DIS_PX)


def _grey(image: MatLike, side: int) -> MatLike:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)


def _lengths(flow: cv2.DenseOpticalFlow, before: MatLike, after: MatLike) -> Floats:
    # Given an array for its result, DIS would take it as a first guess.
    vectors = flow.calc(before, after, None)  # type: ignore[call-overload]
    return np.asarray(np.abs(vectors.view(np.complex64))[..., 0])
