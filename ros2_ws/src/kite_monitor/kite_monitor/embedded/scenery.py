"""The objects that the cameras have seen so far, and which of them a mention means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from kite_monitor.tracking.sight import CLEAR, Seen
from roboretry_core.arrays import Floats
from roboretry_vision.vocabulary import FINGERS, QUALITIES, Mention

_MIN_SCORE = 0.5
_SAME_M, _AS_NEAR_M = 0.07, 0.02
_OFF_M = 0.12
"""How far a camera's calibration may misplace a fingertip."""
_MAX_THINGS = 12


@dataclass(eq=False)
class Thing:
    position: Floats
    weight: float = 0.0
    logs: Floats = field(default_factory=lambda: np.zeros(len(QUALITIES)))
    """The mean over its views of each quality's log probability."""

    def add(self, seen: Seen, position: Floats) -> None:
        self.weight += seen.clarity
        share = seen.clarity / self.weight
        self.position = self.position + share * (position - self.position)
        self.logs = self.logs + share * (np.log(seen.sighting.qualities + 1e-6) - self.logs)


class Scenery:
    """Each camera's view is shifted so that the fingertips in it are where the joints say."""

    def __init__(self) -> None:
        self._things: dict[str, list[Thing]] = {}
        self._shifts: dict[str, tuple[Floats, int]] = {}

    def aim(self, camera: str, view: Sequence[Seen], tools: Sequence[Floats]) -> None:
        tips = [
            it.position for it in view if it.sighting.kind in FINGERS and it.position is not None
        ]
        for tool in tools:
            if len(near := [tip for tip in tips if _gap(tip, tool) < _OFF_M]) == len(FINGERS):
                mean, count = self._shifts.get(camera, (np.zeros(3), 0))
                mean = mean + (tool - np.mean(near, axis=0) - mean) / (count + 1)
                self._shifts[camera] = mean, count + 1

    def add(self, camera: str, view: Sequence[Seen], kind: str) -> None:
        """Take the things of one kind, none of which may have been moved."""
        if camera not in self._shifts:
            return
        things = self._things.setdefault(kind, [])
        found = [
            (it, it.position + self._shifts[camera][0])
            for it in view
            if it.sighting.kind == kind
            and it.sighting.score >= _MIN_SCORE
            and it.position is not None
        ]
        gaps = np.reshape(
            [_gap(at, it.position) for _, at in found for it in things], (len(found), len(things))
        )
        pairs = dict(zip(*linear_sum_assignment(gaps.clip(0, 2 * _SAME_M)), strict=True))
        for row, (seen, position) in enumerate(found):
            if row in pairs and gaps[row, pairs[row]] < _SAME_M:
                things[pairs[row]].add(seen, position)
            elif len(things) < _MAX_THINGS:
                things.append(Thing(position))
                things[-1].add(seen, position)

    def doubt(self, position: Floats, mention: Mention) -> float:
        """The log odds that a mention means another thing than the one here; 0 if it is this."""
        things = [it for it in self._things.get(mention.kind, ()) if it.weight >= CLEAR]
        if mention.quality is None or not things:
            return 0.0
        gaps = [_gap(it.position, position) for it in things]
        fits = [float(it.logs[QUALITIES.index(mention.quality)]) for it in things]
        here = [fit for gap, fit in zip(gaps, fits, strict=True) if gap <= min(gaps) + _AS_NEAR_M]
        return max(fits) - max(here) if min(gaps) < _SAME_M else 0.0


def _gap(one: Floats, other: Floats) -> float:
    return float(np.linalg.norm(one - other))
