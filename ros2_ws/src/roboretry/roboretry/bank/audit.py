"""The RoboRetry paper's annotation audit (its Table 8), for every two sources in a bank."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, median

from roboretry.bank.records import OPERATOR, TRUST, Record
from roboretry_core.failure import Failure

FPS = 10
"""Gaps are counted in the paper's frames, whatever a camera's own rate."""
NEAR_FRAMES = 10

_WORDS = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen"
    "|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred"
)
_LENGTH = r"(?:milli|centi)?met(?:er|re)s?|inch(?:es)?"
_MAGNITUDE = re.compile(
    rf"(?:\d|\b(?:{_WORDS})\b)[\s-]?(?:°|(?:{_LENGTH}|[mc]?m|deg(?:rees?)?|rad(?:ians?)?)\b)"
    rf"|\ban? (?:{_LENGTH})\b",
    re.IGNORECASE,
)


def has_magnitude(advice: str) -> bool:
    """Whether it gives a length or an angle as a number with a unit, in English."""
    return _MAGNITUDE.search(advice) is not None


@dataclass(frozen=True)
class Described:
    records: int
    advice_with_magnitude: float


@dataclass(frozen=True)
class Pair:
    """`source` against the more trusted of the two, on the records that both describe."""

    source: str
    against: str
    records: int
    median_gap_frames: float
    within_10_frames: float
    earlier: float
    """The share where `source` is earlier by more than 10 frames."""
    later: float
    same_category: float


@dataclass(frozen=True)
class Audit:
    records: int
    sources: dict[str, Described]
    pairs: list[Pair]

    def lines(self) -> Iterator[str]:
        yield _row("Failure records", self.records)
        for name, it in self.sources.items():
            yield from ("", name, _row("  Records described", it.records))
            yield _row("  Advice with a metric magnitude", f"{it.advice_with_magnitude:.1%}")
        for pair in self.pairs:
            yield from ("", f"{pair.source} against {pair.against}")
            yield _row("  Records that both describe", pair.records)
            yield _row(f"  Median absolute gap, frames at {FPS} fps", f"{pair.median_gap_frames:g}")
            yield _row("  Within 10 frames", f"{pair.within_10_frames:.1%}")
            yield _row(f"  {pair.source} earlier by more", f"{pair.earlier:.1%}")
            yield _row(f"  {pair.source} later by more", f"{pair.later:.1%}")
            yield _row("  Same category", f"{pair.same_category:.1%}")
        if not self.pairs:
            yield from ("", "No record is described by two sources, so there is no frame gap.")


def audit(records: Iterable[Record]) -> Audit:
    """Of several descriptions from one source, the newest counts."""
    described = [record.descriptions for record in records]
    said = [{it.source: it.failure for it in each} for each in described]
    timed = [{it.source: it.failure for it in each if it.by != OPERATOR} for each in described]
    sources = {
        source.value: Described(len(advice), fmean(map(has_magnitude, advice)))
        for source in TRUST
        if (advice := [it[source].advice for it in said if source in it])
    }
    pairs = [
        _pair(source.value, against.value, both)
        for against, source in combinations(TRUST, 2)
        if (both := [(it[source], it[against]) for it in timed if source in it and against in it])
    ]
    return Audit(len(said), sources, pairs)


def _pair(source: str, against: str, both: Sequence[tuple[Failure, Failure]]) -> Pair:
    gaps = [round(one.time_s * FPS) - round(other.time_s * FPS) for one, other in both]
    return Pair(
        source,
        against,
        records=len(both),
        median_gap_frames=float(median(map(abs, gaps))),
        within_10_frames=fmean(abs(gap) <= NEAR_FRAMES for gap in gaps),
        earlier=fmean(gap < -NEAR_FRAMES for gap in gaps),
        later=fmean(gap > NEAR_FRAMES for gap in gaps),
        same_category=fmean(one.category is other.category for one, other in both),
    )


def _row(name: str, value: object) -> str:
    return f"{name:42}{value!s:>8}"
