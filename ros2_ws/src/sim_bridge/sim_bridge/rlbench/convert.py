"""Between RLBench's conventions and ours. Poses stay in CoppeliaSim's world frame."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.profile import Gripper
from roboretry_core.sensing import ArmState

_HALF_TURN_ABOUT_Z = np.diag([-1.0, -1.0, 1.0])
_FAR_SHARE = 0.999
"""A pixel that shows nothing reads as the far plane, to within rounding."""


def tool_pose(vector: Floats) -> Pose:
    """From x, y, z, qx, qy, qz, qw, which CoppeliaSim rounds to single precision."""
    vector = np.asarray(vector, float)
    return Pose(vector[:3], vector[3:] / np.linalg.norm(vector[3:]))


def finger_gap(fingers: Floats, gripper: Gripper) -> float:
    """Metres, from the two finger joints, which contact can push past their stops."""
    return float(np.clip(np.sum(fingers), gripper.closed, gripper.open))


def arm_state(tool: Floats, fingers: Floats, gripper: Gripper) -> ArmState:
    return ArmState(tool_pose(tool), gripper.opening(finger_gap(fingers, gripper)))


def as_executed(action: Floats) -> Floats:
    """RLBench's gripper opens above one half, and otherwise closes."""
    return np.append(action[:6], float(action[6] > 0.5))


def command(action: Floats) -> Floats:
    """Our 7 values as RLBench's 8: translation, a quaternion to multiply on the left, gripper."""
    turn = Rotation.from_rotvec(np.array(action[3:6])).as_quat()
    return np.concatenate([action[:3], turn, as_executed(action)[6:]])


def action_between(start: Pose, end: Pose, gripper: float) -> Floats:
    """The action that takes the tool from one to the other, by the shortest arc."""
    turn = (end.rotation * start.rotation.inv()).as_rotvec()
    return np.concatenate([end.position - start.position, turn, [gripper]])


def demonstration_ticks(opened: Floats, stride: int) -> list[int]:
    """Every `stride`th tick and the last, and the ticks on both sides of each change of grip.

    An action moves the arm and then the gripper, so one that spanned a change would grip too late.
    """
    changes = np.flatnonzero(np.diff(opened)).tolist()
    fixed = sorted({0, len(opened) - 1, *changes, *(tick + 1 for tick in changes)})
    return [*(tick for span in pairwise(fixed) for tick in range(*span, stride)), fixed[-1]]


def intrinsics(matrix: Floats) -> Intrinsics:
    """PyRep's focal lengths are negative, and its pixels count from the image's corner."""
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    return Intrinsics(-fx, -fy, cx - 0.5, cy - 0.5)


def optical_pose(extrinsics: Floats) -> Pose:
    """From a vision sensor's matrix in the world. Its axes are x left, y up, z ahead."""
    return Pose.from_matrix(extrinsics[:3, 3], extrinsics[:3, :3] @ _HALF_TURN_ABOUT_Z)


def depth(metres: Floats, far_m: float) -> Floats:
    """In whole millimetres, as the bridge publishes it, and 0 where nothing was in range."""
    return np.where(metres < _FAR_SHARE * far_m, np.rint(1000 * metres.astype(float)) / 1000, 0.0)
