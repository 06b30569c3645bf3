"""A picture as a vector: by plain features that need no download, or by a pretrained encoder."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Literal

import cv2
import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.text import BRIEF, one_line

Encoder = Literal["plain", "facebook/dinov2-small"]
PLAIN: Encoder = "plain"
PRETRAINED: Encoder = "facebook/dinov2-small"

_SMALL_PX = 224
_PLAIN_PX, _CELLS, _BINS = 64, 8, 6
_PRETRAINED_PX = 112
_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def shrink(rgb: Image) -> Image:
    """Every encoder starts from this, which is also what a calibration keeps of a picture."""
    stride = max(1, max(rgb.shape[:2]) // (2 * _SMALL_PX))
    rgb = np.ascontiguousarray(rgb[::stride, ::stride])
    scale = min(1.0, _SMALL_PX / max(rgb.shape[:2]))
    size = [max(1, round(length * scale)) for length in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def to_jpeg(rgb: Image) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def from_jpeg(data: bytes) -> Image:
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise InputError("a picture in the calibration is damaged")
    return np.ascontiguousarray(bgr[..., ::-1], np.uint8)


def open_encoder(name: Encoder) -> Callable[[Image], Floats]:
    return _plain if name == PLAIN else _pretrained()


def _plain(rgb: Image) -> Floats:
    """Colour and edges on a coarse grid, then how much there is of each colour anywhere."""
    small = cv2.resize(rgb, (_PLAIN_PX, _PLAIN_PX), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32) / 255
    light = lab[..., 0] - lab[..., 0].mean()
    edges = [np.abs(cv2.Sobel(light, cv2.CV_32F, *way)) / 2 for way in ((1, 0), (0, 1))]
    layers = np.dstack([light, 2 * lab[..., 1] - 1, 2 * lab[..., 2] - 1, *edges])
    side = _PLAIN_PX // _CELLS
    cells = layers.reshape(_CELLS, side, _CELLS, side, -1).mean((1, 3))
    colours = cv2.calcHist([small], [0, 1, 2], None, [_BINS] * 3, [0, 256] * 3)
    return np.concatenate([cells.ravel() / 2, np.sqrt(colours.ravel()) / _PLAIN_PX])


@cache
def _pretrained() -> Callable[[Image], Floats]:
    with needs_extra("models"):
        import torch
        import transformers
    try:
        model = transformers.AutoModel.from_pretrained(PRETRAINED, use_safetensors=True).eval()
    except OSError as error:
        raise InputError(f"cannot load {PRETRAINED}: {one_line(error, BRIEF)}") from error

    def encode(rgb: Image) -> Floats:
        """The whole picture's token, then the mean of each quarter's."""
        small = cv2.resize(rgb, (_PRETRAINED_PX,) * 2, interpolation=cv2.INTER_AREA)
        pixels = (small.astype(np.float32) / 255 - _IMAGENET[0]) / _IMAGENET[1]
        with torch.inference_mode():
            tokens = model(torch.from_numpy(pixels).permute(2, 0, 1)[None]).last_hidden_state
        whole, patches = np.split(tokens[0].numpy(), [1])
        half = round(len(patches) ** 0.5) // 2
        parts = np.vstack([whole, *patches.reshape(2, half, 2, half, -1).mean((1, 3))])
        return np.asarray((parts / np.linalg.norm(parts, axis=1, keepdims=True)).ravel())

    return encode
