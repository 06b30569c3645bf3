"""One attempt's messages, written in each form that real recordings take.

Each writer takes a folder and the clean messages, and returns the path to open.
"""

import dataclasses
import random
import sqlite3
from contextlib import closing

import numpy as np
from mcap.writer import CompressionType, Writer

from roboretry_core.geometry import Pose
from support.recordings import (
    NS,
    Sent,
    changed,
    compressed,
    image,
    joint_state,
    make,
    restamped,
    store,
    tf,
    write_bag,
)

FRONT, DEPTH, JOINTS = "/front/color/image_raw", "/front/depth/image_raw", "/joint_states"
FORMS = {}
WARNINGS = {}
"""What the one warning of a form must say. The other forms have none."""


def form(warning=None):
    def register(writer):
        FORMS[writer.__name__], WARNINGS[writer.__name__] = writer, warning
        return writer

    return register


for _storage, _compressions in {
    "mcap": (None, "file", "message", "storage"),
    "sqlite3": (None, "file", "message"),
    "ros1": (None, "bz2", "lz4"),
}.items():
    for _compression in _compressions:
        FORMS[f"{_storage}_{_compression or 'plain'}"] = (
            lambda folder, sent, storage=_storage, compression=_compression: write_bag(
                folder / ("run.bag" if storage == "ros1" else "run"), sent, storage, compression
            )
        )


def write_mcap(file, sent, definitions=True, tail=b"", **options):
    """With the mcap library, which shares no code with rosbags' writer."""
    with file.open("wb") as stream:
        writer, channels = Writer(stream, **{"chunk_size": 2**16, **options}), {}
        writer.start("ros2")
        for topic, message, log_ns in sent:
            kind = message.__msgtype__
            if topic not in channels:
                text = store().generate_msgdef(kind, ros_version=2)[0] if definitions else ""
                schema = writer.register_schema(kind, "ros2msg" * definitions, text.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            data = bytes(store().serialize_cdr(message, kind)) + tail
            writer.add_message(channels[topic], log_ns, data, log_ns)
        writer.finish()
    return file


def _pixels(message):
    kind = np.uint16 if message.encoding == "16UC1" else np.uint8
    return message.data.view(kind).reshape(message.height, message.width, -1).squeeze()


def _recoded(sent, topic, encode, suffix=""):
    def change(message):
        return dataclasses.replace(encode(_pixels(message)), header=message.header)

    sent = changed(sent, topic, change)
    return [it._replace(topic=topic + suffix) if it.topic == topic else it for it in sent]


def _split(folder, sent, storage, suffix):
    """Twelve parts, so that the tenth must not sort before the second."""
    (folder / "run").mkdir()
    for index, rows in enumerate(np.array_split(np.arange(len(sent)), 12)):
        part = write_bag(folder / f".part{index}{suffix}", [sent[row] for row in rows], storage)
        file = part if storage == "ros1" else next(part.glob(f"*{suffix}"))
        file.rename(folder / "run" / f"run_{index}{suffix}")
    return folder / "run"


@form()
def split_mcap_without_metadata(folder, sent):
    return _split(folder, sent, "mcap", ".mcap")


@form()
def split_sqlite_without_metadata(folder, sent):
    return _split(folder, sent, "sqlite3", ".db3")


@form()
def ros1_split(folder, sent):
    return _split(folder, sent, "ros1", ".bag")


@form()
def bare_file_with_an_awkward_name(folder, sent):
    file = next(write_bag(folder / "run", sent, "sqlite3").glob("*.db3"))
    return file.rename(folder / "été 100% #1?.db3")


@form()
def garbled_metadata(folder, sent):
    (write_bag(folder / "run", sent) / "metadata.yaml").write_text("{ not yaml")
    return folder / "run"


@form()
def run_folder(folder, sent):
    write_bag(folder / "bag", sent)
    (folder / "config.yaml").write_text("version: 1\n")
    (folder / "pages").mkdir()
    (folder / "pages" / "attempt.mp4").write_bytes(b"")
    return folder


@form()
def spare_bytes_after_each_message(folder, sent):
    """As Fast DDS leaves after a JointState with no velocity or effort."""
    return write_mcap(folder / "run.mcap", sent, tail=b"\xa5" * 8)


@form()
def mcap_lz4_chunks(folder, sent):
    return write_mcap(folder / "run.mcap", sent, compression=CompressionType.LZ4)


@form()
def mcap_without_chunks(folder, sent):
    return write_mcap(folder / "run.mcap", sent, use_chunking=False, use_statistics=False)


@form()
def sensors_only_without_definitions(folder, sent):
    sent = [it for it in sent if "roboretry" not in it.topic]
    return write_mcap(folder / "run.mcap", sent, definitions=False)


@form()
def unknown_type(folder, sent):
    bag = write_bag(folder / "run", sent, "sqlite3")
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute("INSERT INTO topics VALUES (99, '/x', 'acme/msg/X', 'cdr', '', '')")
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (99, 1, x'00')")
    return bag


@form()
def written_topic_by_topic(folder, sent):
    return write_mcap(folder / "run.mcap", sorted(sent, key=lambda it: it.topic))


@form()
def logged_on_another_clock(folder, sent):
    return write_bag(folder / "run", [it._replace(log_ns=3 * it.log_ns + NS) for it in sent])


@form("cut off")
def mcap_with_no_footer(folder, sent):
    file = write_mcap(folder / "run.mcap", sent)
    file.write_bytes(file.read_bytes().rpartition(b"\x0f\x04\0\0\0\0\0\0\0")[0])
    return file


@form("cut off")
def ros1_with_no_index(folder, sent):
    data = write_bag(folder / ".run.bag", sent, "ros1").read_bytes()
    before, field, after = data.partition(b"index_pos=")
    end = int.from_bytes(after[:8], "little")
    (folder / "run.bag.active").write_bytes((before + field + bytes(8) + after[8:])[:end])
    return folder


@form("cut off")
def sqlite_with_a_log_left_behind(folder, sent):
    file = next(write_bag(folder / ".run", sent, "sqlite3").glob("*.db3"))
    with closing(sqlite3.connect(file)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 50").fetchall()
        with database:
            database.execute("DELETE FROM messages WHERE id > 50")
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        for suffix in ("", "-wal"):
            source = file.with_name(file.name + suffix)
            (folder / f"run.db3{suffix}").write_bytes(source.read_bytes())
    return folder


@form()
def padded_bgr_and_big_endian_depth(folder, sent):
    sent = _recoded(sent, FRONT, lambda rgb: image(rgb[..., ::-1], "bgr8", padding=5))
    sent = _recoded(sent, DEPTH, lambda mm: image(mm.astype(">u2"), "16UC1", padding=6))
    return write_bag(folder / "run", sent)


@form()
def depth_in_metres(folder, sent):
    def metres(millimetres):
        return image(np.where(millimetres, millimetres.astype("f4") / 1000, np.nan), "32FC1")

    return write_bag(folder / "run", _recoded(sent, DEPTH, metres))


@form()
def compressed_transports(folder, sent):
    def colour(rgb):
        return compressed(rgb[..., ::-1], "rgb8; png compressed bgr8")

    def depth(millimetres):
        return compressed(millimetres, "16UC1; compressedDepth png", prefix=bytes(12))

    sent = _recoded(_recoded(sent, FRONT, colour, "/compressed"), DEPTH, depth, "/compressedDepth")
    return write_bag(folder / "run", sent)


@form("dropped 3 unusable messages")
def frames_that_do_not_fit(folder, sent):
    sent = list(sent)
    for row in [row for row, it in enumerate(sent) if it.topic == FRONT][8::-4]:
        short = dataclasses.replace(sent[row].message, data=sent[row].message.data[:30])
        sent.insert(row, sent[row]._replace(message=short))
    return write_bag(folder / "run", sent)


def _late(sent):
    return [it._replace(log_ns=it.log_ns + NS // 40) for it in sent]


@form("receive time")
def zero_stamps(folder, sent):
    return write_bag(folder / "run", changed(_late(sent), FRONT, lambda it: restamped(it, 0)))


@form("receive time")
def camera_on_its_own_clock(folder, sent):
    def ahead(message):
        time = message.header.stamp
        return restamped(message, (time.sec + 5000) * NS + time.nanosec)

    return write_bag(folder / "run", changed(_late(sent), FRONT, ahead))


@form("receive time")
def stamps_out_of_order(folder, sent):
    sent = _late(sent)
    for topic, number, shift in ((FRONT, 7, -NS // 2), (JOINTS, 9, -NS), (JOINTS, 4, 99 * NS)):
        row = [row for row, it in enumerate(sent) if it.topic == topic][number]
        wrong = restamped(sent[row].message, sent[row].log_ns + shift)
        sent[row] = sent[row]._replace(message=wrong)
    return write_bag(folder / "run", sent)


def _regrouped(sent, gripper_topic):
    shuffle, result = random.Random(0), []
    for it in sent:
        if it.topic != JOINTS:
            result.append(it)
            continue
        pairs = list(zip(it.message.name, it.message.position, strict=True))
        shuffle.shuffle(pairs)
        for topic, fingers in ((gripper_topic, True), (JOINTS, False)):
            part = {name: value for name, value in pairs if ("gripper" in name) == fingers}
            result.append(Sent(topic, joint_state(part, it.log_ns), it.log_ns))
    return result


@form()
def joints_shuffled_in_two_messages(folder, sent):
    return write_bag(folder / "run", _regrouped(sent, JOINTS))


@form()
def gripper_on_its_own_topic(folder, sent):
    return write_bag(folder / "run", _regrouped(sent, "/gripper/joint_states"))


@form()
def base_below_a_world_frame_with_a_clock(folder, sent):
    world = tf({("/world", "/base_link"): Pose(np.ones(3), np.array([0, 0, 0.6, 0.8]))}, 0)
    result = [Sent("/tf_static", world, sent[0].log_ns)]
    for it in sent:
        result.append(it)
        if it.topic == JOINTS:
            clock = make("rosgraph_msgs/Clock", clock=it.message.header.stamp)
            result.append(Sent("/clock", clock, it.log_ns))
    return write_bag(folder / "run", result)
