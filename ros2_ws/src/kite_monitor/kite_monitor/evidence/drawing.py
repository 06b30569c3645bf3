"""Overlays and storyboards, and the colours and lettering that the BEV shares with them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from kite_monitor.evidence.boxes import area, shared_area
from kite_monitor.evidence.keyframe import SceneObject
from roboretry_core.arrays import Image

Colour = tuple[int, int, int]
Rect = tuple[int, int, int, int]
"""Left, top, right, bottom."""

SIDE_PX = 512
WHITE, INK = (255, 255, 255), (25, 28, 35)
_PALETTE = (
    (0, 102, 204),
    (204, 85, 0),
    (0, 128, 96),
    (176, 48, 140),
    (102, 68, 204),
    (128, 104, 0),
    (0, 120, 150),
    (190, 30, 45),
)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_PAD = 3
_GUTTER = 6


def track_colour(track_id: int) -> Colour:
    return _PALETTE[(track_id - 1) % len(_PALETTE)]


def resize(image: Image, width: int, height: int) -> Image:
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, (max(width, 1), max(height, 1)), interpolation=method))


def to_square(image: Image) -> Image:
    return resize(image, SIDE_PX, SIDE_PX)


def text_size(text: str, scale: float) -> tuple[int, int]:
    """The width and height of the plate that `write` letters."""
    (width, _), _ = cv2.getTextSize(text, _FONT, scale, 1)
    return width + 2 * _PAD, round(30 * scale) + _PAD


def write(
    canvas: Image, text: str, at: Sequence[int], scale: float, ink: Colour, plate: Colour | None
) -> Rect:
    """Letter `text` with its top left corner at `at`."""
    width, height = text_size(text, scale)
    left, top = at[0], at[1]
    if plate is not None:
        cv2.rectangle(canvas, (left, top), (left + width, top + height), plate, cv2.FILLED)
    baseline = top + round(0.75 * height)
    cv2.putText(canvas, text, (left + _PAD, baseline), _FONT, scale, ink, 1, cv2.LINE_AA)
    return left, top, left + width, top + height


def free_spot(canvas: Image, size: tuple[int, int], anchor: Rect, taken: Sequence[Rect]) -> Rect:
    """The place for a label, near `anchor` and on the canvas, that hides least of `taken`."""
    width, height = size
    left, top, right, bottom = anchor
    middle = (top + bottom - height) // 2
    beside = [(right + 2, middle), (left - width - 2, middle)]
    corners = []
    for row in range(4):
        rise = row * (height + 1)
        for x in (left, right - width):
            corners += [(x, top - height - 1 - rise), (x, bottom + 1 + rise)]
    # A label goes beside a dot, but on a large box's edge.
    first = 0 if bottom - top < 2 * height else 4
    corners[first:first] = beside
    spots = []
    for x, y in corners:
        x = max(min(x, canvas.shape[1] - width - 1), 0)
        y = max(min(y, canvas.shape[0] - height - 1), 0)
        spots.append((x, y, x + width, y + height))
    costs = [
        0.02 * rank + sum(shared_area(spot, other) / max(area(other), 1) for other in taken)
        for rank, spot in enumerate(spots)
    ]
    return spots[int(np.argmin(costs))]


def draw_overlay(
    rgb: Image, tag: str, objects: Sequence[SceneObject], names: Mapping[int, str] | None = None
) -> Image:
    """`names`, by track id, are for a person, in place of KITE's ids and scores."""
    scale = SIDE_PX / max(rgb.shape[:2])
    canvas = resize(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
    boxes: list[Rect] = []
    for seen in objects:
        left, top, right, bottom = (round(edge * scale) for edge in seen.box)
        boxes.append((left, top, right, bottom))
        cv2.rectangle(canvas, (left, top), (right, bottom), WHITE, 3)
        cv2.rectangle(canvas, (left, top), (right, bottom), track_colour(seen.track_id), 2)
    taken = [write(canvas, tag, (0, 0), 0.7, WHITE, INK)] if tag else []
    for seen, box in zip(objects, boxes, strict=True):
        text = names[seen.track_id] if names else f"#{seen.track_id} {seen.label} {seen.score:.2f}"
        # Covering another label is worse than covering a box.
        spot = free_spot(canvas, text_size(text, 0.5), box, boxes + 10 * taken)
        taken.append(write(canvas, text, spot, 0.5, WHITE, track_colour(seen.track_id)))
    return canvas


def montage(stacks: Sequence[Sequence[Image]], width: int = 384, columns: int = 4) -> Image:
    """Rows of cells, each a stack of images brought to one width."""

    def fit(image: Image) -> Image:
        scale = width / max(image.shape[:2])
        small = resize(image, round(image.shape[1] * scale), round(image.shape[0] * scale))
        return np.pad(small, ((0, 0), (0, width - small.shape[1]), (0, 0)))

    cells = [np.vstack([fit(part) for part in stack]) for stack in stacks]
    across, down = width + _GUTTER, max(len(cell) for cell in cells) + _GUTTER
    shape = math.ceil(len(cells) / columns) * down, min(len(cells), columns) * across
    sheet = np.full((shape[0] + _GUTTER, shape[1] + _GUTTER, 3), INK, np.uint8)
    for number, cell in enumerate(cells):
        top, left = number // columns * down + _GUTTER, number % columns * across + _GUTTER
        sheet[top : top + len(cell), left : left + width] = cell
    return sheet
