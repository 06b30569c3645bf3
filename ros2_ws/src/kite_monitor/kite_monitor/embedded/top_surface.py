"""Finds an object's top in a depth image, around the detector's keypoint."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from kite_monitor.embedded.views import View
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_vision.detector import Sighting, to_pixels

_HOLLOW = ("cup",)
"""Their keypoint is in thin air, level with their rim."""
_HAND_RADIUS_M, _BELOW_TOOL_M = 0.075, 0.016
_SAMPLES = 32
"""From the keypoint to the window's edge, at most."""
_FACE_M = 0.003
_CORE_PX = (8, 15)
"""How far to search, and how far if nothing stands out there: keypoints can miss small things."""
_SIDES = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Top:
    height_m: float
    """Over the camera, so negative."""
    centre: Floats | None = None
    """Of its outline, in the optical frame; None unless all of that is in view."""
    edge_rad: float | None = None
    """The heading of a side of the smallest rectangle around the outline."""


def find_top(view: View, pose: Pose, sighting: Sighting) -> Top | None:
    """The highest points close around the keypoint, which leaves out taller things beside it.

    The keypoint's own pixel would not do: it looks into a cup, or past a small part's edge.
    `pose` is the camera's, as well as it is known.
    """
    axes, ray = pose.rotation.as_matrix(), view.ray(sighting.point)
    descent = -float(axes[2] @ ray / np.linalg.norm(ray))
    if view.depth is None or descent < 0.1:
        return None
    left, _, right, _ = to_pixels(sighting.box, view.rgb)
    keypoint = to_pixels(sighting.point, view.rgb)
    radius = max((right - left) / 2, 4.0)
    reach = max(1.8 * radius, 12) + _CORE_PX[0]
    stride = int(reach / _SAMPLES) + 1
    columns, rows = (
        np.arange(max(int(at - reach), 0), min(int(at + reach) + 1, size), stride)
        for at, size in zip(keypoint, view.depth.shape[::-1], strict=True)
    )
    pixels = np.stack(np.meshgrid(columns, rows), -1)
    depths = view.depth[np.ix_(rows, columns)]
    points = (view.lens.rays(pixels) * depths[..., None]) @ axes.T
    heights, usable = points[..., 2], depths > 0
    for tool in view.tools:
        x, y, z = np.moveaxis(points + (pose.position - tool.position), -1, 0)
        usable &= (np.hypot(x, y) > _HAND_RADIUS_M) | (z < -_BELOW_TOOL_M)

    hollow = sighting.kind in _HOLLOW
    apart = np.hypot(*np.moveaxis(pixels - keypoint, -1, 0))
    ground = np.sort(heights, axis=None)[heights.size // 10]
    for least in _CORE_PX:
        core = apart <= max((1.1 if hollow else 0.55) * radius, least)
        if 2 * (core & usable).sum() <= core.sum():
            return None
        core &= usable
        height = float(np.sort(heights[core])[int(0.97 * core.sum())])
        if ground + 2 * _FACE_M < height < 0:
            break
    else:
        return None

    _, parts = cv2.connectedComponents((np.abs(heights - height) < _FACE_M).astype(np.uint8))
    ours = parts[core & (parts > 0)]
    face = np.isin(parts, ours) if hollow else parts == np.bincount(ours).argmax()
    around = cv2.dilate(face.astype(np.uint8), _SIDES) > 0
    hidden = (around & ((heights > height + 2 * _FACE_M) | (depths <= 0))).any()
    if hidden or face.sum() < 6 or face[[0, -1]].any() or face[:, [0, -1]].any():
        return Top(height)
    outline = points[face][:, :2].astype(np.float32)
    middle, _, degrees = cv2.minAreaRect(outline)
    centre = np.array([*middle, height]) @ axes
    if np.linalg.norm(view.lens.project(centre) - keypoint) > 0.4 * radius + least:
        return Top(height)
    return Top(height, centre, float(np.radians(degrees)))
