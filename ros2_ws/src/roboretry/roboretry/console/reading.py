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

from roboretry.console.moves import ACTS, AFTER_NOUN, BODY, Move, read_move
from roboretry_core.errors import InputError
from roboretry_core.failure import Correction
from roboretry_core.wording import spell_offset
from roboretry_vision.vocabulary import mentions

_PLACES = "left|right|cent(?:re|er)|middle|edge|side|top|bottom|way|time|same|robot"
_ACT = re.compile(
    rf"(?<!the )\b({'|'.join(ACTS)})\b(?! (?:the |your )?(?:(?:left |right )?(?:{BODY})|to)\b)"
    r"(?![^.,;]*clockwise)"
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
    typed = _plain(advice)
    said, known, move = _DENIED.sub("", typed), measured or Correction(), read_move(typed)
    moves = bool(move.translation_m or move.rotation_rad)
    act = ACTS[found[1]] if (found := _ACT.search(said)) else None
    target = _target(said, instruction, known.target, last=act in ("carry", "place"))
    doubted = said != typed or _OTHER.search(said)
    agrees = (moves or act or target) and target in (None, known.target) and not doubted
    correction = Correction(
        arm=_arm(move, said, arms, known.arm),
        target=target or (known.target if agrees else None),
        subgoal=act or (known.subgoal if agrees else None),
        frame=frame if moves else None,
        translation_m=move.translation_m,
        rotation_rad=move.rotation_rad,
    )
    if moves and correction.arm is None and (len(arms) > 1 or move.arms or move.idle_arms):
        raise InputError(
            f'say which arm is to move, as in "with the {next(iter(arms))} arm"'
            if len(arms) > 1
            else "this robot has one arm, so name none"
        )
    return None if correction in (Correction(), Correction(known.arm)) else correction


def spell(correction: Correction | None, advice: str) -> str:
    """Each part of a correction, for the person from whose `advice` it was read."""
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
    gets = f"The policy gets your words {f'and a correction ({listed})' if listed else 'alone'}."
    if told.translation_m or told.rotation_rad:
        return gets
    unclear = read_move(_plain(advice)).unclear
    why = f', since "{unclear:.80}" was not understood' if unclear else ""
    return f'{gets} No move was read{why}; write one as in "Aim 2 cm left".'


def _plain(advice: str) -> str:
    # Normalising would join the digits of "1½" into eleven halves.
    apart = "".join(f" {it}" if unicodedata.category(it) == "No" else it for it in advice)
    text = unicodedata.normalize("NFKC", apart).lower().translate({0x2019: "'", 0x2044: "/"})
    return re.sub(r"\b(pick|put)( it)? (?:up|down)\b", r"\1\2", " ".join(text.split()))


def _arm(move: Move, said: str, arms: Collection[str], measured: str | None) -> str | None:
    """The one arm that is named to act, or else the measured one if no word rules it out."""
    if move.arms:
        named = [arm for arm in arms if move.arms - move.idle_arms == {arm.lower()}]
        return next(iter(named), None)
    ruled_out = (measured or "").lower() in move.idle_arms
    return None if ruled_out or re.search(rf"\bother (?:{BODY})", said) else measured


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
        list(takewhile(lambda word: not re.fullmatch(AFTER_NOUN, word), words.split()))
        for words in re.findall(r"\bthe(?=((?: [^\W\d]+\b){1,3}))", said)
    )
    nouns = (" ".join(words) for words in phrases if words)
    things = [it for it in nouns if not re.search(rf"\b(?:{BODY}|(?:{_PLACES})$)\b", it)]
    return things[-1 if last else 0] if things else None
