"""Groups failures into modes, by their step, their kind and their likeness."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roboretry.overview import words
from roboretry.overview.attempts import Attempt
from roboretry_core.failure import Outcome
from roboretry_core.wording import MISSES, spell_offset

_ALONG = 0.7
"""The cosine within which two corrections point the same way."""


@dataclass(frozen=True)
class Mode:
    number: int
    """From 1, the most common first."""
    name: str
    step: int | None
    members: tuple[Attempt, ...]
    typical: Attempt
    correction: str | None
    """What most of them have in common, such as "Misses by 2.0 cm too far left, in 14 of 17"."""


def kind_of(attempt: Attempt) -> str:
    found = attempt.diagnosis
    assert found.failure is not None
    return (found.progress and found.progress.way) or found.failure.category.value


def find_modes(attempts: Sequence[Attempt]) -> list[Mode]:
    failed = [it for it in attempts if it.outcome is Outcome.FAILURE]
    found = defaultdict(list)
    for it in failed:
        progress = it.diagnosis.progress
        found[(progress and progress.wrong_step, kind_of(it)) if it.failure else (None, "")].append(
            it
        )
    ordered = sorted(found.items(), key=lambda it: -len(it[1]))
    return [
        Mode(
            number,
            words.sentence(words.kind(kind)),
            step,
            tuple(members),
            members[0],
            _correction(members),
        )
        for number, ((step, kind), members) in enumerate(ordered, 1)
    ]


def _correction(members: Sequence[Attempt]) -> str | None:
    failures = [it.failure for it in members if it.failure]
    moves = np.array(
        [move for it in failures if it.correction and (move := it.correction.translation_m)]
    )
    if len(moves):
        ways = moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-9)
        agree = ways[:500] @ ways.T > _ALONG
        most = moves[agree[agree.sum(1).argmax()]]
        if 2 * len(most) > len(moves):
            usual = np.median(most, 0)
            # A part that is small beside the largest is mostly noise.
            usual[np.abs(usual) < np.abs(usual).max() / 3] = 0
            if spelled := spell_offset(-usual, MISSES):
                return (
                    f"The tool is {spelled}, in {len(most)} of {len(members)}. "
                    f"Aim {spell_offset(usual)}."
                )
    for advice, count in Counter(it.advice for it in failures if it.advice).most_common(1):
        if 2 * count > len(members):
            return f"{advice.rstrip('.')} (the advice in {count} of {len(members)})."
    return None
