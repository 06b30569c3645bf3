"""Images at the size that a served model takes."""

import cv2
import numpy as np

from roboretry_core.arrays import Image


def fit(image: Image, side: int | None) -> Image:
    """Scaled into the middle of a black square, as openpi's clients do. None keeps it as it is."""
    height, width = image.shape[:2]
    if side is None or height == width == side:
        return image
    shrink = max(height, width) / side
    rows, columns = max(int(height / shrink), 1), max(int(width / shrink), 1)
    top, left = (side - rows) // 2, (side - columns) // 2
    method = cv2.INTER_AREA if shrink > 1 else cv2.INTER_LINEAR
    square = np.zeros((side, side, 3), np.uint8)
    square[top : top + rows, left : left + columns] = cv2.resize(
        np.ascontiguousarray(image), (columns, rows), interpolation=method
    )
    return square
