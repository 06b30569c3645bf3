import dataclasses
import struct

import cv2
import numpy as np
import pytest

from roboretry_core.messages import images
from roboretry_core.messages.standard import BadMessage, intrinsics
from support.recordings import compressed, image, make

COLOUR = (200, 60, 30)
RGB = np.full((8, 12, 3), COLOUR, np.uint8)
Y, U, V = 101, 93, 192
"""COLOUR in BT.601."""
MILLIMETRES = np.array([[0, 0, 613, 612, 5000], [0, 1, 0, 65535 // 2, 900]], np.uint16)


def bayer(order):
    tile = np.array([COLOUR["rgb".index(letter)] for letter in order], np.uint8).reshape(2, 2)
    return np.tile(tile, (4, 6))


def packed(*values):
    return np.tile(np.array(values, np.uint8).reshape(2, 2), (8, 6, 1))


def with_alpha(pixels):
    return np.dstack([pixels, np.full((8, 12), 255, np.uint8)])


RAW = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "8UC3": RGB[..., ::-1],
    "rgba8": with_alpha(RGB),
    "bgra8": with_alpha(RGB[..., ::-1]),
    "rgb16": RGB.astype(np.uint16) * 257,
    "bgr16": (RGB[..., ::-1].astype(np.uint16) * 256).astype(">u2"),
    "bgra16": with_alpha(RGB[..., ::-1]).astype(np.uint16) * 257,
    **{f"bayer_{order}8": bayer(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_grbg16": bayer("grbg").astype(np.uint16) * 257,
    **dict.fromkeys(("yuv422", "uyvy"), packed(U, Y, V, Y)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), packed(Y, U, Y, V)),
}


@pytest.mark.parametrize("padding", [0, 4])
@pytest.mark.parametrize("encoding", RAW)
def test_red_stays_red(encoding, padding):
    pixels = images.rgb(image(RAW[encoding], encoding, padding=padding))
    np.testing.assert_allclose(pixels.astype(int), RGB, atol=2 * ("y" in encoding[:2]))


@pytest.mark.parametrize(
    ("encoding", "chroma", "rows"), [("nv12", (U, V), 4), ("nv21", (V, U), 4), ("nv24", (U, V), 16)]
)
def test_planar_encodings(encoding, chroma, rows):
    planes = np.vstack([np.full((8, 12), Y), np.tile(chroma, (rows, 6))]).astype(np.uint8)
    message = dataclasses.replace(image(planes, encoding), height=8)
    np.testing.assert_allclose(images.rgb(message).astype(int), RGB, atol=2)


@pytest.mark.parametrize(
    ("encoding", "value"), [("mono8", np.uint8(77)), ("mono16", np.uint16(19789))]
)
def test_grey(encoding, value):
    assert images.rgb(image(np.full((2, 3), value), encoding)).tolist() == [[[77] * 3] * 3] * 2


@pytest.mark.parametrize(
    ("form", "stored"),
    [
        ("jpeg", RGB[..., ::-1]),
        ("rgb8; jpeg compressed bgr8", RGB[..., ::-1]),
        ("rgb8; jpeg compressed rgb8", RGB),
        ("bgra8; png compressed bgra8", with_alpha(RGB[..., ::-1])),
        ("rgb16; png compressed bgr16", RGB[..., ::-1].astype(np.uint16) * 257),
        ("bayer_rggb8; png compressed ", bayer("rggb")),
    ],
)
def test_compressed_colour(form, stored):
    np.testing.assert_allclose(images.rgb(compressed(stored, form)).astype(int), RGB, atol=2)


def run_length_coded(values):
    nibbles, previous, flat = [], 0, values.ravel().tolist()

    def put(number):
        while number > 7:
            nibbles.append(number & 7 | 8)
            number >>= 3
        nibbles.append(number)

    while flat:
        zeros = next((at for at, value in enumerate(flat) if value), len(flat))
        flat = flat[zeros:]
        count = [*flat, 0].index(0)
        put(zeros), put(count)
        for value in flat[:count]:
            put(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        flat = flat[count:]
    digits = "".join(f"{nibble:x}" for nibble in nibbles)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words) + 2}I", *values.shape[::-1], *words)


def test_depth_stays_depth_in_every_transport():
    metres = MILLIMETRES.astype(np.float32) / 1000
    rvl = np.frombuffer(bytes(12) + run_length_coded(MILLIMETRES), np.uint8)
    for message in (
        image(MILLIMETRES, "16UC1", padding=2),
        image(np.where(MILLIMETRES, metres, np.inf).astype(">f4"), "32FC1"),
        compressed(MILLIMETRES, "16UC1; png compressed "),
        compressed(MILLIMETRES, "16UC1; compressedDepth", prefix=bytes(12)),
        make("sensor_msgs/CompressedImage", format="16UC1; compressedDepth rvl", data=rvl),
    ):
        assert images.is_depth(message)
        np.testing.assert_array_equal(images.depth(message), metres, strict=True)


def test_float_depth_is_compressed_as_inverse_depth():
    scale = 100 * 101
    offset, metres = 1 - scale / 10, np.array([[0.5, 1.25, 3.0]])
    inverse = np.append(scale / metres + offset, [[0]], axis=1).astype(np.uint16)
    prefix = struct.pack("<iff", 0, scale, offset)
    message = compressed(inverse, "32FC1; compressedDepth png", prefix=prefix)
    np.testing.assert_allclose(images.depth(message), [[0.5, 1.25, 3.0, 0]], atol=0.002)


@pytest.mark.parametrize(
    ("message", "change", "reason"),
    [
        (image(RGB), {"width": 13}, "do not fit 13x8 rgb8"),
        (image(RGB), {"encoding": "mono8", "step": 12}, "do not fit"),
        (image(RGB), {"encoding": "h264"}, "not a standard"),
        (image(RGB), {"width": 10**6, "height": 10**6}, "outside 1 to"),
        (compressed(RGB, "jpeg"), {"data": cv2.imencode(".jpg", RGB)[1][:-5]}, "cut off"),
        (compressed(RGB, "png"), {"data": cv2.imencode(".png", RGB)[1][:-13]}, "cut off"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(message, change, reason):
    images.check(message)
    with pytest.raises(BadMessage, match=reason):
        images.check(dataclasses.replace(message, **change))


def test_a_huge_jpeg_is_refused_before_it_is_decoded():
    message = compressed(RGB, "jpeg")
    data = bytes(message.data).replace(struct.pack(">BHH", 8, 8, 12), b"\x08" + b"\x70\0" * 2)
    with pytest.raises(BadMessage, match="28672x28672 is outside"):
        images.check(dataclasses.replace(message, data=data))


def test_calibration_follows_a_resized_picture_and_zeros_mean_none():
    matrix = np.array([600, 0, 319.5, 0, 600, 239.5, 0, 0, 1])
    info = make("sensor_msgs/CameraInfo", width=640, height=480, k=matrix)
    assert dataclasses.astuple(intrinsics(info, 320, 240)) == (300, 300, 159.5, 119.5)
    assert intrinsics(make("sensor_msgs/CameraInfo"), 320, 240) is None
