"""All that a report says of its attempts together."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kite_monitor.monitor import Source
from roboretry.overview.attempts import Attempt
from roboretry.overview.groups import Comparison, Group, compare, group_of
from roboretry.overview.modes import Mode, find_modes
from roboretry.overview.oddness import Odd, odd_ones
from roboretry.overview.training import Lists, lists_of
from roboretry_core.failure import Outcome


class Reach(NamedTuple):
    """How one group fared at one step."""

    attempts: int
    finished: int
    stopped: int
    """Finished every earlier step, and not this one."""


@dataclass(frozen=True)
class Overview:
    attempts: Sequence[Attempt]
    groups: Sequence[Group]
    comparisons: Sequence[Comparison]
    modes: Sequence[Mode]
    mode_of: Mapping[Attempt, Mode]
    steps: Sequence[tuple[str, Sequence[Reach]]]
    """Each step's name, and a reach for each group. Empty without a calibration."""
    lists: Sequence[Lists]
    """One for each dataset."""
    worth_a_look: Mapping[Attempt, str]
    """With the reason for each, the most worthwhile first."""
    retries: Mapping[Attempt, Attempt]
    """The attempt that followed each failure at the same goal."""


def overview_of(attempts: Sequence[Attempt], names: Sequence[str]) -> Overview:
    """`names` are those of the groups, of which some may have no attempt."""
    found = _by(attempts, lambda it: it.group)
    groups = {name: found.get(name, []) for name in names}
    episodes = [it for it in attempts if it.summary.episode is not None]
    datasets = _by(episodes, lambda it: it.recording).values()
    odd = {it: why for dataset in datasets for it, why in odd_ones(dataset).items()}
    modes = find_modes(attempts)
    looks = sorted(_looks(attempts, modes, odd), key=lambda it: it[0])
    worth: dict[Attempt, str] = {}
    for _, attempt, why in looks:
        worth.setdefault(attempt, why)
    return Overview(
        attempts=attempts,
        groups=[group_of(*it) for it in groups.items()],
        comparisons=compare(groups),
        modes=modes,
        mode_of={it: mode for mode in modes for it in mode.members},
        steps=_steps(attempts, groups),
        lists=[lists_of(it, odd) for it in datasets],
        worth_a_look=worth,
        retries={
            one: after
            for one, after in itertools.pairwise(attempts)
            if one.source == after.source
            and one.summary.index is not None
            and after.summary.index == one.summary.index + 1
        },
    )


def steps_finished(attempt: Attempt) -> int | None:
    """None if no task model followed it."""
    if (progress := attempt.diagnosis.progress) is None or attempt.outcome is Outcome.ERROR:
        return None
    if attempt.outcome is Outcome.SUCCESS:
        return len(progress.steps)
    if attempt.failure and progress.wrong_step is not None:
        return progress.wrong_step
    return min(len(progress.ended_s), len(progress.steps) - 1)


def _by(attempts: Sequence[Attempt], key: Callable[[Attempt], str]) -> dict[str, list[Attempt]]:
    found = defaultdict(list)
    for attempt in attempts:
        found[key(attempt)].append(attempt)
    return found


def _steps(
    attempts: Sequence[Attempt], groups: Mapping[str, Sequence[Attempt]]
) -> list[tuple[str, Sequence[Reach]]]:
    names = next((it.summary.progress.steps for it in attempts if it.summary.progress), ())
    got = [[far for far in map(steps_finished, it) if far is not None] for it in groups.values()]
    return [
        (name, [Reach(len(it), sum(far > step for far in it), it.count(step)) for it in got])
        for step, name in enumerate(names)
    ]


def _looks(
    attempts: Sequence[Attempt], modes: Sequence[Mode], odd: Mapping[Attempt, Odd]
) -> Iterator[tuple[tuple[int, float], Attempt, str]]:
    """Where a person's word would settle most, each with its rank."""
    for mode in modes:
        if not mode.typical.labelled and mode.typical.failure and len(mode.members) > 1:
            yield (3, mode.number), mode.typical, f"It is typical of failure mode {mode.number}."
    # Where nothing could be told of any attempt, one unknown outcome is as good as another.
    told = any(it.summary.outcome in (Outcome.SUCCESS, Outcome.FAILURE) for it in attempts)
    for it in attempts:
        summary, progress = it.summary, it.summary.progress
        if it.disputed:
            ours = "the recorded verdict" if summary.decided_by is Source.VERDICT else "our verdict"
            yield (0, 0), it, f"A person says {it.outcome.value}, against {ours}."
        if it.labelled:
            continue
        succeeded = it.outcome is Outcome.SUCCESS
        if summary.decided_by is Source.VERDICT and progress and progress.done is (not succeeded):
            looks = "unfinished" if succeeded else "finished"
            yield (1, 0), it, f"It is recorded as a {it.outcome.value}, and looks {looks}."
        if it.outcome is Outcome.UNKNOWN and told and (progress or summary.episode is None):
            yield (2, 0), it, "Its outcome is unknown."
        if it in odd and (it.outcome is not Outcome.FAILURE or not progress):
            yield (4, -odd[it].score), it, f"It is unlike the rest: {odd[it].why}."
        if succeeded and summary.alarm and summary.decided_by is not Source.VERDICT:
            yield (5, 0), it, "We call it a success, though it raised an alarm."
        if summary.decided_by is Source.MODEL:
            yield (6, 0), it, "Only a model's word decides it."
