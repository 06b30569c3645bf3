"""Writers of test bags and videos.

    sent = sensor_messages(scripted_episode())   # or any Episode of the simulator's profile
    write_bag(tmp_path / "bag", with_attempt(sent, Outcome.FAILURE))
    write_video(tmp_path / "clip.mp4", pictures)

Messages are rosbags' objects, with our types read from `msg/`.
"""

import dataclasses
import os
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from roboretry_core import topics
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.profile import load_profile
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series

NS = 10**9
START = 1_700_000_000 * NS


class Sent(NamedTuple):
    topic: str
    message: Any
    log_ns: int


@cache
def store():
    types = get_typestore(Stores.LATEST)
    found = {}
    for file in (Path(__file__).parents[2] / "msg").glob("*.msg"):
        found |= get_types_from_msg(file.read_text(), f"roboretry_msgs/msg/{file.stem}")
    types.register(found)
    return types


def make(kind, **fields):
    """A message such as `sensor_msgs/Image`, with every field that is not given empty."""
    name = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    blanks = {
        field: _blank(*form) for field, form in store().fielddefs[name][1] if field not in fields
    }
    return store().types[name](**blanks, **fields)


def _blank(node, detail):
    if node.name == "BASE":
        return {"string": "", "bool": False}.get(detail[0], 0)
    if node.name == "NAME":
        return make(detail)
    (inner, base), length = detail
    numeric = inner.name == "BASE" and base[0] != "string"
    return np.zeros(length * (node.name == "ARRAY"), base[0]) if numeric else []


def stamp(ns):
    return make("builtin_interfaces/Time", sec=int(ns) // NS, nanosec=int(ns) % NS)


def header(ns, frame=""):
    return make("std_msgs/Header", stamp=stamp(ns), frame_id=frame)


def image(pixels, encoding="rgb8", ns=START, frame="", padding=0):
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    return make(
        "sensor_msgs/Image",
        header=header(ns, frame),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def compressed(pixels, form, ns=START, frame="", prefix=b""):
    """`pixels` are in OpenCV's channel order."""
    data = prefix + cv2.imencode(".jpg" if "jpeg" in form else ".png", pixels)[1].tobytes()
    fields = {"header": header(ns, frame), "format": form, "data": np.frombuffer(data, np.uint8)}
    return make("sensor_msgs/CompressedImage", **fields)


def joint_state(positions, ns):
    values = np.array(list(positions.values()), float)
    return make("sensor_msgs/JointState", header=header(ns), name=list(positions), position=values)


def tf(poses, ns):
    """`poses` maps (parent, child) to a `Pose`."""
    entries = [
        make(
            "geometry_msgs/TransformStamped",
            header=header(ns, parent),
            child_frame_id=child,
            transform=make(
                "geometry_msgs/Transform",
                translation=store().types["geometry_msgs/msg/Vector3"](*pose.position),
                rotation=store().types["geometry_msgs/msg/Quaternion"](*pose.quaternion),
            ),
        )
        for (parent, child), pose in poses.items()
    ]
    return make("tf2_msgs/TFMessage", transforms=entries)


def scripted_episode(steps=30, width=64, height=48):
    """The simulator's arm at 10 Hz: a red block crosses the view, and the gripper shuts on air."""
    times = np.arange(steps + 1) / 10
    travel = np.linspace(0, 1, steps + 1)
    poses = np.array([[0.3 + 0.2 * it, 0.1 * it, 0.3 - 0.2 * it, 1, 0, 0, 0] for it in travel])
    opening = np.clip(6 - 8 * travel, 0, 1) * 0.08
    joints = {f"joint{n}": Series(times, np.sin(n + 0.3 * times)) for n in range(1, 8)}
    cameras = {}
    for number, name in enumerate(("front", "wrist")):
        frames = []
        for time, part in zip(times, travel, strict=True):
            rgb = np.full((height, width, 3), (30, 90 + 60 * number, 160), np.uint8)
            depth = np.full((height, width), 900, np.float32)
            left = 2 * int(part * (width - 16) / 2)
            rgb[16:32, left : left + 16], depth[16:32, left : left + 16] = (220, 30, 20), 613
            depth[:2] = 0
            lens = Intrinsics(60.5, 60.25, (width - 1) / 2, (height - 1) / 2)
            pose = Pose(np.array([1.0, number * part, 0.7]), np.array([0.6, 0.8, 0.0, 0.0]))
            frames.append(Frame(float(time), rgb, depth / 1000, lens, pose))
        cameras[name] = HeldFootage(frames)
    commands = np.column_stack(
        [np.diff(poses[:, :3], axis=0), np.zeros((steps, 3)), opening[1:] > 0.07]
    )
    arm = ArmTrack(
        Series(times, poses), Series(times, opening / 0.08), True, Series(times[:-1], commands)
    )
    joints["gripper_width"] = Series(times, opening)
    return Episode("pick up the red block", float(times[-1]), cameras, {"arm": arm}, joints)


def sensor_messages(episode, start=START, attempt_id="attempt"):
    """What the simulator's bridge publishes for an episode, in order, logged at its stamps."""
    profile, sent = load_profile(), []
    arm = episode.arms["arm"]
    for index, time in enumerate(arm.tool.times):
        ns = start + round(time * NS)
        poses, step = {("base_link", "tool"): Pose.from_vector(arm.tool.values[index])}, []
        for name, footage in episode.cameras.items():
            (frame,), camera, optical = (
                footage.read([index]),
                profile.cameras[name],
                f"{name}_optical",
            )
            lens, (height, width) = frame.intrinsics, frame.rgb.shape[:2]
            matrix = np.array([lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1])
            info = {"header": header(ns, optical), "width": width, "height": height, "k": matrix}
            millimetres = np.rint(frame.depth * 1000).astype(np.uint16)
            step += [
                (camera.topic, image(frame.rgb, "rgb8", ns, optical)),
                (camera.depth_topic, image(millimetres, "16UC1", ns, optical)),
                (camera.info_topic, make("sensor_msgs/CameraInfo", **info)),
            ]
            poses["base_link", optical] = frame.pose
        positions = {name: series.values[index] for name, series in episode.joints.items()}
        step += [("/joint_states", joint_state(positions, ns)), (topics.TF, tf(poses, ns))]
        if arm.actions and index < len(arm.actions.times):
            fields = {"attempt_id": attempt_id, "space": "tool_delta", "arms": ["arm"]}
            action = np.array(arm.actions.values[index], float)
            executed = make(
                "roboretry_msgs/ExecutedAction", header=header(ns), action=action, **fields
            )
            step.append((topics.EXECUTED_ACTION, executed))
        sent += [Sent(topic, message, ns) for topic, message in step]
    return sent


def with_attempt(
    sent, outcome, instruction="pick up the red block", attempt_id="attempt", **fields
):
    """`sent` between the retry manager's two messages. With no outcome it never ends."""
    start, end = sent[0].log_ns, sent[-1].log_ns
    fields |= {"attempt_id": attempt_id, "instruction": instruction, "start": stamp(start)}

    def state(ns, **more):
        message = make("roboretry_msgs/AttemptState", header=header(ns), **fields, **more)
        return Sent(topics.ATTEMPT, message, ns)

    ending = [state(end, phase=2, outcome=outcome.value)] if outcome else []
    return [state(start, phase=1), *sent, *ending]


def write_bag(path, sent, storage="mcap", compression=None):
    """`storage` is mcap, sqlite3 or ros1. `compression` is file, message or storage; bz2 or lz4."""
    if storage == "ros1":
        return _write_ros1(path, sent, compression)
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, message, log_ns in sent:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store())
            writer.write(connections[topic], log_ns, store().serialize_cdr(message, kind))
    return path


def _write_ros1(path, sent, compression):
    """Our own messages are left out: they exist only in ROS 2."""
    noetic = get_typestore(Stores.ROS1_NOETIC)
    definition = "geometry_msgs/TransformStamped[] transforms"
    noetic.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    writer, connections = rosbag1.Writer(path), {}
    writer.chunk_threshold = 2**16
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    with writer:
        for topic, message, log_ns in sent:
            if (kind := message.__msgtype__) in noetic.types:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=noetic)
                raw = store().cdr_to_ros1(store().serialize_cdr(message, kind), kind)
                writer.write(connections[topic], log_ns, raw)
    return path


def changed(sent, topic, change):
    """`sent` with `change(message)` in place of each message on a topic."""
    return [it._replace(message=change(it.message)) if it.topic == topic else it for it in sent]


def restamped(message, ns):
    return dataclasses.replace(message, header=header(ns, message.header.frame_id))


def write_video(path, pictures, times=None, codec="libx264", keyframes_every=10, rotation=0):
    """RGB `pictures`, at 10 a second unless `times` (seconds, to the millisecond) say otherwise."""
    quiet = {"libx265": {"x265-params": "log-level=none:pools=1"}, "libsvtav1": {"preset": "12"}}
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=10, options={"crf": "12", **quiet.get(codec, {})})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.gop_size = "yuv420p", keyframes_every
        if times is not None:
            encoder.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            if not index:
                encoder.height, encoder.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = 100 * index if times is None else round(1000 * times[index])
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    # As root, SVT-AV1 leaves this thread at real-time priority, which later tests would inherit.
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path
