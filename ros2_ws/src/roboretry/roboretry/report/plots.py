"""An attempt's signals as SVG lines over one time axis, thinned to what a screen can show."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.sensing import Episode, Series

COLUMNS = 500
"""A line keeps the lowest and the highest sample of each column, so no spike is lost."""
MAX_JOINTS = 8
LATE = 0.7
"""Past this share of the time axis, a label hangs to the left of its mark."""
_SPEED_STEP_S = 0.05


@dataclass(frozen=True)
class Plot:
    title: str
    low: float
    high: float
    lines: Mapping[str, str]
    """SVG points by name, in a box of 1000 by 100."""


def plots(episode: Episode, image_motion: Series | None) -> list[Plot]:
    """A plot for each kind of signal that the attempt has."""
    gripper: dict[str, Series] = {}
    speed: dict[str, Series] = {}
    travel: dict[str, Series] = {}
    for name, arm in episode.arms.items():
        whose = f"{name} " if len(episode.arms) > 1 else ""
        if arm.gripper:
            gripper[f"{whose}measured"] = arm.gripper
        if told := arm.gripper_commands:
            gripper[f"{whose}commanded"] = _held(told.times, told.values)
        if arm.tool:
            centimetres = 100 * arm.tool.values[:, :3]
            speed[f"{whose}tool"] = _speed(arm.tool.times, centimetres)
            for axis, values in zip(("x forward", "y left", "z up"), centimetres.T, strict=True):
                travel[f"{whose}{axis}"] = Series(arm.tool.times, values)
    flow = {"flow": Series(image_motion.times, 100 * image_motion.values)} if image_motion else {}
    calibrated = all(arm.gripper_calibrated for arm in episode.arms.values())
    scale = "0 closed, 1 open" if calibrated else "0 to 1 over the range seen"
    groups = {
        f"Gripper ({scale})": gripper,
        "Tool position (cm)": travel,
        "Tool speed (cm/s)": speed,
        "Joint travel (rad or m)": {} if travel else _busiest(episode.joints),
        "Image motion (% of the image a frame)": flow,
    }
    return [plot for title, group in groups.items() for plot in _plot(title, group, span(episode))]


def span(episode: Episode) -> float:
    """The time axis' length in seconds, never zero."""
    return max(episode.duration_s, 0.1)


def axis_ticks(span_s: float) -> list[float]:
    """Up to eight round times."""
    magnitude = 10.0 ** math.floor(math.log10(span_s / 7))
    step = next(step * magnitude for step in (1, 2, 5, 10) if span_s / step / magnitude <= 7)
    return [round(count * step, 6) for count in range(int(span_s / step + 1e-9) + 1)]


def thin(series: Series, span_s: float) -> Series:
    """At most two samples a column, and both ends."""
    if len(series.times) <= 2 * COLUMNS:
        return series
    edges = np.searchsorted(series.times, np.linspace(0, span_s, COLUMNS + 1)[1:-1])
    bounds = np.unique([0, *edges, len(series.times)])
    kept = {0, len(series.times) - 1}
    for start, end in itertools.pairwise(bounds):
        column = series.values[start:end]
        kept |= {start + int(column.argmin()), start + int(column.argmax())}
    return Series(series.times[sorted(kept)], series.values[sorted(kept)])


def _plot(title: str, group: Mapping[str, Series], span_s: float) -> Iterator[Plot]:
    lines = {
        name: thin(Series(series.times[finite], series.values[finite]), span_s)
        for name, series in group.items()
        if (finite := np.isfinite(series.values)).sum() > 1
    }
    if not lines:
        return
    low = min(0.0, *(float(line.values.min()) for line in lines.values()))
    high = max(low + 0.01, *(float(line.values.max()) for line in lines.values()))
    points = {
        name: " ".join(
            f"{1000 * time / span_s:.1f},{100 * (high - value) / (high - low):.1f}"
            for time, value in zip(line.times, line.values, strict=True)
        )
        for name, line in lines.items()
    }
    yield Plot(title, low, high, points)


def _held(times: Floats, values: Floats) -> Series:
    """A command as steps: each value lasts until the next."""
    return Series(np.repeat(times, 2)[1:], np.repeat(values, 2)[:-1])


def _speed(times: Floats, positions: Floats) -> Series:
    """Over steps long enough that stamp jitter does not show as motion."""
    _, kept = np.unique(np.round(times / _SPEED_STEP_S), return_index=True)
    times, positions = times[kept], positions[kept]
    lengths = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    return Series((times[1:] + times[:-1]) / 2, lengths / np.diff(times))


def _busiest(joints: Mapping[str, Series]) -> dict[str, Series]:
    """The joints that moved most, each from where it began."""
    names = sorted(joints, key=lambda name: -float(np.ptp(joints[name].values)))[:MAX_JOINTS]
    return {
        name: Series(series.times, series.values - series.values[0])
        for name, series in joints.items()
        if name in names
    }
