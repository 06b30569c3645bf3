"""The conditions in which code moves the arm: assist, and its rival, a replay with no policy."""

from __future__ import annotations

from typing import Any

import numpy as np

from kite_monitor.locating import Scene
from roboretry.assist import Assistant
from roboretry.assist.driver import Driver
from roboretry.assist.planner import CannotAssist, whole
from roboretry_core.assistance import Assistance
from roboretry_core.sensing import Episode

_MOVING_M_S, _MOVING_SHARE_S = 0.01, 0.1
"""A step is a moving one if a tool, or a gripper's opening, is faster than this."""


class Replayer(Assistant):
    """Drives a whole success, moved to this scene's places, and another in each retry."""

    _first: Scene | None = None
    _count = 0

    def _prepare(self, failed: Scene, present: Scene | None) -> Driver:
        if self._places is None:
            raise CannotAssist("the calibration has no places for this task")
        self._first, self._count = self._first or failed, self._count + 1
        return Driver(whole(self._places, self._first, self._count - 1))


ASSISTANTS: dict[str, type[Assistant]] = {"assist": Assistant, "replay": Replayer}


def driven(episode: Episode, assistance: Assistance) -> dict[str, Any]:
    """For a tuple's record: how many steps moved the robot, and how many of them assist chose."""
    moves = []
    for arm in episode.arms.values():
        assert arm.tool is not None
        assert arm.gripper is not None
        times = arm.tool.times
        speeds = np.linalg.norm(np.diff(arm.tool.values[:, :3], axis=0), axis=1) / np.diff(times)
        fingers = np.abs(np.diff(arm.gripper.values)) / np.diff(times)
        moves.append((speeds > _MOVING_M_S) | (fingers > _MOVING_SHARE_S))
    moving = times[:-1][np.any(moves, axis=0)]
    chosen = sum(map(assistance.chose, moving.tolist()))
    return {"words": assistance.words, "moving": len(moving), "driven": chosen}
