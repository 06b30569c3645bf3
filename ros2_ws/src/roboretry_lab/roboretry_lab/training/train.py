"""`roboretry train`: fits an encoder or a policy to what a training folder holds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np

from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_core.tensors import Tensors, load_tensors, save_tensors
from roboretry_lab.training import shards
from roboretry_lab.training.banked import read_bank
from roboretry_lab.training.batches import Batches, NeighbourBatches, SlotBatches
from roboretry_lab.training.examples import join
from roboretry_lab.training.fit import fit
from roboretry_lab.training.frames import frame_batch
from roboretry_lab.training.text import train_text_encoder
from roboretry_policy.config import BASELINES, SHIPPED
from roboretry_policy.earlier import EarlierTransformer
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.model import SlotTransformer, training_loss
from roboretry_policy.neighbours import Neighbours
from roboretry_policy.text_encoder import TextEncoder
from roboretry_policy.weights import PolicyWeights
from roboretry_vision.detector import EmbeddedDetector
from roboretry_vision.loss import detector_loss
from roboretry_vision.network import initial_weights
from sim_bridge.config import SimConfig

NETWORKS = (*shards.ENCODERS, "policy", "two-arms", *BASELINES)
_RESOLUTION = (0.0025, 0.0025, 0.0025, 0.04, 0.04, 0.04, 2.5)
"""A chunk's end is set to 2.5 mm and 0.04 rad, and its gripper command to a quarter."""
_MERGES = 24
_BATCH = 96
_NEIGHBOUR_SCENES = 25
"""Demonstrations of each task that `success-knn` retrieves from, as in the paper."""


def train(
    network: str, folder: Path, steps: int, settings: Settings, bank: Path | None = None
) -> Path:
    """Returns the weights' file. A policy that the folder already has is trained further."""
    if network not in NETWORKS:
        raise unknown("network", network, (*NETWORKS, "all"))
    file, checkpoint = shards.weights_file(folder, network), folder / f"{network}.checkpoint"
    if network != "two-arms" and file.exists():
        # Someone else's file of this name is refused here, and so is not replaced.
        load_tensors(file, network if network in shards.ENCODERS else "policy")
    if network == "text" and shards.weights_file(folder, "policy").exists():
        raise InputError(f"the policy in {folder} keeps its own text encoder; use a new --out")
    sim = settings.section("sim", SimConfig)
    if network == "detector":
        draw = partial(frame_batch, shards.read_shards(folder, "frames"), 16)
        weights = initial_weights(np.random.default_rng(0))
        save_tensors(file, "detector", fit(weights, detector_loss, draw, steps, 0.01, checkpoint))
    elif network == "text":
        save_tensors(file, "text", train_text_encoder(steps, checkpoint))
    elif network == "two-arms":
        file = shards.weights_file(folder, "policy")
        _train_two_arms(folder, steps, checkpoint, sim, bank).save(file)
    else:
        trained = _train_policy(network, folder, steps, checkpoint, sim, bank)
        if network == "policy" and not trained.reads_slots:
            trained.save(shards.weights_file(folder, shards.START))
        trained.save(file)
    checkpoint.unlink(missing_ok=True)
    return file


def _train_policy(
    name: str, folder: Path, steps: int, checkpoint: Path, sim: SimConfig, bank: Path | None
) -> PolicyWeights:
    demos = shards.read_shards(folder, "demos")
    detector, _ = load_tensors(shards.weights_file(folder, "detector"), "detector")
    start = shards.starting_weights(folder, name)
    earlier = PolicyWeights.load(start) if start.exists() else None
    if earlier:
        model, text = earlier.model, earlier.text
    else:
        tokenizer = FastTokenizer.fit(demos["actions"][:5000], _RESOLUTION, _MERGES)
        model, text = _untrained(tokenizer, folder, checkpoint)

    retrieved = _set_aside(demos) if name == "success-knn" else None
    tried = bool(shards.shard_files(folder, "failures"))
    failures = shards.read_shards(folder, "failures") if tried else {}
    slots = _own_slots(failures)
    examples = join([demos, failures])
    if name not in ("policy", "cross-episode"):
        slots = {}
    elif bank or shards.bank_file(folder).exists():
        encoders = EmbeddedDetector(detector), TextEncoder(text) if text else None
        banked, more = read_bank(bank or shards.bank_file(folder), examples, *encoders, sim)
        slots, examples = join([_like(slots, banked), banked]), join([examples, more])

    if retrieved:
        batches: Batches = NeighbourBatches(examples, Neighbours(retrieved), model.tokenizer)
    elif slots:
        batches = SlotBatches(examples, slots, model.tokenizer, cross=name == "cross-episode")
    elif name == "cross-episode" or (name == "policy" and (tried or bank)):
        raise InputError(
            f"{bank or shards.bank_file(folder)} has no failures to train on; name the bank that "
            f"has them with --bank, or run: roboretry collect failures --out {folder}"
        )
    else:
        batches = Batches(examples, model.tokenizer)
    if earlier:
        weights, done = earlier.transformer, earlier.steps
    else:
        weights, done = jax.jit(model.init)(jax.random.key(0), batches.example())["params"], 0
    loss, draw = partial(training_loss, model), partial(batches.draw, _BATCH)
    weights = fit(weights, loss, draw, steps, 0.004, checkpoint)
    two_arms = earlier.two_arms if earlier else None
    trained = bool(slots), done + steps, retrieved
    return PolicyWeights(model, weights, detector, *trained, two_arms, text)


def _untrained(
    tokenizer: FastTokenizer, folder: Path, checkpoint: Path
) -> tuple[SlotTransformer, Tensors | None]:
    """With the folder's text encoder, or else the shipped one. An earlier release's run goes on."""
    if checkpoint.exists() and (made := load_tensors(checkpoint, "checkpoint")[1]["version"]) < 3:
        return EarlierTransformer(tokenizer, plain=made == 1), None
    own = shards.weights_file(folder, "text")
    text = load_tensors(own, "text")[0] if own.exists() else PolicyWeights.load(SHIPPED).text
    return SlotTransformer(tokenizer), text


def _train_two_arms(
    folder: Path, steps: int, checkpoint: Path, sim: SimConfig, bank: Path | None
) -> PolicyWeights:
    """The folder's policy, with a transformer for two arms. One arm's actions do not change."""
    examples = shards.read_shards(folder, "handovers")
    policy = PolicyWeights.load(shards.weights_file(folder, "policy"))
    eyes, bank = EmbeddedDetector(policy.detector), bank or shards.bank_file(folder)
    text = TextEncoder(policy.text) if policy.text else None
    slots, more = read_bank(bank, examples, eyes, text, sim, robot="sim_dual")
    if not (slots and policy.reads_slots):
        raise InputError(
            f"two-arms needs a policy that reads slots, and two-arm failures in {bank}"
        )
    draw = partial(SlotBatches(join([examples, more]), slots, policy.model.tokenizer).draw, _BATCH)
    loss, start = partial(training_loss, policy.model), policy.two_arms or policy.transformer
    return replace(policy, two_arms=fit(start, loss, draw, steps, 0.002, checkpoint))


def _set_aside(demos: Tensors) -> Tensors:
    """Takes each task's first scenes out of `demos`, so that no example finds its own episode."""
    seeds = np.unique(demos["scene"][:, 1])
    taken = np.isin(demos["scene"][:, 1], seeds[: min(_NEIGHBOUR_SCENES, max(1, len(seeds) // 2))])
    aside = {name: demos[name][taken].astype(np.float16) for name in ("views", "state", "actions")}
    aside["words"] = demos["words"][taken]
    demos |= {name: values[~taken] for name, values in demos.items()}
    return aside


def _own_slots(failures: Tensors) -> Tensors:
    """Takes out the slots that shards of format version 1 hold."""
    slots = {name: failures.pop(name) for name in list(failures) if name.startswith("slot_")}
    if slots:
        slots |= {"scene": slots.pop("slot_scene"), "attempt": slots.pop("slot_attempt")}
        slots["share"] = np.ones(len(slots["scene"]))
    return slots


def _like(slots: Tensors, model: Tensors) -> Tensors:
    """With zeros for the arrays that only `model` has."""
    count = len(slots["scene"]) if slots else 0
    blanks = {name: np.zeros((count, *each.shape[1:]), each.dtype) for name, each in model.items()}
    return blanks | slots
