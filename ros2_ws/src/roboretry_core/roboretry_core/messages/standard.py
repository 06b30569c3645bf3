"""Fields of the standard sensor messages. Stamps are nanoseconds on the publisher's clock."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator
from typing import Any, TypeAlias

from roboretry_core.errors import RoboretryError
from roboretry_core.geometry import Intrinsics

Message: TypeAlias = Any
"""An rclpy or rosbags message."""

NS = 10**9
"""Nanoseconds in a second."""


class BadMessage(RoboretryError):
    """A message whose content cannot be used."""


def message_class(type_name: str) -> Any:
    """rclpy's class for a name such as sensor_msgs/msg/Image."""
    module, _, name = type_name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)


def nanoseconds(time: Message) -> int:
    """A builtin_interfaces/Time."""
    return int(time.sec) * NS + int(time.nanosec)


def frame_name(name: str) -> str:
    """ROS 1 allowed a leading slash, which means nothing."""
    return name.lstrip("/")


def joint_positions(message: Message) -> dict[str, float]:
    """A JointState's positions by name, less those that the driver marks unknown with NaN."""
    names, positions = message.name, message.position
    if len(positions) not in (0, len(names)):
        raise BadMessage(f"{len(names)} joint names came with {len(positions)} positions")
    pairs = zip(names, map(float, positions), strict=False)
    return {name: position for name, position in pairs if math.isfinite(position)}


def intrinsics(message: Message, width: int, height: int) -> Intrinsics | None:
    """A CameraInfo for a picture of this size, or None if the camera is not calibrated."""
    matrix = message.k if hasattr(message, "k") else message.K  # ROS 1 spells it K.
    fx, fy, cx, cy = (float(matrix[index]) for index in (0, 4, 2, 5))
    if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
        return None
    roi = message.roi
    full = (roi.width or message.width or width, roi.height or message.height or height)
    cx, cy = cx - roi.x_offset, cy - roi.y_offset
    if full == (width, height):
        return Intrinsics(fx, fy, cx, cy)
    across, down = width / full[0], height / full[1]
    return Intrinsics(fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5)


def transforms(message: Message) -> Iterator[tuple[int, str, str, tuple[float, ...]]]:
    """A TFMessage's valid entries: stamp, parent, child, and the pose as `Pose.vector`."""
    for entry in message.transforms:
        shift, turn = entry.transform.translation, entry.transform.rotation
        pose = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
        if math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < 0.1:
            parent, child = frame_name(entry.header.frame_id), frame_name(entry.child_frame_id)
            yield nanoseconds(entry.header.stamp), parent, child, pose
