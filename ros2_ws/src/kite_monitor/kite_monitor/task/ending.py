"""What sets the successes' ends apart from their own earlier moments."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kite_monitor.task.body import GAP, OPENING
from kite_monitor.task.stored import Array
from roboretry_core.arrays import Floats
from roboretry_core.config import Section

DONE, UNDONE = 5.0, 6.5
"""Shortfalls: under the first a task is done, and over the second it plainly is not."""
STAGE, ODDNESS, ODDS = "stage", "oddness", "odds"
"""The kinds of measure that are no column of the state."""

_TELLING = 3.0
"""A measure counts if the ends lie this many deviations from some earlier stage."""
_LEAST = {ODDNESS: 0.25, ODDS: 0.7, GAP: 0.1}
_LEAST_STAGES, _LEAST_UNITS = 0.05, 0.2
"""The least deviation of each kind of measure, so that ends that happen to agree ask no more."""
_WILD, _FEW = 10.0, 0.15
"""Successes that never come nearer than this are left out, if they are so few."""
_POWER = 3
"""Several measures that are a little off count for more than one, and for less than their sum."""
_TYPICAL = 1.6
"""The most that the ends' own shortfalls may average. Measures that agree would raise them."""


class Ending(Section):
    ends: Array
    """[measures]."""
    weights: Array
    """[2, measures]: what counts against each for being lower, and higher: 0, or 1 / deviation."""

    @classmethod
    def fit(cls, successes: Sequence[Floats], by_stage: Floats, kinds: Sequence[str]) -> Ending:
        """Each success is [moments, measures], and `by_stage` has each stage's usual measures.

        A success that went on to something else is taken at the moment when it was most done.
        """
        least = np.array([_LEAST.get(it, _LEAST_UNITS) for it in kinds])
        least[0] = _LEAST_STAGES * len(by_stage)
        last = np.array([it[-1] for it in successes])
        middle = np.median(last, 0)
        spread = np.maximum(1.48 * np.median(np.abs(last - middle), 0), least)
        rough = cls._of(middle, spread, by_stage, kinds)
        shorts = [rough.shortfall(it) for it in successes]
        moments = [-1 if it[-1] < UNDONE else int(it.argmin()) for it in shorts]
        best = np.array([it[at] for it, at in zip(successes, moments, strict=True)])
        short = rough.shortfall(best)
        best = best[short <= max(_WILD, float(np.quantile(short, 1 - _FEW)))]
        found = cls._of(best.mean(0), np.maximum(best.std(0, ddof=1), least), by_stage, kinds)
        typical = float(np.sqrt(np.mean(found.shortfall(best) ** 2)))
        return cls(ends=found.ends, weights=found.weights / max(typical / _TYPICAL, 1))

    @classmethod
    def _of(cls, ends: Floats, spread: Floats, by_stage: Floats, kinds: Sequence[str]) -> Ending:
        gaps, kind = (ends - by_stage) / spread, np.array(kinds)
        gap = np.take_along_axis(gaps, np.abs(gaps).argmax(0)[None], 0)[0]
        way = np.sign(gap) * (np.abs(gap) > _TELLING)
        way[kind == STAGE], way[kind == ODDNESS] = 1, -1
        # To go further than successes do is no fault, but a gripper can be wrong either way.
        either = (kind == OPENING) & (way != 0)
        return cls(ends=ends, weights=(np.array([way > 0, way < 0]) | either) / spread)

    def shortfall(self, measures: Floats) -> Floats:
        """By about how many deviations these [..., measures] fall short of an end."""
        below = self.ends - measures
        faults = np.maximum(below * self.weights[0], -below * self.weights[1]).clip(0)
        return np.asarray((faults**_POWER).sum(-1) ** (1 / _POWER))
