"""Puts offsets and corrections into words, so that a reader of text alone gets them too."""

from __future__ import annotations

from collections.abc import Sequence

from roboretry_core.arrays import Floats
from roboretry_core.failure import Correction, Vector

MOVES = (("forward", "back"), ("left", "right"), ("up", "down"))
MISSES = (
    ("too far forward", "too far back"),
    ("too far left", "too far right"),
    ("too high", "too low"),
)
_SMALLEST_M = 0.002


def vector(values: Floats) -> Vector:
    """Rounded to a ten-thousandth, which is finer than any sensor here."""
    x, y, z = (round(float(value), 4) + 0.0 for value in values)
    return x, y, z


def spell_offset(offset_m: Sequence[float], names: Sequence[tuple[str, str]] = MOVES) -> str:
    """A base-frame offset, such as "1.2 cm forward and 0.4 cm left"; empty if it is nothing."""
    parts = [
        f"{abs(metres) * 100:.1f} cm {pair[metres < 0]}"
        for metres, pair in zip(offset_m, names, strict=True)
        if abs(metres) >= _SMALLEST_M
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def advise(correction: Correction) -> str:
    """A correction that names its subgoal, as one sentence."""
    target = correction.target or "object"
    act = f"carry it to the {target}" if correction.subgoal == "carry" else None
    act = act or f"{correction.subgoal} the {target}"
    move = spell_offset(correction.translation_m or (0, 0, 0))
    return f"Aim {move} from there, and {act}." if move else f"{act.capitalize()}."
