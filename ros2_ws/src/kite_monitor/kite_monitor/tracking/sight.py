"""What the embedded detector finds in a picture, and where that is."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.sensing import Frame
from roboretry_vision.detector import EmbeddedDetector, Sighting, to_pixels

CLEAR = 0.01
"""The clarity of a view that is near enough to trust. From afar, things are often misnamed."""


class Seen(NamedTuple):
    sighting: Sighting
    position: Floats | None
    """In the base frame, by the calibration, which may be centimetres off. It needs depth."""

    @property
    def clarity(self) -> float:
        """Its score, times about the share of the picture that it fills, up to a limit."""
        left, _, right, _ = self.sighting.box.tolist()
        return float(min(right - left, 0.2) ** 2 * self.sighting.score + 1e-9)


@cache
def shipped_detector() -> EmbeddedDetector:
    """Loaded once in each process."""
    return EmbeddedDetector()


def sight(frame: Frame) -> list[Seen]:
    return [Seen(each, _locate(each, frame)) for each in shipped_detector().sight(frame.rgb)]


def _locate(sighting: Sighting, frame: Frame) -> Floats | None:
    if frame.depth is None or frame.intrinsics is None or frame.pose is None:
        return None
    pixel = to_pixels(sighting.point.clip(0, 1), frame.rgb)
    left, top = np.maximum(np.rint(pixel).astype(int) - 2, 0)
    patch = frame.depth[top : top + 5, left : left + 5]
    if not (patch > 0).any():
        return None
    return frame.pose.apply(frame.intrinsics.rays(pixel) * np.median(patch[patch > 0]))
