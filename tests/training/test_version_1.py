"""A training folder as the first release wrote it, with tiny networks, and what they answered."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Correction, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_lab.training import shards
from roboretry_lab.training.recipe import rebuild
from roboretry_lab.training.train import train
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.weights import PolicyWeights

SAMPLE = Path(__file__).parents[1] / "samples" / "training_v1"


def test_its_policy_gives_the_chunk_that_it_gave_then():
    policy = EmbeddedPolicy(PolicyConfig(weights=SAMPLE / "policy.safetensors", temperature=0))
    image, demos = (
        shards.read_shards(SAMPLE, "frames")["images"][0],
        shards.read_shards(SAMPLE, "demos"),
    )
    images, state = {"front": image, "wrist": image[::-1].copy()}, demos["state"][0].astype(float)
    assert policy.detector.sight(image)
    told = Correction(subgoal="press", translation_m=(0.01, 0.02, 0))
    states, actions = np.tile(state, (10, 1)), demos["actions"][0].astype(float)
    slot = FailureSlot(images, "It missed.", "Aim left.", states, actions, 10, told)
    chunk = policy.infer(
        Observation(images, state, "push the red button"), [slot], NoiseKey(0, 0, 0)
    )
    assert chunk == pytest.approx(np.load(SAMPLE / "chunk.npy"), abs=1e-6)


@pytest.mark.slow
def test_its_policy_trains_on_with_the_slots_in_its_shards(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "old")
    trained = PolicyWeights.load(train("policy", folder, 2, Settings.load()))
    assert trained.model.plain
    assert trained.reads_slots


def test_the_recipe_does_not_take_it_for_its_own(tmp_path):
    with pytest.raises(InputError, match="use a new --out"):
        rebuild(shutil.copytree(SAMPLE, tmp_path / "old"), Settings.load(), workers=1)


def test_its_frames_have_the_arrays_of_new_ones():
    frames = shards.read_shards(SAMPLE, "frames")
    labelled = frames["kinds"] >= 0
    assert labelled.any()
    assert frames["axes"].shape == (*labelled.shape, 2) == frames["points"].shape
    assert not frames["axes"][labelled].any()
    assert not frames["lit"][labelled].any()
