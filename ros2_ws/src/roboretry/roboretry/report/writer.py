"""Joins the attempts' parts into the report's pages and tables."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kite_monitor.monitor import Source
from roboretry.output.staging import share
from roboretry.overview.attempts import Attempt
from roboretry.overview.whole import Overview, steps_finished
from roboretry.report import folder, tables
from roboretry.report.clips import clips_of
from roboretry.report.notices import Chapter, by_recordings
from roboretry.report.places import places_of
from roboretry.report.results import Results, result_of
from roboretry.report.section import NOTHING_MEASURED
from roboretry.report.templating import counted, render
from roboretry_core.failure import Outcome
from roboretry_core.text import one_line

MAX_ON_ONE_PAGE = 20
"""A recording with more attempts gets an index, as a dataset or a folder of recordings does."""

_ENDED = {
    Outcome.SUCCESS: "succeeded",
    Outcome.FAILURE: "failed",
    Outcome.UNKNOWN: "unknown",
    Outcome.ERROR: "broke off",
}


def write_report(
    stage: Path,
    out: Path,
    chapters: Sequence[Chapter],
    overview: Overview,
    config: Mapping[str, Any],
    more_warnings: Sequence[str] = (),
) -> Results:
    """Writes into `stage` a report whose place is `out`. `config` is kept in its JSON."""
    attempts = overview.attempts
    for name in ("clips", folder.KEYFRAMES, folder.PAGES, folder.LISTS):
        (stage / name).mkdir()
    own = defaultdict(list)
    for attempt in attempts:
        own[attempt.recording].append(attempt)
        for _, index in attempt.diagnosis.keyframes:
            share(
                attempt.parts.file(f"{index}.png"), stage / folder.keyframe(attempt.serial, index)
            )
    notices = {it.name: it.notices(own[it.name]) for it in chapters}
    notices = by_recordings(notices)
    warnings = {
        one_line(f"{names}: {notice}" if len(chapters) > 1 else notice): notice
        for names, told in notices.items()
        for notice in told
    }
    choices = {choice for it in chapters for choice in it.choices}
    unknown = (it for it in attempts if it.outcome is Outcome.UNKNOWN)
    hints = list(dict.fromkeys(hint for it in unknown for hint in it.summary.hints))
    most = 1 if chapters[0].is_dataset else MAX_ON_ONE_PAGE
    paged = len(chapters) > 1 or len(attempts) > most
    if paged:
        _write_index(stage, chapters, overview, notices, [*more_warnings], hints)
        _write_pages(stage, chapters, overview)
    else:
        told = [*notices.get(chapters[0].name, ()), *more_warnings]
        _write_page(stage / folder.REPORT, overview, attempts, told, None)
    results = Results(
        out / folder.REPORT,
        (*warnings, *map(one_line, more_warnings), *hints),
        tuple(result_of(it, out, overview.mode_of.get(it)) for it in attempts),
        groups=tuple(overview.groups),
        comparisons=tuple(overview.comparisons),
        modes=tuple(tables.mode_result(it, overview) for it in overview.modes),
        training=tuple(tables.write_lists(stage, out, overview.lists)),
        notes=tuple(line for line, notice in warnings.items() if notice in choices),
        hints=tuple(hints),
    )
    tables.write_tables(stage, results, overview, chapters, config, paged)
    return results


def gist(attempt: Attempt) -> str:
    """The attempt in a sentence or two, with a person's label before our own word."""
    if attempt.labelled in (None, attempt.summary.outcome) or attempt.failure:
        return attempt.diagnosis.gist
    if attempt.labelled is Outcome.FAILURE:
        return NOTHING_MEASURED[Outcome.FAILURE]
    return f"A person's label says {attempt.outcome.value}."


def _write_pages(stage: Path, chapters: Sequence[Chapter], overview: Overview) -> None:
    failures = [it.serial for it in overview.attempts if it.outcome is Outcome.FAILURE]
    by_name = {it.name: it for it in chapters}
    shared = {it.name: it.notices([]) for it in chapters}
    for attempt in overview.attempts:
        before = bisect.bisect_left(failures, attempt.serial)
        after = bisect.bisect_right(failures, attempt.serial)
        beside = failures[max(before - 1, 0) : before], failures[after : after + 1]
        told = [*shared[attempt.recording], *attempt.diagnosis.warnings]
        if by_name[attempt.recording].error:
            told[0] = f"not read to its end: {by_name[attempt.recording].error}"
        _write_page(stage / folder.page(attempt.serial), overview, [attempt], told, beside)


def _write_page(
    file: Path,
    overview: Overview,
    attempts: Sequence[Attempt],
    warnings: Sequence[str],
    beside: tuple[list[int], list[int]] | None,
) -> None:
    """`beside` has the serials of the failures before and after, if the page is one of many."""
    instructions = {it.summary.instruction for it in attempts}
    shared, name = instructions.pop() if len(instructions) == 1 else "", attempts[0].recording
    render(
        "attempts.html",
        file,
        title=shared or name,
        source=name if shared else "",
        headline=_headline(attempts),
        back=beside and f"../{folder.REPORT}",
        beside=beside,
        warnings=(),
        notices=warnings,
        attempts=attempts,
        overview=overview,
        mixed=not shared,
        gist=gist,
    )


def _write_index(
    stage: Path,
    chapters: Sequence[Chapter],
    overview: Overview,
    notices: Mapping[str, Sequence[str]],
    warnings: Sequence[str],
    hints: Sequence[str],
) -> None:
    attempts, names = overview.attempts, [it.name for it in overview.groups]
    sizes = Counter(it.group for it in attempts)
    shares = [
        count / sizes[name]
        for mode in overview.modes
        for name, count in Counter(it.group for it in mode.members).items()
    ]
    within = (
        counted(len(names), "group")
        if len(names) > 1
        else counted(len({it.recording for it in attempts}), "recording")
    )
    render(
        "index.html",
        stage / folder.REPORT,
        title=" and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more",
        source="",
        headline=f"{counted(len(attempts), 'attempt')} in {within}.",
        back=None,
        warnings=warnings,
        overview=overview,
        listed=list(dict.fromkeys([*overview.worth_a_look, *attempts])),
        group_places={name: place for place, name in enumerate(names)},
        clips={it.number: clips_of(it, attempts, stage / "clips") for it in overview.modes},
        places=places_of(attempts),
        list_files=folder.list_files([it.dataset for it in overview.lists]),
        unread=[it for it in chapters if it.error],
        notices={name: told for name, told in notices.items() if told},
        hints=hints,
        mixed=len({it.summary.instruction for it in attempts}) > 1,
        most_common=max(shares, default=1),
        use_of={
            attempt: f"{place}{use}"
            for place, lists in enumerate(overview.lists)
            for use in ("keep", "check", "drop")
            for attempt in getattr(lists, use)
        },
        gist=gist,
        steps_finished=steps_finished,
    )


def _headline(attempts: Sequence[Attempt]) -> str:
    """What the page shows, in one line."""
    *earlier, last = attempts
    if not earlier:
        return gist(last)
    failed = all(it.outcome is Outcome.FAILURE for it in earlier)
    if failed and last.summary.slots and last.outcome is Outcome.SUCCESS:
        context = "that failure" if len(earlier) == 1 else counted(last.summary.slots, "failure")
        times = {1: "once", 2: "twice"}.get(len(earlier), f"{len(earlier)} times")
        return f"Failed {times}, then succeeded with {context} in its context."
    outcomes = Counter((it.outcome, it.decided_by == Source.MODEL) for it in attempts)
    counts = ", ".join(
        f"{count} {_ENDED[outcome]}{' (a model said)' if said else ''}"
        for (outcome, said), count in outcomes.most_common()
    )
    return f"{len(attempts)} attempts: {counts}."
