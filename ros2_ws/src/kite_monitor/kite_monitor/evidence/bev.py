"""The pseudo-BEV: a schematic from above, with X to the right and Z away from the camera."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from kite_monitor.evidence.drawing import (
    INK,
    WHITE,
    Rect,
    free_spot,
    text_size,
    track_colour,
    write,
)
from kite_monitor.evidence.keyframe import SceneObject
from roboretry_core.arrays import Image
from roboretry_core.failure import Vector

_PAPER_PX = 256
"""Lengths below are pixels of the paper's canvas, and grow with ours."""
_RADIUS = (3, 10)
_FIELD = 150
_LEAST_SPAN = 0.2
"""In the unit of the positions, so that jitter is never blown up to fill the canvas."""


class BevCanvas:
    """One window on all of an attempt's positions, so what stays put is drawn in one place."""

    def __init__(
        self,
        positions: Sequence[Vector],
        side_px: int,
        axes: tuple[str, str] = ("X", "Z"),
        *,
        leftwards: bool = False,
    ) -> None:
        """`axes` names the arrow across the page, which may point `leftwards`, then the other."""
        self._axis_names, self._leftwards = axes, leftwards
        ground = np.array(positions)[:, ::2]
        low, high = ground.min(axis=0), ground.max(axis=0)
        self._side = side_px
        self._zoom = side_px / _PAPER_PX
        self._middle = (low + high) / 2
        self._pixels_per_unit = self._zoom * _FIELD / max(*(high - low), _LEAST_SPAN)

    def draw(
        self, tag: str, objects: Sequence[SceneObject], names: Mapping[int, str] | None = None
    ) -> Image:
        """`names`, by track id, are for a person, in place of KITE's ids."""
        canvas = np.full((self._side, self._side, 3), WHITE, np.uint8)
        taken = [write(canvas, tag, (2, 2), 0.5 * self._zoom, INK, None), *self._axes(canvas)]
        dots: list[tuple[SceneObject, Rect]] = []
        for seen in sorted(objects, key=lambda seen: -seen.score):  # Small dots on top.
            if seen.position is None:
                continue
            offset = (np.array(seen.position[::2]) - self._middle) * self._pixels_per_unit
            x, y = round(self._side / 2 + offset[0]), round(self._side / 2 - offset[1])
            radius = round(self._zoom * float(np.clip(seen.score * _RADIUS[1], *_RADIUS)))
            cv2.circle(canvas, (x, y), radius + 1, WHITE, cv2.FILLED, cv2.LINE_AA)
            cv2.circle(canvas, (x, y), radius, track_colour(seen.track_id), cv2.FILLED, cv2.LINE_AA)
            dots.append((seen, (x - radius, y - radius, x + radius, y + radius)))
        taken += [dot for _, dot in dots]
        scale = max(0.36 * self._zoom, 0.42)
        for seen, dot in dots:
            text = names[seen.track_id] if names else f"#{seen.track_id} {seen.label}"
            spot = free_spot(canvas, text_size(text, scale), dot, taken)
            taken.append(write(canvas, text, spot, scale, track_colour(seen.track_id), None))
        return canvas

    def _axes(self, canvas: Image) -> list[Rect]:
        margin, length, scale = round(12 * self._zoom), round(30 * self._zoom), 0.4 * self._zoom
        across, up = self._axis_names
        way, bottom = -1 if self._leftwards else 1, self._side - margin
        corner = bottom if self._leftwards else margin
        end = corner + way * length
        for tip in ((end, bottom), (corner, bottom - length)):
            cv2.arrowedLine(canvas, (corner, bottom), tip, INK, 1, cv2.LINE_AA, tipLength=0.2)
        (width, height), letter = text_size(across, scale), text_size("X", scale)[0]
        lefts = end, corner - letter // 2
        if self._leftwards:
            lefts = end - width, corner + letter // 2 - text_size(up, scale)[0]
        return [
            (min(corner, end), bottom - length, max(corner, end), bottom),
            write(canvas, across, (lefts[0], bottom - height // 2), scale, INK, None),
            write(canvas, up, (lefts[1], bottom - length - height), scale, INK, None),
        ]
