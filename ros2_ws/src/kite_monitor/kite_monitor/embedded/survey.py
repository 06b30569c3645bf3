"""Locates the objects in the base frame, even through cameras that are off their calibration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from kite_monitor.embedded.adjust import Errors, adjust, corrected
from kite_monitor.embedded.bearings import Bearing
from kite_monitor.embedded.landmarks import Landmark
from kite_monitor.embedded.views import View
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose

_SAME_OBJECT = 3.5
"""Standard deviations within which two bearings may be one object."""
_TWINS_M, _UNSEEN_TWINS_M = 0.025, 0.05
_GUESSED_DEPTH_M = 0.4
_SNAP_RAD = 0.5


@dataclass(frozen=True, eq=False)
class Survey:
    landmarks: Sequence[Landmark]
    errors: Errors


@dataclass(eq=False)
class _Track:
    """Bearings of one object, and the Gaussian that they give before the fit."""

    kind: str
    members: list[Bearing] = field(default_factory=list)
    information: Floats = field(default_factory=lambda: np.zeros((3, 3)))
    weighted: Floats = field(default_factory=lambda: np.zeros(3))
    point: Floats = field(default_factory=lambda: np.zeros(3))
    covariance: Floats = field(default_factory=lambda: np.zeros((3, 3)))

    def add(self, bearing: Bearing, point: Floats, covariance: Floats) -> None:
        information = np.linalg.inv(covariance)
        self.members.append(bearing)
        self.information = self.information + information
        self.weighted = self.weighted + information @ point
        self.covariance = np.linalg.inv(self.information)
        self.point = self.covariance @ self.weighted

    def distance(self, bearing: Bearing, point: Floats, covariance: Floats) -> float:
        if bearing.sighting.kind != self.kind:
            return _SAME_OBJECT
        gap, spread = point - self.point, covariance + self.covariance + 0.005**2 * np.eye(3)
        return min(float(gap @ np.linalg.solve(spread, gap)) ** 0.5, _SAME_OBJECT)

    @property
    def pinned(self) -> bool:
        """In every direction, by depth or by crossing rays."""
        return bool(np.linalg.eigvalsh(self.covariance)[-1] < 0.09**2)


def survey(views: Sequence[View], untouched: Callable[[Floats | None], int]) -> Survey:
    """No landmarks, unless a gripper was seen where the joints put it.

    `untouched` tells for how many samples the thing at a place stood still; for None, everything.
    """
    if not any(len(view.finger_rays) for view in views):
        return Survey([], {})
    _, errors = adjust(views, [], np.zeros((0, 3)), {})
    tracks = [track for track in _associate(views, errors, untouched) if track.pinned]
    top_points = np.reshape([track.point for track in tracks], (-1, 3))
    top_points, errors = adjust(views, [track.members for track in tracks], top_points, errors)
    if len(kept := _join_twins(tracks, top_points)) < len(tracks):
        tracks = [tracks[index] for index in kept]
        top_points, errors = adjust(
            views, [track.members for track in tracks], top_points[kept], errors
        )
    poses = {view: corrected(view, errors) for view in views}
    return Survey(
        [_landmark(*each, poses) for each in zip(tracks, top_points, strict=True)], errors
    )


def _guess(bearing: Bearing, pose: Pose) -> tuple[Floats, Floats]:
    """A point in the base frame and its covariance, which is long along a ray with no depth."""
    depth = bearing.depth_m or _GUESSED_DEPTH_M
    point = pose.apply(bearing.ray * depth)
    along = (point - pose.position) / np.linalg.norm(point - pose.position)
    across = 0.004 + 0.016 * depth if len(bearing.view.ups) else 0.018
    spread = 0.004 + 0.03 * depth if bearing.depth_m else 0.5
    return point, across**2 * np.eye(3) + spread**2 * np.outer(along, along)


def _associate(
    views: Sequence[View], errors: Errors, untouched: Callable[[Floats | None], int]
) -> list[_Track]:
    tracks: list[_Track] = []
    calm = untouched(None)
    for view in sorted(views, key=lambda each: each.index):
        pose = corrected(view, errors)
        bearings = [Bearing.of(view, pose, sighting) for sighting in view.sightings]
        guesses = [(bearing, *_guess(bearing, pose)) for bearing in bearings]
        still = [each for each in tracks if view.index < calm or view.index < untouched(each.point)]
        costs = np.array([[track.distance(*guess) for track in still] for guess in guesses])
        costs = costs.reshape(len(guesses), len(still))
        pairs = dict(zip(*linear_sum_assignment(costs), strict=True))
        for row, guess in enumerate(guesses):
            if row in pairs and costs[row, pairs[row]] < _SAME_OBJECT:
                still[pairs[row]].add(*guess)
            elif view.index < calm:
                tracks.append(_Track(guess[0].sighting.kind))
                tracks[-1].add(*guess)
    return tracks


def _join_twins(tracks: Sequence[_Track], top_points: Floats) -> list[int]:
    """Cameras that are far off can each start a track of one object; the fit then shows it."""
    kept: list[int] = []
    for index in sorted(range(len(tracks)), key=lambda each: -len(tracks[each].members)):
        track, views = tracks[index], {bearing.view for bearing in tracks[index].members}
        for other in kept:
            twin = tracks[other]
            together = any(bearing.view in views for bearing in twin.members)
            gap = np.linalg.norm(top_points[index] - top_points[other])
            if twin.kind == track.kind and gap < (_TWINS_M if together else _UNSEEN_TWINS_M):
                twin.members += track.members
                break
        else:
            kept.append(index)
    return kept


def _landmark(track: _Track, top: Floats, poses: dict[View, Pose]) -> Landmark:
    """Nearer views count for more."""
    members = track.members
    ranges = np.array([np.linalg.norm(top - poses[each.view].position) for each in members])
    scores = np.array([each.sighting.score for each in members])
    weights = scores**2 / np.maximum(ranges, 0.2)
    logs = [np.log(each.sighting.qualities + 1e-9) for each in members]
    qualities = softmax(np.average(logs, axis=0, weights=weights))
    heading = _heading(members, ranges, poses)
    support = 1 - float(np.exp(-(scores**2).sum() / 1.2))
    return Landmark(track.kind, top, heading, qualities, support, float(ranges.min()))


def _heading(members: Sequence[Bearing], ranges: Floats, poses: dict[View, Pose]) -> float | None:
    """The detector's, brought in line with the outline's sides where the views agree on those."""
    axes = [each.axis(poses[each.view]) for each in members]
    axis = np.average(axes, weights=([each.sighting.score for each in members] / ranges) ** 2)
    if abs(axis) < 0.4:
        return None
    heading = float(np.angle(axis)) / 2
    edges = np.array([np.nan if each.edge_rad is None else each.edge_rad for each in members])
    if (whole := np.isfinite(edges)).any():
        side = np.average(np.exp(4j * (edges[whole] - heading)), weights=ranges[whole] ** -2.0)
        if abs(side) > 0.7 and abs(np.angle(side)) / 4 < _SNAP_RAD:
            heading += float(np.angle(side)) / 4
    return heading
