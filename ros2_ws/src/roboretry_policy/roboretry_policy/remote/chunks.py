"""Which of a server's chunks may be executed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.profile import TOOL_DELTA, Profile
from roboretry_policy.remote.config import Hold
from roboretry_policy.remote.mappings import arm_states, by_arm
from roboretry_policy.remote.messages import numbers
from roboretry_policy.remote.wire import BadMessage, Tree

MAX_STEPS = 1000
MAX_VALUE = 1000
"""No action comes near it, in any mapping's units."""


def read_chunk(reply: Tree, width: int) -> Floats:
    """[steps, width], as it was sent."""
    if "actions" not in reply:
        raise BadMessage("the reply has no key actions")
    chunk = numbers(reply["actions"], 2, "actions")
    if chunk.shape[1] != width or not 1 <= len(chunk) <= MAX_STEPS:
        raise BadMessage(f"its shape is {chunk.shape}, not 1 to {MAX_STEPS} steps of {width}")
    if abs(chunk).max() > MAX_VALUE:
        raise BadMessage(f"it holds a value beyond {MAX_VALUE}")
    return chunk


def is_constant(chunk: Floats) -> bool:
    return len(chunk) > 1 and bool(np.ptp(chunk, axis=0).max() < 1e-7)


def is_midrange(chunk: Floats, midrange: Sequence[float]) -> bool:
    """To the three decimals that a person would copy. One of another width cannot clear it."""
    return len(midrange) != chunk.shape[1] or np.allclose(chunk[0], midrange, 0, 1e-3)


def holds(actions: Floats, state: Floats, profile: Profile, hold: Hold, binary: bool) -> bool:
    """Whether actions in the profile's units keep every arm still, and no gripper half way.

    A `binary` gripper has no command that keeps its measured opening.
    """
    widths = list(profile.action_widths.values())
    arms = zip(by_arm(actions, widths), arm_states(state, profile), strict=True)
    for rows, (measured, opening) in arms:
        if profile.action_space == TOOL_DELTA:
            moved, turned = np.linalg.norm(rows[:, :6].reshape(-1, 2, 3), axis=2).max(axis=0)
            still = moved <= hold.step_m and turned <= hold.step_rad
        else:
            still = abs(rows[:, :-1] - measured).max() <= hold.joint_rad
        rests = np.array([0, 1] if binary else [0, 1, opening])
        if not still or abs(rests - rows[0, -1].clip(0, 1)).min() > hold.gripper:
            return False
    return True


def with_grippers_cut(actions: Floats, profile: Profile) -> Floats:
    """Exactly half way is open, as in openpi's DROID client."""
    cut, grippers = actions.copy(), np.cumsum(list(profile.action_widths.values())) - 1
    cut[:, grippers] = actions[:, grippers] >= 0.5
    return cut
