"""A tool's path, the points along it at which it does something, and their match in another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats, Ints
from roboretry_core.sensing import ArmTrack, Series, closest

RATE_HZ = 20
Kind = Literal["grasp", "release", "touch", "end"]

STRIDE_M = 0.01
"""Paths are compared at this spacing, so neither pace nor pauses count."""
STROKE_M, TURN_M = 0.05, 0.05
"""The travel that a gripper's whole stroke, and a radian of the tool's turning, count as."""
STROKE = 0.15
"""The least change of a gripper's opening that is a grasp or a release."""
_CORNER_M = 0.012
_SAME_PLACE_M, _ABOVE_M = 0.025, 0.05
_AROUND = 4
"""Strides to each side of a point, over which its corner is judged."""
_STEEP, _STRAIGHT = np.sin(np.radians(60)), np.cos(np.radians(30))
_MAX_STRIDES, _CLEARLY = 2000, 0.75


@dataclass(frozen=True, eq=False)
class Path:
    """One arm over an attempt, at `RATE_HZ` from its start, in the base frame."""

    positions: Floats
    quaternions: Floats
    openings: Floats
    commands: Floats | None = None
    """The gripper's, from 0 (close) to 1 (open), if they are known."""

    @classmethod
    def of(cls, arm: ArmTrack, duration_s: float) -> Path | None:
        """None if the tool's pose is not known."""
        if arm.tool is None:
            return None
        times = np.arange(round(duration_s * RATE_HZ) + 1) / RATE_HZ
        told = arm.gripper_commands
        opening = arm.gripper or told or Series(times, np.ones(len(times)))
        return cls(
            np.column_stack([np.interp(times, arm.tool.times, it) for it in arm.tool.values.T[:3]]),
            arm.tool.values[closest(arm.tool.times, times), 3:],
            np.interp(times, opening.times, opening.values).clip(0, 1),
            told.values[closest(told.times, times)].clip(0, 1) if told else None,
        )

    @cached_property
    def headings(self) -> Floats:
        """How far the tool has turned about the vertical, from pointing down along x."""
        turned = Rotation.from_quat(self.quaternions) * Rotation.from_quat([1, 0, 0, 0]).inv()
        *_, z, w = turned.as_quat().T
        return np.asarray(np.unwrap(2 * np.arctan2(z, w)))

    @cached_property
    def points(self) -> Floats:
        """[samples, 5]: position, opening and heading, all as metres of travel."""
        return np.column_stack([self.positions, STROKE_M * self.openings, TURN_M * self.headings])

    @cached_property
    def strides(self) -> Floats:
        """The sample, with its fraction, at which each `STRIDE_M` of travel is complete."""
        points, kept = self.points, [0]
        for index in range(1, len(points)):  # Trembling on the spot is not travel.
            if np.linalg.norm(points[index] - points[kept[-1]]) >= STRIDE_M / 2:
                kept.append(index)
        travel = np.append(0, np.linalg.norm(np.diff(points[kept], axis=0), axis=1).cumsum())
        count = min(max(round(travel[-1] / STRIDE_M) + 1, 2), _MAX_STRIDES)
        return np.asarray(np.interp(np.linspace(0, travel[-1], count), travel, kept))

    @cached_property
    def line(self) -> Floats:
        """`points` at each stride."""
        samples = np.arange(len(self.points))
        return np.column_stack([np.interp(self.strides, samples, it) for it in self.points.T])

    @cached_property
    def shape(self) -> Floats:
        """What is alike at the same stride of any scene: the direction, opening and height."""
        way = uniform_filter1d(np.gradient(self.line, axis=0), 3, axis=0, mode="nearest") / STRIDE_M
        way[:, 4] = np.abs(way[:, 4])
        # Level directions change with the scene, so they count for less.
        return np.column_stack([way * [0.5, 0.5, 1, 1, 0.5], self.line[:, 2:4] / [0.1, 0.1]])

    def sample(self, stride: int) -> int:
        return round(float(self.strides[stride]))


class Site(NamedTuple):
    """Where a typical success does something."""

    stride: int
    kind: Kind


def typical(paths: Sequence[Path]) -> Path:
    """The one that is most like the others, of five that are a little shorter than most."""
    lengths = np.array([len(it.line) for it in paths])
    usual = [paths[it] for it in np.abs(lengths - np.quantile(lengths, 0.35)).argsort()[:5]]
    unlike = [np.median([_costs(one, it)[-1, -1] for it in paths]) for one in usual]
    best: Path = usual[int(np.argmin(unlike))]
    return best


def find_sites(path: Path) -> list[Site]:
    """Where the gripper acts, the path has a corner, or it ends.

    The corners above a descent and at the top of a lift are in free air, and are left out.
    """
    line, last = path.line, len(path.line) - 1
    groups: list[list[int]] = []
    for stride in _corners(line):
        if groups and np.linalg.norm((line[stride] - line[groups[-1][0]])[:3]) < _SAME_PLACE_M:
            groups[-1].append(stride)
        else:
            groups.append([stride])
    sites: list[Site] = []
    for first, final in ((it[0], it[-1]) for it in groups[1:]):
        before, after = _ways(line, first, final)
        acts = abs(line[final, 3] - line[first, 3]) >= STROKE * STROKE_M
        in_air = before[2] > _STEEP or after[2] < -_STEEP or before @ after > _STRAIGHT
        if final == last or (acts and after[2] > -_STEEP) or not in_air:
            around = line[max(first - 3 * _AROUND, 0)], line[min(final + _AROUND, last)]
            change = (around[1] - around[0])[3] / STROKE_M
            # An open hand closes only a little on a wide thing.
            least = STROKE / 3 if around[0][3] > (1 - STROKE / 3) * STROKE_M else STROKE
            kind: Kind = "grasp" if change < -least else "release" if change > STROKE else "touch"
            ends = final == last and not acts
            site = Site(last, "end") if ends else Site(_snap(line, line, first, first), kind)
            if not (sites and _repeats(line, sites[-1], site)):
                sites.append(site)
    for index in reversed(range(len(sites) - 1)):
        strides = sites[index - 1].stride if index else 0, sites[index + 1].stride
        back, on = line[list(strides), :3] - line[sites[index].stride, :3]
        hovers = -on[2] > _ABOVE_M and (-back[2] > _ABOVE_M or -on[2] > np.hypot(*on[:2]))
        if sites[index].kind == "touch" and hovers:
            del sites[index]
    return sites


def match(reference: Path, sites: Sequence[Site], path: Path, whole: bool) -> Ints:
    """The sample of `path` at each site.

    It may go on after the reference ends. Unless it is `whole`, it may have stopped or strayed.
    """
    costs, samples = _costs(reference, path), []
    for site in sites:
        row = len(costs) - 1 if whole else min(site.stride + _AROUND, len(costs) - 1)
        means = costs[row] / (row + 2 + np.arange(costs.shape[1]))
        # Ending sooner must fit clearly better, since a short path is cheap to match.
        column = (
            len(means) - 1 if whole and means.min() > _CLEARLY * means[-1] else int(means.argmin())
        )
        while row > site.stride:
            steps = [(row - 1, column - 1), (row - 1, column), (row, column - 1)]
            row, column = min((it for it in steps if it[1] >= 0), key=costs.__getitem__)
        if site.kind == "end":
            column = _run_out(path.line, column)
        else:
            column = _snap(reference.line, path.line, site.stride, column)
        samples.append(path.sample(column))
    return np.maximum.accumulate(np.array(samples, int))


def _repeats(line: Floats, earlier: Site, site: Site) -> bool:
    reopened = line[earlier.stride : site.stride + 1, 3].max() - line[earlier.stride, 3]
    if site.kind == earlier.kind == "grasp" and reopened <= STROKE * STROKE_M:
        return True  # The fingers went on closing while the arm moved off.
    near = np.linalg.norm((line[site.stride] - line[earlier.stride])[:3]) < _SAME_PLACE_M
    return bool(near) and site.kind in (earlier.kind, "touch", "end")


def _costs(one: Path, other: Path) -> Floats:
    """Dynamic time warping: the least cost of matching each two beginnings."""
    costs = np.empty((len(one.shape), len(other.shape)))
    above = np.append(0, np.full(len(other.shape), np.inf))
    for row, point in enumerate(one.shape):
        gaps = np.linalg.norm(other.shape - point, axis=1)
        along = gaps.cumsum()
        entering = gaps + np.minimum(above[:-1], above[1:])
        costs[row] = along + np.minimum.accumulate(entering - along)
        above = np.append(np.inf, costs[row])
    return costs


def _corners(line: Floats) -> list[int]:
    """Douglas and Peucker's simplification, with both ends."""
    kept, spans = {0, len(line) - 1}, [(0, len(line) - 1)]
    while spans:
        first, last = spans.pop()
        chord, offsets = line[last] - line[first], line[first : last + 1] - line[first]
        shares = (offsets @ chord / max(chord @ chord, 1e-12)).clip(0, 1)
        gaps = np.linalg.norm(offsets - np.outer(shares, chord), axis=1)
        if gaps.max() > _CORNER_M:
            kept.add(corner := first + int(gaps.argmax()))
            spans += [(first, corner), (corner, last)]
    return sorted(kept)


def _ways(line: Floats, first: int, final: int) -> tuple[Floats, Floats]:
    """The directions in which the tool arrives and leaves. One that it lacks is zero."""

    def towards(stride: int, others: Floats) -> Floats:
        offsets = others[:, :3] - line[stride, :3]
        far = np.linalg.norm(offsets, axis=1) >= _AROUND * STRIDE_M
        offset = offsets[far.argmax() if far.any() else -1]
        return np.asarray(offset / max(float(np.linalg.norm(offset)), STRIDE_M))

    return -towards(first, line[first::-1]), towards(final, line[final:])


def _run_out(line: Floats, guess: int) -> int:
    """Where a last move stops or turns away, since its length differs from scene to scene."""
    way, _ = _ways(line, guess, guess)
    onward = np.diff(line[guess:, :3], axis=0) @ way > STRIDE_M / 4
    return guess + int(np.append(onward, False).argmin())


def _snap(reference: Floats, line: Floats, site: int, guess: int) -> int:
    """The stride near a guess that reaches furthest into the reference's corner."""
    arrives, leaves = _ways(reference, site, site)
    if arrives @ leaves > _STRAIGHT:
        return guess
    first = max(guess - _AROUND, 0)
    depths = line[first : guess + _AROUND + 1, :3] @ (arrives - leaves)
    return first + int(depths.argmax())
