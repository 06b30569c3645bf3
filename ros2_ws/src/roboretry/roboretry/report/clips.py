"""A failure mode's typical moment beside the same step of a success, cut from the kept videos."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from roboretry.overview.attempts import Attempt
from roboretry.overview.modes import Mode
from roboretry.report.video import Video, encode
from roboretry_core.failure import Outcome
from roboretry_core.sensing import Episode, Frame, HeldFootage

MAX_MODES = 8
"""Rarer modes get a picture in place of clips, so that the index stays quick to open."""
_BEFORE_S, _AFTER_S = 2.0, 3.0
_WIDTH = 480


@dataclass(frozen=True, eq=False)
class Clip:
    attempt: Attempt
    video: Video


def clips_of(mode: Mode, attempts: Sequence[Attempt], folder: Path) -> list[Clip]:
    """The failure's, then a success's if the report has one. None if no moment is known."""
    failed = mode.typical
    if failed.failure is None or not failed.diagnosis.frames or mode.number > MAX_MODES:
        return []
    moments = {failed: failed.failure.time_s}
    successes = [it for it in attempts if it.outcome is Outcome.SUCCESS and it.summary.frames]
    if successes:
        success = min(successes, key=lambda it: _unlike(failed, it))
        moments[success] = _same_moment(failed, success)
    return [
        Clip(it, _cut(it.parts.file("mp4"), time_s, folder / f"mode-{mode.number}-{at}.mp4"))
        for at, (it, time_s) in enumerate(moments.items())
    ]


def _unlike(failed: Attempt, success: Attempt) -> tuple[object, ...]:
    """Best is the same task and scene, seen to pass every step."""
    one, other = failed.summary, success.summary
    return (
        one.instruction != other.instruction,
        bool(other.progress and len(other.progress.ended_s) < len(other.progress.steps)),
        (one.seed, one.episode) != (other.seed, other.episode),
        other.alarm is not None,
    )


def _same_moment(failed: Attempt, success: Attempt) -> float:
    """As far into the same step, or else as far into the attempt."""
    assert failed.failure is not None
    time_s, one, other = failed.failure.time_s, failed.diagnosis.progress, success.summary.progress
    if one and other and (step := one.wrong_step) is not None and step < len(other.ended_s):
        began, also_began = ((0.0, *it.ended_s)[min(step, len(it.ended_s))] for it in (one, other))
        time_s = min(also_began + max(time_s - began, 0), other.ended_s[step])
    return min(time_s, success.summary.duration_s)


def _cut(source: Path, time_s: float, target: Path) -> Video:
    start_s = max(time_s - _BEFORE_S, 0)
    frames: list[Frame] = []
    with av.open(str(source)) as container:
        container.seek(round(start_s * av.time_base))
        for frame in container.decode(video=0):
            if frames and frame.time > time_s + _AFTER_S:
                break
            width = min(_WIDTH, frame.width)
            small = frame.reformat(width, max(2, frame.height * width // frame.width), "rgb24")
            rgb = np.asarray(small.to_ndarray(), np.uint8)
            # The last frame before the start is the one that shows at the start.
            frames = frames if frame.time > start_s else []
            frames.append(Frame(max(frame.time - start_s, 0), rgb))
    shown = min(frames, key=lambda it: abs(it.time_s - (time_s - start_s)))
    video = encode(Episode("", frames[-1].time_s, {"": HeldFootage(frames)}), target)
    return Video(video.file, video.cameras, video.columns, shown.rgb)
