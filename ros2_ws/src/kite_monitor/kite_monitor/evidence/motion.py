"""Scores each frame by its mean optical flow, holding two small frames at a time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, Protocol

import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image


class _Flow(Protocol):
    def calc(self, before: Any, after: Any, guess: Any, /) -> Any: ...


class MotionScorer:
    """Give it a camera's frames in order."""

    def __init__(self, method: Literal["dis", "farneback"]) -> None:
        self._flow: _Flow
        if method == "farneback":
            self._side = 512
            self._flow = cv2.FarnebackOpticalFlow.create(
                numLevels=3, pyrScale=0.5, winSize=15, numIters=3, polyN=5, polySigma=1.2
            )
        else:
            self._side = 192
            self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._before: Any = None

    def score(self, rgb: Image) -> float:
        """The mean flow since the frame before, in image sizes; 0 for the first frame."""
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(grey, (self._side, self._side), interpolation=cv2.INTER_AREA)
        before, self._before = self._before, grey
        if before is None:
            return 0.0
        flow = self._flow.calc(before, grey, None)
        return float(np.abs(flow.view(np.complex64)).mean()) / self._side


def score_motion(images: Iterable[Image], method: Literal["dis", "farneback"]) -> Floats:
    return np.fromiter(map(MotionScorer(method).score, images), float)
