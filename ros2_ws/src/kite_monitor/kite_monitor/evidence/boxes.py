"""Image boxes: left, top, right, bottom."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.detection import Detection

Box = tuple[float, float, float, float]
_SAME_LABEL_IOU, _ANY_LABEL_IOU = 0.3, 0.7


def centre(box: Box) -> Floats:
    return np.array([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2])


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared_area(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared) if shared else 0.0


def suppress(detections: Sequence[Detection]) -> list[Detection]:
    """Best first, without empty boxes and second sightings of one object."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda found: -found.score):
        if area(found.box) > 0 and all(
            iou(found.box, other.box)
            < (_SAME_LABEL_IOU if found.label == other.label else _ANY_LABEL_IOU)
            for other in kept
        ):
            kept.append(found)
    return kept
