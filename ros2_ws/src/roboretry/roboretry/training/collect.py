"""`roboretry collect`: fills a training folder, one shard of scenes at a time."""

from __future__ import annotations

import math
from functools import cache, partial
from pathlib import Path

from roboretry.training import shards
from roboretry.training.examples import collect_demos, collect_failures
from roboretry.training.frames import collect_frames
from roboretry.workers import run_jobs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_core.profile import load_profile
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld

_NEEDS = {"demos": "detector", "failures": "policy"}


def collect(kind: str, folder: Path, scenes: int, settings: Settings, workers: int) -> int:
    """Add shards until the folder has at least `scenes` scenes of this kind; returns how many."""
    if kind not in shards.KINDS:
        raise unknown("kind of data", kind, shards.KINDS)
    if (network := _NEEDS.get(kind)) and not shards.weights_file(folder, network).exists():
        raise InputError(
            f"{folder} has no {network}; run: roboretry train {network} --out {folder}"
        )
    sim, policy = settings.section("sim", SimConfig), settings.section("policy", PolicyConfig)
    policy = policy.model_copy(update={"weights": shards.weights_file(folder, "policy")})
    count = math.ceil(scenes / shards.SCENES_PER_SHARD)
    missing = [i for i in range(count) if not shards.shard_file(folder, kind, i).exists()]
    (folder / kind).mkdir(exist_ok=True)
    _policy.cache_clear()
    work = partial(_collect_shard, kind, folder, sim, policy)
    list(run_jobs(work, missing, workers, f"collecting {kind}"))
    return count * shards.SCENES_PER_SHARD


@cache
def _policy(config: PolicyConfig) -> EmbeddedPolicy:
    return EmbeddedPolicy(config)


def _collect_shard(
    kind: str, folder: Path, sim: SimConfig, policy: PolicyConfig, index: int
) -> None:
    profile, scenes = load_profile(), shards.shard_scenes(kind, index)
    world = MujocoWorld(sim, profile)
    if kind == "frames":
        data = collect_frames(sim, scenes)
    elif kind == "demos":
        weights, _ = load_tensors(shards.weights_file(folder, "detector"), "detector")
        data = collect_demos(world, EmbeddedDetector(weights), scenes, profile.horizon)
    else:
        data = collect_failures(world, _policy(policy), profile, scenes)
    save_tensors(shards.shard_file(folder, kind, index), kind, data)
