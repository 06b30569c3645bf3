"""Pixels of Image and CompressedImage messages. Each function raises `BadMessage`.

Live messages and bags share this code. `cv_bridge` would need ROS, and breaks beside NumPy 2.
"""

from __future__ import annotations

import io
import re
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import to_cvtype

from roboretry_core.arrays import Floats, Image
from roboretry_core.messages.standard import BadMessage, Message

MAX_PIXELS = 8192 * 8192

_PNG = b"\x89PNG\r\n\x1a\n"
_HEADERS = (JpegImageFile, PngImageFile, TiffImageFile, WebPImageFile, BmpImageFile)
_DEPTH_HEADER = 12
"""compressedDepth starts with a format number and two float32 quantisation parameters."""
_NAMED = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16", "16UC3": "bgr16"}
"""OpenCV's bare types, read in OpenCV's channel order as cv_bridge's users expect."""
_CODECS = {
    "h264": r"[hx]\.?264|avc",
    "hevc": r"[hx]\.?265|hevc",
    "av1": "av1",
    "vp9": "vp9",
    "vp8": "vp8|libvpx",
}
_PLANAR_ROWS = {"nv12": 1.5, "nv21": 1.5, "nv24": 3}


def encoding(message: Message) -> str:
    """The camera's own encoding; for a CompressedImage that does not give it, its format."""
    return str(message.format.split(";")[0] if _compressed(message) else message.encoding).strip()


def codec(message: Message) -> str | None:
    """Of a CompressedImage that is one packet of a video stream, and no picture by itself."""
    form = message.format.lower() if _compressed(message) else ""
    return next((name for name, spelling in _CODECS.items() if re.search(spelling, form)), None)


def is_depth(message: Message) -> bool:
    return encoding(message) in ("16UC1", "32FC1", "64FC1") or _depth_transport(message)


def check(message: Message) -> None:
    """Refuse, without decoding it, a picture whose data is cut off or does not fit its size."""
    if not _compressed(message):
        _rows(message)
        return
    if name := codec(message):
        raise BadMessage(f"it is {name} video, which is read only from a recording")
    data = bytes(message.data)
    if not data:
        raise BadMessage("the picture has no data")
    if data.startswith(b"\xff\xd8") and data.rfind(b"\xff\xd9") <= data.rfind(b"\xff\xda"):
        raise BadMessage("the JPEG data is cut off")
    start = data.find(_PNG, 0, _DEPTH_HEADER + len(_PNG))
    if size := _stated_size(data[max(start, 0) :]):
        _limit(*size)
    if start >= 0 and b"IEND" not in data[-64:]:
        raise BadMessage("the PNG data is cut off")


def rgb(message: Message) -> Image:
    """[height, width, 3], whatever the encoding."""
    name = encoding(message)
    if _compressed(message):
        pixels = _decompress(message.data)
        if pixels.ndim == 3:
            stored = "rgb" if re.search(r"compressed rgb", message.format) else "bgr"
            name = stored + "a" * (pixels.shape[2] == 4) + str(8 * pixels.itemsize)
        else:
            family = name.rstrip("0123456789") if name.startswith("bayer") else "mono"
            name = family + str(8 * pixels.itemsize)
    elif name in _PLANAR_ROWS:
        return _planar(message)
    else:
        pixels, name = _unpack(message), _NAMED.get(name, name)
    if pixels.dtype == np.uint16:
        pixels, name = (pixels >> 8).astype(np.uint8), name.replace("16", "8")
    if pixels.dtype != np.uint8:
        raise BadMessage(f"{encoding(message)} is not a colour encoding")
    height, width = pixels.shape[:2]
    return np.array(_convert(pixels, name, width, height, False, "rgb8"), np.uint8)


def depth(message: Message) -> Floats:
    """[height, width] float32 metres, 0 where unknown. Integers are millimetres (REP 118)."""
    if _depth_transport(message):
        values = _compressed_depth(message)
    else:
        values = _decompress(message.data) if _compressed(message) else _unpack(message)
    if values.ndim != 2 or values.itemsize == 1:
        raise BadMessage(f"{encoding(message)} is not a depth encoding")
    metres = values.astype(np.float32)
    if values.dtype.kind != "f":
        metres /= 1000
    metres[~(np.isfinite(metres) & (metres > 0))] = 0
    return metres


def _compressed(message: Message) -> bool:
    return hasattr(message, "format")


def _depth_transport(message: Message) -> bool:
    return _compressed(message) and "compressedDepth" in message.format


def _limit(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadMessage(f"a picture of {width}x{height} is outside 1 to {MAX_PIXELS} pixels")


def _rows(message: Message) -> NDArray[np.uint8]:
    """An Image's bytes by row, less the padding, which rosbags-image would take for pixels."""
    name, width, height = message.encoding, message.width, message.height
    _limit(width, height)
    try:
        bits, _, _, channels = to_cvtype("mono8" if name in _PLANAR_ROWS else name)
    except ImageError as error:
        raise BadMessage(f"the encoding {name!r} is not a standard one") from error
    count, used = int(height * _PLANAR_ROWS.get(name, 1)), width * channels * bits // 8
    data = np.frombuffer(message.data, np.uint8)
    step = used if data.size == count * used else message.step
    if step < used or data.size != count * step:
        raise BadMessage(f"{data.size} bytes do not fit {width}x{height} {name}")
    return data.reshape(count, step)[:, :used]


def _unpack(message: Message) -> NDArray[Any]:
    size = message.width, message.height
    return _convert(_rows(message), message.encoding, *size, bool(message.is_bigendian), None)


def _convert(
    data: NDArray[Any], name: str, width: int, height: int, big: bool, target: str | None
) -> NDArray[Any]:
    tight: Any = SimpleNamespace(
        encoding=name, width=width, height=height, is_bigendian=big, data=np.ascontiguousarray(data)
    )
    try:
        return np.asarray(image_to_cvimage(tight, target))
    except (ImageError, cv2.error) as error:
        raise BadMessage(f"{width}x{height} {name} cannot be read as colour") from error


def _planar(message: Message) -> Image:
    """A luma plane and then interleaved chroma, which rosbags-image reads as luma alone."""
    rows, height = _rows(message), message.height
    try:
        if message.encoding == "nv24":
            chroma = rows[height:].reshape(height, -1, 2)
            # Doubled in size, full chroma is NV12's half; this keeps the two colour ranges alike.
            luma = rows[:height].repeat(2, axis=0).repeat(2, axis=1)
            pixels = cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV12)[::2, ::2]
        else:
            code = cv2.COLOR_YUV2RGB_NV12 if message.encoding == "nv12" else cv2.COLOR_YUV2RGB_NV21
            pixels = cv2.cvtColor(rows, code)
    except cv2.error as error:
        raise BadMessage(f"{message.encoding} needs an even width and height") from error
    return np.array(pixels, np.uint8)


def _stated_size(data: bytes) -> tuple[int, int] | None:
    """Width and height from the header alone, which OpenCV cannot read without the pixels."""
    for header in _HEADERS:
        with suppress(Exception):  # Pillow's readers raise whatever the bytes provoke.
            return header(io.BytesIO(data)).size
    return None


def _decompress(data: Any) -> NDArray[Any]:
    pixels = None
    if size := _stated_size(bytes(data)):
        _limit(*size)
        with suppress(cv2.error):
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise BadMessage("the data is not a whole JPEG, PNG, TIFF, WebP or BMP picture")
    return np.asarray(pixels)


def _compressed_depth(message: Message) -> NDArray[Any]:
    data = bytes(message.data)
    if data.startswith(_PNG):  # Some publishers leave the header out.
        return _decompress(data)
    payload = data[_DEPTH_HEADER:]
    values = _run_lengths(payload) if "rvl" in message.format else _decompress(payload)
    if encoding(message) != "32FC1":
        return values
    scale, offset = np.frombuffer(data, "<f4", count=2, offset=4)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), 0)


def _run_lengths(payload: bytes) -> NDArray[np.uint16]:
    """RVL (Wilson, 2017): counts of zeros and of values, then the values' zigzag differences.

    Each number is groups of 3 bits, low first, in nibbles whose top bit says that more follow.
    """
    words = np.frombuffer(payload, "<u4", count=len(payload) // 4)
    if len(words) < 3:
        raise BadMessage("the RVL data is cut off")
    width, height = int(words[0]), int(words[1])
    _limit(width, height)
    words = words[2 : 4 + width * height]  # No pixel takes more than a word.
    nibbles = (words[:, None] >> np.arange(28, -1, -4) & 15).ravel().astype(np.int64)
    first = np.concatenate([[True], nibbles[:-1] < 8])
    starts = np.flatnonzero(first)
    place = np.arange(len(nibbles)) - starts[np.cumsum(first) - 1]
    numbers = np.add.reduceat((nibbles & 7) << np.minimum(3 * place, 33), starts)
    steps, known = np.zeros(width * height, np.uint16), np.zeros(width * height, bool)
    pixel = at = 0
    try:
        while pixel < len(steps):
            pixel, count = pixel + int(numbers[at]), int(numbers[at + 1])
            run = numbers[at + 2 : at + 2 + count]
            steps[pixel : pixel + count] = (run >> 1) ^ -(run & 1)
            known[pixel : pixel + count] = True
            pixel, at = pixel + count, at + 2 + count
    except (IndexError, ValueError) as error:
        raise BadMessage("the RVL data is cut off") from error
    return (np.cumsum(steps, dtype=np.uint16) * known).reshape(height, width)
