"""`roboretry train all`: every stage that made the shipped weights."""

from __future__ import annotations

from pathlib import Path

from roboretry.output import stderr
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.tensors import load_tensors
from roboretry_lab.training import shards
from roboretry_lab.training.collect import collect
from roboretry_lab.training.train import train
from roboretry_policy.config import BASELINES
from roboretry_policy.weights import PolicyWeights

STAGES = (
    ("frames", 5200),
    ("detector", 18_000),
    ("text", 5000),
    ("demos", 3900),
    ("policy", 9000),
    ("failures", 3600),
    ("policy", 19_000),
    ("handovers", 480),
    ("two-arms", 2500),
    *((name, 19_000) for name in BASELINES),
)
"""A kind of data and its scenes, or a network and its steps: each in all, so far."""


def rebuild(folder: Path, settings: Settings, workers: int) -> Path:
    """Goes on from wherever the folder has got to. Returns the policy's file."""
    detector, policy = (shards.weights_file(folder, it) for it in ("detector", "policy"))
    made = [(detector, "detector")] if detector.exists() else []
    made += [(file, "frames") for file in shards.shard_files(folder, "frames")[:1]]
    if any(load_tensors(*each)[1]["version"] == 1 for each in made):
        raise InputError(f"{folder} is from a release with other tasks; use a new --out")
    for number, (name, amount) in enumerate(STAGES, 1):
        stderr.print(f"stage {number} of {len(STAGES)}: {name}")
        # A policy keeps the encoders that it started with.
        if (name == "frames" and detector.exists()) or (name == "text" and policy.exists()):
            continue
        if name in shards.KINDS:
            collect(name, folder, amount, settings, workers)
        elif name in shards.ENCODERS:
            if not shards.weights_file(folder, name).exists():
                train(name, folder, amount, settings)
        elif name == "two-arms":
            if not PolicyWeights.load(policy).two_arms:
                train(name, folder, amount, settings)
        elif (steps := amount - _steps_done(folder, name)) > 0:
            train(name, folder, steps, settings)
    return policy


def _steps_done(folder: Path, name: str) -> int:
    file = shards.starting_weights(folder, name)
    return PolicyWeights.load(file).steps if file.exists() else 0
