"""Foxglove's schemas and FFmpeg's packets, read as the standard messages that they stand for."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from roboretry_core.messages.standard import NS, Message

DEFINITIONS = {
    "foxglove_msgs/msg/CompressedVideo": (
        b"builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        b"std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        b"uint8 flags\nbool is_bigendian\nuint8[] data"
    ),
}
"""For bags that hold no definitions, as Humble's do not."""


def standard_type(name: str) -> str | None:
    """What a type of this name is read as, if it is a foreign one."""
    return _FORMS[short][0] if (short := _short(name)) in _FORMS else None


def to_standard(name: str, message: Any) -> Message:
    kind, fields = _FORMS[_short(name)]
    return _make(kind, **fields(message))


def rgb_image(pixels: Any, stamp: int, frame: str) -> Message:
    """An Image of these pixels [height, width, 3]."""
    time = _make("builtin_interfaces/msg/Time", *divmod(stamp, NS))
    height, width = pixels.shape[:2]
    header = _make("std_msgs/msg/Header", time, frame)
    return _make(
        "sensor_msgs/msg/Image", header, height, width, "rgb8", 0, 3 * width, pixels.ravel()
    )


def from_json(data: bytes) -> Any:
    return json.loads(data, object_hook=lambda fields: SimpleNamespace(**fields))


@cache
def protobuf_reader(name: str, schema: bytes) -> Callable[[bytes], Any] | None:
    """From the descriptors that an MCAP file holds for the type; None if they are broken."""
    from google.protobuf import descriptor_pb2, message_factory

    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(schema).file
        kind = message_factory.GetMessages(list({it.name: it for it in files}.values()))[name]
    except Exception:  # Each of protobuf's implementations has errors of its own.
        return None
    reader: Callable[[bytes], Any] = kind.FromString
    return reader


def _short(name: str) -> str:
    if name.startswith(("foxglove", "ffmpeg_image_transport_msgs/")) or "." in name:
        return name.replace("/", ".").rpartition(".")[2]
    return ""


@cache
def _types() -> Any:
    return get_typestore(Stores.LATEST).types


def _make(kind: str, *values: Any, **fields: Any) -> Message:
    return _types()[kind](*values, **fields)


def _field(message: Any, *names: str, default: Any = "") -> Any:
    """Each encoding spells some fields in its own way, and JSON may leave one out."""
    return next((getattr(message, it) for it in names if hasattr(message, it)), default)


def _header(message: Any, frame: str = "frame_id") -> Message:
    stamped = getattr(message, "header", message)
    time = _field(stamped, "timestamp", "stamp")
    seconds = int(_field(time, "seconds", "sec", default=0))
    nanos = int(_field(time, "nanos", "nanosec", "nsec", default=0))
    if not 0 <= seconds < 2**31 or not 0 <= nanos < 2**32:
        seconds = nanos = 0
    stamp = _make("builtin_interfaces/msg/Time", seconds, nanos)
    return _make("std_msgs/msg/Header", stamp, str(_field(stamped, frame)))


def _bytes(data: Any) -> Any:
    return np.frombuffer(base64.b64decode(data) if isinstance(data, str) else data, np.uint8)


def _compressed(message: Any) -> dict[str, Any]:
    form = str(_field(message, "format", "encoding"))
    return {"header": _header(message), "format": form, "data": _bytes(message.data)}


def _raw(message: Any) -> dict[str, Any]:
    sizes = {key: int(getattr(message, key)) for key in ("width", "height", "step")}
    pixels = {"encoding": str(message.encoding), "is_bigendian": 0, "data": _bytes(message.data)}
    return {"header": _header(message), **sizes, **pixels}


def _calibration(message: Any) -> dict[str, Any]:
    """Only what `intrinsics` reads."""
    return {
        "header": _header(message),
        "width": int(message.width),
        "height": int(message.height),
        "distortion_model": "",
        "d": np.zeros(0),
        "k": np.array(_field(message, "K", "k"), float).reshape(9),
        "r": np.eye(3).ravel(),
        "p": np.zeros(12),
        "binning_x": 0,
        "binning_y": 0,
        "roi": _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
    }


def _joints(message: Any) -> dict[str, Any]:
    """A list of joints, as Foxglove has it, or lists of names and positions, as ROS has."""
    if hasattr(message, "joints"):
        known = [it for it in message.joints if _has(it, "position")]
        names, positions = [it.name for it in known], [it.position for it in known]
    else:
        names, positions = message.name, list(message.position)
    return {
        "header": _header(message),
        "name": [str(name) for name in names],
        "position": np.array(positions, float).reshape(len(positions)),
        "velocity": np.zeros(0),
        "effort": np.zeros(0),
    }


def _has(message: Any, field: str) -> bool:
    """Protobuf reads a number that was never set as 0."""
    if hasattr(message, "DESCRIPTOR") and message.DESCRIPTOR.fields_by_name[field].has_presence:
        return bool(message.HasField(field))
    return hasattr(message, field)


def _transforms(message: Any) -> dict[str, Any]:
    def stamped(entry: Any) -> Message:
        shift = (float(getattr(entry.translation, axis)) for axis in "xyz")
        turn = (float(getattr(entry.rotation, axis)) for axis in "xyzw")
        pose = _make(
            "geometry_msgs/msg/Transform",
            _make("geometry_msgs/msg/Vector3", *shift),
            _make("geometry_msgs/msg/Quaternion", *turn),
        )
        header, child = _header(entry, "parent_frame_id"), str(entry.child_frame_id)
        return _make("geometry_msgs/msg/TransformStamped", header, child, pose)

    return {"transforms": [stamped(it) for it in getattr(message, "transforms", [message])]}


_FORMS: dict[str, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    "CompressedVideo": ("sensor_msgs/msg/CompressedImage", _compressed),
    "CompressedImage": ("sensor_msgs/msg/CompressedImage", _compressed),
    "FFMPEGPacket": ("sensor_msgs/msg/CompressedImage", _compressed),
    "RawImage": ("sensor_msgs/msg/Image", _raw),
    "Image": ("sensor_msgs/msg/Image", _raw),
    "CameraCalibration": ("sensor_msgs/msg/CameraInfo", _calibration),
    "JointStates": ("sensor_msgs/msg/JointState", _joints),
    "JointState": ("sensor_msgs/msg/JointState", _joints),
    "FrameTransform": ("tf2_msgs/msg/TFMessage", _transforms),
    "FrameTransforms": ("tf2_msgs/msg/TFMessage", _transforms),
}
