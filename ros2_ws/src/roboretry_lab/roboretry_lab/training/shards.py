"""A training folder keeps each kind of data as shards of scenes, so that collecting resumes."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from roboretry_core.errors import InputError
from roboretry_core.tensors import Tensors, load_tensors
from roboretry_lab.training.upgrade import upgrade
from sim_bridge.tasks import TASKS, TWO_ARM_TASKS

SCENES_PER_SHARD = 60
KINDS = {"frames": 2_000_000, "demos": 3_000_000, "failures": 4_000_000, "handovers": 6_000_000}
"""With the first seed of each. `handovers` are failures of the two-arm tasks alone."""
ENCODERS = ("detector", "text")
"""The networks that are trained once, and that a policy then holds frozen."""
START = "start"
"""The policy as it was before it met a failure. The baselines go on from there."""


def weights_file(folder: Path, network: str) -> Path:
    return folder / f"{network}.safetensors"


def starting_weights(folder: Path, policy: str) -> Path:
    """What training a policy goes on from, if that file exists."""
    own = weights_file(folder, policy)
    return own if own.exists() or policy == "policy" else weights_file(folder, START)


def bank_file(folder: Path) -> Path:
    return folder / "bank.sqlite"


def shard_file(folder: Path, kind: str, index: int) -> Path:
    return folder / kind / f"{index:05}.safetensors"


def shard_scenes(kind: str, index: int) -> list[tuple[str, int]]:
    """The (task, seed) pairs of a shard."""
    tasks = [name for name in TASKS if kind != "handovers" or name in TWO_ARM_TASKS]
    numbers = range(index * SCENES_PER_SHARD, (index + 1) * SCENES_PER_SHARD)
    return [(tasks[number % len(tasks)], KINDS[kind] + number // len(tasks)) for number in numbers]


def shard_files(folder: Path, kind: str) -> list[Path]:
    return sorted((folder / kind).glob("*.safetensors"))


def read_shards(folder: Path, kind: str) -> Tensors:
    """Every shard's arrays, joined along their first axis."""
    shards = []
    for index, file in enumerate(shard_files(folder, kind)):
        shard, notes = load_tensors(file, kind)
        shards.append(upgrade(kind, index, shard) if notes["version"] == 1 else shard)
    if not shards:
        raise InputError(f"{folder} has no {kind}; run: roboretry collect {kind} --out {folder}")
    names = sorted({name for shard in shards for name in shard})
    return {name: np.concatenate([s.pop(name) for s in shards if name in s]) for name in names}
