"""The results for programs: a JSON record and a CSV row for each attempt."""

from __future__ import annotations

import csv
import json
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kite_monitor.monitor import Analysis
from roboretry.report.results import AttemptResult, attempt_json
from roboretry.report.templating import open_text
from roboretry_core.recordings.types import RecordedAttempt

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
_COLUMNS = (
    "version",
    *_OF_ATTEMPT,
    *_OF_FAILURE,
    *_OF_CORRECTION,
    *(column.format(axis) for column in _VECTORS.values() for axis in "xyz"),
    "reason",
    "page",
)


def record(
    result: AttemptResult, attempt: RecordedAttempt, analysis: Analysis, out: Path
) -> dict[str, Any]:
    """All that is known of an attempt, as JSON values. Paths are relative to `out`."""
    findings, evidence, said = analysis.findings, analysis.evidence, analysis.explanation
    return {
        **result.as_json(),
        "number": result.number,
        "instruction": attempt.episode.instruction,
        "start_s": attempt.start_s,
        "duration_s": attempt.episode.duration_s,
        "task": attempt.task,
        "seed": attempt.seed,
        "reason": attempt.reason,
        "slots": len(attempt.slots),
        "keyframes": [
            {
                "time_s": keyframe.time_s,
                "image": file.image.relative_to(out).as_posix(),
                "frame": keyframe.index,
                "reasons": keyframe.reasons,
                "objects": [asdict(seen) for seen in keyframe.objects],
                "contact": keyframe.contact,
            }
            for keyframe, file in zip(evidence.keyframes, result.keyframes, strict=True)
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


def write_json(file: Path, head: Mapping[str, Any], records: Iterable[Mapping[str, Any]]) -> None:
    """One object, with a line for each of its `attempts`."""
    with open_text(file) as stream:
        opening = json.dumps({"version": VERSION, **head}, indent=1, allow_nan=False)
        stream.write(opening.removesuffix("\n}") + ',\n "attempts": [')
        for count, attempt in enumerate(records):
            stream.write(f"{',' if count else ''}\n  {json.dumps(attempt, allow_nan=False)}")
        stream.write("\n ]\n}\n")


def write_csv(file: Path, records: Iterable[Mapping[str, Any]]) -> None:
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
        **{key: attempt[key] for key in (*_OF_ATTEMPT, "reason", "page")},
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
