"""Says one correction in many ways, for the text encoder and the policy to learn from."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from random import Random

from roboretry_core.failure import Correction
from roboretry_core.wording import MISSES, SMALLEST_DEGREES, SMALLEST_M, in_a_row

_WAYS = (
    (("forward", "forwards", "ahead", "away from the base"), ("back", "backward", "backwards")),
    (("left", "to the left", "leftward"), ("right", "to the right", "rightward")),
    (("up", "higher", "upward", "upwards"), ("down", "lower", "downward", "deeper")),
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ACTS = {
    "grasp": ("grasp the {}", "grab the {}", "close on the {}", "take hold of the {}"),
    "press": ("press the {}", "push the {}", "press down on the {}"),
    "lift": ("lift the {}", "raise the {}", "lift up the {}"),
    "carry": ("carry it to the {}", "bring it to the {}"),
    "place": ("place it on the {}", "set it down on the {}", "put it on the {}"),
    "release": ("release the {}", "let go of the {}"),
}


@dataclass(frozen=True)
class Phrasings:
    """Frames of sentences. `{}` is a list of parts, and a part has a `{size}` and a `{way}`."""

    moves: tuple[str, ...]
    misses: tuple[str, ...]
    """These say where the tool was, which is the opposite of the move."""
    parts: tuple[str, ...]
    turns: tuple[str, ...]
    arms: tuple[str, ...]


TRAINED = Phrasings(
    moves=(
        *("aim {} from there", "aim {}", "move {}", "go {}", "shift the gripper {}", "{}"),
        *("next time move the hand {}", "the tool should be {}", "you need to reach {}"),
        *("try again {}", "adjust the position {}", "please correct it {} first"),
    ),
    misses=(
        *("the gripper closed {}", "it was {}", "the hand came down {}", "you were {}"),
        *("the tool stopped {} last time", "the gripper pressed {} for it"),
    ),
    parts=("{size} {way}", "{way} by {size}", "{way} {size}", "{size} further {way}"),
    turns=("turn the wrist {size} {way}", "rotate {way} by {size}", "twist the hand {way} {size}"),
    arms=("with the {arm} arm, {}", "{arm} arm: {}", "{}, using the {arm} hand"),
)
HELD_OUT = Phrasings(
    moves=("nudge the fingers {} this time", "it should go {} instead", "a better spot lies {}"),
    misses=("the fingers ended up {}", "that attempt landed {}"),
    parts=("{size} more {way}", "{way} by another {size}"),
    turns=("spin the gripper {size} {way}", "give it a {way} turn of {size}"),
    arms=("for the {arm} arm, {}",),
)
"""No network is trained on these. They test whether it reads, or only knows our sentences."""


def as_said(correction: Correction) -> Correction:
    """Without the amounts that are too small for advice to name."""
    x, y, z = (it * (abs(it) >= SMALLEST_M) for it in correction.translation_m or (0, 0, 0))
    turn = (correction.rotation_rad or (0, 0, 0))[2]
    turns = abs(round(math.degrees(turn))) >= SMALLEST_DEGREES
    return replace(
        correction,
        translation_m=(x, y, z) if x or y or z else None,
        rotation_rad=(0, 0, turn) if turns else None,
    )


def phrase(
    correction: Correction, rng: Random, phrasings: Phrasings = TRAINED, *, sizes: bool = True
) -> str:
    said, clauses = as_said(correction), []
    if said.translation_m:
        missed, frame = rng.random() < 0.2, rng.choice(phrasings.parts)
        parts = [
            f"{_length(abs(it), rng, sizes)} {MISSES[axis][bool(it > 0)]}"
            if missed
            else _part(
                frame, _length(abs(it), rng, sizes), rng.choice(_WAYS[axis][bool(it < 0)]), sizes
            )
            for axis, it in enumerate(said.translation_m)
            if it
        ]
        rng.shuffle(parts)
        listed = in_a_row(parts, rng.choice([" and ", " and ", ", ", ", then "]))
        clauses.append(rng.choice(phrasings.misses if missed else phrasings.moves).format(listed))
    if said.rotation_rad:
        degrees = round(math.degrees(said.rotation_rad[2]))
        way = rng.choice(["anti", "counter", "counter-"]) * (degrees > 0) + "clockwise"
        size = f"{abs(degrees)}{rng.choice([' degrees', ' degrees', '°', ' deg'])}" * sizes
        turn = _part(rng.choice(phrasings.turns), size, way, sizes)
        clauses.insert(rng.randint(0, len(clauses)), turn)
    act = rng.choice(_ACTS.get(said.subgoal or "", (f"{said.subgoal or 'go to'} the {{}}",)))
    place = len(clauses) if rng.random() < 0.75 else 0
    clauses.insert(place, act.replace("{}", said.target or "object"))
    text = rng.choice([", and ", ". ", ", then ", "; "]).join(clauses)
    if said.arm not in (None, "arm"):
        text = rng.choice(phrasings.arms).format(text, arm=said.arm)
    return " ".join(text.split()) + rng.choice([".", ".", ""])


def _part(frame: str, size: str, way: str, sized: bool) -> str:
    if not sized:
        frame = "{size} {way}" if frame.startswith("{way}") else frame.replace(" by ", " ")
    return frame.format(size=size, way=way)


def _length(metres: float, rng: Random, sized: bool) -> str:
    if not sized:
        return rng.choice(["", "", "a little", "slightly", "a bit"])
    cm, hedge = round(100 * metres, 1), rng.choice(["", "", "", "about ", "roughly "])
    forms = [f"{cm:.1f} cm", f"{cm:g} cm", f"{cm:g}cm", f"{10 * cm:.0f} mm", f"{10 * cm:.0f} mm"]
    forms += [f"{cm:g} centimet{rng.choice(['res', 'ers'])}"]
    forms += [f"{10 * cm:.0f} millimet{rng.choice(['res', 'ers'])}"]
    if cm in range(1, len(_NUMBERS) + 1):
        unit = rng.choice(["cm", f"centimet{rng.choice(['re', 'er'])}{'s' * (cm > 1)}"])
        forms += [f"{_NUMBERS[int(cm) - 1]} {unit}"] * 3
    return hedge + rng.choice(forms)
