"""Where a profile says that something is."""

from __future__ import annotations

import math

import numpy as np
from pydantic import field_validator, model_validator
from scipy.spatial.transform import Rotation

from roboretry_core.config import Section
from roboretry_core.geometry import Pose
from roboretry_core.profile.values import Angles, Point, Quaternion


class Placement(Section):
    position_m: Point = (0.0, 0.0, 0.0)
    rpy_rad: Angles | None = None
    """About the parent's fixed x, y and z in turn, as in a URDF."""
    quaternion_xyzw: Quaternion | None = None

    @field_validator("quaternion_xyzw")
    @classmethod
    def _is_unit(cls, quaternion: Quaternion | None) -> Quaternion | None:
        if quaternion and abs(math.hypot(*quaternion) - 1) > 0.01:
            raise ValueError("must have a length of 1")
        return quaternion

    @model_validator(mode="after")
    def _has_one_rotation(self) -> Placement:
        if self.rpy_rad and self.quaternion_xyzw:
            raise ValueError("give rpy_rad or quaternion_xyzw, not both")
        return self

    @property
    def pose(self) -> Pose:
        if self.quaternion_xyzw:
            rotation = Rotation.from_quat(self.quaternion_xyzw)
        else:
            rotation = Rotation.from_euler("xyz", self.rpy_rad or (0, 0, 0))
        return Pose(np.array(self.position_m), rotation.as_quat())


class Mount(Placement):
    """A camera's optical frame: x right, y down, z ahead."""

    parent: str | None = None
    """The /tf frame that it is fixed to, if that is not the base."""
