"""From detections and depth to positions, tracks, relations and contact tokens."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from kite_monitor.evidence.boxes import centre, iou
from kite_monitor.evidence.keyframe import ROBOT_ARM, Contact, Predicate, Relation, SceneObject
from roboretry_core.arrays import Floats
from roboretry_core.detection import GRIPPER, Detection
from roboretry_core.failure import Vector
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.sensing import Frame

DEPTH_QUANTILE = 0.8
CONTACT_IOU = 0.1
CONTACT_DISTANCE = 0.15
"""In image sizes, as is `_TRACK_REACH`."""
RELATION_TOLERANCE = 0.02
"""Of the nearer object's distance; between boxes that have no depth, in image sizes."""
_SAME_PLACE = 0.03  # of the image
_TRACK_REACH = 0.2
_ASSUMED_VIEW_RAD = 1.0


def image_size(frame: Frame) -> Floats:
    """Width, height."""
    return np.array(frame.rgb.shape[1::-1], float)


def mask_far(depth: Floats) -> Floats:
    """A model's depth, 0 (unknown) beyond its 0.8 quantile, and scaled so the rest has median 1.

    The quantile itself would be a poor unit: it often falls on a wall that seems infinitely far.
    """
    near = depth <= np.quantile(depth, DEPTH_QUANTILE)
    return np.where(near, depth / np.median(depth[near]), 0.0)


def locate(found: Detection, frame: Frame) -> Vector | None:
    """`behind`, made level where the camera's pose is known."""
    if (point := behind(found, frame)) is None:
        return None
    x, y, z = (point if frame.pose is None else _level(frame.pose) @ point).tolist()
    return x, y, z


def behind(found: Detection, frame: Frame) -> Floats | None:
    """The optical-frame point behind the box's centre, at the median depth of its middle.

    A gripper's box is mostly the background between its fingers, so it takes its nearest tenth.
    """
    if frame.depth is None:
        return None
    share, quantile = (1.0, 0.1) if found.label == GRIPPER else (0.5, 0.5)
    middle = centre(found.box)
    reach = share * (np.array(found.box[2:]) - middle)
    (left, top), (right, bottom) = np.maximum([middle - reach, middle + reach], 0).astype(int)
    patch = frame.depth[top : bottom + 1, left : right + 1]
    known = patch[np.isfinite(patch) & (patch > 0)]
    if not known.size:
        return None
    lens = frame.intrinsics or _assumed_intrinsics(frame)
    return np.asarray(lens.rays(middle) * np.quantile(known, quantile))


def turned_to_base(position: Vector, camera: Pose) -> Floats:
    """A position that `locate` gave for a camera of known pose, in the base frame."""
    return camera.apply(_level(camera).T @ position)


def _assumed_intrinsics(frame: Frame) -> Intrinsics:
    width, height = image_size(frame)
    focal = width / 2 / math.tan(_ASSUMED_VIEW_RAD / 2)
    return Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)


def _level(camera: Pose) -> Floats:
    """Turns the optical frame until its y is straight down, so that x and z span the table."""
    down = -camera.rotation.as_matrix()[2]
    on_its_side = abs(down[0]) > 0.9
    right = np.cross(down, [0, 0, 1]) if on_its_side else np.eye(3)[0] - down[0] * down
    right /= np.linalg.norm(right)
    return np.array([right, down, np.cross(right, down)])


class ObjectTracker:
    """Gives ids to each keyframe's detections in turn.

    Keyframes can be seconds apart, so an object may reappear anywhere. Those that stayed put keep
    their ids, and a new id starts only when a label has more instances than it ever had.
    """

    def __init__(self) -> None:
        self._last: dict[int, tuple[str, Floats]] = {}

    def link(self, detections: Sequence[Detection], size: Floats) -> list[int]:
        centres = np.array([centre(found.box) / size for found in detections])
        ids: dict[int, int] = {}
        for label in {found.label for found in detections}:
            rows = [row for row, found in enumerate(detections) if found.label == label]
            tracks = [track for track, (name, _) in self._last.items() if name == label]
            before = np.array([self._last[track][1] for track in tracks]).reshape(-1, 2)
            apart = np.linalg.norm(centres[rows, None] - before, axis=-1)
            cost = np.minimum(apart, _TRACK_REACH) + 0.01 * apart
            for row, column in zip(*linear_sum_assignment(cost), strict=True):
                ids[rows[row]] = tracks[column]
        for row, found in enumerate(detections):
            if row not in ids:
                stayed = self._stayed(found.label, centres[row], ids.values())
                ids[row] = stayed or len(self._last) + 1
            label = self.label(ids[row]) if ids[row] in self._last else found.label
            self._last[ids[row]] = label, centres[row]
        return [ids[row] for row in range(len(detections))]

    def label(self, track: int) -> str:
        """What it was first called."""
        return self._last[track][0]

    def _stayed(self, label: str, place: Floats, taken: Collection[int]) -> int | None:
        """The track of a thing with this noun that was in this very place, and is now missing.

        An object that the hand partly covers is often given another colour.
        """
        for track, (name, before) in self._last.items():
            alike = name.rpartition(" ")[2] == label.rpartition(" ")[2]
            if alike and track not in taken and np.linalg.norm(place - before) < _SAME_PLACE:
                return track
        return None


def relate(objects: Sequence[SceneObject], size: Floats) -> tuple[Relation, ...]:
    """A keyframe's scene graph. Where depth is missing, only the image's two axes are compared."""
    relations = []
    for a, b in permutations(sorted(objects, key=lambda seen: seen.track_id), 2):
        if a.position and b.position:
            distance = min(math.hypot(*a.position), math.hypot(*b.position))
            offsets = np.subtract(b.position, a.position) / distance
        else:
            offsets = (centre(b.box) - centre(a.box)) / size
        relations += [
            Relation(a.track_id, predicate, b.track_id)
            for predicate, offset in zip(Predicate, offsets, strict=False)
            if offset > RELATION_TOLERANCE
        ]
    return tuple(relations)


class Reach(NamedTuple):
    """A gripper and its nearest object."""

    distance: float
    """Between their boxes' centres, in image sizes."""
    iou: float
    pair: frozenset[int] = frozenset()
    in_view: frozenset[int] = frozenset()
    """Track ids: of those two, and of all in the keyframe."""


def reach_of(objects: Sequence[SceneObject], size: Floats) -> Reach | None:
    """With several grippers, the one that is nearest to an object."""
    pairs = (
        Reach(
            math.hypot(*(centre(hand.box) - centre(thing.box)) / size),
            iou(hand.box, thing.box),
            frozenset([hand.track_id, thing.track_id]),
            frozenset(seen.track_id for seen in objects),
        )
        for hand in objects
        if hand.label == GRIPPER
        for thing in objects
        if thing.label not in (GRIPPER, ROBOT_ARM)
    )
    return min(pairs, key=lambda reach: reach.distance, default=None)


def contact_token(now: Reach | None, then: Reach | None) -> Contact | None:
    """The paper's proxy for keyframe k, from k (`now`) and k + 1 (`then`).

    An object that the hand hides has not been lost, so a change needs the pair in both keyframes.
    """
    if now is None or then is None:
        return None
    overlap, distance = then.iou - now.iou, then.distance - now.distance
    if overlap >= CONTACT_IOU and distance <= -CONTACT_DISTANCE:
        return Contact.GAIN if then.pair <= now.in_view else None
    if overlap <= -CONTACT_IOU and distance >= CONTACT_DISTANCE:
        return Contact.LOSS if now.pair <= then.in_view else None
    return Contact.STABLE
