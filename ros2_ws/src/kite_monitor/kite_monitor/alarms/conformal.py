"""Thresholds for all signals together, from successes alone.

An attempt's *strangeness* is the largest, over its moments and signals, of
log(score / usual) / spread, where `usual` comes from the other successes of its task. The *level*
is the k-th largest strangeness among n successes, with k = floor(rate * (n + 1)), and a signal's
threshold is the score that has that strangeness.

No success scores itself: each is left out of its own references, and counts as zero towards its
own `usual`. Either can only raise its strangeness above what full conformal prediction would give
it with the new attempt among the references. So a new success that is exchangeable with these
passes the level with probability at most k / (n + 1), which is at most `rate`. A task with
one success has nothing to compare it with, and gets no thresholds.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from kite_monitor.alarms.references import References
from kite_monitor.alarms.trace import Curve, Trace
from roboretry_core.errors import InputError

_USUAL_QUANTILE = 0.75
_LEAST_LEVEL = -3.0
"""Keeps thresholds off zero when successes score nothing. Raising a level is always safe."""

Group = tuple[str, str]
"""A robot and a task."""


def needed(rate: float) -> int:
    """The fewest successes that can promise this false-alarm rate."""
    if not 1e-4 <= rate <= 0.5:
        raise InputError(f"the false-alarm rate must be from 0.0001 to 0.5; got {rate:g}")
    return math.ceil(1 / rate - 1e-9) - 1


def grouped(traces: Sequence[Trace]) -> dict[Group, list[Trace]]:
    groups = defaultdict(list)
    for trace in traces:
        groups[trace.robot, trace.task].append(trace)
    return dict(groups)


def curves_of(traces: Sequence[Trace], signal: str) -> list[Curve]:
    return [trace.curves[signal] for trace in traces if signal in trace.curves]


def find_level(successes: Sequence[Trace], rate: float) -> float:
    if len(successes) < needed(rate):
        raise InputError(f"a rate of {rate:g} needs {needed(rate)} successes, not {len(successes)}")
    strangeness = [
        _left_out(trace, [*group[:at], *group[at + 1 :]]) if len(group) > 1 else _LEAST_LEVEL
        for group in grouped(successes).values()
        for at, trace in enumerate(group)
    ]
    k = math.floor(rate * (len(successes) + 1) + 1e-9)
    return sorted(strangeness, reverse=True)[k - 1]


def thresholds(group: Sequence[Trace], level: float) -> dict[str, float]:
    """For one task, of each signal that any of its successes had the inputs for."""
    signals: Mapping[str, Curve] = {n: c for trace in group for n, c in trace.curves.items()}
    # The last factor keeps a score that ties with the level from passing it by rounding.
    return {
        name: _usual(name, curve, group, len(group)) * math.exp(curve.spread * level) * (1 + 1e-9)
        for name, curve in signals.items()
    }


def _left_out(trace: Trace, others: Sequence[Trace]) -> float:
    worst = _LEAST_LEVEL
    for name, curve in trace.curves.items():
        scores = curve.scores or References(curves_of(others, name)).distances(curve)
        if (peak := max(scores)) > 0:
            usual = _usual(name, curve, others, len(others) + 1)
            worst = max(worst, math.log(peak / usual) / curve.spread)
    return worst


def _usual(name: str, curve: Curve, group: Sequence[Trace], size: int) -> float:
    """A high quantile of the group's maxima, which zeros fill up to `size`, or else a floor."""
    others = curves_of(group, name)
    peaks = [max(other.scores, default=0.0) for other in others] + [0.0] * (size - len(others))
    return max(curve.usual, float(np.quantile(peaks, _USUAL_QUANTILE)))
