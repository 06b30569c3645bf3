import jax.numpy as jnp
import numpy as np
import pytest

from roboretry.training import fit, shards
from roboretry.training.batches import Batches
from roboretry.training.collect import collect
from roboretry.training.train import train
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.weights import PolicyWeights
from support.scripted import PROFILE, SEED, world


def test_collect_and_train_build_a_policy_from_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SCENES_PER_SHARD", 3)
    for kind, network in [("frames", "detector"), ("demos", "policy"), ("failures", "policy")]:
        assert collect(kind, tmp_path, 3, Settings.load(), workers=1) == 3
        file = train(network, tmp_path, steps=3)
        if network == "policy":
            assert PolicyWeights.load(file).reads_slots == (kind == "failures")
    instruction = world().reset("push_button", SEED).instruction
    policy = EmbeddedPolicy(PolicyConfig(weights=file, temperature=1))
    chunk = policy.infer(Observation.of(world().sense(), instruction), (), NoiseKey(0, 0, 0))
    assert chunk.shape == (PROFILE.horizon, 7)


def test_a_missing_stage_is_named(tmp_path):
    with pytest.raises(InputError, match="roboretry train detector"):
        collect("demos", tmp_path, 1, Settings.load(), workers=1)
    with pytest.raises(InputError, match="roboretry collect demos"):
        train("policy", tmp_path, 1)


def test_slots_come_from_the_examples_own_scene_and_k_is_uniform():
    def examples(scenes):
        shapes = {"views": (2, 5, 8), "words": (48,), "state": (8,), "actions": (10, 7)}
        return {name: np.multiply.outer(scenes, np.ones(shape)) for name, shape in shapes.items()}

    slots = {"views": (2, 5, 8), "words": (48,), "states": (10, 8), "actions": (10, 7)}
    slots |= {"subgoal": (1,), "residual": (4,)}
    failures = examples([1, 1, 2, 3, 3, 3]) | {
        f"slot_{name}": np.multiply.outer([1, 2, 2, 3], np.ones(shape))
        for name, shape in slots.items()
    }
    failures |= {"slot_counts": np.array([1, 2, 1]), "example_counts": np.array([2, 1, 3])}
    batches = Batches(examples([9]), failures, FastTokenizer(10, (1,) * 7))
    batch = batches.draw(3000, np.random.default_rng(0))
    present = batch["slot_parts"].any(axis=2)
    assert np.bincount(present.sum(axis=1)) / 3000 == pytest.approx([1 / 3] * 3, abs=0.04)
    same = batch["slot_residual"][..., 0] == batch["state"][:, :1]
    assert np.array_equal(same, present)


def test_training_seeds_are_apart_from_published_and_development_ones():
    firsts = [shards.shard_scenes(kind, 0)[0][1] for kind in shards.KINDS]
    assert firsts == [2_000_000, 3_000_000, 4_000_000]


def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_EVERY_S", 0)
    drawn = []

    def run(name, stop_at=None):
        def draw(rng):
            drawn.append(name)
            if len(drawn) == stop_at:
                raise KeyboardInterrupt
            return {"x": rng.normal(size=(8, 3)).astype(np.float32)}

        def loss(weights, batch):
            return jnp.mean((batch["x"] @ weights["w"] - batch["x"]) ** 2)

        start = {"w": np.zeros((3, 3), np.float32)}
        return fit.fit(start, loss, draw, 40, 0.05, tmp_path / name)["w"]

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=16)
    resumed, whole = run("broken"), run("whole")
    assert drawn.count("broken") == 41
    assert np.array_equal(resumed, whole)
    assert np.square(whole - np.eye(3)).sum() < 0.15  # From 3 at the start.
