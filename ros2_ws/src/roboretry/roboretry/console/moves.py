"""Reads the move that advice asks for, but only if every clause of it is understood.

One unknown word can reverse a sentence ("it was 2 cm off to the left"), so nothing is skipped: a
clause must match one of the forms below from its first word to its last.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from roboretry.console.amounts import AMOUNT, size
from roboretry_core.failure import Vector

YAW = 3
WAYS = {
    **dict.fromkeys(["forward", "forwards", "ahead"], (0, 1)),
    **dict.fromkeys(["backward", "backwards", "back"], (0, -1)),
    "left": (1, 1),
    "right": (1, -1),
    **dict.fromkeys(["upward", "upwards", "up", "higher", "high", "raise"], (2, 1)),
    **dict.fromkeys(["downward", "downwards", "down", "lower", "low", "deeper"], (2, -1)),
    "anticlockwise": (YAW, 1),
    "clockwise": (YAW, -1),
}
"""Each one's axis of the base frame, and its sign. A turn is as seen from above."""
ACTS = {
    **dict.fromkeys(["grasp", "grab", "grip", "pick", "take"], "grasp"),
    **dict.fromkeys(["press", "push", "poke"], "press"),
    **dict.fromkeys(["place", "put"], "place"),
    **dict.fromkeys(["release", "let go"], "release"),
    **{act: act for act in ("lift", "carry", "turn", "open", "close", "pull", "unscrew")},
}
BODY = "gripper|wrist|hand|fingers?|arm|tool"
AFTER_NOUN = (
    "a|again|and|at|before|by|first|for|from|further|in|instead|less|more|of|on|onto|or|so|then|to"
    r"|towards?|until|with|later|sooner|earlier|\w+ly|" + "|".join(WAYS.keys() - {"left", "right"})
)
"""Words that are no part of an object's name."""

# In a clause, each length is replaced by L, each angle by A and a named arm by ARM.
_ARM = re.compile(rf"\b(?:(?:the|your) (?!other )|(?=left |right ))(\w+) (?:{BODY})\b")
_HAND = rf"(?:ARM|(?:the |your )(?:{BODY}))"
_NAME = rf"(?!(?:{AFTER_NOUN}|not|no|too|off|away|other|{BODY})\b)[a-z]+"
_THING = rf"(?:it|the(?: {_NAME}){{0,2}} (?!left\b|right\b){_NAME})"
_WAY = "(?:" + "|".join(it for it, (axis, _) in WAYS.items() if axis != YAW) + ")"
_SENSE = "(?:anti)?clockwise"
_BY = "(?: by)?(?: about| another)?"
_MORE = "(?: further| farther| more)?"

_SHIFT = rf"(?:{_BY} L{_MORE}(?: to the)? {_WAY}|{_MORE}(?: to the)? {_WAY}{_BY} L)"
_TWIST = rf"(?:{_BY} A{_MORE} {_SENSE}|{_MORE} {_SENSE}{_BY} A)"
_COMMAND = re.compile(
    rf"(?P<verb> (?:aim|move|go|shift|reach)(?: it| {_HAND})?)?{_SHIFT}{{1,3}}"
    r"(?: from (?:there|here))?"
    rf"|(?P<turn> (?:turn|rotate|twist)(?: it| {_HAND})?)?{_TWIST}"
    rf"|(?P<height> (?:raise|lower))(?: it| {_HAND})?{_BY} L"
)
_WHO = rf"(?: (?:it|you|that|the robot|{_HAND}))"
_DID = "(?: (?:was|were|is|are|went|aimed|closed|grasped|stopped|landed|turned|rotated))"
_TOO = rf" too(?: far)?(?: to the)? (?:{_WAY}|{_SENSE})"
_COMPLAINT = re.compile(
    rf"(?:{_WHO}?{_DID})?(?:(?: about)? [LA]{_TOO}(?: of {_THING})?|{_TOO} by(?: about)? [LA])"
    rf"|{_WHO}? missed(?: {_THING})? by(?: about)? L to the (?:left|right)"
    rf"|{_WHO}? (?:turned|rotated)(?: about)? A (?:{_SENSE} too far|too far {_SENSE})"
)
_MANNER = r"(?: (?:again|first|later|sooner|earlier|(?:more )?(?:gently|firmly|slowly|carefully)))?"
_STEP = re.compile(
    rf" (?P<act>{'|'.join(ACTS)}|go to|go for)(?: {_THING})?(?: (?:on|onto|in|into|to) {_THING})?"
    rf"{_MANNER}(?P<shift>{_SHIFT})?"
)
_REMARK = re.compile(rf"| try again|{_WHO} missed(?: {_THING})?| (?:open|close) {_HAND}{_MANNER}")
_STILL = re.compile(r" (?:keep|hold|leave) (?:ARM|the other arm) (?:still|where it is)")
_DENIAL = re.compile(r" (?:don't|dont|do not|never|not|instead of|rather than)\b")
_FILLER = re.compile(
    r"^(?: (?:please|just|now|next time|this time|you should|try to|(?:with|use|using) ARM)\b)+"
    r"|(?: (?:please|instead|next time|this time|with ARM))$"
)
_BREAK = re.compile(r"[.,;:!]|\b(?:and|but|so|(then))\b|(?=\binstead of\b|\brather than\b)")
_PLACING = ("grasp", "grab", "grip", "pick", "press", "poke", "place", "put", "release")
"""With these a distance says where. With "lift" or "push" it may say how far."""


@dataclass
class Move:
    """In the base frame. Neither part is given if some words are `unclear`."""

    translation_m: Vector | None = None
    rotation_rad: Vector | None = None
    arms: set[str] = field(default_factory=set)
    """Those that are named to act."""
    idle_arms: set[str] = field(default_factory=set)
    """Those that are named to stay as they are."""
    unclear: str | None = None
    """The first clause that was not understood, or that contradicts another."""


@dataclass(frozen=True)
class _Clause:
    typed: str
    form: str
    """With L, A and ARM in place, no filler and a space before each word."""
    sizes: list[float]
    arms: set[str]
    denied: bool
    after_then: bool


def read_move(text: str) -> Move:
    """`text` is in lower case, with single spaces."""
    move, reader = Move(), _Reader()
    for clause in _clauses(text):
        idle = clause.denied or _STILL.fullmatch(clause.form)
        (move.idle_arms if idle else move.arms).update(clause.arms)
        if not reader.take(clause) or len(move.arms) > 1 or move.arms & move.idle_arms:
            move.unclear = move.unclear or clause.typed
    if move.unclear is None:
        offsets = reader.missed | reader.asked
        x, y, z, yaw = (round(offsets.get(axis, 0.0), 4) + 0.0 for axis in range(4))
        move.translation_m = (x, y, z) if offsets.keys() - {YAW} else None
        move.rotation_rad = (0.0, 0.0, yaw) if YAW in offsets else None
    return move


class _Reader:
    """Adds up the clauses, in order. Offsets are metres or radians, by axis."""

    def __init__(self) -> None:
        self.asked: dict[int, float] = {}
        self.missed: dict[int, float] = {}
        """What would undo each miss that was described."""
        self._commanding = True
        """Whether a bare "1 cm left" is a command. After a complaint it may go on complaining."""
        self._stepped = self._later = False

    def take(self, clause: _Clause) -> bool:
        """Whether it is understood, and agrees with those before it."""
        form = clause.form
        self._later |= self._stepped and clause.after_then
        if clause.denied:
            self._commanding = False
            named = re.fullmatch(f" (?:ARM|{_THING})", form)
            return bool(named or _COMMAND.fullmatch(form) or _STEP.fullmatch(form))
        if command := _COMMAND.fullmatch(form):
            return self._command(clause, command)
        if _COMPLAINT.fullmatch(form):
            self._commanding = False
            return self._add(self.missed, form, [-it for it in clause.sizes])
        if _REMARK.fullmatch(form) or _STILL.fullmatch(form):
            self._commanding &= not form
            return True
        if step := _STEP.fullmatch(form):
            return self._step(clause, step)
        return False

    def _command(self, clause: _Clause, command: re.Match[str]) -> bool:
        if self._later:
            return True  # It is a later step, and so no correction of the one that failed.
        verb = command["verb"] or command["turn"] or command["height"]
        # "Grasp it and move 10 cm up" may mean before the grasp or after it.
        if (not verb and not self._commanding) or (verb and self._stepped and "aim" not in verb):
            return False
        self._commanding = True
        return self._add(self.asked, clause.form, clause.sizes)

    def _step(self, clause: _Clause, step: re.Match[str]) -> bool:
        first, placing = not self._stepped, step["act"] in _PLACING
        self._stepped, self._commanding = True, placing
        if not (shift := step["shift"]):
            return True
        if not first:
            return self._later or not placing
        if placing or re.search("further|farther|more|higher|lower|deeper", shift):
            return self._add(self.asked, shift, clause.sizes)
        return bool(self.asked)

    def _add(self, offsets: dict[int, float], form: str, sizes: list[float]) -> bool:
        # An object's name may hold a direction, as "the left tap" does.
        words = re.sub(f" (?:of|missed) {_THING}", "", form).split()
        ways = [WAYS[word] for word in words if word in WAYS]
        turns = [word == "A" for word in words if word in ("L", "A")]
        if [axis == YAW for axis, _ in ways] != turns:
            return False
        for (axis, sign), amount in zip(ways, sizes, strict=True):
            if axis in offsets:
                return False
            offsets[axis] = sign * amount
        return all(self.asked.get(axis, 0) * it >= 0 for axis, it in self.missed.items())


def _clauses(text: str) -> Iterator[_Clause]:
    text = re.sub(r"\b(?:anti|counter)[- ]?clockwise", "anticlockwise", text)
    # Blanked first, since an amount may hold a comma, a point or "and".
    blanked = AMOUNT.sub(lambda it: "#" * len(it[0]), text) + "."
    start, then = 0, False
    for found in _BREAK.finditer(blanked):
        if typed := text[start : found.start()].strip():
            yield _clause(typed, then)
            then = False
        start, then = found.end(), then or bool(found[1])


def _clause(typed: str, after_then: bool) -> _Clause:
    form = AMOUNT.sub(lambda it: "L" if it["length"] else "A", typed)
    arms = set(_ARM.findall(form))
    form = _FILLER.sub("", " " + _ARM.sub("ARM", form))
    denial = _DENIAL.match(form)
    form = form[denial.end() :] if denial else form
    sizes = [size(it) for it in AMOUNT.finditer(typed)]
    return _Clause(typed, form, sizes, arms, bool(denial), after_then)
