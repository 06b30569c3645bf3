"""Intervals for a success rate and for a difference, where outcomes may be unknown or misjudged.

Attempts get random weights (the Bayesian bootstrap), and one more attempt is added whose outcome is
unknown. Each end of an interval takes every unknown outcome at its worst. With known outcomes that
is Clopper and Pearson's interval, and a difference agrees with Fisher's or McNemar's exact test.
A judged outcome counts by the chance that it is right, after Rogan and Gladen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats

_DRAWS = 20_000


class Judge(NamedTuple):
    """How often a source of verdicts was right, where the truth was known."""

    name: str
    successes: int
    called_success: int
    failures: int
    called_failure: int


class Trial(NamedTuple):
    """One attempt. True is a success, and None is no word."""

    known: bool | None = None
    """By a person, or by the task's own check."""
    judged: bool | None = None
    judge: Judge | None = None


class Estimate(NamedTuple):
    value: float | None
    """The plain share among attempts that have an outcome; None if there is none."""
    low: float
    high: float


Pair = tuple[Trial | None, Trial | None]
"""The attempts of two groups at one scene. None where a group did not try it."""
_Errors = Mapping[Judge, tuple[Floats, Floats]]


def rate(trials: Sequence[Trial], level: float = 0.95) -> Estimate:
    rng = np.random.default_rng(0)
    weights = {trial: rng.gamma(count, size=_DRAWS) for trial, count in _counts(trials).items()}
    low, high = _bounds(weights, rng.exponential(size=_DRAWS), _errors(trials, rng), rng)
    return _estimate(_share(trials), low, high, level)


def difference(pairs: Sequence[Pair], level: float = 0.95) -> Estimate:
    """The first group's rate less the second's. A judge errs alike in both."""
    rng = np.random.default_rng(0)
    sides: list[dict[Trial, Floats]] = [{}, {}]
    for pair, count in sorted(Counter(pairs).items(), key=repr):
        weight = rng.gamma(count, size=_DRAWS)
        for side, trial in zip(sides, pair, strict=True):
            if trial is not None:
                side[trial] = side.get(trial, 0.0) + weight
    extras = rng.exponential(size=(2, _DRAWS))
    if any(None not in pair for pair in pairs):
        extras[1] = extras[0]
    errors = _errors([*sides[0], *sides[1]], rng)
    first, second = (_bounds(*each, errors, rng) for each in zip(sides, extras, strict=True))
    one, other = (_share([it for pair in pairs if (it := pair[at])]) for at in (0, 1))
    value = None if one is None or other is None else one - other
    return _estimate(value, first[0] - second[1], first[1] - second[0], level)


def _counts(trials: Sequence[Trial]) -> dict[Trial, int]:
    """In an order of their own, so that the attempts' order changes no draw."""
    return dict(sorted(Counter(trials).items(), key=repr))


def _share(trials: Sequence[Trial]) -> float | None:
    said = [it.judged if it.known is None else it.known for it in trials]
    count = len(said) - said.count(None)
    return said.count(True) / count if count else None


def _errors(trials: Sequence[Trial], rng: np.random.Generator) -> _Errors:
    """Draws of each judge's sensitivity and specificity."""

    def right(hits: int, tries: int) -> Floats:
        return rng.beta(hits + 0.5, tries - hits + 0.5, _DRAWS)

    return {
        it: (right(it.called_success, it.successes), right(it.called_failure, it.failures))
        for it in sorted({trial.judge for trial in trials if trial.judge})
    }


def _bounds(
    weights: Mapping[Trial, Floats], extra: Floats, errors: _Errors, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws of a group's rate, with unknown outcomes as failures and as successes."""
    zero = np.zeros(_DRAWS)
    successes = sum((weight for it, weight in weights.items() if it.known), zero)
    for judge, error in errors.items():
        own = {(it.judged, it.known): weight for it, weight in weights.items() if it.judge == judge}
        if not own:
            continue
        called = sum((weight for (said, _), weight in own.items() if said), zero)
        chances = _chances(called / sum(own.values(), zero), *error, rng)
        for said, chance in zip((False, True), chances, strict=True):
            # Labels correct each verdict apart, so it does not matter which kind people checked.
            before = rng.gamma(max(min(judge.successes, judge.failures), 1), size=_DRAWS)
            good, bad = own.get((said, True), zero), own.get((said, False), zero)
            successes = successes + own.get((said, None), zero) * (
                (before * chance + good) / (before + good + bad)
            )
    total = sum(weights.values(), extra)
    return successes / total, (successes + weights.get(Trial(), zero) + extra) / total


def _chances(
    called: Floats, sensitivity: Floats, specificity: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """That an attempt succeeded if it was called a failure, and if it was called a success."""
    skill = sensitivity + specificity - 1
    true = np.clip((called + specificity - 1) / np.maximum(skill, 1e-9), 0, 1)
    true = np.where(skill > 0, true, rng.random(_DRAWS))
    missed, found = true * (1 - sensitivity), true * sensitivity
    return (
        missed / (missed + (1 - true) * specificity + 1e-12),
        found / (found + (1 - true) * (1 - specificity) + 1e-12),
    )


def _estimate(value: float | None, low: Floats, high: Floats, level: float) -> Estimate:
    quantiles = np.quantile(low, (1 - level) / 2), np.quantile(high, (1 + level) / 2)
    ends = [round(float(it), 3) + 0.0 for it in quantiles] + ([] if value is None else [value])
    return Estimate(value, min(ends), max(ends))
