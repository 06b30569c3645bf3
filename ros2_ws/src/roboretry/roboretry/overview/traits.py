"""How a failure differs from the report's successes, as a few named numbers.

Each is scaled so that a difference of 1 means something to a person.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from roboretry.overview.attempts import Attempt
from roboretry.overview.tracks import SAMPLES, along, body_of, named
from roboretry_core.arrays import Floats
from roboretry_core.tensors import Tensors

TIGHTER, WIDER = "shuts further than in successes", "shuts less far than in successes"
CARRIES, ENDS_CLOSED, ENDS_OPEN = "first carries something", "ends closed", "ends open"
_REFERENCES, _POINTS = 100, 40
_GRIP, _STROKE = 0.06, 0.3
"""Shares of a gripper's range: what tells a thin object from none, and open from closed."""
_ASIDE, _ROAMS, _CARRIED = 0.12, 0.15, 0.05
"""Shares of the extent of a success's path."""
_ALONG, _MISS_M = 0.25, 0.015
_LATE = SAMPLES // 2


class Rank(IntEnum):
    """Failures are parted by the lowest first, since an earlier fault explains what follows it."""

    GRASP = 0
    RELEASE = 1
    PATH = 2
    MOTION = 3
    CORRECTION = 4


class Trait(NamedTuple):
    rank: Rank
    below: str
    above: str
    """What a value below and above zero says. Empty if there are no words for it."""
    key: str = ""


def traits_of(failures: Sequence[Attempt], successes: Sequence[Attempt]) -> dict[Trait, Floats]:
    """[failures] for each trait, or NaN. With no success, the failures are their own norm."""
    usual = successes or failures
    norm = _Norm([it.parts.arrays() for it in usual[:: len(usual) // _REFERENCES + 1]])
    found: dict[Trait, Floats] = defaultdict(lambda: np.full(len(failures), np.nan))
    for at, attempt in enumerate(failures):
        for trait, value in _traits(attempt, attempt.parts.arrays(), norm):
            found[trait if successes else Trait(trait.rank, "", "", repr(trait))][at] = value
    return found


class _Norm:
    def __init__(self, successes: Sequence[Tensors]) -> None:
        openings = defaultdict(list)
        for arrays in successes:
            for arm, opening in named(arrays, "gripper").items():
                openings[arm].append([opening.min(), opening[-1]])
        self.openings = {arm: np.median(it, 0) for arm, it in openings.items()}
        self.columns = _columns(successes[0])
        paths = [
            along(_place(it), _POINTS) for it in successes if self.columns == _columns(it) != []
        ]
        self.points = KDTree(np.vstack(paths)) if paths else None
        if paths:
            self.extent = max(
                float(np.median([np.linalg.norm(np.ptp(it, axis=0)) for it in paths])), 0.01
            )


def _columns(arrays: Tensors) -> list[str]:
    return sorted(named(arrays, "tool") or named(arrays, "joint"))


def _place(arrays: Tensors) -> Floats:
    """[SAMPLES, columns]: the tools' positions, or else the joints."""
    tools = named(arrays, "tool")
    place = np.hstack([tools[it] for it in sorted(tools)]) if tools else body_of(arrays)
    assert place is not None
    return place


def _traits(attempt: Attempt, arrays: Tensors, norm: _Norm) -> Iterator[tuple[Trait, float]]:
    assert attempt.failure is not None
    grippers = named(arrays, "gripper")
    place = _place(arrays) if norm.points is not None and _columns(arrays) == norm.columns else None
    for arm in grippers.keys() & norm.openings.keys():
        (least, last), opening = norm.openings[arm], grippers[arm]
        hand = f"the {arm} gripper" if len(grippers) > 1 else "the gripper"
        shuts = f"{hand} {TIGHTER}", f"{hand} {WIDER}"
        yield Trait(Rank.GRASP, *shuts), float(np.clip((opening.min() - least) / _GRIP, -3, 3))
        ends = Trait(Rank.RELEASE, f"{hand} {ENDS_CLOSED}", f"{hand} {ENDS_OPEN}")
        yield ends, (opening[-1] - last) / _STROKE
        if place is not None and (shut := np.flatnonzero(opening < least - _GRIP)).size:
            held = place[: shut[0]][np.abs(opening[: shut[0]] - least) < _GRIP]
            carried = np.linalg.norm(held[-1] - held[0]) if len(held) > 2 else 0
            slips = Trait(Rank.GRASP, "", f"{hand} {CARRIES}")
            yield slips, min(float(carried) / norm.extent / _CARRIED, 2)
    if place is not None and norm.points is not None:
        apart, nearest = norm.points.query(place[-1])
        aside = Trait(Rank.PATH, "", "the arm ends off the successes' path")
        yield aside, min(apart / norm.extent / _ASIDE, 2)
        roams = np.linalg.norm(place[_LATE:] - place[-1], axis=1).max()
        late = Trait(Rank.MOTION, "", "the arm is still moving late in the attempt")
        yield late, min(roams / norm.extent / _ROAMS, 2)
        yield Trait(Rank.MOTION, "", "", "how far it got"), nearest % _POINTS / _POINTS / _ALONG
    if (correction := attempt.failure.correction) and correction.translation_m:
        for axis, metres in zip("xyz", correction.translation_m, strict=True):
            yield Trait(Rank.CORRECTION, "", "", axis), metres / _MISS_M
