"""The worlds and policies that one process shares among its cells."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache, lru_cache

from roboretry.retry.policy_check import Meeting, meet_policy
from roboretry_core.config import Settings
from roboretry_core.interfaces import Policy
from roboretry_core.profile import Profile, load_profile
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.loading import open_policy
from sim_bridge.backends import profile_name
from sim_bridge.config import RlbenchConfig, SimConfig
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.rlbench import suite
from sim_bridge.rlbench.world import RlbenchWorld
from sim_bridge.tasks import get_task


def world_for(task: str, sim: SimConfig) -> MujocoWorld:
    """This process's world with the task's robot. Use it from one thread only."""
    return _world(get_task(task).profile, sim.model_dump_json())


@cache
def _world(profile: str, sim: str) -> MujocoWorld:
    return MujocoWorld(SimConfig.model_validate_json(sim), load_profile(profile))


@lru_cache(maxsize=1)
def rlbench_world(config: RlbenchConfig) -> RlbenchWorld:
    """This process's, with a CoppeliaSim of its own."""
    return RlbenchWorld(config, load_profile(suite.PROFILE))


def meet_for_tasks(settings: Settings, tasks: Sequence[str]) -> Meeting:
    """Raises unless the policy is there, and fits the robot of each of these tasks."""
    robots = dict.fromkeys(profile_name(task, settings) for task in tasks)
    return [meet_policy(settings, load_profile(robot)) for robot in robots][-1]


def served_policy(settings: Settings, profile: Profile) -> Policy:
    """This process's client of the server in the `remote` settings."""
    return _client(json.dumps(settings.tree["remote"]), profile.name)


@cache
def _client(remote: str, profile: str) -> Policy:
    return open_policy(Settings({"remote": json.loads(remote)}), load_profile(profile))


@cache
def load_policy(config: PolicyConfig) -> EmbeddedPolicy:
    """Loaded and compiled once in each process."""
    return EmbeddedPolicy(config)
