"""The expert's demonstrations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.expert import chunk_to
from sim_bridge.mujoco_world import MujocoWorld

FIRST_TRAINING_SEED = 1_000_000
"""Seeds below this are kept for published figures."""


def demonstrate(
    world: MujocoWorld,
    task: str,
    seed: int,
    horizon: int,
    rng: np.random.Generator,
    sloppiness: float = 1.0,
) -> Iterator[tuple[str, Floats]]:
    """Pause the world at instants of one demonstration: the instruction and the expert's chunk.

    The arm arrives a little off each waypoint, so that the data shows the way back; the chunks
    that are yielded are exact. It pauses at the start of each chunk, and once within it.
    """
    briefing = world.reset(task, seed)
    for _ in range(briefing.max_steps // horizon):
        truth = world.history[-1]
        waypoint = world.task.expert(truth)
        miss = rng.normal(0, sloppiness * waypoint.slack_m, 3)
        actions = chunk_to(replace(waypoint, position=waypoint.position + miss), truth, horizon)
        pauses = 0, rng.integers(horizon // 2, horizon - 1)
        for step, action in enumerate(actions):
            if step in pauses:
                now = world.history[-1]
                yield briefing.instruction, chunk_to(world.task.expert(now), now, horizon)
            world.step(action)
            if world.succeeded():
                return
