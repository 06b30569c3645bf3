"""Forward kinematics. Joints are radians in the profile's order, and poses in the base frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from urdf_parser_py.urdf import Robot

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.kinematics.urdf import BASE, TOOL, arm_excerpt, read_urdf
from roboretry_core.profile import Arm, Placement, Profile, Urdf
from roboretry_core.text import one_line


class ForwardKinematics:
    def __init__(self, source: str | bytes, arm: Arm, urdf: Urdf, base_frame: str) -> None:
        text = arm_excerpt(source, arm, urdf, base_frame)
        try:
            robot = Robot.from_xml_string(text)
        except Exception as error:  # The parser raises plain Exception.
            raise InputError(f"it cannot be read: {error}") from error
        fixed = np.eye(4)
        for joint in _chain(robot, BASE):
            fixed = fixed @ _origin(joint)
        fixed = _placed(urdf.base) @ np.linalg.inv(fixed)
        self._joints: list[tuple[Floats, int, Floats]] = []
        """From the base outwards: the way to each joint, its place in the profile, and its axis."""
        for joint in _chain(robot, TOOL):
            fixed = fixed @ _origin(joint)
            if joint.type != "fixed":
                self._joints.append((fixed, int(joint.name.removeprefix("joint")), _axis(joint)))
                fixed = np.eye(4)
        self._tool = fixed @ _placed(urdf.tool_offset)

    def poses(self, joints: Floats) -> Floats:
        """The tool's [n, 7], as `Pose.vector`, for joints [n, joints]."""
        frames = np.eye(4)
        for way, column, axis in self._joints:
            turns = np.tile(np.eye(4), (len(joints), 1, 1))
            turns[:, :3, :3] = Rotation.from_rotvec(np.outer(joints[:, column], axis)).as_matrix()
            frames = frames @ way @ turns
        frames = frames @ self._tool
        return np.hstack([frames[:, :3, 3], Rotation.from_matrix(frames[:, :3, :3]).as_quat()])


class Tools:
    """A profile's kinematics by arm, each read when it is first needed."""

    def __init__(self, profile: Profile, warn: Callable[[str], None]) -> None:
        self._profile, self._warn = profile, warn
        self._texts: dict[str, str] = {}
        self._read: dict[str, ForwardKinematics | None] = {}
        urdfs = [arm.urdf for arm in profile.arms.values() if arm.urdf and arm.tool_frame]
        self.topics = {urdf.topic for urdf in urdfs if urdf.topic}
        """Those whose text `describe` should be given."""

    def describe(self, topic: str, text: str) -> None:
        self._texts[topic], self._read = text, {}

    def of(self, name: str) -> ForwardKinematics | None:
        """None if the arm has no URDF so far, or one that cannot be used, which is warned of."""
        if name not in self._read:
            try:
                self._read[name] = self._open(self._profile.arms[name])
            except InputError as error:
                self._read[name] = None
                self._warn(one_line(f"arms.{name}.urdf gives no tool pose: {error}", 2000))
        return self._read[name]

    def _open(self, arm: Arm) -> ForwardKinematics | None:
        if not (arm.urdf and arm.tool_frame):
            return None
        source = (
            read_urdf(arm.urdf.file) if arm.urdf.file else self._texts.get(arm.urdf.topic or "")
        )
        if source is None:
            return None
        return ForwardKinematics(source, arm, arm.urdf, self._profile.base_frame)


def _chain(robot: Any, link: str) -> list[Any]:
    return [robot.joint_map[it] for it in robot.get_chain(robot.get_root(), link, links=False)]


def _origin(joint: Any) -> Floats:
    xyz, rpy = (getattr(joint.origin, part, None) or (0, 0, 0) for part in ("xyz", "rpy"))
    if not np.isfinite([xyz, rpy]).all():
        raise InputError("a joint's origin is not made of numbers")
    return _matrix(np.array(xyz), Rotation.from_euler("xyz", rpy))


def _axis(joint: Any) -> Floats:
    if np.shape(joint.axis) != (3,) or not 0 < (length := np.linalg.norm(joint.axis)) < np.inf:
        raise InputError("a joint's axis is no direction")
    return np.asarray(joint.axis / length)


def _placed(placement: Placement | None) -> Floats:
    pose = (placement or Placement()).pose
    return _matrix(pose.position, pose.rotation)


def _matrix(position: Floats, rotation: Rotation) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), position
    return matrix
