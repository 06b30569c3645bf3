"""The steps that experts are made of. Each looks at the present alone."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats
from sim_bridge.tasks.base import Hand, Move, Step, Truth

OPEN, CLOSED = 1.0, 0.0
UP = np.array([0.0, 0.0, 1.0])
GRASP_M, PRESS_M = 0.015, 0.004
"""How far below a prop's top the tool belongs."""
LIFTED_Z_M = 0.32
_HOVER_M = 0.07


def press(truth: Truth, name: str) -> Step:
    hand = truth.hand()
    goal = Move(truth.top_points[name] - truth.moved[name] - PRESS_M * UP, -hand.heading)
    if _over(hand, goal):
        return Step("press", name, goal, goal, CLOSED, 0.003)
    clear = Move(hand.tool + _HOVER_M * UP) if hand.touched else _above(goal)
    return Step("press", name, goal, clear, CLOSED, 0.01)


def grasp(truth: Truth, name: str, arm: str | None = None, clear_m: float = 0.0) -> Step:
    """From afar it first goes `clear_m` above the prop, to pass over whatever holds it."""
    hand = truth.hand(arm)
    goal = Move(truth.top_points[name] - GRASP_M * UP, truth.headings.get(name, 0) - hand.heading)
    across, above = np.linalg.norm((hand.tool - goal.position)[:2]), hand.tool[2] - goal.position[2]
    arrived = across < 0.012 and above < 0.014
    if hand.closing or not _over(hand, goal) or (hand.touched and not arrived):
        height = max(_HOVER_M, clear_m * (across > 0.04 or above > clear_m + 0.04))
        return Step("grasp", name, goal, _above(goal, height), OPEN, 0.01, arm)
    return Step("grasp", name, goal, goal, CLOSED if arrived else OPEN, 0.003, arm)


def lift(truth: Truth, name: str) -> Step:
    goal = Move(np.append(truth.hand().tool[:2], LIFTED_Z_M))
    return Step("lift", name, goal, goal, CLOSED, 0.004)


def carry(truth: Truth, to: str, arm: str | None = None) -> Step:
    goal = Move(truth.top_points[to] - GRASP_M * UP, -truth.hand(arm).heading)
    return Step("carry", to, goal, goal, CLOSED, 0.015, arm)


def place(truth: Truth, name: str, on: str, drop_m: float = 0.03) -> Step:
    """Bring the tool to `drop_m` above a surface, and let go."""
    hand = truth.hand()
    goal = Move(truth.top_points[on] + drop_m * UP)
    offset = hand.tool - goal.position
    if np.linalg.norm(offset[:2]) > 0.03:
        return Step("place", on, goal, _above(goal, 0.1), CLOSED, 0.015)
    return (
        Step("place", on, goal, goal, CLOSED, 0.006) if offset[2] > 0.03 else release(truth, name)
    )


def release(truth: Truth, name: str, arm: str | None = None) -> Step:
    here = Move(truth.hand(arm).tool)
    return Step("release", name, here, here, OPEN, 0.001, arm)


def work(truth: Truth, verb: str, name: str, to: float, stride: float) -> Step:
    """Take a held part's joint to a position, by at most `stride` in a chunk."""
    joint, tool = truth.joints[name], truth.hand().tool

    def after(change: float) -> Move:
        if joint.anchor is None:
            return Move(tool + change * joint.axis)
        swung = Rotation.from_rotvec(change * joint.axis).apply(tool - joint.anchor)
        return Move(joint.anchor + swung, change * float(joint.axis[2]))

    left = to - joint.position
    stage = left / max(1.0, np.ceil(abs(left) / stride))
    return Step(verb, name, after(left), after(stage), CLOSED, 0.002)


def _over(hand: Hand, goal: Move) -> bool:
    """Whether the tool can go straight down to a goal."""
    offset: Floats = hand.tool - goal.position
    lined_up = np.linalg.norm(offset[:2]) < 0.022 and abs(goal.turn_rad) < 0.4
    return bool(lined_up and offset[2] < 0.11)


def _above(goal: Move, height_m: float = _HOVER_M) -> Move:
    return Move(goal.position + height_m * UP, goal.turn_rad)
