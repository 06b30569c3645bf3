"""How long the embedded policy takes to infer a chunk, as a share of the chunk's own duration."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import needs_extra
from roboretry_core.failure import MAX_SLOTS, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import load_profile

SEEDS = range(5)


@dataclass
class _Timed:
    """CPU time sums over threads, so it is what one core would take."""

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
    """From images to actions, with a full context of slots, which is the slowest case."""
    with needs_extra("sim"):
        from roboretry.local import LocalCell
        from roboretry_policy.config import PolicyConfig
        from roboretry_policy.embedded import EmbeddedPolicy
        from sim_bridge.config import SimConfig
        from sim_bridge.mujoco_world import MujocoWorld
        from sim_bridge.tasks import TASKS

    profile = load_profile()
    world = MujocoWorld(settings.section("sim", SimConfig), profile)
    policy = EmbeddedPolicy(settings.section("policy", PolicyConfig))
    policy.warm_up()
    timed = _Timed(policy)
    for task in TASKS:
        for seed in SEEDS:
            first = LocalCell(world, policy, profile, task, seed)
            first.attempt(0, ())
            # Told of a failure the monitor gives its best account, even of a success.
            if slot := first.diagnose()[1]:
                LocalCell(world, timed, profile, task, seed).attempt(1, [slot] * MAX_SLOTS)
    duration_s = profile.horizon / profile.rate_hz
    return {
        "chunks": len(timed.cpu_s),
        "median_share": statistics.median(timed.cpu_s) / duration_s,
        "worst_share": max(timed.cpu_s) / duration_s,
    }
