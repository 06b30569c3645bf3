"""An attempt's signals as SVG lines over one time axis, thinned to what a screen can show."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.sensing import Episode, Series

COLUMNS = 500
"""A line keeps the lowest and the highest sample of each column, so no spike is lost."""
MAX_JOINTS = 8
LATE = 0.7
"""Past this share of the time axis, a label hangs to the left of its mark."""
_NO_ARM = 4
"""The colour of a line that belongs to no arm: grey."""
_SPEED_STEP_S = 0.05


class Style(NamedTuple):
    name: str
    colour: int
    """With several arms, its arm's place among them."""
    dashes: int = 0


@dataclass(frozen=True)
class Plot:
    title: str
    low: float
    high: float
    lines: Mapping[Style, str]
    """SVG points, in a box of 1000 by 100."""


def plots(episode: Episode, image_motion: Series | None) -> list[Plot]:
    """A plot for each kind of signal that the attempt has."""
    gripper: dict[Style, Series] = {}
    speed: dict[Style, Series] = {}
    travel: dict[Style, Series] = {}
    several = len(episode.arms) > 1
    for place, (name, arm) in enumerate(episode.arms.items()):

        def style(what: str, rank: int, name: str = name, place: int = place) -> Style:
            return Style(f"{name} {what}", place, rank) if several else Style(what, rank)

        if arm.gripper:
            gripper[style("measured", 0)] = arm.gripper
        if told := arm.gripper_commands:
            gripper[style("commanded", 1)] = _held(told.times, told.values)
        if arm.tool:
            centimetres = 100 * arm.tool.values[:, :3]
            speed[style("tool", 0)] = _speed(arm.tool.times, centimetres)
            for rank, axis in enumerate(("forward (x)", "left (y)", "up (z)")):
                travel[style(axis, rank)] = Series(arm.tool.times, centimetres[:, rank])
    flow = {}
    if image_motion:
        flow[Style("flow", _NO_ARM)] = Series(image_motion.times, 100 * image_motion.values)
    calibrated = all(arm.gripper_calibrated for arm in episode.arms.values())
    scale = "0 closed, 1 open" if calibrated else "0 to 1 over the range seen"
    groups = {
        f"Gripper ({scale})": gripper,
        "Tool position (cm)": travel,
        "Tool speed (cm/s)": speed,
        "Joint travel (rad or m)": {} if travel else _busiest(episode),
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


def _plot(title: str, group: Mapping[Style, Series], span_s: float) -> Iterator[Plot]:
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


def _busiest(episode: Episode) -> dict[Style, Series]:
    """The joints that moved most, each from where it began."""
    joints, arms = episode.joints, list(episode.arms)
    names = sorted(joints, key=lambda name: -float(np.ptp(joints[name].values)))[:MAX_JOINTS]
    lines: dict[Style, Series] = {}
    for name, series in ((name, it) for name, it in joints.items() if name in names):
        style = Style(name, len(lines))
        if len(arms) > 1:
            colour = next((at for at, arm in enumerate(arms) if arm in name), _NO_ARM)
            style = Style(name, colour, sum(it.colour == colour for it in lines))
        lines[style] = Series(series.times, series.values - series.values[0])
    return lines
