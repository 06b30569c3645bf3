"""The moves that experts are made of. Each looks at the present alone and gives one waypoint."""

from __future__ import annotations

import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.tasks.base import Truth, Waypoint

OPEN, CLOSED = 1.0, 0.0
UP = np.array([0.0, 0.0, 1.0])
REACH_M = {"grasp": 0.015, "carry": 0.015, "press": 0.004}
"""How far below a prop's top the tool belongs, by what it does there."""


def aim(truth: Truth, name: str, verb: str) -> Floats:
    """Where the tool must be to do `verb` to a prop."""
    return np.asarray(truth.tops[name] - REACH_M[verb] * UP)


def press(truth: Truth, name: str) -> Waypoint:
    spot = aim(truth, name, "press")
    return _hover(truth, spot, CLOSED) or Waypoint(spot, CLOSED, 0.002)


def grasp(truth: Truth, name: str) -> Waypoint:
    spot = aim(truth, name, "grasp")
    arrived = truth.tool[2] - spot[2] < 0.025
    return _hover(truth, spot, OPEN) or Waypoint(spot, CLOSED if arrived else OPEN, 0.002)


def lift(truth: Truth, height_m: float) -> Waypoint:
    return Waypoint(truth.tool + height_m * UP, CLOSED, 0.01)


def carry(truth: Truth, name: str) -> Waypoint:
    return Waypoint(aim(truth, name, "carry"), CLOSED, 0.015)


def _hover(truth: Truth, spot: Floats, gripper: float) -> Waypoint | None:
    """The way to just above a spot, or None once the tool can go straight down to it."""
    offset = truth.tool - spot
    if np.linalg.norm(offset[:2]) < 0.018 and offset[2] < 0.11:
        return None
    return Waypoint(spot + 0.07 * UP, gripper, 0.01)
