"""One attempt's share of the report, written at once so that its pictures can be let go."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2

from kite_monitor.diagnosis.by_course import way_of
from kite_monitor.findings import Event
from kite_monitor.monitor import Analysis, Source
from kite_monitor.vlm import preview
from roboretry.overview import tracks, words
from roboretry.overview.attempts import ARRAYS, TASK_MODEL, Parts, Progress, Raised, Summary
from roboretry.overview.intervals import Judge
from roboretry.report import plots, tables
from roboretry.report.keyframes import keyframes_of
from roboretry.report.templating import jpeg_bytes, render
from roboretry.report.video import encode
from roboretry_core.arrays import Image
from roboretry_core.failure import Outcome
from roboretry_core.profile import Profile
from roboretry_core.recordings.types import RecordedAttempt
from roboretry_core.tensors import save_tensors

MAX_EVENTS = 40
_LANES = 4
_LETTER = 0.02
"""The share of a narrow timeline that one letter of a label takes."""

NOTHING_MEASURED = {
    Outcome.SUCCESS: "No failure.",
    Outcome.FAILURE: "The attempt failed, but the sensors do not show when or why.",
    Outcome.UNKNOWN: "No evidence of success or failure.",
    Outcome.ERROR: "The attempt broke off, so it says nothing about the policy.",
}


class Flag(NamedTuple):
    time_s: float
    label: str
    arm: str


def write_parts(
    parts: Parts,
    number: int,
    attempt: RecordedAttempt,
    analysis: Analysis,
    profile: Profile | None = None,
) -> tuple[Summary, list[Path]]:
    """The attempt's summary, and the files that were written. `number` counts in its recording."""
    episode, evidence, course = attempt.episode, analysis.evidence, analysis.findings.course
    files: list[Path] = []

    def file(kind: str) -> Path:
        files.append(parts.file(kind))
        files[-1].unlink(missing_ok=True)  # It may be shared with an earlier report.
        return files[-1]

    arrays = tracks.arrays_of(episode, profile, analysis.failure, evidence.motion)
    arrays |= {"likeness": course.likeness} if course else {}
    summary = _summary(number, attempt, analysis, tuple(tracks.defects(episode, arrays)))
    save_tensors(file("safetensors"), ARRAYS, arrays)
    file("record").write_text(json.dumps(tables.details(analysis)))
    for keyframe in evidence.keyframes:
        _, png = cv2.imencode(".png", keyframe.rgb[..., ::-1])
        file(f"{keyframe.index}.png").write_bytes(png.tobytes())
    if (picture := _thumbnail(analysis)) is not None:
        file("jpg").write_bytes(jpeg_bytes(picture, 144, 70))
    step = None
    if course and analysis.findings.failure:
        step = course.steps[course.step_at(analysis.findings.failure.time_s)]
        if step.picture:
            file("step.jpg").write_bytes(step.picture)
    span, moments = plots.span(episode), [it.time_s for it in evidence.keyframes]
    render(
        "attempt.html",
        file("html"),
        analysis=analysis,
        summary=summary,
        slots=attempt.slots,
        nothing_measured=NOTHING_MEASURED[analysis.findings.outcome],
        video=encode(episode, file("mp4"), moments) if episode.cameras else None,
        keyframes=keyframes_of(episode, evidence, analysis.findings.failure),
        step_picture=step and step.picture,
        moment_picture=picture,
        span=span,
        late=plots.LATE,
        ticks=plots.axis_ticks(span),
        plots=plots.plots(episode, evidence.motion),
        event_lanes=_lanes(analysis.findings.events, span, len(episode.arms) > 1),
        max_events=MAX_EVENTS,
        arms=list(episode.arms),
        preview=preview,
    )
    return summary, files


def _summary(
    number: int, attempt: RecordedAttempt, analysis: Analysis, defects: tuple[str, ...]
) -> Summary:
    episode, said, alarm = (
        attempt.episode,
        analysis.explanation,
        analysis.findings.alarm,
    )
    main_view = next(iter(episode.cameras.values()), None)
    return Summary(
        number=number,
        episode=attempt.episode_number,
        start_s=attempt.start_s,
        duration_s=episode.duration_s,
        instruction=episode.instruction,
        task=attempt.task,
        seed=attempt.seed,
        index=attempt.index,
        reason=attempt.reason,
        slots=len(attempt.slots),
        frames=0 if main_view is None else len(main_view.times),
        keyframes=tuple((it.time_s, it.index) for it in analysis.evidence.keyframes),
        outcome=analysis.outcome,
        decided_by=analysis.decided_by,
        failure=analysis.failure,
        diagnosed_by=analysis.diagnosed_by,
        model=said.model if said else None,
        said=said.failure if said else None,
        alarm=Raised(alarm.time_s, alarm.signal, alarm.description) if alarm else None,
        progress=_progress(analysis),
        defects=defects,
        gist=_gist(attempt, analysis),
        warnings=analysis.warnings,
        hints=analysis.hints if analysis.outcome is Outcome.UNKNOWN else (),
        assistance=attempt.assistance,
    )


def _progress(analysis: Analysis) -> Progress | None:
    if (course := analysis.findings.course) is None:
        return None
    checks, failure = course.model.checks, analysis.findings.failure
    count = checks.successes
    right = round(count * checks.done), round(count * (1 - checks.done_too_soon))
    return Progress(
        steps=tuple(it.name for it in course.steps),
        ended_s=course.ended_s,
        wrong_step=course.step_at(failure.time_s) if failure else None,
        way=way.value if failure and (way := way_of(course, failure)) else None,
        done={Outcome.SUCCESS: True, Outcome.FAILURE: False}.get(course.outcome),
        judge=Judge(TASK_MODEL, count, right[0], count, right[1]),
    )


def _gist(attempt: RecordedAttempt, analysis: Analysis) -> str:
    """The attempt in a sentence or two. A model's word is named as one."""
    if failure := analysis.failure:
        who = "A model said: " if analysis.diagnosed_by is Source.MODEL else ""
        return f"{who}It went wrong at {failure.time_s:.1f} s. {failure.description}"
    if analysis.decided_by is Source.MODEL:
        return f"A model said: {analysis.outcome.value}."
    if analysis.outcome is Outcome.SUCCESS:
        done_s = course.done_s if (course := analysis.findings.course) else None
        return f"Done in {done_s or attempt.episode.duration_s:.1f} s."
    if analysis.outcome is Outcome.ERROR and attempt.reason:
        return attempt.reason
    return NOTHING_MEASURED[analysis.outcome]


def _thumbnail(analysis: Analysis) -> Image | None:
    """The keyframe nearest to the failure, or else the last."""
    keyframes, failure = analysis.evidence.keyframes, analysis.failure
    if not keyframes:
        return None
    if failure is None:
        return keyframes[-1].rgb
    return min(keyframes, key=lambda keyframe: abs(keyframe.time_s - failure.time_s)).rgb


def _lanes(events: Sequence[Event], span_s: float, name_arms: bool) -> list[list[Flag]]:
    """Event labels in rows where none overlap. One that fits nowhere is a bare mark."""
    lanes: list[list[Flag]] = [[] for _ in range(_LANES + 1)]
    ends = [-1.0] * _LANES
    for event in sorted(events, key=lambda event: event.time_s):
        label = f"{words.plain(event.arm)} " * name_arms + words.moment(event.kind.value)
        at, width = event.time_s / span_s, _LETTER * (len(label) + 2)
        left = at - width if at > plots.LATE else at
        lane = next((lane for lane, end in enumerate(ends) if end < left), None)
        if lane is not None:
            lanes[lane].append(Flag(event.time_s, label, event.arm))
            ends[lane] = left + width
        elif not lanes[-1] or event.time_s - lanes[-1][-1].time_s >= span_s / plots.COLUMNS:
            lanes[-1].append(Flag(event.time_s, "", event.arm))
    return [lane for lane in lanes if lane]
