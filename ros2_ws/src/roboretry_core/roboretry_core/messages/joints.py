"""Joint positions as an arm really moved."""

from __future__ import annotations

import math

import numpy as np

from roboretry_core.arrays import Floats

_TURN = 2 * math.pi
_NEAR_TURN = 1.0
"""Radians. A step that is this close to a whole turn is the angle wrapping round."""


def unwrapped(angles: Floats) -> Floats:
    """Angles [n, ...] that run on past pi, where a driver starts again from minus pi."""
    steps = np.diff(angles, axis=0, prepend=angles[:1])
    wraps = np.sign(steps) * (abs(abs(steps) - _TURN) < _NEAR_TURN)
    return angles - _TURN * np.cumsum(wraps, axis=0) if wraps.any() else angles
