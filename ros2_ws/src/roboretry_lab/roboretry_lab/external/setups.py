"""Others' simulators and policies as `roboretry.gym.Setup`s, each function one for `eval --env`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roboretry.gym import Arm, Setup
from roboretry_core.arrays import Floats
from roboretry_lab.external.simulator import RATE_HZ, Observation, sense

POLICY = "ROBORETRY_POLICY_FILE"
"""The environment variable that names the policy's .npz file."""
_GAIN = 20
"""Of the full action, for each metre to go."""


def metaworld(task: str) -> Setup:
    """The task's controller, with the injected error."""
    from roboretry_lab.external.metaworld import Controller, MetaWorld

    act = partial(_act, closing=1)
    return Setup(UntilSuccess(MetaWorld(task)), Controller(task), sense, task, RATE_HZ, act)


def demonstrator(task: str) -> Any:
    from roboretry_lab.external.metaworld import Controller

    return Controller(task, error=0)


def cloned(task: str) -> Setup:
    """A policy that sees only pictures, its own hand and the goal. It is trained if need be."""
    from roboretry_lab.external.metaworld import MetaWorld
    from roboretry_lab.external.visuomotor import Visuomotor, train

    env, file = MetaWorld(task), Path(os.environ[POLICY])
    if not file.exists():
        train(env, partial(demonstrator, task), file)
    return Setup(
        UntilSuccess(env), Visuomotor(file), sense, task, RATE_HZ, partial(_act, closing=1)
    )


def fetch(task: str) -> Setup:
    from roboretry_lab.external.fetch import Actor, Fetch

    policy = Actor(Path(os.environ[POLICY]))
    return Setup(Fetch(), policy, sense, task, RATE_HZ, partial(_act, closing=-1))


class UntilSuccess:
    """Ends a Meta-World attempt once it has succeeded, which changes no outcome."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole
        """The environment whose attempts are of one length, as a calibration's must be."""

    def reset(self, *, seed: int) -> Any:
        return self.whole.reset(seed=seed)

    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        seen, reward, _, ended, _ = self.whole.step(action)
        done = self.whole.succeeded_at is not None
        return seen, reward, done, ended, {"success": done}


def _act(targets: Mapping[str, Arm], now: Observation, closing: int) -> Floats:
    """`closing` is the gripper's action that closes it."""
    target, arm = targets["arm"], now.sensors.arms["arm"]
    way = _GAIN * (np.asarray(target.position) - np.asarray(arm.position))
    return np.append(way.clip(-1, 1), closing * (1 - 2 * target.gripper))
