"""Runs one tuple (a task and a seed) under every condition, from a shared first attempt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from kite_monitor.diagnosis import measure
from roboretry.evaluation.conditions import CONDITIONS
from roboretry.local import LocalCell
from roboretry.retry import Attempt, retry
from roboretry_core.failure import Failure, Outcome
from roboretry_core.profile import load_profile
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld

BUDGET = 3
"""The paper's, which SR@3 is named after."""

Record = dict[str, Any]


def run_tuple(
    sim: SimConfig, policy: PolicyConfig, conditions: Sequence[str], scene: tuple[str, int]
) -> Record:
    """Each condition's outcomes, and the first attempt as monitor and oracle saw it, as JSON."""
    task, seed = scene
    profile = load_profile()
    cell = LocalCell(_world(sim.model_dump_json()), _policy(policy), profile, task, seed)
    cell.explain = CONDITIONS["oracle"]
    (first,) = retry(cell, budget=1)
    record: Record = {"task": task, "seed": seed, "oracle": _plain(first.failure), "monitor": None}
    histories = {name: [first] for name in conditions}
    if first.outcome is Outcome.FAILURE:
        found = measure(cell.episode, Outcome.FAILURE, profile)
        record["monitor"] = _plain(found.failure)
        # Every condition explains the shared attempt before any retry resets the world.
        for name in conditions:
            cell.explain = CONDITIONS[name]
            histories[name] = [Attempt(0, first.outcome, (), *cell.diagnose())]
    for name in np.random.default_rng(seed).permutation(conditions):
        cell.explain = CONDITIONS[name]
        histories[name] += retry(cell, BUDGET, histories[name])
    record["outcomes"] = {
        name: [attempt.outcome.value for attempt in history] for name, history in histories.items()
    }
    record["errors"] = sorted({a.error for each in histories.values() for a in each if a.error})
    return record


def _plain(failure: Failure | None) -> Record | None:
    return {**asdict(failure), "category": failure.category.value} if failure else None


@cache
def _world(config: str) -> MujocoWorld:
    return MujocoWorld(SimConfig.model_validate_json(config), load_profile())


@cache
def _policy(config: PolicyConfig) -> EmbeddedPolicy:
    return EmbeddedPolicy(config)
