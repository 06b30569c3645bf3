"""Fits each camera's error and each object's place together, by robust least squares.

The joints say where the fingertips are, tables are level, and objects stay put until touched.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from kite_monitor.embedded.bearings import Bearing
from kite_monitor.embedded.views import View
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose

# Standard deviations: of a camera's calibration, then of one measurement.
_CAMERA = np.repeat([0.012, 0.04], 3)
_FINGER_RAD, _LEVEL_RAD = 0.005, 0.002
_HEIGHT_M, _HEIGHT_SHARE = 0.0007, 0.001
_TOP_M = 0.3
_OUTLIERS = (100, 10, 4, 2, 2, 2)
"""For each round, the standard deviations at which a measurement's weight has halved."""

Errors = Mapping[str, Floats]
"""By camera, its true optical frame in the calibrated one: metres, then a rotation vector."""


def corrected(view: View, errors: Errors) -> Pose:
    error = errors.get(view.camera, np.zeros(6))
    return view.pose @ Pose(error[:3], Rotation.from_rotvec(error[3:]).as_quat())


def adjust(
    views: Sequence[View], tracks: Sequence[Sequence[Bearing]], top_points: Floats, errors: Errors
) -> tuple[Floats, Errors]:
    """Better `top_points` [tracks, 3] and `errors`, by reweighted Gauss-Newton steps from these."""
    cameras = sorted({view.camera for view in views})
    bearings = [bearing for track in tracks for bearing in track]
    owners = np.array([index for index, track in enumerate(tracks) for _ in track], int)
    origins = np.reshape([each.view.pose.position for each in bearings], (-1, 3))
    axes = np.reshape([each.view.pose.rotation.as_matrix() for each in bearings], (-1, 3, 3))
    ranged = np.array([row for row, each in enumerate(bearings) if each.height_m], int)
    heights = np.array([bearings[row].height_m for row in ranged], float)
    plumbs = np.reshape([bearings[row].up for row in ranged], (-1, 1, 3))
    spreads = _HEIGHT_M + _HEIGHT_SHARE * np.array([bearings[i].depth_m for i in ranged], float)

    # One row for each bearing, then each fingertip, then each level surface.
    fingers, ups = (np.concatenate([v.finger_points for v in views]), [v.ups for v in views])
    told_up, seen_up = np.concatenate(ups).transpose(1, 0, 2)
    rays = np.vstack([*(each.ray for each in bearings), *(view.finger_rays for view in views)])
    sure = 1 / np.array([[each.spread_rad] for each in bearings] + [[_FINGER_RAD]] * len(fingers))
    seers = [each.view for each in bearings] + [v for v in views for _ in v.finger_rays]
    seers += [view for view in views for _ in view.ups]
    camera = np.array([cameras.index(view.camera) for view in seers], int)
    rows, points, split = np.arange(len(camera)), len(rays), 6 * len(cameras)

    prior = (
        np.concatenate([np.tile(_CAMERA, len(cameras)), np.full(top_points.size, _TOP_M)]) ** -2.0
    )
    expected = np.concatenate([np.zeros(split), top_points.ravel()])
    unknowns = np.concatenate(
        [*(errors.get(name, np.zeros(6)) for name in cameras), top_points.ravel()]
    )
    for outlier in _OUTLIERS[2:] if len(tracks) and len(ranged) else _OUTLIERS:
        shifts, turns = np.hsplit(unknowns[:split].reshape(-1, 6), 2)
        undo = Rotation.from_rotvec(-turns).as_matrix()[camera]
        placed = np.einsum("ni,nij->nj", unknowns[split:].reshape(-1, 3)[owners] - origins, axes)
        told = np.vstack([np.vstack([placed, fingers]) - shifts[camera[:points]], told_up])
        optical = np.einsum("nij,nj->ni", undo, told)

        by_camera = np.zeros((len(rows), 3, len(cameras), 6))
        by_camera[rows[:points], :, camera[:points], :3] = -undo[:points]
        by_camera[rows, :, camera, 3:] = np.cross(np.eye(3), optical[:, None])
        by_top = np.zeros((len(rows), 3, len(top_points), 3))
        by_top[rows[: len(owners)], :, owners] = undo[: len(owners)] @ axes.transpose(0, 2, 1)
        slopes = np.concatenate(
            [by_camera.reshape(len(rows), 3, split), by_top.reshape(len(rows), 3, top_points.size)],
            2,
        )

        depths = np.maximum(optical[:points, 2:], 0.02)
        predicted = optical[:points, :2] / depths
        turning = slopes[:points, :2] - predicted[..., None] * slopes[:points, 2:]
        raised = (plumbs @ optical[ranged, :, None])[..., 0] - heights[:, None]
        normal, pull = np.diag(prior), prior * (unknowns - expected)
        for misfit, slope in (
            ((predicted - rays[:, :2]) * sure, turning * (sure / depths)[..., None]),
            (raised / spreads[:, None], plumbs @ slopes[ranged] / spreads[:, None, None]),
            ((optical[points:] - seen_up) / _LEVEL_RAD, slopes[points:] / _LEVEL_RAD),
        ):
            weights = 1 / (1 + (misfit**2).sum(1) / outlier**2)
            weighted = (slope * weights[:, None, None]).reshape(-1, len(unknowns)).T
            normal = normal + weighted @ slope.reshape(-1, len(unknowns))
            pull = pull + weighted @ misfit.ravel()
        unknowns = unknowns - np.linalg.solve(normal, pull)
    fitted = dict(zip(cameras, unknowns[:split].reshape(-1, 6), strict=True))
    return unknowns[split:].reshape(-1, 3), fitted
