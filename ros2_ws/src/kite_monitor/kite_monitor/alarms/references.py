"""How far a moment's features are from those of known successes at about the same time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kite_monitor.alarms.trace import Curve
from kite_monitor.tracking.moment import RATE_HZ
from roboretry_core.arrays import Floats

FAR = 1.1
"""The largest distance, which is also that from no success at all."""
_SLACK_S, _SLACK_SHARE = 1.0, 0.25
"""A success may be this much earlier or later: seconds, plus a share of the time so far."""
_LEAST_RANGE = 10.0


class References:
    """Another success can only lower a distance, which the conformal guarantee relies on."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        curves = [curve for curve in curves if curve.features]
        self.known = bool(curves)
        self._rows = np.array([row for curve in curves for row in curve.features])
        self._from = np.array([moment for curve in curves for moment in curve.moments])
        # A row stands until the next; a success that has ended stays as it was.
        self._until = np.array([at for curve in curves for at in (*curve.moments[1:], np.inf)])
        self._range = np.maximum(np.ptp(self._rows, axis=0), _LEAST_RANGE) if curves else 1.0

    def distance(self, moment: int, vector: Floats) -> float:
        """The largest difference in any feature, as a share of its range, from the nearest row."""
        slack = _SLACK_S * RATE_HZ + _SLACK_SHARE * moment
        near = self._rows[(self._from <= moment + slack) & (self._until > moment - slack)]
        if near.shape[1:] != vector.shape or not len(near):
            return FAR
        return min(float(np.abs((near - vector) / self._range).max(1).min()), FAR)

    def distances(self, curve: Curve) -> list[float]:
        rows = zip(curve.moments, curve.features, strict=True)
        return [self.distance(moment, np.array(row)) for moment, row in rows]
