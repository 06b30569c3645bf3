"""The published geometry of the arms that a vendor's driver implies, for profiles with no URDF."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats
from roboretry_core.profile.arms import Arm

_X, _Y, _Z = np.eye(3)
_GRIPPER_M = 0.1034
"""Taken for a RealMan's gripper, from the flange to between the fingertips."""


class KnownArm(NamedTuple):
    """With every joint at zero, in metres in the frame of the arm's own mounting plate."""

    anchors: Floats
    """[joints, 3], a point on each axis."""
    axes: Floats
    tool: Floats

    def tool_position(self, joints: Floats) -> Floats:
        turns, position = Rotation.from_rotvec(self.axes * joints[:, None]).as_matrix(), self.tool
        for anchor, turn in zip(self.anchors[::-1], turns[::-1], strict=True):
            position = anchor + turn @ (position - anchor)
        return position


def _upright(heights: list[float], axes: list[Floats]) -> KnownArm:
    return KnownArm(np.outer(heights, _Z), np.array(axes), (heights[-1] + _GRIPPER_M) * _Z)


VIPERX = KnownArm(
    np.array(
        [[0, 0, 0.079], [0, 0, 0.12705]]
        + [[x, 0, 0.42705] for x in (0.05955, 0.25955, 0.35955, 0.429294)]
    ),
    np.array([_Z, _Y, _Y, _X, _Y, _X]),
    np.array([0.536494, 0, 0.42705]),
)
"""ALOHA's ViperX 300 S."""
RM65 = _upright([0.2405, 0.2405, 0.4965, 0.7065, 0.7065, 0.8505], [_Z, -_Y, -_Y, _Z, -_Y, _Z])
RM75 = _upright(
    [0.2405, 0.2405, 0.4965, 0.4965, 0.7065, 0.7065, 0.8505], [_Z, _Y, _Z, _Y, _Z, _Y, _Z]
)
_BY_DRIVER = {("aloha2", 6): VIPERX, ("realman", 6): RM65, ("realman", 7): RM75}


def known_arm(arm: Arm) -> KnownArm | None:
    """By its driver and its number of joints. None for an arm that has a URDF of its own."""
    if arm.urdf or arm.driver is None:
        return None
    return _BY_DRIVER.get((arm.driver.kind, len(arm.joints)))
