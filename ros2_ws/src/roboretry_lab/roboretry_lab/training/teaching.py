"""The expert's demonstrations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.expert import chunk_to
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.tasks.base import Move

_RAD_PER_M = 14


def expert_chunk(world: MujocoWorld) -> Floats:
    truth = world.history[-1]
    return chunk_to(world.task.expert(truth), truth, world.profile.horizon)


def expert_solves(world: MujocoWorld, task: str, seed: int) -> bool:
    """Within the task's time limit, as a policy must."""
    for _ in range(world.reset(task, seed).max_steps // world.profile.horizon):
        for action in expert_chunk(world):
            world.step(action)
            if world.succeeded():
                return True
    return False


def demonstrate(
    world: MujocoWorld, task: str, seed: int, rng: np.random.Generator, sloppiness: float = 1.0
) -> Iterator[None]:
    """Pause the world at instants of one demonstration, for the caller to look and to label.

    The arm ends each chunk a little off, so that the data shows the way back. It pauses at the
    start of each chunk, late within half of them, and once more when the task is done.
    """
    horizon = world.profile.horizon
    for _ in range(world.reset(task, seed).max_steps // horizon):
        truth = world.history[-1]
        step = world.task.expert(truth)
        miss = rng.normal(0, sloppiness * step.slack_m, 4)
        aim = Move(step.next.position + miss[:3], step.next.turn_rad + _RAD_PER_M * miss[3])
        pauses = 0, rng.integers(horizon // 2, 3 * horizon // 2)
        for index, action in enumerate(chunk_to(replace(step, next=aim), truth, horizon)):
            if index in pauses:
                yield
            world.step(action)
        if world.succeeded():
            yield
            return
