import jax.numpy as jnp
import numpy as np
import pytest

from roboretry.bank import Bank, Source
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_lab.training import fit, shards
from roboretry_lab.training.banked import read_bank
from roboretry_lab.training.batches import NeighbourBatches, SlotBatches
from roboretry_lab.training.collect import collect
from roboretry_lab.training.examples import scene_id
from roboretry_lab.training.train import train
from roboretry_policy.encoding import VIEW_SHAPE
from roboretry_policy.fast import FastTokenizer
from roboretry_policy.neighbours import Neighbours
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.config import SimConfig
from support.scripted import SEED, scripted_attempt, shifted

TOKENIZER = FastTokenizer(10, (1,) * 7)


def test_a_missing_stage_is_named(tmp_path):
    with pytest.raises(InputError, match="roboretry train detector"):
        collect("demos", tmp_path, 1, Settings.load(), workers=1)
    with pytest.raises(InputError, match="roboretry collect demos"):
        train("policy", tmp_path, 1, Settings.load())


def test_a_banked_failure_trains_only_in_its_own_scene_and_never_a_published_one(tmp_path, capsys):
    with Bank(tmp_path / "bank") as bank:
        for run, told in [(SEED, SEED), (3, 3), (SEED + 1, SEED + 2)]:
            cell, _ = scripted_attempt("push_button", shifted("target", [0, 0.03, 0]), run)
            said = {Source.PERSON: cell.world.oracle()}
            bank.add(cell.episode, said, task="push_button", seed=told, attempt=0)
    sim, no_examples = Settings.load().section("sim", SimConfig), {"scene": np.zeros((0, 2), int)}
    slots, demos = read_bank(tmp_path / "bank", no_examples, EmbeddedDetector(), None, sim)
    scenes = {tuple(row) for row in [*slots["scene"], *demos["scene"]]}
    assert scenes == {scene_id("push_button", SEED, 0)}
    assert "2 of the bank's records are left out" in capsys.readouterr().err


def marked(seeds, **shapes):
    """Rows whose every value is their scene's seed. Odd and even seeds are two tasks."""
    rows = {name: np.multiply.outer(seeds, np.ones(shape)) for name, shape in shapes.items()}
    return rows | {"scene": np.column_stack([np.remainder(seeds, 2), seeds])}


def examples(seeds):
    return marked(seeds, views=(2, *VIEW_SHAPE), words=48, state=8, partner=8, actions=(10, 7))


@pytest.mark.parametrize("cross", [False, True])
def test_slots_come_from_the_examples_own_scene_or_another_of_its_task(cross):
    slots = marked([1, 2, 2, 3, 4], slot_residual=4, slot_actions=(10, 7))
    slots |= {"attempt": np.array([0, 0, 1, 0, 0]), "share": np.ones(5)}
    batches = SlotBatches(examples([1, 1, 2, 3, 3, 4, 9]), slots, TOKENIZER, cross=cross)
    drawn = [batches.draw(8, np.random.default_rng(step)) for step in range(600)]
    counts = [batch["slot_used"].shape[1] if "slot_used" in batch else 0 for batch in drawn]
    assert np.bincount(counts) / 600 == pytest.approx([1 / 3] * 3, abs=0.06)
    pairs = {
        (state[0], residual[0])
        for batch in drawn
        for state, own in zip(batch["state"], batch.get("slot_residual", ()), strict=False)
        for residual in own
        if residual.any()
    }
    assert pairs == ({(1, 3), (3, 1), (2, 4), (4, 2)} if cross else {(n, n) for n in (1, 2, 3, 4)})


def test_the_success_reference_gets_the_two_nearest_steps_with_the_nearest_last():
    batches = NeighbourBatches(examples([5]), Neighbours(examples([1, 7, 4, 12])), TOKENIZER)
    assert batches.draw(1, np.random.default_rng(0))["slot_origin"][0, :, 0].tolist() == [7, 4]


def test_training_seeds_are_apart_from_published_and_development_ones():
    firsts = [shards.shard_scenes(kind, 0)[0][1] for kind in shards.KINDS]
    assert firsts == [2_000_000, 3_000_000, 4_000_000, 6_000_000]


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


def test_a_folder_takes_no_scenes_from_another_simulator(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SCENES_PER_SHARD", 1)
    collect("frames", tmp_path, 1, Settings.load(), 1)
    with pytest.raises(InputError, match="collected with another sim"):
        collect("frames", tmp_path, 2, Settings.load(None, ["sim.light.brightness=[0.3, 0.6]"]), 1)


@pytest.mark.parametrize(("reads_words", "share"), [(True, 0.52), (False, 0.11)])
def test_corrections_are_withheld_often_only_from_weights_that_read_words(reads_words, share):
    slots = marked([1], slot_residual=4, slot_actions=(10, 7))
    slots |= {"attempt": np.zeros(1), "share": np.ones(1)}
    slots |= marked([1], wordings=(2, 3), said=(2, 3)) if reads_words else {}
    batches = SlotBatches(examples([1]), slots, TOKENIZER)
    drawn = [batches.draw(64, np.random.default_rng(step)) for step in range(30)]
    given = np.concatenate([it["slot_residual"][:, 0, 0] for it in drawn if "slot_used" in it])
    assert 1 - given.mean() == pytest.approx(share, abs=0.04)


def test_someone_elses_weights_of_the_same_name_are_not_replaced(tmp_path):
    (tmp_path / "detector.safetensors").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"detector\.safetensors"):
        train("detector", tmp_path, 1, Settings.load())
    assert (tmp_path / "detector.safetensors").read_bytes() == b"mine"
