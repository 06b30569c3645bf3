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
_PREPOSITIONS = frozenset(
    [
        "in",
        "into",
        "inside",
        "on",
        "onto",
        "to",
        "towards",
        "off",
        "from",
        "out",
        "under",
        "over",
        "beside",
        "with",
    ]
)


@dataclass(frozen=True)
class Clause:
    text: str
    verb: str | None
    """"press", or what follows a grasp: "lift", "place", "turn", "open" or "close"."""
    target: Mention | None
    """None if the verb's object is no thing that the detector knows."""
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
            target = None if _has_unknown_object(said) else next(named, None)
            verb = next((_VERBS[word] for word in said if word in _VERBS), None)
            arms = (one for one, other in pairwise(said) if other == "arm" and one != "the")
            clauses.append(Clause(text, verb, target, next(named, None), next(arms, None)))
    return clauses


def _has_unknown_object(said: list[str]) -> bool:
    """As in "put the brick in the box". A preposition next to its verb is part of that."""
    verb = next((at for at, word in enumerate(said) if word in _VERBS), len(said))
    places = (at for at in range(verb + 2, len(said)) if said[at] in _PREPOSITIONS)
    return not mentions(" ".join(said[: next(places, len(said))]))
