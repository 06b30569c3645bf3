"""Each group's success rate, and what the data can say of each pair of groups."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kite_monitor.monitor import Source
from roboretry.overview import intervals
from roboretry.overview.attempts import PERSON, TASK_MODEL, Attempt
from roboretry.overview.intervals import Judge, Trial
from roboretry_core.failure import Outcome

MAX_COMPARED = 12
"""Groups. More are given their rates, but no pair is compared."""
_UNMEASURED = 10, 8, 10, 8
"""A judge whose error nobody measured is taken as right in 8 of 10 trials of each kind."""
_OURS = {"by the task model": Source.MEASUREMENT, "by the VLM": Source.MODEL}
"""How a run's reason ends if its recorded verdict was our own."""
_NEARER = 0.25
"""Two first pictures show one scene if the next most alike is this much further off, squared."""
_MAX_PICTURED = 5000


@dataclass(frozen=True)
class Group:
    name: str
    attempts: int
    successes: int
    failures: int
    unknown: int
    errors: int
    """These are in no rate."""
    success_rate: float | None
    """Among the attempts that have an outcome. None unless at least half have."""
    interval: tuple[float, float]
    """At 95%. It holds however the unknown outcomes fell, and allows for wrong verdicts."""
    judged: int
    """How many outcomes are our own verdicts, with no label or recorded one behind them."""
    judges: tuple[dict[str, Any], ...]
    """Where those come from, and how often each source is taken to be right."""
    notes: tuple[str, ...]
    """What the rate rests on, in sentences."""

    @property
    def words(self) -> str:
        if self.success_rate is None and (self.successes or self.failures):
            return (
                f"too few outcomes are known for a rate: {self.successes} succeeded, "
                f"{self.failures} failed and {self.unknown} are unknown."
            )
        if self.success_rate is None:
            return "no outcome is known." if self.attempts else "no attempt could be read."
        low, high = self.interval
        return (
            f"{self.successes} of {self.successes + self.failures} succeeded: "
            f"{self.success_rate:.0%} (95% interval {low:.0%} to {high:.0%})."
        )


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    difference: float | None
    """The first's success rate less the second's, of first attempts."""
    interval: tuple[float, float]
    """The intervals of all of a report's pairs hold together, at 95%."""
    paired: int
    """How many scenes both groups tried."""
    better: str | None
    """None if the data cannot tell them apart."""
    words: str


def trial_of(attempt: Attempt) -> Trial:
    summary, decided = attempt.summary, (Outcome.SUCCESS, Outcome.FAILURE)
    if attempt.outcome not in decided:
        return Trial()
    source = summary.decided_by
    if source is Source.VERDICT:
        source = next((it for by, it in _OURS.items() if summary.reason.endswith(by)), source)
    trusted = attempt.decided_by == PERSON or source is Source.VERDICT
    known = attempt.outcome is Outcome.SUCCESS if trusted else None
    if summary.outcome not in decided or source in (None, Source.VERDICT):
        return Trial(known)
    if source is Source.MODEL:
        judge = Judge("a vision-language model", *_UNMEASURED)
    elif summary.progress:
        judge = summary.progress.judge
    else:
        judge = Judge("the sensors", *_UNMEASURED)
    return Trial(known, summary.outcome is Outcome.SUCCESS, judge)


def group_of(name: str, attempts: Sequence[Attempt]) -> Group:
    counts = Counter(it.outcome for it in attempts)
    trials = [trial_of(it) for it in attempts if it.outcome is not Outcome.ERROR]
    rate = intervals.rate(trials)
    judges = Counter(it.judge for it in trials if it.judge and it.known is None)
    unknown, notes = counts[Outcome.UNKNOWN], []
    rated = 2 * unknown <= len(trials)
    for judge, count in judges.items():
        allows = (
            f"which rightly judged {judge.called_success} of {judge.successes} left-out successes "
            f"and {judge.called_failure} of {judge.failures} cut-off ones"
            if judge.name == TASK_MODEL
            else "whose error is not measured and is taken as 1 in 5"
        )
        notes.append(
            f"{count} of the outcomes rest on our own verdict, from {judge.name}, {allows}."
            + " The interval allows for that error." * rated
        )
    if unknown and rated:
        notes.append(f"Unknown outcomes: {unknown}. The interval holds whichever way they fell.")
    if errors := counts[Outcome.ERROR]:
        notes.append(f"Left out, for an error that is not the policy's: {errors}.")
    if len(firsts := _firsts(attempts)) < len(trials):
        won = sum(it.outcome is Outcome.SUCCESS for it in firsts)
        notes.append(f"Retries are counted. Of first attempts, {won} of {len(firsts)} succeeded.")
    return Group(
        name,
        len(attempts),
        successes=counts[Outcome.SUCCESS],
        failures=counts[Outcome.FAILURE],
        unknown=unknown,
        errors=errors,
        success_rate=rate.value if rated else None,
        interval=(rate.low, rate.high),
        judged=judges.total(),
        judges=tuple(it._asdict() for it in judges),
        notes=tuple(notes),
    )


def compare(groups: Mapping[str, Sequence[Attempt]]) -> list[Comparison]:
    """By first attempts, since a retry follows only a failure."""
    if len(groups) > MAX_COMPARED:
        return []
    pairs = list(itertools.combinations(groups, 2))
    found = []
    for names in pairs:
        one, other = (_firsts(groups[name]) for name in names)
        shared = shared_scenes(one, other)
        first, second = ([trial_of(it) for it in side] for side in (one, other))
        trials: list[intervals.Pair] = [
            (trial, second[shared[at]] if at in shared else None) for at, trial in enumerate(first)
        ]
        taken = set(shared.values())
        trials += [(None, trial) for at, trial in enumerate(second) if at not in taken]
        value, low, high = intervals.difference(trials, 1 - 0.05 / len(pairs))
        better = names[0] if low > 0 else names[1] if high < 0 else None
        words = _words(names, better, value, (low, high))
        if value is not None:
            words += f" They are paired on {len(shared)} shared scenes." * (len(shared) > 1)
            retried = any(it.summary.index for name in names for it in groups[name])
            words += " Only first attempts are compared." * retried
        found.append(Comparison(*names, value, (low, high), len(shared), better, words))
    return found


def shared_scenes(one: Sequence[Attempt], other: Sequence[Attempt]) -> dict[int, int]:
    """Places in `other`, by places in `one`: by label or seed, or else by their first pictures.

    No outcome has a say in the pairing, so a wrong pair costs precision and biases nothing.
    """

    def scene(attempt: Attempt) -> Hashable:
        if attempt.label and attempt.label.scene:
            return attempt.label.scene
        return (
            None if attempt.summary.seed is None else (attempt.summary.task, attempt.summary.seed)
        )

    if not (any(map(scene, one)) and any(map(scene, other))):
        return _by_pictures(one, other)
    waiting = defaultdict(list)
    for at, attempt in reversed(list(enumerate(other))):
        waiting[scene(attempt)].append(at)
    return {
        at: waiting[key].pop() for at, it in enumerate(one) if (key := scene(it)) and waiting[key]
    }


def _by_pictures(one: Sequence[Attempt], other: Sequence[Attempt]) -> dict[int, int]:
    def starts(attempts: Sequence[Attempt]) -> Any:
        found = [it.parts.arrays().get("start") for it in attempts]
        return None if any(it is None for it in found) else np.array(found, float)

    if not all(2 < len(it) <= _MAX_PICTURED for it in (one, other)):
        return {}
    first, second = starts(one), starts(other)
    if first is None or second is None:
        return {}
    first, second = first.reshape(len(one), -1), second.reshape(len(other), -1)
    apart = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    nearest, (least, next_least) = apart.argmin(1), np.partition(apart, 1, axis=1)[:, :2].T
    mutual = apart.argmin(0)[nearest] == np.arange(len(one))
    sure = np.flatnonzero(mutual & (least < _NEARER * next_least))
    # A few pairs turn up by chance among scenes that were set anew each time.
    enough = 4 * len(sure) >= min(len(one), len(other)) and len(sure) > 2
    return dict(zip(sure.tolist(), nearest[sure].tolist(), strict=True)) if enough else {}


def _firsts(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [it for it in attempts if not it.summary.index and it.outcome is not Outcome.ERROR]


def _words(
    names: tuple[str, str], better: str | None, value: float | None, interval: tuple[float, float]
) -> str:
    first, second = names
    low, high = (100 * it for it in interval)
    if value is None:
        return f"The data cannot tell {first} and {second} apart, for lack of known outcomes."
    if better is None:
        return (
            f"The data cannot tell {first} and {second} apart: {second} may be anything from "
            f"{high:.0f} points worse to {-low + 0.0:.0f} points better."
        )
    worse = second if better == first else first
    least, most = sorted([abs(low), abs(high)])
    return (
        f"{better} is better than {worse}, by {100 * abs(value):.0f} points of success rate "
        f"(interval {least:.0f} to {most:.0f})."
    )
