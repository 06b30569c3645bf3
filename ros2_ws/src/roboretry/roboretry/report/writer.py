"""Collects attempts one by one on disk, then joins them into the report's pages and tables."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2

from kite_monitor.monitor import Analysis, Source
from roboretry.report import folder, tables
from roboretry.report.results import AttemptResult, KeyframeFile, Results
from roboretry.report.section import gist, thumbnail, write_section
from roboretry.report.templating import counted, render
from roboretry_core.failure import Outcome
from roboretry_core.recordings.types import RecordedAttempt
from roboretry_core.text import one_line

MAX_ON_ONE_PAGE = 20
"""A recording with more attempts gets an index, as a folder of recordings does."""

_ENDED = {
    Outcome.SUCCESS: "succeeded",
    Outcome.FAILURE: "failed",
    Outcome.UNKNOWN: "unknown",
    Outcome.ERROR: "broke off",
}


@dataclass(frozen=True)
class Entry:
    """The little that stays in memory of an attempt. The rest is in the files named here."""

    serial: int
    result: AttemptResult
    instruction: str
    gist: str
    slots: int
    warnings: tuple[str, ...]
    hints: tuple[str, ...]
    """What would tell more, if the outcome is unknown."""
    section: Path
    thumbnail: Path
    record: Path

    @property
    def page(self) -> str:
        return f"{folder.PAGES}/attempt-{self.serial:04}.html"


@dataclass
class Chapter:
    """One recording's part of the report."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    error: str | None = None
    """Why it could not be read, or not to its end."""

    def notices(self, entries: Sequence[Entry] | None = None) -> list[str]:
        """Every warning about the recording and its attempts, or about only these."""
        stopped = "not read to its end" if self.entries else "not read"
        return [
            *([f"{stopped}: {self.error}"] if self.error else []),
            *self.warnings,
            *(
                f"attempt {entry.result.number}: {warning}"
                for entry in (self.entries if entries is None else entries)
                for warning in entry.warnings
            ),
        ]


class ReportWriter:
    """Writes into `stage` a report whose final place is `out`."""

    def __init__(self, stage: Path, out: Path) -> None:
        self._stage, self._out = stage, out
        self._serial = 0
        for name in ("parts", folder.KEYFRAMES, folder.PAGES):
            (stage / name).mkdir()

    def add(self, chapter: Chapter, attempt: RecordedAttempt, analysis: Analysis) -> AttemptResult:
        serial, number = self._serial + 1, len(chapter.entries) + 1
        part = self._stage / "parts" / str(serial)
        write_section(part.with_suffix(".section"), serial, number, attempt, analysis)
        main_view = next(iter(attempt.episode.cameras.values()), None)
        result = AttemptResult(
            recording=chapter.name,
            number=number,
            outcome=analysis.outcome,
            decided_by=analysis.decided_by.value if analysis.decided_by else None,
            failure=analysis.failure,
            diagnosed_by=analysis.diagnosed_by.value if analysis.diagnosed_by else None,
            frames=0 if main_view is None else len(main_view.times),
            keyframes=tuple(self._write_keyframes(serial, analysis)),
        )
        entry = Entry(
            serial=serial,
            result=result,
            instruction=attempt.episode.instruction,
            gist=gist(attempt, analysis),
            slots=len(attempt.slots),
            warnings=analysis.warnings,
            hints=analysis.hints if analysis.outcome is Outcome.UNKNOWN else (),
            section=part.with_suffix(".section"),
            thumbnail=part.with_suffix(".thumbnail"),
            record=part.with_suffix(".record"),
        )
        render("thumbnail.html", entry.thumbnail, image=thumbnail(analysis))
        entry.record.write_text(json.dumps(tables.record(result, attempt, analysis, self._out)))
        chapter.entries.append(entry)
        self._serial = serial
        return result

    def finish(self, name: str, chapters: Sequence[Chapter], config: Mapping[str, Any]) -> Results:
        """`name` is what the user pointed at, and `config` the settings to keep in the JSON."""
        entries = [entry for chapter in chapters for entry in chapter.entries]
        paged = len(chapters) > 1 or len(entries) > MAX_ON_ONE_PAGE
        if paged:
            self._write_index(name, chapters, entries)
            for chapter in chapters:
                for entry in chapter.entries:
                    self._write_page(entry.page, chapter, [entry], back=f"../{folder.REPORT}")
        else:
            self._write_page(folder.REPORT, chapters[0], entries, back=None)

        def records() -> Iterator[dict[str, Any]]:
            for entry in entries:
                page = entry.page if paged else f"{folder.REPORT}#attempt-{entry.serial}"
                yield {**json.loads(entry.record.read_text()), "page": page}

        warnings = tuple(
            one_line(f"{chapter.name}: {notice}" if len(chapters) > 1 else notice)
            for chapter in chapters
            for notice in chapter.notices()
        )
        warnings += tuple(dict.fromkeys(hint for entry in entries for hint in entry.hints))
        recordings = [{"name": chapter.name, "error": chapter.error} for chapter in chapters]
        head = {"settings": config, "warnings": warnings, "recordings": recordings}
        tables.write_json(self._stage / folder.JSON, head, records())
        tables.write_csv(self._stage / folder.CSV, records())
        results = tuple(entry.result for entry in entries)
        return Results(self._out / folder.REPORT, warnings, results)

    def _write_keyframes(self, serial: int, analysis: Analysis) -> Iterator[KeyframeFile]:
        for keyframe in analysis.evidence.keyframes:
            name = f"{folder.KEYFRAMES}/attempt-{serial:04}-{keyframe.index:06}.png"
            _, png = cv2.imencode(".png", keyframe.rgb[..., ::-1])
            (self._stage / name).write_bytes(png.tobytes())
            yield KeyframeFile(keyframe.time_s, self._out / name)

    def _write_page(
        self, file: str, chapter: Chapter, entries: Sequence[Entry], back: str | None
    ) -> None:
        instructions = {entry.instruction for entry in entries}
        shared = instructions.pop() if len(instructions) == 1 else ""
        render(
            "attempts.html",
            self._stage / file,
            title=shared or chapter.name,
            source=chapter.name if shared else "",
            headline=_headline(entries),
            back=back,
            warnings=chapter.notices(entries),
            entries=entries,
            mixed=not shared,
        )

    def _write_index(
        self, name: str, chapters: Sequence[Chapter], entries: Sequence[Entry]
    ) -> None:
        def categories(source: Source) -> list[tuple[str, int]]:
            results = (entry.result for entry in entries)
            failures = (result.failure for result in results if result.diagnosed_by == source)
            return Counter(failure.category.value for failure in failures if failure).most_common()

        read = sum(bool(chapter.entries) for chapter in chapters)
        render(
            "index.html",
            self._stage / folder.REPORT,
            title=name,
            source="",
            headline=f"{counted(len(entries), 'attempt')} in {counted(read, 'recording')}.",
            back=None,
            warnings=(),
            outcomes=_outcomes(entries),
            categories=categories(Source.MEASUREMENT),
            said_categories=categories(Source.MODEL),
            chapters=chapters,
        )


def _outcomes(entries: Sequence[Entry]) -> list[tuple[tuple[Outcome, bool], int]]:
    """Counts by outcome and by whether it is only a model's word, the most common first."""
    results = (entry.result for entry in entries)
    return Counter(
        (each.outcome, each.decided_by == Source.MODEL) for each in results
    ).most_common()


def _headline(entries: Sequence[Entry]) -> str:
    """The page's story in one line."""
    *earlier, last = entries
    if not earlier:
        return last.gist
    failed = all(entry.result.outcome is Outcome.FAILURE for entry in earlier)
    if failed and last.slots and last.result.outcome is Outcome.SUCCESS:
        context = "that failure" if len(earlier) == 1 else counted(last.slots, "failure")
        times = {1: "once", 2: "twice"}.get(len(earlier), f"{len(earlier)} times")
        return f"Failed {times}, then succeeded with {context} in its context."
    counts = ", ".join(
        f"{count} {_ENDED[outcome]}{' (a model said)' if said else ''}"
        for (outcome, said), count in _outcomes(entries)
    )
    return f"{len(entries)} attempts: {counts}."
