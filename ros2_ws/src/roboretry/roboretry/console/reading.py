"""Reads a correction out of a person's advice, in English: the inverse of `wording.advise`.

A policy may read the correction rather than the words, so it must say nothing that they do not.
Whatever is in doubt is left out, and `spell` shows the person what was understood.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Collection
from itertools import takewhile

from roboretry_core.errors import InputError
from roboretry_core.failure import Correction, Vector
from roboretry_core.wording import spell_offset
from roboretry_vision.vocabulary import mentions

MAX_MOVE_M = 1.0
MAX_TURN_DEGREES = 360

_TO_TEN = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = (
    {word: float(count) for count, word in enumerate(_TO_TEN, 1)}
    | {"fifteen": 15, "twenty": 20, "thirty": 30, "forty five": 45, "ninety": 90}
    | {"half an": 0.5, "half a": 0.5, "an": 1, "a": 1}
)
_METRES = {"mm": 0.001, "millim": 0.001, "cm": 0.01, "centim": 0.01, "inch": 0.0254, "m": 1.0}
_WAYS = {
    **dict.fromkeys(["forward", "ahead"], (0, 1)),
    **dict.fromkeys(["backward", "back"], (0, -1)),
    "left": (1, 1),
    "right": (1, -1),
    **dict.fromkeys(["upward", "up", "higher", "high", "raise"], (2, 1)),
    **dict.fromkeys(["downward", "down", "lower", "low", "deeper"], (2, -1)),
}
"""Each one's axis of the base frame, and its sign."""
_ACTS = {
    **dict.fromkeys(["grasp", "grab", "grip", "pick", "take"], "grasp"),
    **dict.fromkeys(["press", "push", "poke"], "press"),
    **dict.fromkeys(["place", "put"], "place"),
    **dict.fromkeys(["release", "let go"], "release"),
    **{act: act for act in ("lift", "carry", "turn", "open", "close", "pull", "unscrew")},
}
_BODY = "gripper|wrist|hand|fingers?|arm|tool"
_PLACES = "left|right|cent(?:re|er)|middle|edge|side|top|bottom|way|time|same"
_AFTER_NOUN = (
    "a|again|and|at|before|by|first|for|from|further|in|instead|less|more|of|on|onto|or|so|then|to"
    r"|towards?|until|with|later|sooner|earlier|\w+ly|" + "|".join(_WAYS.keys() - {"left", "right"})
)

_NUMBER = rf"(?<![\w.,-])(\d+(?:[.,]\d+)?|\.\d+|{'|'.join(_COUNTS)})"
_LENGTH = rf"{_NUMBER} ?(mm|cm|m|(?:milli|centi)?met(?:re|er)s?|inch(?:es)?)\b"
_WAY = rf"\b({'|'.join(_WAYS)})s?\b"
_MOVE = re.compile(
    rf"{_LENGTH} (too )?(?:(?:far|further|farther|more|to|the) )*{_WAY}"
    rf"|{_WAY} (?:(?:it|the (?:{_BODY})|by|about|another) )*{_LENGTH}"
)
_FROM_AN_OBJECT = re.compile(r" (?:of|from) (?!there|where|that|here)")
_SENSE = r"\b(anti|counter)?[- ]?clockwise"
_ANGLE = rf"{_NUMBER} ?(?:°|deg(?:rees?)?\b)"
_TURN = re.compile(rf"{_ANGLE} ?(?:more |further )?{_SENSE}|{_SENSE} (?:by )?{_ANGLE}")
_ACT = re.compile(
    rf"(?<!the )\b({'|'.join(_ACTS)})\b(?! (?:the |your )?(?:{_BODY}|to)\b)(?! (?:by )?{_ANGLE})"
)
_OTHER = re.compile(r"\b(?:other|wrong|different)\b")
_DENIED = re.compile(
    r"(?:\b(?:not|never|avoid|without|instead of|rather than|dont)\b|\b\w+n't\b)"
    r".*?(?=[.,;:!?](?!\d)|\bbut\b|$)"
)


def read_correction(
    advice: str,
    frame: str,
    instruction: str = "",
    arms: Collection[str] = (),
    measured: Correction | None = None,
) -> Correction | None:
    """Lengths and angles come from the words alone, in the base frame `frame`.

    `measured` lends its arm, target and subgoal where the words leave no doubt about them.
    """
    typed = " ".join(unicodedata.normalize("NFKC", advice).lower().replace("\u2019", "'").split())
    typed = re.sub(r"\b(pick|put)( it)? (?:up|down)\b", r"\1\2", typed)
    said, known = _DENIED.sub("", typed), measured or Correction()
    act, first = _first_step(said, known.subgoal)
    move, turn = _move(first), _turn(first)
    target = _target(said, instruction, known.target, last=act in ("carry", "place"))
    doubted = said != typed or _OTHER.search(said)
    agrees = (move or turn or act or target) and target in (None, known.target) and not doubted
    named = (arm for arm in arms if re.search(rf"\b{re.escape(arm.lower())} (?:{_BODY})\b", said))
    correction = Correction(
        arm=next(named, None if re.search(rf"\bother (?:{_BODY})", said) else known.arm),
        target=target or (known.target if agrees else None),
        subgoal=act or (known.subgoal if agrees else None),
        frame=frame if move or turn else None,
        translation_m=move,
        rotation_rad=turn,
    )
    if len(arms) > 1 and correction.arm is None and (move or turn):
        raise InputError(f'say which arm is to move, as in "with the {next(iter(arms))} arm"')
    return None if correction in (Correction(), Correction(known.arm)) else correction


def spell(correction: Correction | None) -> str:
    """Each part of a correction, for the person whose words it was read from."""
    told = correction or Correction()
    degrees = math.degrees((told.rotation_rad or (0, 0, 0))[2])
    parts = {
        "arm": told.arm != "arm" and told.arm,
        "move": spell_offset(told.translation_m or (0, 0, 0)),
        "turn": degrees and f"{abs(degrees):.0f} degrees {'anti' * (degrees > 0)}clockwise",
        "step": told.subgoal,
        "target": told.target,
    }
    listed = "; ".join(f"{name}: {part}" for name, part in parts.items() if part)
    hint = "" if told.translation_m else ' No distance was read; write one as in "2 cm left".'
    beside = f"and a correction ({listed})" if listed else "alone"
    return f"The policy gets your words {beside}.{hint}"


def _first_step(said: str, measured: str | None) -> tuple[str | None, str]:
    """Its act, and the words before the next one. How far to lift is no correction of a grasp."""
    acts = [(_ACTS[it[1]], it.start()) for it in _ACT.finditer(said)]
    if not acts:
        return None, said
    act, start = acts[0]
    led = _MOVE.search(said, 0, start) or _TURN.search(said, 0, start)
    if led and act not in ("grasp", "press", measured):
        return act, said[:start]
    return act, said[: next((start for other, start in acts if other != act), None)]


def _move(said: str) -> Vector | None:
    """The last word on each axis counts. "2 cm too far left" asks for 2 cm right."""
    offset: dict[int, float] = {}
    for found in _MOVE.finditer(said):
        if _FROM_AN_OBJECT.match(said, found.end()) and not found[3]:
            continue
        number, unit = (found[1], found[2]) if found[1] else (found[6], found[7])
        metres = _count(number) * next(it for key, it in _METRES.items() if unit.startswith(key))
        if metres > MAX_MOVE_M:
            raise InputError(
                f'"{found[0]:.40}" is further than the {MAX_MOVE_M:g} m that advice may ask'
            )
        axis, sign = _WAYS[found[4] or found[5]]
        if found[3]:
            offset.setdefault(axis, -sign * metres)
        else:
            offset[axis] = sign * metres
    x, y, z = (round(offset.get(axis, 0.0), 4) + 0.0 for axis in range(3))
    return (x, y, z) if offset else None


def _turn(said: str) -> Vector | None:
    """About the base frame's z axis, as seen from above."""
    if not (found := _TURN.search(said)):
        return None
    if (degrees := _count(found[1] or found[4])) > MAX_TURN_DEGREES:
        raise InputError(f'"{found[0]:.40}" is more than a whole turn')
    return 0.0, 0.0, round(math.radians(degrees if found[2] or found[3] else -degrees), 4)


def _count(number: str) -> float:
    return _COUNTS.get(number) or float(number.replace(",", "."))


def _target(said: str, instruction: str, measured: str | None, *, last: bool) -> str | None:
    """The object named, in full where "the cup" can mean only one."""
    if named := mentions(said):
        thing = named[-1 if last else 0]
        if thing.quality is None and not _OTHER.search(said):
            for text in (measured or "", instruction):
                if len(alike := {it for it in mentions(text) if it.kind == thing.kind}) == 1:
                    return str(alike.pop())
        return str(thing)
    phrases = (
        list(takewhile(lambda word: not re.fullmatch(_AFTER_NOUN, word), words.split()))
        for words in re.findall(r"\bthe(?=((?: [^\W\d]+\b){1,3}))", said)
    )
    nouns = (" ".join(words) for words in phrases if words)
    things = [it for it in nouns if not re.search(rf"\b(?:{_BODY}|(?:{_PLACES})$)\b", it)]
    return things[-1 if last else 0] if things else None
