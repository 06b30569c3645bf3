"""The scripted expert's chunks. It reads simulator truth, so it only ever teaches."""

from __future__ import annotations

import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.tasks.base import Step, Truth

MAX_TRAVEL_M, MAX_TURN_RAD = 0.34, 2.2


def chunk_to(step: Step, truth: Truth, horizon: int) -> Floats:
    """[horizon, 7 for each arm] actions, straight to the step's next place at one speed."""
    actions = []
    for hand in truth.hands.values():
        action = np.array([0, 0, 0, 0, 0, 0, float(not hand.closing)])
        for own in (step, step.meanwhile):
            if own and hand is truth.hand(own.arm):
                travel = own.next.position - hand.tool
                travel *= min(1.0, MAX_TRAVEL_M / max(float(np.linalg.norm(travel)), 1e-9))
                turn = np.clip(own.next.turn_rad, -MAX_TURN_RAD, MAX_TURN_RAD)
                action[:3], action[5], action[6] = travel / horizon, turn / horizon, own.gripper
        actions.append(action)
    return np.tile(np.concatenate(actions), (horizon, 1))
