"""Locates the objects in the base frame, even through cameras that are off their calibration.

The joints say where the fingertips are, and objects stay put until they are touched. So one least
squares fit over the approach can solve for each camera's error and each object's place together.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from kite_monitor.diagnosis.views import Glimpse, View
from roboretry_core.arrays import Floats
from roboretry_vision.vocabulary import QUALITIES, Mention

# Standard deviations: of a camera's calibration, then of one measurement.
_CAMERA_M, _CAMERA_RAD = 0.012, 0.04
_BEARING_RAD = 0.004
_DEPTH_SHARE = 0.012
_SAME_OBJECT = 3.5
"""Standard deviations within which two glimpses may be one object."""
_TWINS_M = 0.05


@dataclass(frozen=True, eq=False)
class Landmark:
    kind: str
    top: Floats
    """The centre of its top, in the base frame, before anything touched it."""
    colours: Floats
    """The probability of each of `QUALITIES`, over all views."""

    def match(self, mention: Mention) -> float:
        """How likely it is that a mention of its kind means this one."""
        return float(self.colours[QUALITIES.index(mention.quality)]) if mention.quality else 1.0

    @property
    def label(self) -> str:
        return f"{QUALITIES[int(self.colours.argmax())]} {self.kind}"


@dataclass
class _Track:
    """Glimpses of one object, and the Gaussian that they give by the calibration as it stands."""

    kind: str
    members: list[tuple[View, Glimpse]] = field(default_factory=list)
    information: Floats = field(default_factory=lambda: np.zeros((3, 3)))
    weighted: Floats = field(default_factory=lambda: np.zeros(3))

    def add(self, view: View, glimpse: Glimpse) -> None:
        point, covariance = _guess(view, glimpse)
        self.members.append((view, glimpse))
        self.information = self.information + np.linalg.inv(covariance)
        self.weighted = self.weighted + np.linalg.solve(covariance, point)

    @property
    def point(self) -> Floats:
        return np.linalg.solve(self.information, self.weighted)

    def distance(self, view: View, glimpse: Glimpse) -> float:
        if glimpse.sighting.kind != self.kind:
            return 2 * _SAME_OBJECT
        point, covariance = _guess(view, glimpse)
        gap = point - self.point
        spread = covariance + np.linalg.inv(self.information)
        return min(float(gap @ np.linalg.solve(spread, gap)) ** 0.5, 2 * _SAME_OBJECT)


def survey(views: Sequence[View]) -> list[Landmark]:
    """Nothing, unless the gripper was seen where the joints put it."""
    if not any(len(view.finger_rays) for view in views):
        return []
    tracks = [track for track in _associate(views) if _is_fixed(track)]
    if not tracks:
        return []
    tops = _adjust(views, tracks)
    if len(joined := _join_twins(tracks, tops)) < len(tracks):
        tracks, tops = joined, _adjust(views, joined)
    return [Landmark(t.kind, top, _colours(t)) for t, top in zip(tracks, tops, strict=True)]


def _guess(view: View, glimpse: Glimpse) -> tuple[Floats, Floats]:
    """A point in the base frame and its covariance, which is long along a ray with no depth."""
    point = view.pose.apply(glimpse.ray * (glimpse.depth_m or 0.5))
    along = (point - view.pose.position) / np.linalg.norm(point - view.pose.position)
    spread = 0.01 if glimpse.depth_m else 0.5
    return point, 0.022**2 * np.eye(3) + spread**2 * np.outer(along, along)


def _associate(views: Sequence[View]) -> list[_Track]:
    tracks: list[_Track] = []
    for view in views:
        costs = np.array([[t.distance(view, g) for t in tracks] for g in view.glimpses])
        costs = costs.reshape(len(view.glimpses), len(tracks))
        pairs = dict(zip(*linear_sum_assignment(costs), strict=True))
        for row, glimpse in enumerate(view.glimpses):
            if row in pairs and costs[row, pairs[row]] < _SAME_OBJECT:
                tracks[pairs[row]].add(view, glimpse)
            else:
                tracks.append(_Track(glimpse.sighting.kind))
                tracks[-1].add(view, glimpse)
    return tracks


def _join_twins(tracks: Sequence[_Track], tops: Floats) -> list[_Track]:
    """Cameras that are far off can each start a track of one object; the fit then shows it."""
    kept: list[tuple[_Track, Floats]] = []
    for track, top in zip(tracks, tops, strict=True):
        for twin, place in kept:
            if twin.kind == track.kind and np.linalg.norm(top - place) < _TWINS_M:
                for member in track.members:
                    twin.add(*member)
                break
        else:
            kept.append((track, top))
    return [track for track, _ in kept]


def _is_fixed(track: _Track) -> bool:
    """Seen twice, and pinned down in every direction by depth or by crossing rays."""
    return len(track.members) > 1 and bool(np.linalg.eigvalsh(track.information)[0] > 0.05**-2)


def _colours(track: _Track) -> Floats:
    """Nearer views count for more."""
    sightings = [glimpse.sighting for _, glimpse in track.members]
    sizes = [min(float(each.box[2] - each.box[0]), 0.2) * each.score for each in sightings]
    logs = [np.log(each.qualities + 1e-9) for each in sightings]
    return np.asarray(softmax(np.average(logs, axis=0, weights=sizes)))


def _adjust(views: Sequence[View], tracks: Sequence[_Track]) -> Floats:
    """Each track's position [tracks, 3], fitted together with each camera's error."""
    cameras = sorted({view.camera for view in views})
    members = [(index, *member) for index, track in enumerate(tracks) for member in track.members]
    owners = [index for index, _, _ in members]
    origins = np.array([view.pose.position for _, view, _ in members])
    axes = np.array([view.pose.rotation.as_matrix() for _, view, _ in members])
    depths = np.array([glimpse.depth_m or np.nan for _, _, glimpse in members])
    ranged = np.flatnonzero(np.isfinite(depths))
    fingers = np.concatenate([view.finger_points for view in views])
    rays = np.vstack([[g.ray for _, _, g in members], *(view.finger_rays for view in views)])
    seen_by = [cameras.index(view.camera) for _, view, _ in members]
    seen_by += [cameras.index(view.camera) for view in views for _ in view.finger_rays]
    prior = np.repeat([_CAMERA_M, _CAMERA_RAD], 3)

    def misfit(unknowns: Floats) -> Floats:
        errors, tops = unknowns[: 6 * len(cameras)], unknowns[6 * len(cameras) :].reshape(-1, 3)
        shift, turn = np.hsplit(errors.reshape(-1, 6) * prior, 2)
        optical = np.vstack([np.einsum("ni,nij->nj", tops[owners] - origins, axes), fingers])
        turns = Rotation.from_rotvec(turn).as_matrix()[seen_by]
        optical = np.einsum("ni,nij->nj", optical - shift[seen_by], turns)
        bearings = (optical[:, :2] / optical[:, 2:] - rays[:, :2]) / _BEARING_RAD
        ranges = (optical[ranged, 2] / depths[ranged] - 1) / _DEPTH_SHARE
        return np.concatenate([errors, bearings.ravel(), ranges])

    start = np.concatenate([np.zeros(6 * len(cameras)), *(track.point for track in tracks)])
    fitted = least_squares(misfit, start, loss="soft_l1", x_scale="jac", ftol=1e-3, max_nfev=25)
    return np.asarray(fitted.x[6 * len(cameras) :].reshape(-1, 3))
