"""The things and colours that the embedded detector knows, and how text refers to them."""

from __future__ import annotations

import re
from dataclasses import dataclass

OBJECTS = ("button", "cup", "block", "target")
FINGERS = ("left_finger", "right_finger")
KINDS = OBJECTS + FINGERS
COLOURS = (
    *("red", "maroon", "lime", "green", "blue", "navy", "yellow", "cyan", "magenta", "silver"),
    *("gray", "orange", "olive", "purple", "teal", "azure", "violet", "rose", "black", "white"),
)
_SYNONYMS = {"grey": "gray", "cube": "block", "mug": "cup"}


@dataclass(frozen=True)
class Mention:
    """An object that a text names."""

    kind: str
    colour: str | None = None

    def __str__(self) -> str:
        return f"{self.colour} {self.kind}" if self.colour else self.kind


def words(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.findall(r"[^\W\d_]+", text.lower())]


def mentions(text: str) -> list[Mention]:
    """The known objects in a text, in order, each with the colour just before it."""
    said = words(text)
    return [
        Mention(word, before if before in COLOURS else None)
        for before, word in zip(["", *said], said, strict=False)
        if word in OBJECTS
    ]


def fingertip_offsets(opening: float) -> list[tuple[float, float, float]]:
    """Where the keypoints of `FINGERS` are in the tool frame, in metres."""
    half_span = 0.005 + 0.04 * opening
    return [(0, -half_span, 0), (0, half_span, 0)]
