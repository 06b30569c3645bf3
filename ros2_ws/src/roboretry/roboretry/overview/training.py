"""Sorts a dataset's episodes into those to keep for training, to check and to drop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kite_monitor.monitor import Source
from roboretry.overview.attempts import PERSON, Attempt
from roboretry.overview.oddness import Odd, common_defects
from roboretry_core.failure import Outcome


@dataclass(frozen=True)
class Lists:
    """Every episode is in one of the three."""

    dataset: str
    keep: tuple[Attempt, ...]
    check: Mapping[Attempt, str]
    """With the reason for each, the most doubtful first."""
    drop: Mapping[Attempt, str]
    defects: tuple[str, ...]
    """Those of most episodes, which so set none apart."""

    @property
    def numbers(self) -> dict[str, list[int]]:
        lists = {"keep": self.keep, "check": self.check, "drop": self.drop}
        return {name: [it.summary.episode or 0 for it in listed] for name, listed in lists.items()}


def lists_of(episodes: Sequence[Attempt], odd: Mapping[Attempt, Odd]) -> Lists:
    drop = {it: why for it in episodes if (why := _why_drop(it))}
    doubts = {it: doubt for it in episodes if it not in drop and (doubt := _doubt(it, odd.get(it)))}
    check = {it: doubts[it].why for it in sorted(doubts, key=lambda it: -doubts[it].score)}
    keep = tuple(it for it in episodes if it not in drop and it not in check)
    return Lists(episodes[0].recording, keep, check, drop, common_defects(episodes))


def _why_drop(episode: Attempt) -> str | None:
    """Only where the word is a person's, the recording's or the task model's."""
    if episode.outcome is Outcome.ERROR:
        return "a person left it out" if episode.labelled else "it cannot be read"
    if episode.outcome is not Outcome.FAILURE:
        return None
    if episode.decided_by == PERSON:
        return "a person says that it failed"
    if episode.decided_by == Source.VERDICT:
        return "it is recorded as a failure"
    progress = episode.summary.progress
    return "it does not end as the successes do" if progress and progress.done is False else None


def _doubt(episode: Attempt, odd: Odd | None) -> Odd | None:
    if episode.labelled is Outcome.SUCCESS:
        return None
    if odd:
        return odd
    if episode.outcome is Outcome.FAILURE:
        return Odd(0, "it may have failed")
    # With no calibration, `unknown` is what a sound demonstration gets.
    if episode.outcome is Outcome.UNKNOWN and (episode.summary.progress or episode.labelled):
        return Odd(-1, "its outcome is unknown")
    return None
