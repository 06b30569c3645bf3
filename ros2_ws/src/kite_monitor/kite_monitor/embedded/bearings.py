"""What one sighting says of an object's place: a ray, the height of its top, and a heading."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kite_monitor.embedded.top_surface import find_top
from kite_monitor.embedded.views import View
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_vision.detector import Sighting

_KEYPOINT_RAD, _OUTLINE_RAD = 0.008, 0.002
"""The standard deviation of a bearing: by the detector, and by a whole outline in depth."""


@dataclass(frozen=True, eq=False)
class Bearing:
    """One object in one frame. Vectors are in the optical frame."""

    view: View
    sighting: Sighting
    ray: Floats
    """The point one metre deep behind its keypoint."""
    up: Floats
    spread_rad: float
    height_m: float | None = None
    """Of its top over the camera, along `up`; None without depth."""
    edge_rad: float | None = None
    """The heading of a side of its outline, in the base frame."""

    @classmethod
    def of(cls, view: View, pose: Pose, sighting: Sighting) -> Bearing:
        """`pose` is the camera's, as well as it is known."""
        ray, up = view.ray(sighting.point), pose.rotation.as_matrix()[2]
        top = find_top(view, pose, sighting)
        if top is None or top.centre is None:
            spread = _KEYPOINT_RAD / sighting.score**2
            return cls(view, sighting, ray, up, spread, top.height_m if top else None)
        ray = top.centre / top.centre[2]
        spread = _OUTLINE_RAD * float(np.linalg.norm(ray) / abs(ray @ up))
        return cls(view, sighting, ray, up, spread, top.height_m, top.edge_rad)

    @property
    def depth_m(self) -> float | None:
        return None if self.height_m is None else self.height_m / float(self.ray @ self.up)

    def axis(self, pose: Pose) -> complex:
        """`Sighting.axis` on a level plane: its angle is twice the heading in the base frame."""
        seen = complex(*self.sighting.axis)
        step = 0.01 * np.exp(0.5j * np.angle(seen))
        beside = self.view.ray(self.sighting.point + np.array([step.real, step.imag]))
        rays = np.array([self.view.ray(self.sighting.point), beside]) @ pose.rotation.as_matrix().T
        along = rays[1] * rays[0, 2] - rays[0] * rays[1, 2]
        heading = np.arctan2(along[1], along[0])
        return complex(abs(seen) * np.exp(2j * heading))
