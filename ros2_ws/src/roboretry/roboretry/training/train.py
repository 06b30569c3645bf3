"""`roboretry train`: fits the detector or the policy to what a training folder holds."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import jax
import numpy as np

from roboretry.training import shards
from roboretry.training.batches import Batches
from roboretry.training.fit import fit
from roboretry.training.frames import frame_batch
from roboretry_core.errors import unknown
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.model import SlotTransformer, action_loss
from roboretry_policy.weights import PolicyWeights
from roboretry_vision.loss import detector_loss
from roboretry_vision.network import initial_weights

_RESOLUTION = (0.0025, 0.0025, 0.0025, 0.04, 0.04, 0.04, 2.5)
"""A chunk's end is set to 2.5 mm and 0.04 rad, and its gripper command to a quarter."""
_MERGES = 24


def train(network: str, folder: Path, steps: int) -> Path:
    """Returns the weights' file. A policy that the folder already has is trained further."""
    trainers = {"detector": _train_detector, "policy": _train_policy}
    if network not in trainers:
        raise unknown("network", network, trainers)
    file, checkpoint = shards.weights_file(folder, network), folder / f"{network}.checkpoint"
    trainers[network](folder, steps, file, checkpoint)
    checkpoint.unlink(missing_ok=True)
    return file


def _train_detector(folder: Path, steps: int, file: Path, checkpoint: Path) -> None:
    draw = partial(frame_batch, shards.read_shards(folder, "frames"), 16)
    weights = initial_weights(np.random.default_rng(0))
    save_tensors(file, "detector", fit(weights, detector_loss, draw, steps, 0.01, checkpoint))


def _train_policy(folder: Path, steps: int, file: Path, checkpoint: Path) -> None:
    demos = shards.read_shards(folder, "demos")
    failures = None
    if shards.shard_files(folder, "failures"):
        failures = shards.read_shards(folder, "failures")
    if file.exists():
        earlier = PolicyWeights.load(file)
        model, weights = earlier.model, earlier.transformer
        batches = Batches(demos, failures, model.tokenizer)
    else:
        model = SlotTransformer(FastTokenizer.fit(demos["actions"][:5000], _RESOLUTION, _MERGES))
        batches = Batches(demos, failures, model.tokenizer)
        weights = jax.jit(model.init)(jax.random.key(0), batches.example())["params"]
    loss, draw = partial(action_loss, model), partial(batches.draw, 48)
    weights = fit(weights, loss, draw, steps, 0.004, checkpoint)
    detector, _ = load_tensors(shards.weights_file(folder, "detector"), "detector")
    PolicyWeights(model, weights, detector, batches.has_slots).save(file)
