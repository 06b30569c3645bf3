"""Reads what an instruction asks for, clause by clause."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby, pairwise

from roboretry_vision.vocabulary import Mention, mentions, words

_VERBS = {
    **dict.fromkeys(["push", "press", "tap", "poke"], "press"),
    **dict.fromkeys(["pick", "grasp", "grab", "lift", "take"], "lift"),
    **dict.fromkeys(["put", "place", "stack"], "place"),
    **dict.fromkeys(["turn", "twist", "rotate", "unscrew"], "turn"),
    **dict.fromkeys(["open", "pull"], "open"),
    **dict.fromkeys(["close", "shut"], "close"),
}


@dataclass(frozen=True)
class Clause:
    text: str
    verb: str | None
    """"press", or what follows a grasp: "lift", "place", "turn", "open" or "close"."""
    target: Mention | None
    destination: Mention | None
    """The next object that it names."""
    arm: str | None
    """The word before "arm"."""


def read_steps(instruction: str) -> list[Clause]:
    """One clause for each part between the words "then"."""
    clauses = []
    for is_then, group in groupby(words(instruction), "then".__eq__):
        if not is_then:
            said = list(group)
            named = iter(mentions(text := " ".join(said)))
            verb = next((_VERBS[word] for word in said if word in _VERBS), None)
            arms = (one for one, other in pairwise(said) if other == "arm" and one != "the")
            clauses.append(
                Clause(text, verb, next(named, None), next(named, None), next(arms, None))
            )
    return clauses
