"""What one frame says about where things are, in its camera's own frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.sensing import ArmState, Frame
from roboretry_vision.detector import EmbeddedDetector, Sighting, fingertips, to_pixels
from roboretry_vision.vocabulary import FINGERS, fingertip_offsets

_MIN_SCORE = 0.5
_MAX_FINGER_ERROR = 0.35
"""Radians between seen and expected fingertips. Past it, this is not the gripper we know."""
_OBJECT_SIZE_M = 0.1
_HAND_RADIUS_M = 0.08


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One object in one frame."""

    sighting: Sighting
    ray: Floats
    """The optical-frame point one metre deep behind its keypoint."""
    depth_m: float | None


@dataclass(frozen=True, eq=False)
class View:
    camera: str
    pose: Pose
    """By the calibration, which may be off."""
    finger_rays: Floats
    finger_points: Floats
    """[0 or 2, 3] each: where fingertips were seen, and where the joints put them."""
    glimpses: tuple[Glimpse, ...]


def look(camera: str, frame: Frame, arm: ArmState, detector: EmbeddedDetector) -> View | None:
    """None for a camera with no calibration."""
    lens, pose = frame.intrinsics, frame.pose
    if lens is None or pose is None:
        return None
    sightings = [each for each in detector.sight(frame.rgb) if each.score >= _MIN_SCORE]
    rays = np.array([lens.rays(to_pixels(tip.point, frame.rgb)) for tip in fingertips(sightings)])
    points = (pose.inverse() @ arm.tool).apply(np.array(fingertip_offsets(arm.gripper)))
    if not len(rays) or np.abs(points - rays * points[:, 2:]).max() > (
        _MAX_FINGER_ERROR * points[:, 2].min()
    ):
        rays = points = np.zeros((0, 3))
    glimpses = []
    for sighting in sightings:
        if sighting.kind not in FINGERS:
            ray = lens.rays(to_pixels(sighting.point, frame.rgb))
            depth = _depth_of_top(frame, lens, pose, sighting, ray, arm.tool.position)
            glimpses.append(Glimpse(sighting, ray, depth))
    return View(camera, pose, rays, points, tuple(glimpses))


def _depth_of_top(
    frame: Frame, lens: Intrinsics, pose: Pose, sighting: Sighting, ray: Floats, tool: Floats
) -> float | None:
    """Where the keypoint's ray meets the level of the object's highest points.

    The keypoint's own pixel would not do: it looks into a cup, or past a small object's edge.
    """
    if frame.depth is None:
        return None
    left, top, right, bottom = np.rint(to_pixels(sighting.box.clip(0, 1), frame.rgb) + 0.5)
    rows, columns = np.mgrid[int(top) : int(bottom), int(left) : int(right)].reshape(2, -1)
    depths = frame.depth[rows, columns]
    points = pose.apply(lens.rays(np.column_stack([columns, rows])) * depths[:, None])
    under_hand = np.linalg.norm(points[:, :2] - tool[:2], axis=1) < _HAND_RADIUS_M
    usable = (depths > 0) & ~(under_hand & (points[:, 2] > tool[2] - 0.025))
    central = (np.abs(columns - (left + right) / 2) <= (right - left) / 4) & (
        np.abs(rows - (top + bottom) / 2) <= (bottom - top) / 4
    )
    if not central.any() or usable[central].mean() < 0.5:
        return None
    middle = np.median(points[usable & central], axis=0)
    heights = points[usable & (np.linalg.norm(points - middle, axis=1) < _OBJECT_SIZE_M), 2]
    descent = (pose.rotation.as_matrix() @ ray)[2]
    if not len(heights) or descent > -0.15:
        return None
    return float((np.quantile(heights, 0.97) - pose.position[2]) / descent)
