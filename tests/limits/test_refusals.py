"""Just within each limit an input is read. Past it, the limit is named before memory runs out."""

import itertools
import json
import shutil
import sqlite3
import struct
import zlib
from contextlib import closing
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import msgpack
import numpy as np
import pytest
import zstandard

from limits import capped as read
from limits.capped import ROOM_MIB, capped
from roboretry_core.tensors import load_tensors, save_tensors
from support.policy_servers import Stock
from support.recordings import NS, START, Sent, compressed, image, write_bag, write_video
from vlm.stand_in import Response, serving

SAMPLES = Path(__file__).parents[1] / "samples"
MIB, DAY_S = 2**20, 86_400


def written(file, content):
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def sparse(file, size):
    """Zeros that take no disk."""
    with file.open("wb") as stream:
        stream.truncate(size)
    return file


def assert_gives(got, wanted):
    """Text stands for a refusal that has those words."""
    assert wanted in str(got) if isinstance(wanted, str) else got == wanted


def test_the_cap_holds():
    assert capped(read.hoard, ROOM_MIB - 20) == ROOM_MIB - 20
    with pytest.raises(MemoryError):
        capped(read.hoard, ROOM_MIB + 20)


def doubling(count, line, first):
    return f"x0: &x0 {first}\n" + "".join(line.format(n + 1, n) for n in range(count))


YAML = {
    "32 levels": ("a: " + "[" * 31 + "]" * 31, 1),
    "33 levels": ("a: " + "[" * 32 + "]" * 32, "limit of 32 levels"),
    "endless brackets": ("[" * 999_999, "limit of 32 levels"),
    "endless dashes": ("- " * 499_999, "limit of 32 levels"),
    "own alias": ("a: &a [*a]", "limit of 32 levels"),
    "1 MB": ("a: " + "b" * 999_997, 999_997),
    "many values": (f"b: &b [{'0,' * 197}]\na: [{'*b,' * 99}]", 99),
    "too many values": (f"b: &b [{'0,' * 199}]\na: [{'*b,' * 99}]", "over 20000 values"),
    "1 MB of values": (f"a: [{'0,' * 499_000}]", "over 20000 values"),
    "aliases": (doubling(30, "x{0}: &x{0} [*x{1}, *x{1}]\n", "[0]"), "over 20000 values"),
    "merges": (doubling(14, "x{0}: &x{0} {{<<: [*x{1}, *x{1}]}}\n", "{a: 0}"), "over 20000 values"),
    "repeated text": (f"b: &b {'c' * 10**5}\na: [{'*b,' * 5000}]", "over 2000000 characters"),
    "long number": ("a: 0x" + "f" * 10**5, "over 400 digits"),
}


@pytest.mark.parametrize("case", YAML)
def test_yaml(tmp_path, case):
    text, wanted = YAML[case]
    assert_gives(capped(read.yaml_values, written(tmp_path / "a.yaml", text)), wanted)


@pytest.mark.parametrize(
    ("reader", "told"),
    [
        (read.profile, "1000000 bytes"),
        (read.urdf, "8000000 bytes"),
        (read.calibration, "268435456 bytes"),
        (read.weights, "cannot read the policy file"),
        (read.recording, "not a bag or a whole video"),
    ],
)
def test_a_huge_file_given_by_mistake(tmp_path, reader, told):
    assert told in capped(reader, sparse(tmp_path / "huge.mp4", 4096 * MIB))


def nested(depth):
    return f'<robot><link name="tool"/>{"<a>" * depth}{"</a>" * depth}</robot>'


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (nested(63), True),
        (nested(64), "limit of 64 levels"),
        (nested(10**6), "limit of 64 levels"),
        (f'<!DOCTYPE a [<!ENTITY b "{"c" * 10**6}">]><robot>{"&b;" * 10**4}</robot>', "entities"),
    ],
    ids=["64 levels", "65 levels", "a million levels", "entities"],
)
def test_a_urdf(tmp_path, text, wanted):
    assert_gives(capped(read.urdf, written(tmp_path / "a.urdf", text)), wanted)


@cache
def black_png(width, height):
    """Of one bit a pixel, which is never held here at its full size."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    rows = zlib.compress(bytes((1 + -(-width // 8)) * height), 1)
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def claiming(suffix, layout):
    """A small picture whose header says 30000 x 30000."""
    data = cv2.imencode(suffix, np.zeros((77, 77, 3), np.uint8))[1].tobytes()
    return data.replace(struct.pack(layout, 77), struct.pack(layout, 30_000), 2)


def frame(form, data):
    return SimpleNamespace(format=form, data=np.frombuffer(data, np.uint8))


def rvl(side, words):
    return frame("16UC1; compressedDepth rvl", bytes(12) + struct.pack("<II", side, side) + words)


PICTURES = {
    "png": lambda: frame("png", black_png(8193, 8192)),
    "depth png": lambda: frame("16UC1; compressedDepth", bytes(12) + black_png(20_000, 20_000)),
    "jpeg": lambda: frame("jpeg", claiming(".jpg", ">H")),
    "bmp": lambda: frame("bmp", claiming(".bmp", "<I")),
    "tiff": lambda: frame("tiff", claiming(".tiff", "<I")),
    "rvl": lambda: rvl(30_000, bytes(8)),
    "raw": lambda: SimpleNamespace(encoding="rgb8", width=30_000, height=30_000, data=b""),
}


@pytest.mark.parametrize("kind", PICTURES)
def test_a_picture_past_the_limit(kind):
    assert "is outside 1 to 67108864 pixels" in capped(read.picture, PICTURES[kind]())


def test_the_largest_picture_is_read_in_a_few_times_its_size():
    message = frame("png", black_png(8192, 8192))
    assert capped(read.picture, message, room_mib=3 * 192) == (8192, 8192, 3)


def test_depth_data_past_its_last_pixel_is_not_unpacked():
    assert capped(read.picture, rvl(2, struct.pack("<I", 4 << 28) + bytes(20 * MIB))) == (2, 2)


def test_a_video_of_frames_past_the_limit(tmp_path):
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("png", rate=10)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "monob"
        packet = av.Packet(black_png(16_000, 16_000))
        packet.stream, packet.pts, packet.dts = stream, 0, 0
        container.mux(packet)
    assert "within 67108864 pixels" in capped(read.recording, tmp_path / "a.mov")


@cache
def zeros(mib):
    """Compressed: a few kilobytes a gigabyte."""
    return zstandard.compress(bytes(MIB)) * mib


def mcap(chunk, size=0):
    body = struct.pack("<QQQII", 0, 0, size, 0, 4) + b"zstd" + struct.pack("<Q", len(chunk)) + chunk
    return b"\x06" + struct.pack("<Q", len(body)) + body


MCAP = b"\x89MCAP0\r\n"
BLACK = np.zeros((8, 8, 3), np.uint8)
BAGS = {
    "chunk": (lambda: MCAP + mcap(zeros(1025)), "over the limit of 1024 MiB"),
    "records": (
        lambda: MCAP + mcap(zstandard.compress((b"\x7f" + bytes(8)) * 250_001)),
        "over the limit of 250000 records",
    ),
    "file": (lambda: zeros(4096), "over the limit of 1000 times its size"),
}


@pytest.mark.parametrize("part", BAGS)
def test_a_bag_that_unpacks_past_a_limit(tmp_path, part):
    content, told = BAGS[part]
    assert told in capped(read.recording, written(tmp_path / "a.mcap", content()))


def test_what_comes_before_an_oversized_chunk_is_kept(tmp_path):
    whole = (SAMPLES / "run_v1" / "run" / "bag" / "bag.mcap").read_bytes()
    end = whole.index(b"\x0f" + struct.pack("<Q", 4))  # The record that ends the data.
    file = written(tmp_path / "a.mcap", whole[:end] + mcap(zeros(1025)))
    lengths, warnings = capped(read.recording, file)
    assert len(lengths) == 2
    assert "not read to its end: a chunk or message is over the limit" in " ".join(warnings)


def test_a_frame_past_the_limit_is_dropped_from_its_bag(tmp_path):
    sent = [Sent("/image/compressed", compressed(BLACK, "png", at), at) for at in (NS, 2 * NS)]
    sent += [Sent("/image/compressed", compressed(BLACK, "png", 3 * NS), 3 * NS)]
    sent[1].message.data = np.frombuffer(black_png(20_000, 20_000), np.uint8)
    lengths, (warning,) = capped(read.recording, write_bag(tmp_path / "bag", sent))
    assert lengths == [2]
    assert "20000x20000" in warning


def lasting(folder, seconds):
    stamps = START, START + seconds * NS
    return write_bag(folder, [Sent("/image", image(BLACK, ns=it), it) for it in stamps])


def test_an_attempt_may_last_a_day(tmp_path):
    bag = lasting(tmp_path / "bag", 3650 * DAY_S)
    assert capped(read.recording, bag, DAY_S)[0] == [DAY_S]
    assert "over the limit of 86400 s" in capped(read.recording, bag, DAY_S + 1)


def test_a_stretch_of_over_a_week_is_not_searched_for_attempts(tmp_path):
    video = write_video(tmp_path / "a.mkv", [BLACK] * 2, [0, 7 * DAY_S + 1])
    assert "unbroken for over 604800 s" in capped(read.recording, video)


def test_a_table_that_never_ends(tmp_path):
    endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT"
    bank = Path(shutil.copy(SAMPLES / "bank_v1" / "bank.db", tmp_path))
    with closing(sqlite3.connect(bank)) as database:
        database.executescript(f"DROP TABLE records; CREATE VIEW records AS {endless} id FROM n")
    assert "is damaged" in capped(read.bank, tmp_path / "new.db", bank)
    with closing(sqlite3.connect(tmp_path / "a.db3")) as database:
        columns = "id, id name, id type, id serialization_format"
        database.executescript(f"CREATE VIEW topics AS {endless} {columns} FROM n")
    assert "its topics cannot be read" in capped(read.recording, tmp_path / "a.db3")


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (b"\x81\xa1a" + b"\x91" * 15 + b"\0", 1),
        (b"\x81\xa1a" + b"\x91" * 16 + b"\0", "nests over 16"),
        (b"\x81\xa1a" + b"\xdc\x10\0" * MIB, "cannot be read as msgpack"),
        (b"\x81\xa1a\xdd\xff\xff\xff\xff", "cannot be read as msgpack"),
        (msgpack.packb({"a": [[[]] * 4000] * 4000}), "over 100000 values"),
    ],
    ids=["16 levels", "17 levels", "a million levels", "a claimed length", "16 MB of lists"],
)
def test_a_policy_message(tmp_path, data, wanted):
    assert_gives(capped(read.message, written(tmp_path / "message", data)), wanted)


def test_a_policy_servers_reply():
    within = np.zeros(16 * MIB - 100, np.uint8)

    def endless(connection):
        connection.send(itertools.repeat(bytes(MIB)))

    with Stock(within, endless) as server:
        assert capped(read.policy_reply, server.url) == within.shape
        assert "over 16 MiB" in capped(read.policy_reply, server.url)


def test_a_vlm_servers_response():
    with serving() as server:
        endless, deep = Response(200, itertools.repeat(b" " * MIB)), Response(200, b"[" * MIB)
        server.script("a" * (4 * MIB - 200), endless, deep)
        assert capped(read.vlm_reply, server.url) == 4 * MIB - 200
        assert "over 4 MiB" in capped(read.vlm_reply, server.url)
        assert "no chat completion" in capped(read.vlm_reply, server.url)


@pytest.mark.parametrize(
    ("key", "change", "wanted"),
    [
        ("shape", {}, 7),
        ("shape", {"depth": 10**9}, "do not have the shapes"),
        ("tokenizer", {"horizon": 10**9}, "do not have the shapes"),
        ("tokenizer", {"merges": [[280 + n] * 2 for n in range(60)]}, "a token is over"),
        (
            "tokenizer",
            {"horizon": 10**18, "merges": [[280 + n] * 2 for n in range(60)]},
            "do not have the shapes",
        ),
    ],
)
def test_weights_whose_header_asks_for_more_than_they_hold(tmp_path, key, change, wanted):
    tensors, notes = load_tensors(SAMPLES / "training_v2" / "policy.safetensors", "policy")
    save_tensors(tmp_path / "it", "policy", tensors, notes | {key: notes[key] | change})
    assert_gives(capped(read.weights, tmp_path / "it"), wanted)


def test_nested_json(tmp_path):
    assert "not a calibration" in capped(read.calibration, written(tmp_path / "a", "[" * 10**7))


@pytest.mark.parametrize(
    ("write", "wanted"),
    [
        (lambda it: written(it, json.dumps({"id": "a", "task": "b" * 9_999_000})), 1),
        (lambda it: sparse(it, 4096 * MIB), "10000000 bytes"),
        (lambda it: written(it, "[" * 10**6), "nests too deeply"),
        (lambda it: written(it, '{"id": "a", "initial_image": "wide.png"}'), "8192 pixels"),
        (lambda it: written(it, '{"id": "a", "initial_image": "huge.png"}'), "250000000 bytes"),
    ],
    ids=["10 MB", "endless line", "nesting", "wide image", "huge image"],
)
def test_a_banks_folder(tmp_path, write, wanted):
    shutil.copy(SAMPLES / "bank_v1" / "export" / "bank.json", tmp_path)
    written(tmp_path / "descriptions.jsonl", "")
    written(tmp_path / "wide.png", black_png(20_000, 20_000))
    sparse(tmp_path / "huge.png", 4096 * MIB)
    write(tmp_path / "records.jsonl")
    assert_gives(capped(read.bank, tmp_path / "bank.db", tmp_path), wanted)
