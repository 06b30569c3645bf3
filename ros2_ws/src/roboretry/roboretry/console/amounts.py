"""Lengths and angles as people type them in English, such as "1 1/2 inches" or "twenty five mm"."""

from __future__ import annotations

import math
import re

from roboretry_core.errors import InputError

MAX_MOVE_M = 1.0
MAX_TURN_DEGREES = 360

_UNITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = (
    *("ten", "eleven", "twelve", "thirteen", "fourteen"),
    *("fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: count for count, word in enumerate((*_UNITS, *_TEENS), 1)}
_WORDS |= {word: 10 * count for count, word in enumerate(_TENS, 2)}
_PHRASES = {"half an": 0.5, "half a": 0.5, "a quarter of an": 0.25, "an": 1.0, "a": 1.0}
_METRES = {"mm": 0.001, "millim": 0.001, "cm": 0.01, "centim": 0.01, "inch": 0.0254, "m": 1.0}

_IN_WORDS = f"(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_UNITS)})|{'|'.join(_WORDS)}"
_FRACTION = r"(?:\d{1,3} )?[1-9]/(?:16|[2-9])"
# "1,000" is a thousand to some and one to others, so it is not read.
_DECIMAL = r"\d+(?:\.\d+|,\d\d?)?|\.\d+"
_NUMBER = rf"{_FRACTION}|(?:\d+|{_IN_WORDS}) and a half|{_DECIMAL}|{_IN_WORDS}|{'|'.join(_PHRASES)}"
_LENGTH = r"mm|cm|m|(?:milli|centi)?met(?:re|er)s?|inch(?:es)?"

AMOUNT = re.compile(
    rf"(?<![\w./-])(?<!\d,)(?P<number>{_NUMBER})(?:(?<=\d)| )"
    rf"(?:(?P<length>{_LENGTH})\b|°|deg(?:rees?)?\b)"
)
"""In lower-case text. Without the group `length` it is an angle."""


def size(amount: re.Match[str]) -> float:
    """In metres or radians. Raises `InputError` if it is more than advice may ask."""
    count = _count(amount["number"])
    if not (unit := amount["length"]):
        if count > MAX_TURN_DEGREES:
            raise InputError(f'"{amount[0]:.40}" is more than a whole turn')
        return math.radians(count)
    metres = count * next(it for name, it in _METRES.items() if unit.startswith(name))
    if metres > MAX_MOVE_M:
        raise InputError(
            f'"{amount[0]:.40}" is further than the {MAX_MOVE_M:g} m that advice may ask'
        )
    return metres


def _count(number: str) -> float:
    if number in _PHRASES:
        return _PHRASES[number]
    total = 0.0
    for part in re.split("[ -]", number.replace("and a half", "1/2")):
        above, _, below = part.replace(",", ".").partition("/")
        total += _WORDS.get(part) or float(above) / float(below or 1)
    return total
