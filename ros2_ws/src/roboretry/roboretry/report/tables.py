"""The results for programs: a JSON record and a CSV row for each attempt."""

from __future__ import annotations

import csv
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kite_monitor.monitor import Analysis
from roboretry.overview.attempts import Attempt
from roboretry.overview.modes import Mode
from roboretry.overview.training import Lists
from roboretry.overview.whole import Overview
from roboretry.report import folder
from roboretry.report.notices import Chapter
from roboretry.report.results import AttemptResult, ModeResult, Results, TrainingLists, attempt_json
from roboretry.report.templating import open_text

VERSION = 1
_OF_ATTEMPT = (
    "recording",
    "number",
    "instruction",
    "start_s",
    "duration_s",
    "outcome",
    "decided_by",
    "diagnosed_by",
)
_OF_FAILURE = ("time_s", "category", "description", "advice")
_OF_CORRECTION = ("arm", "target", "subgoal", "frame")
_VECTORS = {"translation_m": "translation_{}_m", "rotation_rad": "rotation_{}_rad"}
_LATER = (
    "group",
    "episode",
    "seed",
    "step",
    "mode",
    "look",
    "written_outcome",
    "label",
    "scene",
    "note",
)
_COLUMNS = (
    "version",
    *_OF_ATTEMPT,
    *_OF_FAILURE,
    *_OF_CORRECTION,
    *(column.format(axis) for column in _VECTORS.values() for axis in "xyz"),
    "reason",
    "page",
    *_LATER,
)


def details(analysis: Analysis) -> dict[str, Any]:
    """What `results.json` holds of an attempt beyond its summary, as JSON values."""
    findings, evidence, said = analysis.findings, analysis.evidence, analysis.explanation
    return {
        "keyframes": [
            {
                "frame": keyframe.index,
                "reasons": keyframe.reasons,
                "objects": [asdict(seen) for seen in keyframe.objects],
                "contact": keyframe.contact,
            }
            for keyframe in evidence.keyframes
        ],
        "measured": {
            **attempt_json(findings.outcome, findings.failure),
            "events": [asdict(event) for event in findings.events],
        },
        "model": said and asdict(said),
        "scene_graph": evidence.global_graph,
        "prefix": evidence.prefix,
        "hints": analysis.hints,
    }


def mode_result(mode: Mode, overview: Overview) -> ModeResult:
    counts = Counter(it.group for it in mode.members)
    step = None if mode.step is None else mode.step + 1
    by_group = {it.name: counts[it.name] for it in overview.groups}
    return ModeResult(mode.number, mode.name, step, by_group, mode.correction)


def write_lists(stage: Path, out: Path, datasets: Sequence[Lists]) -> Iterator[TrainingLists]:
    """Each list is a file that LeRobot takes as the value of `--dataset.episodes`."""
    for lists, stem in zip(
        datasets, folder.list_files([it.dataset for it in datasets]), strict=True
    ):
        for name, numbers in lists.numbers.items():
            (stage / f"{stem}-{name}.json").write_text(json.dumps(numbers, separators=(",", ":")))
        yield TrainingLists(
            lists.dataset,
            lists.numbers["keep"],
            lists.numbers["check"],
            lists.numbers["drop"],
            {it.summary.episode or 0: why for it, why in {**lists.check, **lists.drop}.items()},
            {name: str(out / f"{stem}-{name}.json") for name in lists.numbers},
        )


def write_tables(
    stage: Path,
    results: Results,
    overview: Overview,
    chapters: Sequence[Chapter],
    config: Mapping[str, Any],
    paged: bool,
) -> None:
    """Paths in them are relative to their folder."""

    def records() -> Iterator[dict[str, Any]]:
        for attempt, result in zip(overview.attempts, results.attempts, strict=True):
            look = overview.worth_a_look.get(attempt, "")
            page = f"{folder.REPORT}#attempt-{attempt.serial}"
            yield _record(attempt, result, look, folder.page(attempt.serial) if paged else page)

    head = {
        "settings": config,
        "warnings": results.warnings,
        "recordings": [{"name": it.name, "error": it.error} for it in chapters],
        **results.overview_json(),
    }
    for lists in head["training"]:
        files = lists["files"].items()
        lists["files"] = {name: f"{folder.LISTS}/{Path(it).name}" for name, it in files}
    _write_json(stage / folder.JSON, head, records())
    _write_csv(stage / folder.CSV, records())


def _record(attempt: Attempt, result: AttemptResult, look: str, page: str) -> dict[str, Any]:
    ours, kept = attempt.diagnosis, json.loads(attempt.parts.file("record").read_bytes())
    copied = "instruction", "start_s", "duration_s", "task", "seed", "reason", "slots"
    return {
        **result.as_json(),
        "number": attempt.number,
        **{key: getattr(ours, key) for key in copied},
        **kept,
        "keyframes": [
            {"time_s": time_s, "image": folder.keyframe(attempt.serial, index), **more}
            for (time_s, index), more in zip(ours.keyframes, kept["keyframes"], strict=True)
        ],
        "steps_ended_s": ours.progress and ours.progress.ended_s,
        "label": attempt.labelled and attempt.labelled.value,
        "scene": attempt.label.scene if attempt.label else "",
        "look": look,
        "page": page,
    }


def _write_json(file: Path, head: Mapping[str, Any], records: Iterable[Mapping[str, Any]]) -> None:
    """One object, with a line for each of its `attempts`."""
    with open_text(file) as stream:
        opening = json.dumps({"version": VERSION, **head}, indent=1, allow_nan=False)
        stream.write(opening.removesuffix("\n}") + ',\n "attempts": [')
        for count, attempt in enumerate(records):
            stream.write(f"{',' if count else ''}\n  {json.dumps(attempt, allow_nan=False)}")
        stream.write("\n ]\n}\n")


def _write_csv(file: Path, records: Iterable[Mapping[str, Any]]) -> None:
    """With a byte order mark, without which Excel misreads accents."""
    with open_text(file, "utf-8-sig") as stream:
        table = csv.DictWriter(stream, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
        table.writeheader()
        for attempt in records:
            table.writerow({column: _inert(value) for column, value in _row(attempt).items()})


def _row(attempt: Mapping[str, Any]) -> dict[str, object]:
    failure = attempt["failure"] or {}
    correction = failure.get("correction") or {}
    return {
        "version": VERSION,
        **{key: attempt.get(key) for key in (*_OF_ATTEMPT, "reason", "page", *_LATER)},
        "written_outcome": attempt["outcome"],
        **{key: failure.get(key) for key in _OF_FAILURE},
        **{key: correction.get(key) for key in _OF_CORRECTION},
        **{
            column.format(axis): value
            for key, column in _VECTORS.items()
            for axis, value in zip("xyz", correction.get(key) or (), strict=False)
        },
    }


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str):
        return value
    first = unicodedata.normalize("NFKC", value).lstrip()[:1]
    return f"'{value}" if first in ("=", "+", "-", "@") else value
