"""The shipped policy, with a slot from a real failed attempt."""

from dataclasses import replace
from functools import partial

import flax.linen as nn
import jax
import numpy as np
import pytest

from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import make_slot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.wording import advise
from roboretry_lab.evaluation.slots import keep, reworded
from roboretry_lab.phrasing import HELD_OUT, TRAINED
from roboretry_policy.config import BASELINES, SHIPPED, PolicyConfig
from roboretry_policy.context import lay_out_slots, padded
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.encoding import encode_query, encode_slot
from roboretry_policy.model import SLOT_PARTS, action_loss, block_mask
from roboretry_policy.weights import PolicyWeights
from roboretry_vision import detector
from sim_bridge.expert import chunk_to
from support.scripted import SEED, scripted_attempt, shifted, world

NOISE = NoiseKey(SEED, 1, 0)


@pytest.fixture(scope="module")
def policy():
    return EmbeddedPolicy(Settings.load().section("policy", PolicyConfig))


@pytest.fixture(scope="module")
def slot():
    return scripted_attempt("push_button", shifted("target", [0, 0.022, 0]))[0].diagnose()[1]


@pytest.fixture(scope="module")
def observation():
    """From just above the button, where the next chunk aims the press."""
    briefing = world().reset("push_button", SEED)
    start = world().history[0]
    for action in chunk_to(world().task.expert(start), start, 10):
        world().step(action)
    return Observation.of(world().sense(), briefing.instruction)


@pytest.fixture(scope="module")
def weights():
    return PolicyWeights.load(SHIPPED)


@pytest.fixture(scope="module")
def loss(policy, observation, weights):
    """The training loss on a chunk, with these slots and transformer weights."""
    tokenizer = weights.model.tokenizer
    compiled = jax.jit(partial(action_loss, weights.model))

    def compute(chunk, slots, transformer=weights.transformer, hidden=False):
        encoded = [
            encode_slot(policy.detector, policy.text, each, observation.instruction)[0]
            for each in slots
        ]
        inputs = encode_query(policy.detector, observation)[0] | lay_out_slots(encoded, tokenizer)
        inputs["tokens"] = padded(tokenizer.encode(chunk), 16)
        inputs["slot_used"] &= not hidden
        return float(compiled(transformer, {name: array[None] for name, array in inputs.items()}))

    return compute


def nudged(slot, metres):
    moved = tuple(np.add(slot.correction.translation_m, [0, metres, 0]))
    return replace(slot, correction=replace(slot.correction, translation_m=moved))


def in_words(slot):
    return replace(slot, description="", advice=advise(slot.correction), correction=None)


@pytest.mark.parametrize("show", [keep, in_words, reworded])
def test_changing_a_slot_changes_the_actions_in_the_direction_that_it_says(
    policy, observation, slot, show
):
    def leftward_m(told):
        chunks = [policy.infer(observation, [show(told)], NoiseKey(SEED, 1, n)) for n in range(10)]
        return np.mean([chunk[:, 1].sum() for chunk in chunks])

    assert leftward_m(nudged(slot, 0.015)) > leftward_m(nudged(slot, -0.015)) + 0.01


def test_no_slot_token_changes_with_the_query(policy, observation, slot, weights):
    def inputs(seen):
        encoded = encode_slot(policy.detector, policy.text, slot, seen.instruction)
        query = encode_query(policy.detector, seen)[0] | {"tokens": padded([], 4)}
        return query | lay_out_slots(encoded, weights.model.tokenizer, 1)

    @jax.jit
    def first_layers_input(arrays):
        taken = []

        def note(call, given, named, context):
            if context.module.name == "layers_0" and context.method_name == "__call__":
                taken.append(given[0][0])
            return call(*given, **named)

        with nn.intercept_methods(note):
            batch = {name: array[None] for name, array in arrays.items()}
            weights.model.apply({"params": weights.transformer}, batch)
        return taken[0]

    images = {name: rgb[::-1].copy() for name, rgb in observation.images.items()}
    other = replace(observation, images=images, state=observation.state + 0.03)
    same = (first_layers_input(inputs(observation)) == first_layers_input(inputs(other))).all(1)
    assert same.tolist() == [True] * len(SLOT_PARTS) + [False] * 8


def test_the_text_encoder_reads_order_digits_and_nothing_from_no_text(policy):
    texts = ["2 cm left and 1 cm up", "1 cm left and 2 cm up", "12 mm left", "21 mm left", ""]
    *read, blank = policy.text.embed(texts)
    assert min(np.abs(read[0] - read[1]).max(), np.abs(read[2] - read[3]).max()) > 0.02
    assert not blank.any()
    assert np.isfinite(policy.text.embed(["\u5de6 " * 10_000])).all()


def test_no_held_out_phrasing_is_trained_on():
    for name, frames in vars(HELD_OUT).items():
        assert not {*frames} & {*getattr(TRAINED, name)}


def test_a_correction_goes_to_the_arm_that_it_names(policy):
    cell, _ = scripted_attempt("handover", shifted("target", [0, 0, 0.05]))
    failure = cell.world.oracle()
    slot = make_slot(cell.episode, failure, 10)
    left, right = encode_slot(policy.detector, policy.text, slot, cell.episode.instruction)
    assert failure.correction.arm == "left"
    assert left["slot_residual"][1:] == pytest.approx(failure.correction.translation_m)
    assert not right["slot_residual"].any()
    assert right["slot_states"] == pytest.approx(slot.states[:, 8:], abs=1e-6)
    seen = Observation.of(cell.world.sense(), cell.episode.instruction)
    assert policy.infer(seen, [slot], NOISE).shape == (10, 14)


def test_noise_is_keyed(policy, observation):
    chunks = [policy.infer(observation, (), NoiseKey(SEED, n % 6, 0)) for n in range(7)]
    assert chunks[0].shape == (10, 7)
    assert np.array_equal(chunks[0], chunks[6])
    assert len({chunk.tobytes() for chunk in chunks}) > 1


def test_slot_actions_are_context_and_carry_no_loss(policy, observation, slot, weights, loss):
    chunk = policy.infer(observation, [slot], NOISE)
    other = replace(slot, actions=np.random.default_rng(0).normal(0, 0.02, (10, 7)))
    assert loss(chunk, [slot]) != loss(chunk, [other])
    assert loss(chunk, [slot]) != loss(chunk / 2, [slot])

    # With attention cut, nothing of a slot is left in the loss: it is no target, and has no other
    # way to the actions.
    cut = jax.tree.map(np.array, weights.transformer)
    for layer in range(weights.model.depth):
        cut[f"layers_{layer}"]["Dense_2"]["kernel"][:] = 0
    cut["scores"]["bias"][:] = -1e9
    assert (
        loss(chunk, [slot], cut) == loss(chunk, [nudged(other, 0.05)], cut) == loss(chunk, [], cut)
    )


def test_padding_changes_nothing(policy, observation, slot, loss):
    chunk = policy.infer(observation, (), NOISE)
    assert loss(chunk, [slot, slot], hidden=True) == loss(chunk, [])


def test_blocks_see_themselves_and_earlier_valid_blocks():
    mask = block_mask([2, 2, 1, 1], np.array([[True, False, True, True, True, True]]))
    rows = ["".join(str(int(seen)) for seen in row) for row in mask[0]]
    assert rows == ["100000", "100000", "101100", "101100", "101110", "101111"]


def test_what_the_policy_cannot_take_is_refused(policy, observation, slot):
    for bad, slots in [
        (observation, [slot] * 3),
        (observation, [replace(slot, actions=np.zeros((10, 14)))]),
        (replace(observation, state=np.zeros(24)), []),
        (replace(observation, state=np.full(8, np.nan)), []),
        (replace(observation, images={}), []),
    ]:
        with pytest.raises(RoboretryError):
            policy.infer(bad, slots, NOISE)


def test_weights_that_never_met_a_slot_refuse_one(tmp_path, observation, slot, weights):
    replace(weights, reads_slots=False).save(tmp_path / "plain")
    plain = EmbeddedPolicy(PolicyConfig(weights=tmp_path / "plain", temperature=1))
    with pytest.raises(InputError, match="trained without failures"):
        plain.infer(observation, [slot], NOISE)


def test_the_shipped_weights_are_small_and_hold_the_shipped_detector(weights):
    assert SHIPPED.stat().st_size + detector.SHIPPED.stat().st_size < 10_000_000
    own = detector.EmbeddedDetector().weights
    assert all(np.array_equal(own[name], weights.detector[name]) for name in own)


def test_the_baselines_have_the_policys_size_and_budget(weights):
    config = PolicyConfig(weights=None, temperature=1)
    for name in BASELINES:
        other = PolicyWeights.load(config.baseline(name).weights)
        assert (other.model, other.steps) == (weights.model, weights.steps)
        assert other.reads_slots == (name == "cross-episode")
        assert bool(other.demonstrations) == (name == "success-knn")


@pytest.mark.parametrize("file", [detector.SHIPPED, detector.__file__])
def test_other_files_are_not_taken_for_weights(file):
    with pytest.raises(InputError, match="policy file"):
        EmbeddedPolicy(PolicyConfig(weights=file, temperature=1))
