"""Where attempts went wrong: from above, in the camera's picture, or else by two joints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from roboretry.overview.attempts import Attempt
from roboretry.overview.tracks import SAMPLES, named
from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import Outcome

_PATHS = 25
_MARGIN = 8


@dataclass(frozen=True, eq=False)
class Places:
    """Points are in a box of 100 by `height`, with y down."""

    caption: str
    dots: list[tuple[Attempt, float, float]]
    paths: Sequence[str] = ()
    """Of some successes, as SVG points."""
    across: str = ""
    up: str = ""
    picture: Image | None = None
    height: float = 100


def places_of(attempts: Sequence[Attempt]) -> Places | None:
    failed = [it for it in attempts if it.outcome is Outcome.FAILURE and it.failure]
    if len(failed) < 2:
        return None
    successes = [it for it in attempts if it.outcome is Outcome.SUCCESS]
    successes = successes[:: len(successes) // _PATHS + 1]
    first = failed[0].parts.arrays()
    if named(first, "tool"):
        return _from_above(failed, successes)
    in_picture = _in_picture(failed)
    if 2 * len(in_picture.dots) >= len(failed):
        return in_picture
    joints = {name: np.ptp(it) for name, it in named(first, "joint").items()}
    busiest = sorted(joints, key=lambda name: -joints[name])[:2]
    return _by_joints(failed, successes, busiest) if len(busiest) == 2 else None


def _from_above(failed: Sequence[Attempt], successes: Sequence[Attempt]) -> Places:
    def track(attempt: Attempt) -> Floats | None:
        tools = named(attempt.parts.arrays(), "tool")
        correction = attempt.failure and attempt.failure.correction
        busiest = max(tools, key=lambda name: np.ptp(tools[name], axis=0).sum(), default="")
        tool = tools.get((correction and correction.arm) or busiest, tools.get(busiest))
        return None if tool is None else tool[:, [1, 0]] * [-1, 1]

    dots, paths, span = _plotted([(it, track(it)) for it in failed], list(map(track, successes)))
    caption = (
        f"The tool at the moment of failure, from above. The view is {100 * span:.0f} cm wide."
    )
    return Places(caption, dots, paths, "← left (y)", "forward (x) →")


def _by_joints(failed: Sequence[Attempt], successes: Sequence[Attempt], names: list[str]) -> Places:
    def track(attempt: Attempt) -> Floats | None:
        joints = named(attempt.parts.arrays(), "joint")
        return np.column_stack([joints[it] for it in names]) if {*names} <= {*joints} else None

    dots, paths, _ = _plotted([(it, track(it)) for it in failed], list(map(track, successes)))
    caption = "The two busiest joints at the moment of failure. A tool pose would give a map."
    return Places(caption, dots, paths, f"{names[0]} →", f"{names[1]} →")


def _plotted(
    failed: Sequence[tuple[Attempt, Floats | None]], successes: Sequence[Floats | None]
) -> tuple[list[tuple[Attempt, float, float]], list[str], float]:
    """Tracks are [SAMPLES, 2], rightwards and upwards. Also gives the box's width in their unit."""
    points = {
        it: track[round(share * (SAMPLES - 1))]
        for it, track in failed
        if track is not None and it.failure
        for share in [min(max(it.failure.time_s / max(it.summary.duration_s, 1e-9), 0), 1)]
    }
    tracks = [it for it in successes if it is not None]
    every = np.vstack([*points.values(), *tracks])
    low, high = every.min(0), every.max(0)
    span = max(float((high - low).max()), 0.05) * 100 / (100 - 2 * _MARGIN)

    def boxed(values: Floats) -> Floats:
        return np.asarray(np.round(50 + (values - (low + high) / 2) * [100, -100] / span, 1))

    paths = [" ".join(f"{x:g},{y:g}" for x, y in boxed(it)) for it in tracks]
    return [(it, x, y) for it, at in points.items() for x, y in [boxed(at).tolist()]], paths, span


def _in_picture(failed: Sequence[Attempt]) -> Places:
    picture = _first_keyframe(failed[0])
    height = 100.0 if picture is None else 100 * picture.shape[0] / picture.shape[1]
    dots = [
        (it, round(100 * float(spot[0]), 1), round(height * float(spot[1]), 1))
        for it in failed
        if picture is not None and (spot := it.parts.arrays().get("spot")) is not None
    ]
    caption = "Where the main camera saw motion at the moment of failure."
    return Places(caption, dots, picture=picture, height=height)


def _first_keyframe(attempt: Attempt) -> Image | None:
    for _, index in attempt.diagnosis.keyframes[:1]:
        file: Path = attempt.parts.file(f"{index}.png")
        return np.asarray(cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR))[..., ::-1]
    return None
