"""Puts a move from the page's controls into advice, so that its words and its correction agree."""

from __future__ import annotations

import re
from collections.abc import Collection

from roboretry.console.amounts import AMOUNT
from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import Correction
from roboretry_core.wording import in_a_row, moves

_AMOUNT, _BLANK = re.compile(AMOUNT.pattern, AMOUNT.flags | re.IGNORECASE), "\0"
_WITH_ARM = re.compile(r"\bwith the \w+ arm\b,? ?", re.IGNORECASE)
_SENTENCES, _CLAUSES = re.compile(r"(?<=[.!?]) "), re.compile(r"[,;] (?:and )?| and ")
_NOTHING = "try again"


def with_move(advice: str, move: Correction, arms: Collection[str]) -> str:
    """The move, and then whatever `advice` says that names no amount and no arm."""
    if move.arm not in arms:
        raise unknown("arm", move.arm, arms)
    offset_m, turn_rad = move.translation_m or (0, 0, 0), (move.rotation_rad or (0, 0, 0))[2]
    if not all(abs(it) < 100 for it in (*offset_m, turn_rad)):
        raise InputError("a move is metres and radians")
    parts, others = moves(move, smallest_degrees=1), []
    for sentence in filter(None, _SENTENCES.split(_AMOUNT.sub(_BLANK, advice))):
        if _BLANK in sentence or _WITH_ARM.search(sentence):
            clauses = _CLAUSES.split(_WITH_ARM.sub("", sentence).rstrip(".!? "))
            kept = (it for it in clauses if it and _BLANK not in it and it != _NOTHING)
            parts += [it[0].lower() + it[1:] for it in kept]
        elif sentence.lower() != f"{_NOTHING}.":
            others.append(sentence)
    first = in_a_row(parts, ", and ")
    if len(arms) > 1:
        first = f"with the {move.arm} arm, {first or _NOTHING}"
    elif not first and others:
        return " ".join(others)
    first = first or _NOTHING
    return " ".join([f"{first[0].upper()}{first[1:]}.", *others])
