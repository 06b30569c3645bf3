"""`roboretry collect`: fills a training folder, one shard of scenes at a time."""

from __future__ import annotations

import hashlib
import math
from functools import partial
from pathlib import Path

from roboretry.bank import Bank
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_lab.parallel.per_process import load_policy
from roboretry_lab.parallel.workers import run_jobs
from roboretry_lab.training import shards
from roboretry_lab.training.episodes import collect_episodes
from roboretry_lab.training.examples import collect_demos, collect_failures
from roboretry_lab.training.frames import collect_frames
from roboretry_policy.config import PolicyConfig
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.config import SimConfig

_NEEDS = {"demos": "detector", "failures": "policy", "handovers": "policy"}


def collect(
    kind: str, folder: Path, scenes: int, settings: Settings, workers: int, bank: Path | None = None
) -> int:
    """Add shards until the folder has at least `scenes` scenes of this kind; returns how many."""
    if kind == "episodes":
        if bank:
            Bank(bank, create=False).close()
        sim = settings.section("sim", SimConfig)
        return collect_episodes(folder, scenes, sim, workers, bank or shards.bank_file(folder))
    if kind not in shards.KINDS:
        raise unknown("kind of data", kind, [*shards.KINDS, "episodes"])
    if (network := _NEEDS.get(kind)) and not shards.weights_file(folder, network).exists():
        raise InputError(
            f"{folder} has no {network}; run: roboretry train {network} --out {folder}"
        )
    if bank and _NEEDS.get(kind) != "policy":
        raise InputError(f"--bank takes failures, not {kind}")
    if bank:
        Bank(bank).close()
    sim, policy = settings.section("sim", SimConfig), settings.section("policy", PolicyConfig)
    policy = policy.model_copy(update={"weights": shards.weights_file(folder, "policy")})
    count = math.ceil(scenes / shards.SCENES_PER_SHARD)
    missing = [i for i in range(count) if not shards.shard_file(folder, kind, i).exists()]
    if missing:
        _refuse_a_mix(kind, folder, sim)
    (folder / kind).mkdir(exist_ok=True)
    load_policy.cache_clear()  # The folder's policy may have been trained since it was loaded.
    work = partial(_collect_shard, kind, folder, sim, policy, bank or shards.bank_file(folder))
    list(run_jobs(work, missing, workers, f"collecting {kind}"))
    return count * shards.SCENES_PER_SHARD


def _origin(kind: str, folder: Path, sim: SimConfig) -> dict[str, object]:
    """What all of a kind's shards must share. Demonstrations hold the detector's keypoints."""
    origin: dict[str, object] = {"sim": sim.model_dump(mode="json")}
    if kind == "demos":
        weights = shards.weights_file(folder, "detector").read_bytes()
        origin["detector"] = hashlib.sha256(weights).hexdigest()
    return origin


def _refuse_a_mix(kind: str, folder: Path, sim: SimConfig) -> None:
    """Shards of earlier releases do not say where they came from, and are trusted."""
    for file in shards.shard_files(folder, kind)[-1:]:
        _, notes = load_tensors(file, kind)
        for name, now in _origin(kind, folder, sim).items():
            if notes.get(name, now) != now:
                raise InputError(
                    f"the {kind} in {folder} were collected with another {name}; "
                    "restore that, or choose another --out"
                )


def _collect_shard(
    kind: str, folder: Path, sim: SimConfig, policy: PolicyConfig, bank: Path, index: int
) -> None:
    scenes = shards.shard_scenes(kind, index)
    if kind == "frames":
        data = collect_frames(sim, scenes)
    elif kind == "demos":
        weights, _ = load_tensors(shards.weights_file(folder, "detector"), "detector")
        data = collect_demos(sim, EmbeddedDetector(weights), scenes)
    else:
        with Bank(bank) as opened:
            data = collect_failures(sim, load_policy(policy), opened, scenes)
    save_tensors(shards.shard_file(folder, kind, index), kind, data, _origin(kind, folder, sim))
