"""The policy's training examples: the expert's chunks, and slots from the policy's own failures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from roboretry.local import LocalCell, explain_by_monitor
from roboretry.retry import retry
from roboretry.training.teaching import demonstrate
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import Profile
from roboretry_core.tensors import Tensors
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.encoding import encode_query, encode_slot
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.mujoco_world import MujocoWorld

Scenes = Iterable[tuple[str, int]]

_DEMOS_PER_FAILURE = 2
"""A failed scene takes several successes to find, so it is shown more than once."""


@dataclass(frozen=True)
class _Blind:
    """A policy that has not met a slot yet retries without them."""

    policy: Policy

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        return self.policy.infer(observation, (), noise)


def collect_demos(
    world: MujocoWorld, detector: EmbeddedDetector, scenes: Scenes, horizon: int
) -> Tensors:
    return _stack([e for scene in scenes for e in _examples(world, detector, scene, horizon, 1)])


def collect_failures(
    world: MujocoWorld, policy: EmbeddedPolicy, profile: Profile, scenes: Scenes
) -> Tensors:
    """Where the policy fails: the monitor's slots, and the expert's chunks in that same scene.

    `slot_counts` and `example_counts` say how many rows belong to each failed scene in turn.
    """
    slots: list[Tensors] = []
    examples: list[Tensors] = []
    counts = []
    actor = policy if policy.reads_slots else _Blind(policy)
    for task, seed in scenes:
        cell = LocalCell(world, actor, profile, task, seed)
        cell.explain = partial(explain_by_monitor, detector=policy.detector)
        attempts = list(retry(cell, MAX_SLOTS))
        if attempts[-1].error:
            raise RoboretryError(f"{task}, seed {seed}: {attempts[-1].error}")
        if failed := [attempt.slot for attempt in attempts if attempt.slot]:
            slots += [encode_slot(policy.detector, s, cell.episode.instruction) for s in failed]
            shown = list(
                _examples(world, policy.detector, (task, seed), profile.horizon, _DEMOS_PER_FAILURE)
            )
            examples += shown
            counts.append((len(failed), len(shown)))
    slot_counts, example_counts = np.array(counts, np.int32).reshape(-1, 2).T
    tally = {"slot_counts": slot_counts, "example_counts": example_counts}
    return _stack(slots) | _stack(examples) | tally


def _examples(
    world: MujocoWorld, detector: EmbeddedDetector, scene: tuple[str, int], horizon: int, demos: int
) -> Iterator[Tensors]:
    rng = np.random.default_rng(scene[1])
    for _ in range(demos):
        for instruction, chunk in demonstrate(world, *scene, horizon, rng):
            query = encode_query(detector, Observation.of(world.sense(), instruction))
            yield query | {"actions": chunk.astype(np.float32)}


def _stack(rows: Sequence[Tensors]) -> Tensors:
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}
