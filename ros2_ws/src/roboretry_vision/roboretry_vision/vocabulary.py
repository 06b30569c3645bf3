"""The things and qualities that the embedded detector knows, and how text refers to them.

Weights index these lists, so add to their ends alone.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

FINGERS = ("left_finger", "right_finger")
KINDS = (
    *("button", "cup", "block", "target", *FINGERS, "meat", "grill", "cap", "tap", "lid", "box"),
    *("door", "drawer", "baton", "tip"),
)
"""A kind's keypoint is the top of the part that is handled: for a drawer, its knob."""
OBJECTS = tuple(kind for kind in KINDS if kind not in FINGERS)
COLOURS = (
    *("red", "maroon", "lime", "green", "blue", "navy", "yellow", "cyan", "magenta", "silver"),
    *("gray", "orange", "olive", "purple", "teal", "azure", "violet", "rose", "black", "white"),
)
MEATS = ("chicken", "steak")
PLACES = ("left", "right", "bottom", "middle", "top")
"""Left and right are the robot's."""
QUALITIES = COLOURS + MEATS + PLACES
QUALITIES_OF = {
    **dict.fromkeys(["button", "cup", "block", "baton", "tip"], COLOURS),
    "meat": MEATS,
    "tap": PLACES[:2],
    "drawer": PLACES[2:],
}
"""What tells things of one kind apart."""
FITTING = [[each in QUALITIES_OF.get(kind, ()) for each in QUALITIES] for kind in KINDS]
_SYNONYMS = {"grey": "gray", "cube": "block", "mug": "cup", "faucet": "tap"}


@dataclass(frozen=True)
class Mention:
    """An object that a text names."""

    kind: str
    quality: str | None = None

    def __str__(self) -> str:
        if self.quality in MEATS:
            return str(self.quality)
        return f"{self.quality} {self.kind}" if self.quality else self.kind


def words(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.findall(r"[^\W\d_]+", text.lower())]


def mentions(text: str) -> list[Mention]:
    """The known objects in a text, in order, each with the quality just before it."""
    said, found = words(text), []
    for before, word, after in zip(["", *said], said, [*said[1:], ""], strict=False):
        if word in MEATS:
            found.append(Mention("meat", word))
        elif word in OBJECTS and not (word == "tap" and after == "the"):  # There it is a verb.
            found.append(Mention(word, before if before in QUALITIES_OF.get(word, ()) else None))
    return found


def fingertip_offsets(opening: float) -> list[tuple[float, float, float]]:
    """Where the keypoints of `FINGERS` are in the tool frame, in metres."""
    half_span = 0.005 + 0.04 * opening
    return [(0, -half_span, 0), (0, half_span, 0)]
