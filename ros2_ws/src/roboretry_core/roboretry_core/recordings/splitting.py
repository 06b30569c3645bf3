"""Where attempts begin and end in a recording that does not say. Times are nanoseconds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from roboretry_core.arrays import Floats, Ints
from roboretry_core.errors import InputError
from roboretry_core.messages.standard import NS
from roboretry_core.recordings.types import RecordingsConfig, Selection
from roboretry_core.sensing import Episode, Footage, Series, closest

Span = tuple[int, int]
"""Both ends are included."""

MAX_UNBROKEN_S = 7 * 24 * 3600
"""Of a stretch that is searched for attempts."""
MAX_ATTEMPT_S = 24 * 3600
_STEP_S = 0.5
_LEAST_CHANGE, _NOISES = 16, 4
"""A pixel has changed if by this much of 255, and by this many times the usual change."""
_LIGHT_PX = 6
"""A change that is smooth over this many of 96 pixels is light."""
_MARGIN = NS
"""Of stillness, kept on either side of an attempt."""


def stretches(clocks: Sequence[Ints], config: RecordingsConfig) -> list[Span]:
    """Between the gaps in which every sensor is silent for much longer than is usual for it."""
    times = np.unique(np.concatenate(clocks))
    usual = min((np.median(np.diff(clock)) for clock in clocks if len(clock) > 1), default=np.inf)
    breaks = np.flatnonzero(np.diff(times) >= max(config.gap_s * NS, 4 * usual))
    starts, ends = times[np.append(0, breaks + 1)], times[np.append(breaks, -1)]
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def substantial(found: Sequence[Span]) -> Sequence[Span]:
    """Less stray messages, such as a driver's first before it has settled."""
    return [(start, end) for start, end in found if end - start >= _STEP_S * NS] or found


def active(episode: Episode, stretch: Span, config: RecordingsConfig) -> list[Span]:
    """The stretch, whose episode this is, less its idle parts. One with no motion stays whole."""
    if episode.duration_s <= config.idle_s:
        return [stretch]
    if episode.duration_s > MAX_UNBROKEN_S:
        raise InputError(f"it runs unbroken for over {MAX_UNBROKEN_S} s; give --start and --end")
    grid = np.arange(0, episode.duration_s + _STEP_S, _STEP_S)
    if episode.joints:
        moving = _joints_move(episode.joints.values(), grid, config.joint_motion)
    else:
        main = next(iter(episode.cameras.values()))
        moving = np.fromiter(_picture_moves(main, grid, config.image_motion), bool)
    start, end = stretch
    moves = np.minimum(start + (grid[moving] * NS).astype(np.int64), end)
    if not len(moves):
        return [stretch]
    idle = config.idle_s * NS
    breaks = np.flatnonzero(np.diff(moves) >= idle)
    starts = (moves[np.append(0, breaks + 1)] - _MARGIN).tolist()
    ends = (moves[np.append(breaks, -1)] + _MARGIN).tolist()
    starts[0] = starts[0] if moves[0] - start >= idle else start
    ends[-1] = ends[-1] if end - moves[-1] >= idle else end
    return list(zip(starts, ends, strict=True))


def chosen(selection: Selection, length: int) -> Span | None:
    """The stretch that --start and --end ask for, from the recording's start."""
    if selection.start_s is None and selection.end_s is None:
        return None
    start_s, length_s = selection.start_s or 0, length / NS
    if start_s > length_s:
        raise InputError(f"--start {start_s:g} is past its end, at {length_s:.1f} s")
    return round(start_s * NS), round(min(selection.end_s or length_s, length_s) * NS)


def check_lengths(attempts: Iterable[Span]) -> None:
    """Diagnosis takes memory by the second, however few the messages."""
    if any(end - start > MAX_ATTEMPT_S * NS for start, end in attempts):
        raise InputError(
            f"an attempt is over the limit of {MAX_ATTEMPT_S} s; choose less with --start and --end"
        )


def told(count: int) -> str:
    found = "1 attempt was" if count == 1 else f"{count} attempts were"
    return f"{found} found between idle gaps; --start and --end override that"


def _joints_move(joints: Iterable[Series], grid: Floats, least: float) -> NDArray[np.bool_]:
    moving = np.zeros(len(grid), bool)
    for joint in joints:
        values = np.interp(grid, joint.times, joint.values)
        moving |= maximum_filter1d(values, 3) - minimum_filter1d(values, 3) >= least
    return moving


def _picture_moves(footage: Footage, grid: Floats, least: float) -> Iterator[bool]:
    """Against the last picture that differed, so that slow motion adds up."""
    indices, repeats = np.unique(closest(footage.times, grid), return_counts=True)
    anchor = None
    for frame, count in zip(footage.read(indices.tolist()), repeats, strict=True):
        small = cv2.resize(frame.rgb, (96, 72), interpolation=cv2.INTER_AREA).astype(np.float32)
        moved = anchor is not None and _changed(anchor, small) >= least
        anchor = small if moved or anchor is None else anchor
        yield from [bool(moved)] * count


def _changed(before: Floats, after: Floats) -> float:
    """The share of pixels that changed by more than exposure, light and noise explain."""
    misfit = np.zeros_like(after)
    for channel in range(3):
        old, new = before[..., channel] / 255, after[..., channel]
        terms = np.stack([np.ones_like(old), old, old * old], axis=-1)
        # A pixel that is burnt out or black in either picture says nothing of the other.
        known = fitted = (np.minimum(old * 255, new) > 2) & (np.maximum(old * 255, new) < 253)
        for _ in range(2):  # The second time without what moved.
            curve = np.linalg.lstsq(terms[fitted], new[fitted], rcond=None)[0]
            error = new - np.clip(terms @ curve, 0, 255)
            fitted = known & (abs(error) <= np.percentile(abs(error), 80))
        # What was burnt out may have been brighter than it showed.
        misfit[..., channel] = np.where((old * 255 >= 253) & (error > 0), 0, error)
    detail = abs(misfit - cv2.GaussianBlur(misfit, (0, 0), _LIGHT_PX)).max(axis=2)
    detail = np.minimum(detail, abs(after - before).max(axis=2))
    return float((detail > max(_LEAST_CHANGE, _NOISES * float(np.median(detail)))).mean())
