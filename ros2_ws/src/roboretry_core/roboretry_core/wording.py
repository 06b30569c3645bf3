"""Puts offsets and corrections into words, so that a reader of text alone gets them too."""

from __future__ import annotations

import math
from collections.abc import Sequence

from roboretry_core.arrays import Floats
from roboretry_core.failure import Correction, Vector

MOVES = (("forward", "back"), ("left", "right"), ("up", "down"))
MISSES = (
    ("too far forward", "too far back"),
    ("too far left", "too far right"),
    ("too high", "too low"),
)
SMALLEST_M, SMALLEST_DEGREES = 0.002, 3
_ACTS = {"carry": "carry it to the {}", "place": "place it on the {}"}


def vector(values: Floats) -> Vector:
    """Rounded to a ten-thousandth, which is finer than any sensor here."""
    x, y, z = (round(float(value), 4) + 0.0 for value in values)
    return x, y, z


def spell_offset(offset_m: Sequence[float], names: Sequence[tuple[str, str]] = MOVES) -> str:
    """A base-frame offset, such as "1.2 cm forward and 0.4 cm left"; empty if it is nothing."""
    parts = [
        f"{abs(metres) * 100:.1f} cm {pair[bool(metres < 0)]}"
        for metres, pair in zip(offset_m, names, strict=True)
        if abs(metres) >= SMALLEST_M
    ]
    return in_a_row(parts)


def in_a_row(parts: Sequence[str], last: str = " and ") -> str:
    """With commas between them, but for the last two."""
    return last.join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def moves(correction: Correction, smallest_degrees: int = SMALLEST_DEGREES) -> list[str]:
    """A clause for its shift and one for its turn, where it has them."""
    shift = spell_offset(correction.translation_m or (0, 0, 0))
    degrees = round(math.degrees((correction.rotation_rad or (0, 0, 0))[2]))
    turn = f"turn the wrist {abs(degrees)} degrees {'anti' * (degrees > 0)}clockwise"
    return [f"aim {shift} from there"] * bool(shift) + [turn] * (abs(degrees) >= smallest_degrees)


def advise(correction: Correction) -> str:
    """A correction that names its subgoal, as one sentence. A lone arm, "arm", goes unnamed."""
    subgoal, target = correction.subgoal, correction.target or "object"
    act = _ACTS.get(subgoal or "", f"{subgoal or 'go to'} the {{}}").replace("{}", target)
    parts = moves(correction)
    sentence = ", ".join([*parts, f"and {act}" if parts else act])
    if correction.arm not in (None, "arm"):
        sentence = f"with the {correction.arm} arm, {sentence}"
    return f"{sentence[0].upper()}{sentence[1:]}."
