"""The policy's training examples: what it saw, and the expert's chunk from there."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from roboretry.bank import Bank, Source
from roboretry.retry.local_cell import LocalCell, explain_by_monitor
from roboretry.retry.loop import retry
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import MAX_SLOTS, FailureSlot, Outcome
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.tensors import Tensors
from roboretry_lab.parallel.per_process import world_for
from roboretry_lab.training.teaching import demonstrate, expert_chunk
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.encoding import encode_query
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld

Scenes = Iterable[tuple[str, int]]
_TOPPLED_M = 0.015


def scene_id(task: str, seed: int, arm: int) -> tuple[int, int]:
    """What pairs an example with a slot: the task and arm, and the seed."""
    return 2 * zlib.crc32(task.encode()) + arm, seed


def collect_demos(sim: SimConfig, detector: EmbeddedDetector, scenes: Scenes) -> Tensors:
    examples = []
    for task, seed in scenes:
        world = world_for(task, sim)
        for _ in demonstrate(world, task, seed, np.random.default_rng(seed)):
            seen = Observation.of(world.sense(), world.scene.layout.instruction)
            examples += _labelled(world, seed, encode_query(detector, seen))
    return stack(examples)


def collect_failures(sim: SimConfig, policy: EmbeddedPolicy, bank: Bank, scenes: Scenes) -> Tensors:
    """The policy tries each scene, and each failure goes into the bank.

    The examples are the expert's labels for wherever the policy went and, where it failed, a
    demonstration in that same scene.
    """
    examples: list[Tensors] = []
    failed = []
    for task, seed in scenes:
        world = world_for(task, sim)
        cell = LocalCell(world, _Pupil(policy, world, examples), world.profile, task, seed)
        cell.explain = partial(explain_by_monitor, detector=policy.detector)
        # A second try teaches less than a new scene, so only some scenes get one.
        for attempt in retry(cell, MAX_SLOTS if seed % 3 == 0 else 1):
            if attempt.error:
                raise RoboretryError(f"{task}, seed {seed}: {attempt.error}")
            if attempt.outcome is Outcome.FAILURE:
                failed.append((task, seed))
                bank.add(
                    cell.episode,
                    {Source.MONITOR: attempt.failure, Source.ORACLE: world.oracle()},
                    task=task,
                    variation=world.variation,
                    seed=seed,
                    attempt=attempt.index,
                    robot=world.profile.name,
                    horizon=world.profile.horizon,
                )
    return join([stack(examples), collect_demos(sim, policy.detector, dict.fromkeys(failed))])


def stack(rows: Sequence[Tensors]) -> Tensors:
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}


def join(tables: Iterable[Tensors]) -> Tensors:
    """Empties the tables, so that their rows are not held twice."""
    filled = [table for table in tables if table]
    names = list(filled[0]) if filled else []
    return {name: np.concatenate([table.pop(name) for table in filled]) for name in names}


@dataclass(frozen=True)
class _Pupil:
    """Acts as the policy does, and notes what the expert would have done, which moves nothing."""

    policy: EmbeddedPolicy
    world: MujocoWorld
    examples: list[Tensors] = field(default_factory=list)

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        queries = self.policy.encode(observation)
        self.examples.extend(_labelled(self.world, noise.seed, queries))
        slots = slots if self.policy.reads_slots else ()
        return self.policy.act(queries, observation.instruction, slots, noise)


def _labelled(world: MujocoWorld, seed: int, queries: Sequence[Tensors]) -> list[Tensors]:
    """One example for each arm, or none if the expert's prop has fallen and it has no answer."""
    truth = world.history[-1]
    step = world.task.expert(truth)
    if step.verb == "grasp" and truth.moved[step.prop][2] < -_TOPPLED_M:
        return []
    chunks = np.hsplit(expert_chunk(world).astype(np.float32), len(queries))
    return [
        query | {"actions": chunk, "scene": np.array(scene_id(world.task.name, seed, arm))}
        for arm, (query, chunk) in enumerate(zip(queries, chunks, strict=True))
    ]
