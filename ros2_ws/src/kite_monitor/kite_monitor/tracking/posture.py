"""The robot's state as one vector, from the best sensors that its profile has."""

from __future__ import annotations

import numpy as np

from kite_monitor.tracking.moment import Moment
from kite_monitor.tracking.streams import JOINTS, TOOLS, joints_by_arm
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile

_POSITION_M, _TURN_RAD, _JOINT_RAD, _OPENING, _BRIGHTNESS = 0.005, 0.04, 0.015, 0.05, 0.04


class Movement:
    """Follows a state in the units of `posture`, and tells when it leaves its last place."""

    def __init__(self) -> None:
        self.has_moved = False
        """Whether it was ever seen at one place and then at another."""
        self._place: Floats | None = None

    def moves(self, state: Floats | None) -> bool:
        """Also True where nothing can be compared: at first, and with a silent sensor."""
        place = self._place
        if state is not None and place is not None and state.size and state.shape == place.shape:
            if np.abs(state - place).max() <= 1:
                return False
            self.has_moved = True
        self._place = state
        return True


def has_body(profile: Profile) -> bool:
    return any(arm.sources or arm.tool_frame for arm in profile.arms.values())


def posture(profile: Profile, now: Moment) -> Floats | None:
    """Each arm's tool pose, or else its joints, and its gripper. None while any of it is silent.

    The unit is the least change that counts as movement.
    """
    if not has_body(profile) or now.silent & {JOINTS, TOOLS}:
        return None
    parts, labels = [], joints_by_arm(profile)
    for name, arm in profile.arms.items():
        positions = np.array([now.joints[label] for label in labels[name]])
        parts.append(arm_posture(now.arms[name].tool, positions[: len(arm.joints)]))
        if gripper := arm.gripper:
            # A range that was only guessed differs from one recording to the next.
            unit = _OPENING * abs(gripper.open - gripper.closed) if gripper.calibrated else None
            parts.append(positions[-1:] / (unit or _JOINT_RAD))
    return np.concatenate(parts)


def arm_posture(tool: Pose | None, angles: Floats) -> Floats:
    """One arm's part of `posture`, less its gripper."""
    if tool is None:
        return angles / _JOINT_RAD
    axes = tool.rotation.as_matrix()[:, 1:].ravel()
    return np.concatenate([tool.position / _POSITION_M, axes / _TURN_RAD])


def appearance(profile: Profile, now: Moment, width: int, height: int) -> Floats | None:
    """The same for a robot with only cameras: their thumbnails, less each one's mean."""
    parts = []
    for camera in profile.cameras:
        if (small := now.thumbnail(camera, width, height)) is None:
            return None
        parts.append((small - small.mean()).ravel() / _BRIGHTNESS)
    return np.concatenate(parts) if parts else None
