"""A bank's images: lossless, and named after their pixels."""

from __future__ import annotations

import cv2
import numpy as np

from roboretry.bank.records import digest
from roboretry_core.arrays import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
MAX_SIDE = 8192


class Album:
    """The images of a record that is about to be stored."""

    def __init__(self) -> None:
        self._images: dict[str, Image] = {}

    def add(self, rgb: Image) -> str:
        """Its id."""
        name = digest(rgb.shape, rgb.tobytes())
        self._images[name] = rgb
        return name

    def png(self, name: str) -> bytes:
        return cv2.imencode(".png", cv2.cvtColor(self._images[name], cv2.COLOR_RGB2BGR))[
            1
        ].tobytes()


def decode(png: bytes) -> Image:
    """Any PNG as 8-bit RGB. Raises ValueError with the reason."""
    if not png.startswith(_SIGNATURE):
        raise ValueError("is not a PNG")
    width, height = (int.from_bytes(png[at : at + 4], "big") for at in (16, 20))
    if max(width, height) > MAX_SIDE:
        raise ValueError(f"is {width}x{height}, and a side may have {MAX_SIDE} pixels at most")
    bgr = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise ValueError("is a damaged PNG")
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
