"""How long the embedded policy takes to infer a chunk, as a share of the chunk's own duration."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import needs_extra
from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import load_profile

SEED = 0


@dataclass
class _Timed:
    """Counts CPU time, which other work on the machine disturbs least."""

    policy: Policy
    cpu_s: list[float] = field(default_factory=list)

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        began = time.process_time()
        chunk = self.policy.infer(observation, slots, noise)
        self.cpu_s.append(time.process_time() - began)
        return chunk


def time_inference(settings: Settings) -> dict[str, float]:
    """From images to actions, on one core, with a full context of slots: the slowest case."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # Before XLA starts, which then takes one thread.
    try:
        return _time_chunks(settings)
    finally:
        os.sched_setaffinity(0, cores)


def _time_chunks(settings: Settings) -> dict[str, float]:
    with needs_extra("sim"):
        from roboretry.retry.local_cell import LocalCell
        from roboretry_policy.config import PolicyConfig
        from roboretry_policy.embedded import EmbeddedPolicy
        from sim_bridge.config import SimConfig
        from sim_bridge.mujoco_world import MujocoWorld
        from sim_bridge.task_names import PAPER_TASKS

    profile = load_profile()
    world = MujocoWorld(settings.section("sim", SimConfig), profile)
    policy = EmbeddedPolicy(settings.section("policy", PolicyConfig))
    policy.warm_up()
    timed = _Timed(policy)
    for task in PAPER_TASKS:
        first = LocalCell(world, policy, profile, task, SEED)
        first.attempt(0, ())
        # Told of a failure the monitor gives its best account, even of a success.
        if slot := first.diagnose()[1]:
            slots = [replace(slot) for _ in range(MAX_SLOTS)]
            LocalCell(world, timed, profile, task, SEED).attempt(1, slots)
    duration_s = profile.horizon / profile.rate_hz
    return {
        "chunks": len(timed.cpu_s),
        "median_share": statistics.median(timed.cpu_s) / duration_s,
        "worst_share": max(timed.cpu_s) / duration_s,
    }
