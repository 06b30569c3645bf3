"""Where each scene's shapes first stood, to check a restored scene against. Simulator truth."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats
from sim_bridge.config import RlbenchConfig

_KEPT = 4096

SceneKey = tuple[str, int]
"""A task and a seed."""


class Placements:
    """A placement is [shapes, 7], as `Pose.vector`. The oldest scenes are forgotten in time."""

    def __init__(self, config: RlbenchConfig) -> None:
        self._config = config
        self._firsts: dict[SceneKey, Floats] = {}

    def first(self, scene: SceneKey) -> Floats | None:
        return self._firsts.get(scene)

    def expect(self, scene: SceneKey, placement: Floats) -> None:
        """Take this as the scene's first, as when another process ran the first attempt."""
        self._firsts[scene] = placement
        if len(self._firsts) > _KEPT:
            del self._firsts[next(iter(self._firsts))]

    def matches(self, scene: SceneKey, placement: Floats) -> bool:
        """A scene's first placement matches, and is kept."""
        if (first := self.first(scene)) is None:
            self.expect(scene, placement)
            return True
        if first.shape != placement.shape:
            return False
        shifts = np.linalg.norm(placement[:, :3] - first[:, :3], axis=1)
        turns = Rotation.from_quat(placement[:, 3:]) * Rotation.from_quat(first[:, 3:]).inv()
        near = shifts.max() <= self._config.tolerance_m
        return bool(near and np.degrees(turns.magnitude()).max() <= self._config.tolerance_deg)
