"""Where the arms lately were, to place a chunk at the instant that its policy saw."""

from __future__ import annotations

from collections import deque

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS
from robot_bridge.gate import SAG_RAD, Gate

_LAG_S = 0.25
"""More than a servo lags its commands."""
_SPACING = NS // 200


class Trail:
    """Times are nanoseconds on the sensors' clock."""

    def __init__(self, gate: Gate, span: int) -> None:
        self._gate, self._span = gate, span + round(_LAG_S * NS)
        self._samples: deque[tuple[int, dict[str, Floats]]] = deque()

    def note(self) -> None:
        gate, now = self._gate, self._gate.joints.clock
        if self._samples and now - self._samples[-1][0] < _SPACING:
            return
        both = {
            name: np.array([gate.joints.measured(name), sent]) for name, sent in gate.sent.items()
        }
        self._samples.append((now, both))
        while self._samples[0][0] < now - self._span:
            self._samples.popleft()

    def anchor(self, name: str, stamp: int) -> Floats:
        """The command that stands for the joints as they were measured then.

        Deltas from the measurement itself would let a sagging arm sink with every chunk, and
        deltas from the command of that time would overshoot by the servo's lag.
        """
        times_s = np.array([(time - stamp) / NS for time, _ in self._samples])
        values = np.array([arms[name].ravel() for _, arms in self._samples])
        recent_s = np.linspace(0, -_LAG_S, 101)
        columns = [np.interp(recent_s, times_s, column) for column in values.T]
        measured, sent = np.hsplit(np.transpose(columns), 2)
        offsets = sent - measured[0]
        sag = offsets[np.linalg.norm(offsets, axis=1).argmin()]
        return np.asarray(measured[0] + sag.clip(-SAG_RAD, SAG_RAD))
