"""What an instruction asks of the tool."""

from __future__ import annotations

from dataclasses import dataclass

from roboretry_vision.vocabulary import Mention, mentions, words

_VERBS = {
    **dict.fromkeys(["push", "press", "tap", "poke"], "press"),
    **dict.fromkeys(["pick", "grasp", "grab", "lift", "take", "put", "place", "stack"], "grasp"),
}


@dataclass(frozen=True)
class Intent:
    verb: str | None
    """"press", "grasp", or None if the instruction says neither."""
    target: Mention | None
    destination: Mention | None

    @classmethod
    def of(cls, instruction: str) -> Intent:
        verb = next((_VERBS[word] for word in words(instruction) if word in _VERBS), None)
        named = iter(mentions(instruction))
        return cls(verb, next(named, None), next(named, None))
