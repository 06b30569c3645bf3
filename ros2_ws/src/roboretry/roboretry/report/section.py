"""One attempt's share of the report, written at once so that its pictures can be let go."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from pathlib import Path

from kite_monitor.findings import Event
from kite_monitor.monitor import Analysis, Source
from kite_monitor.vlm import preview
from roboretry.report import plots
from roboretry.report.templating import render, words
from roboretry.report.video import encode
from roboretry_core.arrays import Image
from roboretry_core.failure import Outcome
from roboretry_core.recordings.types import RecordedAttempt

MAX_EVENTS = 40
_LANES = 3
_LETTER = 0.02
"""The share of a narrow timeline that one letter of a label takes."""

_DECIDED_BY = {Source.VERDICT: "the recorded verdict", Source.MEASUREMENT: "as measured"}
_NOTHING_MEASURED = {
    Outcome.SUCCESS: "No failure.",
    Outcome.FAILURE: "The attempt failed, but the sensors do not show when or why.",
    Outcome.UNKNOWN: "No evidence of success or failure.",
    Outcome.ERROR: "The attempt broke off, so it says nothing about the policy.",
}


def write_section(
    file: Path, serial: int, number: int, attempt: RecordedAttempt, analysis: Analysis
) -> None:
    """`serial` counts over the whole report, and `number` within the recording."""
    episode, evidence = attempt.episode, analysis.evidence
    span = plots.span(episode)
    video_file = file.with_suffix(".video")
    moments = [keyframe.time_s for keyframe in evidence.keyframes]
    render(
        "attempt.html",
        file,
        serial=serial,
        number=number,
        analysis=analysis,
        facts=_facts(attempt, analysis),
        slots=attempt.slots,
        error=attempt.reason if analysis.outcome is Outcome.ERROR else "",
        nothing_measured=_NOTHING_MEASURED[analysis.findings.outcome],
        video=encode(episode, video_file, moments) if episode.cameras else None,
        span=span,
        late=plots.LATE,
        ticks=plots.axis_ticks(span),
        plots=plots.plots(episode, evidence.motion),
        event_lanes=_lanes(analysis.findings.events, span),
        max_events=MAX_EVENTS,
        arms=len(episode.arms),
        preview=preview,
    )
    video_file.unlink(missing_ok=True)
    # Jinja's macros and their context form a cycle, which would keep the attempt's pictures.
    gc.collect()


def gist(attempt: RecordedAttempt, analysis: Analysis) -> str:
    """The attempt in a sentence or two. A model's word is named as one."""
    if failure := analysis.failure:
        text = f"{words(failure.category.value)} at {failure.time_s:.1f} s. {failure.description}"
        if analysis.diagnosed_by is Source.MODEL:
            return f"A model said: {text}"
        return text[0].upper() + text[1:]
    if analysis.decided_by is Source.MODEL:
        return f"A model said: {analysis.outcome.value}."
    if analysis.outcome is Outcome.SUCCESS:
        return f"Done in {attempt.episode.duration_s:.1f} s."
    if analysis.outcome is Outcome.ERROR and attempt.reason:
        return attempt.reason
    return _NOTHING_MEASURED[analysis.outcome]


def thumbnail(analysis: Analysis) -> Image | None:
    """The keyframe nearest to the failure, or else the last."""
    keyframes, failure = analysis.evidence.keyframes, analysis.failure
    if not keyframes:
        return None
    if failure is None:
        return keyframes[-1].rgb
    return min(keyframes, key=lambda keyframe: abs(keyframe.time_s - failure.time_s)).rgb


def _facts(attempt: RecordedAttempt, analysis: Analysis) -> Iterator[str]:
    if analysis.decided_by in _DECIDED_BY:
        yield _DECIDED_BY[analysis.decided_by]
    yield f"{attempt.episode.duration_s:.1f} s long"
    if attempt.start_s >= 0.05:
        yield f"from {attempt.start_s:.1f} s into the recording"
    if attempt.task:
        yield f"{attempt.task}, seed {attempt.seed}"


def _lanes(events: Sequence[Event], span_s: float) -> list[list[tuple[float, str]]]:
    """Event labels in rows where none overlap. One that fits nowhere is a bare mark."""
    lanes: list[list[tuple[float, str]]] = [[] for _ in range(_LANES + 1)]
    ends = [-1.0] * _LANES
    for event in sorted(events, key=lambda event: event.time_s):
        label, at = words(event.kind.value), event.time_s / span_s
        width = _LETTER * (len(label) + 2)
        left = at - width if at > plots.LATE else at
        lane = next((lane for lane, end in enumerate(ends) if end < left), None)
        if lane is not None:
            lanes[lane].append((event.time_s, label))
            ends[lane] = left + width
        elif not lanes[-1] or event.time_s - lanes[-1][-1][0] >= span_s / plots.COLUMNS:
            lanes[-1].append((event.time_s, ""))
    return [lane for lane in lanes if lane]
