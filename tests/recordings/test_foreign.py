"""Cameras as video streams, and sensors in Foxglove's schemas, read as standard messages are."""

import base64
import json
import os
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory, timestamp_pb2
from mcap.writer import Writer
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from roboretry_core.errors import InputError
from roboretry_core.messages import images
from support.datasets import picture, shown
from support.episodes import opened
from support.recordings import NS, START, header, make, stamp, store

STEPS = 22
VIDEO, PACKET = "foxglove_msgs/msg/CompressedVideo", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
DEFINITIONS = {
    VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
    PACKET: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
    "uint8 flags\nbool is_bigendian\nuint8[] data",
}
ENCODERS = {
    "h264": ("libx264", {"bf": "0", "sc_threshold": "0"}),
    "libx264": ("libx264", {"x264-params": "bframes=2:b-adapt=0"}),
    "h265": ("libx265", {"x265-params": "log-level=none:pools=1:bframes=0"}),
    "vp9": ("libvpx-vp9", {"lag-in-frames": "0"}),
    "av1": ("libsvtav1", {"preset": "12", "svtav1-params": "pred-struct=1"}),
}
"""By the name that a message gives its format. `libx264` sends frames out of order."""


def packets(form):
    """Each one's stamp and bytes, in the order of sending."""
    name, options = ENCODERS[form]
    encoder = av.CodecContext.create(name, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.gop_size = 96, 64, "yuv420p", 8
    encoder.time_base, encoder.options = Fraction(1, 10), {"crf": "12", **options}
    sent = []
    for step in range(STEPS):
        frame = av.VideoFrame.from_ndarray(
            np.pad(picture(0, step), ((0, 16), (0, 0), (0, 0)), "edge")
        )
        frame.pts = step
        sent += encoder.encode(frame)
    sent += encoder.encode(None)
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))  # As `write_video` explains.
    return [(START + it.pts * NS // 10, bytes(it)) for it in sent]


def write(file, channels):
    """`channels` maps a topic to its type, encoding, schema, and messages at 10 a second."""
    with file.open("wb") as stream:
        writer = Writer(stream, chunk_size=2**10)
        writer.start()
        for topic, (kind, encoding, schema, messages) in channels.items():
            channel = writer.register_channel(
                topic, encoding, writer.register_schema(kind, "", schema)
            )
            for step, data in enumerate(messages):
                writer.add_message(channel, START + step * NS // 10, data, 0)
        writer.finish()
    return file


def in_cdr(kind, form, sent, defined=True):
    types = get_typestore(Stores.LATEST)
    for name, text in DEFINITIONS.items():
        types.register(get_types_from_msg(text, name))

    def message(ns, data):
        data = np.frombuffer(data, np.uint8)
        if kind == VIDEO:
            return types.types[kind](stamp(ns), "cam", data, form)
        if kind == PACKET:
            return types.types[kind](header(ns), 96, 64, form, 0, 0, False, data)
        return make(kind, header=header(ns), format=form, data=data)

    schema = types.generate_msgdef(kind, ros_version=2)[0].encode() * defined
    return kind, "cdr", schema, [bytes(types.serialize_cdr(message(*it), kind)) for it in sent]


def assert_shows(path, steps):
    with opened(path) as (recording, (attempt,)):
        (footage,) = attempt.episode.cameras.values()
        np.testing.assert_allclose(footage.times, np.arange(len(steps)) / 10)
        for wanted in (slice(None), slice(3, None, 9), slice(-1, None), slice(1, 3)):
            frames = footage.read(range(len(steps))[wanted])
            assert [shown(it.rgb)[1] for it in frames] == list(steps[wanted])
        return recording.warnings


@pytest.mark.parametrize(
    ("kind", "form", "defined"),
    [
        *((VIDEO, form, True) for form in ("h264", "h265", "vp9", "av1")),
        (VIDEO, "h264", False),
        (PACKET, "libx264", True),
        (PACKET, "h265", False),
        ("sensor_msgs/msg/CompressedImage", "h264", True),
    ],
)
def test_a_video_stream_gives_its_pictures_in_any_order(kind, form, defined, tmp_path):
    file = write(tmp_path / "a.mcap", {"/cam/video": in_cdr(kind, form, packets(form), defined)})
    assert assert_shows(file, range(STEPS)) == ()


def test_a_stream_that_was_joined_late_starts_at_its_first_key_frame(tmp_path):
    file = write(tmp_path / "a.mcap", {"/cam": in_cdr(VIDEO, "h264", packets("h264")[3:])})
    assert assert_shows(file, range(8, STEPS)) == ("/cam: 5 packets come before any key frame",)
    write(file, {"/cam": in_cdr(VIDEO, "h264", packets("h264")[1:7])})
    with pytest.raises(InputError, match="6 packets come before any key frame"), opened(file):
        pass


def test_a_video_stream_in_a_ros_1_bag(tmp_path):
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg(DEFINITIONS[VIDEO], VIDEO))
    with rosbag1.Writer(tmp_path / "a.bag") as writer:
        connection = writer.add_connection("/cam", VIDEO, typestore=types)
        for ns, data in packets("h264"):
            message = types.types[VIDEO](stamp(ns), "cam", np.frombuffer(data, np.uint8), "h264")
            writer.write(connection, ns, types.serialize_ros1(message, VIDEO))
    assert assert_shows(tmp_path / "a.bag", range(STEPS)) == ()


def test_replay_gets_a_video_streams_pictures_as_images(tmp_path):
    file = write(tmp_path / "a.mcap", {"/cam": in_cdr(VIDEO, "h264", packets("h264"))})
    with opened(file) as (recording, _):
        sent = [store().deserialize_cdr(it.cdr, it.type) for it in recording.messages()]
    assert [shown(images.rgb(it))[1] for it in sent] == list(range(STEPS))


SCHEMAS = {
    "Vector3": "double x, double y, double z",
    "Quaternion": "double x, double y, double z, double w",
    "JointState": "string name, double position",
    "JointStates": "Timestamp timestamp, JointState[] joints",
    "CompressedVideo": "Timestamp timestamp, string frame_id, bytes data, string format",
    "CompressedImage": "Timestamp timestamp, bytes data, string format, string frame_id",
    "RawImage": "Timestamp timestamp, fixed32 width, fixed32 height, string encoding, "
    "fixed32 step, bytes data, string frame_id",
    "CameraCalibration": "Timestamp timestamp, fixed32 width, fixed32 height, double[] K, "
    "string frame_id",
    "FrameTransform": "Timestamp timestamp, string parent_frame_id, string child_frame_id, "
    "Vector3 translation, Quaternion rotation",
}
"""The fields of Foxglove's schemas that are read."""


def in_protobuf(name, messages):
    files = descriptor_pb2.FileDescriptorSet()
    file = files.file.add(name="foxglove.proto", package="foxglove", syntax="proto3")
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    file.dependency.append(files.file[1].name)
    for kind, fields in SCHEMAS.items():
        described = file.message_type.add(name=kind)
        for number, (form, key) in enumerate((it.split() for it in fields.split(", ")), 1):
            field = described.field.add(name=key, number=number, label=3 if "[" in form else 1)
            if (form := form.rstrip("[]")).islower():
                field.type = getattr(field, f"TYPE_{form.upper()}")
            else:
                field.type_name = f".{'foxglove' if form in SCHEMAS else 'google.protobuf'}.{form}"
    kind = message_factory.GetMessages(files.file)[f"foxglove.{name}"]
    times = ({"seconds": START // NS + it // 10, "nanos": it % 10 * 10**8} for it in range(STEPS))
    data = [
        kind(timestamp=time, **it).SerializeToString()
        for time, it in zip(times, messages, strict=True)
    ]
    return f"foxglove.{name}", "protobuf", files.SerializeToString(), data


def in_json(name, messages):
    times = ({"sec": START // NS + it // 10, "nsec": it % 10 * 10**8} for it in range(STEPS))
    data = [
        json.dumps({"timestamp": time, **it}, default=lambda it: base64.b64encode(it).decode())
        for time, it in zip(times, messages, strict=True)
    ]
    return f"foxglove.{name}", "json", b"", [it.encode() for it in data]


CAMERAS = {
    "CompressedVideo": lambda: [{"format": "h264", "data": data} for _, data in packets("h264")],
    "CompressedImage": lambda: [
        {"format": "png", "data": cv2.imencode(".png", picture(0, it)[..., ::-1])[1].tobytes()}
        for it in range(STEPS)
    ],
    "RawImage": lambda: [
        {
            "width": 96,
            "height": 48,
            "step": 288,
            "encoding": "rgb8",
            "data": picture(0, it).tobytes(),
        }
        for it in range(STEPS)
    ],
}


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("encoded", [in_protobuf, in_json])
def test_foxgloves_schemas_give_pictures_joints_and_poses(encoded, camera, tmp_path):
    joints = [{"joints": [{"name": "elbow", "position": it / 100}]} for it in range(STEPS)]
    frames = {"parent_frame_id": "base_link", "child_frame_id": "tcp"}
    turn = {"x": 1.0, "y": 0, "z": 0, "w": 0}
    poses = [
        frames | {"translation": {"x": it / 50, "y": 0, "z": 0}, "rotation": turn}
        for it in range(STEPS)
    ]
    lens = {"width": 96, "height": 48, "K": [70, 0, 48, 0, 70, 24, 0, 0, 1], "frame_id": "cam"}
    channels = {
        "/cam/image": encoded(camera, [it | {"frame_id": "cam"} for it in CAMERAS[camera]()]),
        "/cam/lens": encoded("CameraCalibration", [lens] * STEPS),
        "/joints": encoded("JointStates", joints),
        "/tf": encoded("FrameTransform", poses),
    }
    file = write(tmp_path / "a.mcap", channels)
    assert assert_shows(file, range(STEPS)) == ()
    with opened(file) as (_, (attempt,)):
        episode = attempt.episode
        assert episode.joints["elbow"].at(1.0) == 0.1
        assert episode.arms["arm"].tool.at(1.0).tolist() == [0.2, 0, 0, 1, 0, 0, 0]
        assert next(episode.cameras["cam"].read([0])).intrinsics.fx == 70


def test_an_encoding_that_is_not_read_is_named(tmp_path):
    file = write(tmp_path / "a.mcap", {"/cam": ("foxglove.RawImage", "flatbuffer", b"", [b"x"])})
    with pytest.raises(InputError, match="flatbuffer messages"), opened(file):
        pass
