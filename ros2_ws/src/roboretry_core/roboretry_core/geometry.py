"""Poses and pinhole cameras. Metres and radians; the base frame is x forward, y left, z up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Pose:
    """A child frame in its parent, held as ROS holds it so that messages lose no bits."""

    position: Floats
    quaternion: Floats
    """x, y, z, w."""

    @classmethod
    def from_matrix(cls, position: Floats, matrix: Floats) -> Pose:
        return cls(np.array(position, float), Rotation.from_matrix(matrix).as_quat())

    @classmethod
    def from_vector(cls, vector: Floats) -> Pose:
        return cls(vector[:3], vector[3:])

    @property
    def vector(self) -> Floats:
        """Position, then quaternion."""
        return np.concatenate([self.position, self.quaternion])

    @cached_property
    def rotation(self) -> Rotation:
        return Rotation.from_quat(self.quaternion)

    def apply(self, points: Floats) -> Floats:
        """Points [..., 3] of the child frame, in the parent."""
        return np.asarray(points @ self.rotation.as_matrix().T + self.position)

    def inverse(self) -> Pose:
        back = self.rotation.inv()
        return Pose(-(back.as_matrix() @ self.position), back.as_quat())

    def __matmul__(self, child: Pose) -> Pose:
        return Pose(self.apply(child.position), (self.rotation * child.rotation).as_quat())


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. Its optical frame is x right, y down, z ahead.

    As in ROS, the centre of the top left pixel is (0, 0).
    """

    fx: float
    fy: float
    cx: float
    cy: float

    def project(self, points: Floats) -> Floats:
        """Pixels [..., 2] of optical-frame points [..., 3]."""
        return np.asarray(points[..., :2] / points[..., 2:] * [self.fx, self.fy] + self._centre)

    def rays(self, pixels: Floats) -> Floats:
        """The optical-frame points [..., 3] one metre deep behind pixels [..., 2]."""
        slopes = (pixels - self._centre) / [self.fx, self.fy]
        return np.concatenate([slopes, np.ones_like(slopes[..., :1])], axis=-1)

    @property
    def _centre(self) -> Floats:
        return np.array([self.cx, self.cy])
