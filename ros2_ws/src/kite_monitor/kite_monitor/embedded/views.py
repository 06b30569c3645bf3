"""What one frame shows: objects, the robot's own fingertips, and which way is up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.sensing import ArmState, Frame
from roboretry_vision.detector import EmbeddedDetector, Sighting, to_pixels
from roboretry_vision.vocabulary import FINGERS, fingertip_offsets

_MIN_SCORE = 0.35
_OFF_RAD, _OFF_M = 0.13, 0.03
"""How far a camera may be off its calibration. Past it, this is not the gripper we know."""
_GRID = 20
_TRIPLES = np.random.default_rng(0).random((60, 3))
_FLAT_M, _LEVEL_RAD = 0.002, 0.17


@dataclass(frozen=True, eq=False)
class View:
    camera: str
    index: int
    """Its sample of the attempt."""
    rgb: Image
    depth: Floats | None
    lens: Intrinsics
    pose: Pose
    """By the calibration, which may be off."""
    tools: tuple[Pose, ...]
    sightings: tuple[Sighting, ...]
    """Of objects."""
    finger_rays: Floats
    finger_points: Floats
    """[fingertips, 3] each, optical frame: where they were seen, and where the joints put them."""
    ups: Floats
    """[0 or 1, 2, 3], optical frame: up by the calibration, and by the largest level surface."""

    def ray(self, point: Floats) -> Floats:
        """The optical-frame point one metre deep behind a point in fractions of the image."""
        return self.lens.rays(to_pixels(point, self.rgb))


def look(
    camera: str, index: int, frame: Frame, arms: Sequence[ArmState], detector: EmbeddedDetector
) -> View | None:
    """None for a camera with no calibration."""
    placed = frame.intrinsics and frame.pose
    return view_of(camera, index, frame, arms, detector.sight(frame.rgb)) if placed else None


def view_of(
    camera: str, index: int, frame: Frame, arms: Sequence[ArmState], found: Sequence[Sighting]
) -> View | None:
    """`look`, for a frame that the detector has already read."""
    lens, pose, depth = frame.intrinsics, frame.pose, frame.depth
    if lens is None or pose is None:
        return None
    sightings = [each for each in found if each.score >= _MIN_SCORE]
    seen = [lens.rays(to_pixels(s.point, frame.rgb)) for s in sightings if s.kind in FINGERS][:6]
    back, pairs = pose.inverse(), []
    for arm in arms:
        tips = back.apply(arm.tool.apply(np.array(fingertip_offsets(arm.gripper))))
        pairs += _match_fingers(seen, tips)
    rays, points = np.reshape(pairs, (-1, 2, 3)).transpose(1, 0, 2)
    up = pose.rotation.as_matrix()[2]
    level = None if depth is None else _level(depth, lens, up)
    ups = np.reshape([] if level is None else [up, level], (-1, 2, 3))
    objects = tuple(each for each in sightings if each.kind not in FINGERS)
    tools = tuple(arm.tool for arm in arms)
    return View(camera, index, frame.rgb, depth, lens, pose, tools, objects, rays, points, ups)


def _match_fingers(seen: Sequence[Floats], tips: Floats) -> list[tuple[Floats, Floats]]:
    """The two rays that lie as one hand's fingertips do, whichever finger each was taken for."""
    range_m = tips[:, 2].min()
    if len(seen) < len(tips) or range_m < _OFF_M:
        return []
    pairs, expected = np.array(list(permutations(seen, 2))), tips / tips[:, 2:]
    span = expected[1] - expected[0]
    shifted = np.linalg.norm(pairs.mean(1) - expected.mean(0), axis=1)
    stretched = np.linalg.norm(pairs[:, 1] - pairs[:, 0] - span, axis=1)
    misfits = np.maximum(
        shifted / (_OFF_RAD + _OFF_M / range_m),
        stretched / (0.3 * np.linalg.norm(span) + 0.01 + 0.002 / range_m),
    )
    return list(zip(pairs[misfits.argmin()], tips, strict=True)) if misfits.min() < 1 else []


def _level(depth: Floats, lens: Intrinsics, up: Floats) -> Floats | None:
    """The normal of the largest plane that is about level. Tables are, so it shows the tilt."""
    spaced = (np.linspace(0, size - 1, _GRID).astype(int) for size in depth.shape)
    rows, columns = np.reshape(np.meshgrid(*spaced), (2, -1))
    points = lens.rays(np.column_stack([columns, rows])) * depth[rows, columns, None]
    points = points[points[:, 2] > 0]
    points = points[points @ up < np.median(points @ up) + 0.05] if len(points) else points
    if len(points) < _GRID:
        return None
    first, second, third = points[(_TRIPLES * len(points)).astype(int)].transpose(1, 0, 2)
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    on = np.abs(normals @ points.T - (normals * first).sum(1)[:, None]) < _FLAT_M
    on &= np.abs(normals @ up)[:, None] > np.cos(_LEVEL_RAD)
    plane = points[on[on.sum(1).argmax()]]
    if len(plane) < 0.15 * _GRID**2:
        return None
    normal = np.linalg.eigh(np.cov(plane.T))[1][:, 0]
    return np.asarray(normal * np.sign(normal @ up))
