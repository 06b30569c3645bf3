"""The statistics by which openpi maps states and actions to about -1 to 1."""

from __future__ import annotations

import numpy as np
from openpi.shared.normalize import NormStats

from roboretry_core.arrays import Floats

REACH = 10.0
"""No normalised value of a demonstration is larger. FAST's alphabet ends at about 11."""


def norm_stats(rows: Floats) -> NormStats:
    """Of [steps, width]. A column that seldom moves gets its whole range for its quantiles.

    Its own would be all but equal, and the steps that do move would become millions.
    """
    low, high = np.quantile(rows, [0.01, 0.99], axis=0)
    beyond = np.abs(rows - (low + high) / 2).max(axis=0) > REACH * (high - low) / 2
    low, high = np.where(beyond, rows.min(axis=0), low), np.where(beyond, rows.max(axis=0), high)
    return NormStats(mean=rows.mean(axis=0), std=rows.std(axis=0), q01=low, q99=high)
