"""Assist's wishes as actions of a profile's own space."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.sensing import ArmState, Snapshot

_GAIN = 0.9
"""An arm is still catching up with its last action, so it is not sent quite all the way."""


def tool_deltas(wanted: Mapping[str, ArmState], now: Snapshot) -> Floats:
    """One action. An arm that assist knows nothing of stays as it is."""
    parts = [delta(arm, wanted.get(name, arm), _GAIN) for name, arm in now.arms.items()]
    return np.concatenate(parts)


def delta(start: ArmState, end: ArmState, share: float = 1.0) -> Floats:
    shift = end.tool.position - start.tool.position
    turn = (end.tool.rotation * start.tool.rotation.inv()).as_rotvec()
    return np.concatenate([share * shift, share * turn, [end.gripper]])
