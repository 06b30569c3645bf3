"""The scripted expert's chunks. It reads simulator truth, so it only ever teaches."""

from __future__ import annotations

import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.tasks.base import Truth, Waypoint

MAX_TRAVEL_M = 0.34


def chunk_to(waypoint: Waypoint, truth: Truth, horizon: int) -> Floats:
    """[horizon, 7] actions that ease from rest to rest, straight towards the waypoint."""
    travel = waypoint.position - truth.tool
    travel = travel * min(1.0, MAX_TRAVEL_M / max(float(np.linalg.norm(travel)), 1e-9))
    share = (1 - np.cos(2 * np.pi * (np.arange(horizon) + 0.5) / horizon)) / horizon
    motion = np.outer(share, np.concatenate([travel, truth.tilt]))
    return np.column_stack([motion, np.full(horizon, waypoint.gripper)])
