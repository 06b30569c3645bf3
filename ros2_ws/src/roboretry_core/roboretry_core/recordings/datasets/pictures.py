"""Footage whose frames are stored one by one, as arrays or as image files' bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats, Image
from roboretry_core.errors import InputError
from roboretry_core.messages import images
from roboretry_core.messages.footage import nearest_frames
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.standard import BadMessage
from roboretry_core.sensing import Frame


@dataclass(frozen=True, eq=False)
class StoredFootage:
    name: str
    """What a warning calls it."""
    times: Floats
    fetch: Callable[[Sequence[int]], Iterator[Any]]
    """What is stored for each of these increasing indices, in one pass."""
    decode: Callable[[Any], Image]
    """Raises `BadMessage`."""
    notes: Notes

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        for index, stored in zip(indices, self.fetch(indices), strict=True):
            try:
                rgb = self.decode(stored)
            except BadMessage as error:
                rgb = self._stand_in(index, error)
            yield Frame(float(self.times[index]), rgb)

    def _stand_in(self, index: int, fault: BadMessage) -> Image:
        for other in nearest_frames(index, len(self.times))[1:]:
            try:
                rgb = self.decode(next(self.fetch([other])))
            except BadMessage:
                continue
            self.notes.say(f"{self.name}: {fault}; the nearest whole frame stands in")
            return rgb
        raise InputError(f"{self.name}: {fault}, in every frame near {self.times[index]:.1f} s")


def from_file(data: Any) -> Image:
    """The bytes of a JPEG, PNG or the like, held to the same limits as a bag's."""
    return images.rgb(SimpleNamespace(format="", data=np.frombuffer(data, np.uint8)))


def from_array(pixels: Any) -> Image:
    """Grey, RGB or RGBA; channels first or last; bytes, or floats from 0 to 1."""
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.dtype.kind == "f" and pixels.max() <= 1:
        pixels = np.rint(pixels * 255)
    colours = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., :1].repeat(3, axis=2)
    return np.ascontiguousarray(colours, np.uint8)
