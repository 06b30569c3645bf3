"""The model, on openpi's real layers at a tiny size."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from openpi.models.model import Observation, restore_params
from openpi.models.pi0_fast import Pi0FASTConfig, make_attn_mask
from openpi.shared.nnx_utils import module_jit
from openpi.training.weight_loaders import CheckpointWeightLoader
from openpi.transforms import NormStats

from pi0 import tiny
from roboretry_core.failure import FailureSlot
from roboretry_policy.pi0.blocks import Blocks
from roboretry_policy.pi0.model import TOKEN_FIELDS, RoboRetryFASTConfig, slot_image
from roboretry_policy.pi0.tokens import Tokenizer

CAMERAS = ("front", "wrist")
LENGTH = 96
SHAPE = {"dtype": "float32", "action_dim": 7, "action_horizon": 2, "max_token_len": LENGTH}
STATS = {
    key: NormStats(np.zeros(width), np.ones(width), -np.ones(width), np.ones(width))
    for key, width in (("state", 8), ("actions", 7))
}
KEY = jax.random.key(0)
CLOSE = {"rtol": 1e-5, "atol": 0}


def made_up(seed):
    rng = np.random.default_rng(seed)
    images = {name: rng.integers(256, size=(16, 16, 3), dtype=np.uint8) for name in CAMERAS}
    return images, rng.uniform(-1, 1, (2, 8)), rng.uniform(-1, 1, (2, 7))


def slot(seed, description, advice):
    images, states, actions = made_up(seed)
    return FailureSlot(images, description, advice, states, actions, 2)


OLD, NEW = slot(1, "it missed", "go left"), slot(2, "it went past the mark", "go right")


class Network:
    def __init__(self, config, params):
        self.model = config.load(params)
        self._loss = module_jit(self.model.compute_loss)
        self._sample = module_jit(self.model.sample_actions, static_argnames="max_decoding_steps")

    def loss(self, *examples):
        return np.asarray(self._loss(KEY, batch(examples), jnp.zeros((len(examples), 2, 7))))

    def decode(self, *examples, temperature=0.0):
        seen = batch(map(without_actions, examples))
        return np.asarray(self._sample(KEY, seen, max_decoding_steps=24, temperature=temperature))


def batch(examples):
    return Observation.from_dict(jax.tree.map(lambda *each: jnp.asarray(np.stack(each)), *examples))


def without_actions(example):
    query = np.arange(-len(example["token_loss_mask"]), 0) >= -LENGTH
    valid = example["tokenized_prompt_mask"] & ~(query & example["token_loss_mask"])
    return example | {"tokenized_prompt_mask": valid}


@pytest.fixture(scope="module")
def example(stand_ins):
    tokenizer, (images, states, actions) = Tokenizer(LENGTH), made_up(0)
    query = {"image": images, "state": states[0], "actions": actions, "prompt": "reach the mark"}
    return lambda *slots, places=2: Blocks(tokenizer, STATS, CAMERAS, places)(
        query | {"slots": slots}
    )


@pytest.fixture(scope="module")
def params(base):
    """With strong layers, so that a small change of the input changes the decoded tokens."""
    params = restore_params(base, restore_type=np.ndarray)
    llm = params["PaliGemma"]["llm"]
    llm["layers"] = jax.tree.map(lambda each: 2.5 * each, llm["layers"])
    return params


@pytest.fixture(scope="module")
def ours(params):
    return Network(RoboRetryFASTConfig(**SHAPE), params)


@pytest.fixture(scope="module")
def stock(params):
    return Network(Pi0FASTConfig(**SHAPE), params)


@pytest.mark.parametrize("places", [0, 2])
def test_with_no_slot_it_is_stock_pi0_fast_from_the_same_checkpoint(ours, stock, example, places):
    plain = example(places=0)
    assert list(plain["image"]) == list(CAMERAS)
    np.testing.assert_allclose(ours.loss(example(places=places)), stock.loss(plain), **CLOSE)
    for temperature in (0.0, 1.0):
        tokens = stock.decode(plain, temperature=temperature)
        assert len(np.unique(tokens)) > 3
        np.testing.assert_array_equal(
            ours.decode(example(places=places), temperature=temperature), tokens
        )


def test_zero_one_and_two_slots_in_one_batch_give_what_each_gives_alone(ours, example):
    contexts = (), (NEW,), (OLD, NEW)
    together = [example(*slots) for slots in contexts]
    alone = [example(*slots, places=0) for slots in contexts]
    losses, tokens = ours.loss(*together), ours.decode(*together)
    np.testing.assert_allclose(losses, [ours.loss(each)[0] for each in alone], **CLOSE)
    np.testing.assert_array_equal(tokens, [ours.decode(each)[0] for each in alone])
    assert np.diff(np.sort(losses)).min() > 1e-3
    assert len(np.unique(tokens, axis=0)) == 3


def test_neither_the_place_nor_the_content_of_padding_changes_anything(ours, example):
    rng, plain = np.random.default_rng(0), example(NEW)
    moved = example(OLD, NEW)
    moved["tokenized_prompt_mask"][:LENGTH] = False
    moved["image_mask"] |= {slot_image(0, camera): np.False_ for camera in CAMERAS}
    for name in TOKEN_FIELDS:
        moved[name][LENGTH : 2 * LENGTH] = np.roll(moved[name][LENGTH : 2 * LENGTH], 5)
    padding = ~moved["tokenized_prompt_mask"]
    moved["tokenized_prompt"][padding] = rng.integers(600, size=padding.sum())
    moved["token_ar_mask"][padding] = rng.integers(2, size=padding.sum())
    np.testing.assert_allclose(ours.loss(moved), ours.loss(plain), **CLOSE)
    np.testing.assert_array_equal(ours.decode(moved), ours.decode(plain))


def test_a_masked_camera_is_as_good_as_none(ours, example):
    masked, absent = example(OLD, NEW), example(OLD, NEW)
    for key in ("wrist", slot_image(1, "front")):
        masked["image_mask"][key] = np.False_
        del absent["image"][key], absent["image_mask"][key]
    np.testing.assert_allclose(ours.loss(masked), ours.loss(absent), **CLOSE)
    np.testing.assert_array_equal(ours.decode(masked), ours.decode(absent))


def test_a_block_sees_itself_and_earlier_blocks_and_actions_only_their_past(ours, example):
    both = example(OLD, NEW)
    _, valid, ar = module_jit(ours.model.embed_inputs)(batch([both]))
    groups = []
    for text, causal in zip(*(np.split(both[name], 3) for name in TOKEN_FIELDS[1:3]), strict=True):
        groups += [2 * tiny.IMAGE_TOKENS + text.sum() - causal.sum()] + [1] * causal.sum()
    group = np.repeat(np.arange(len(groups)), groups)
    expected = np.pad(group[:, None] >= group[None], (0, valid.shape[1] - len(group)))
    np.testing.assert_array_equal(make_attn_mask(valid, ar)[0], expected)


def test_the_loss_is_that_of_the_querys_actions_whatever_the_slots_masks_say(ours, example):
    both = example(OLD, NEW)
    assert not both["token_loss_mask"][:-LENGTH].any()
    tokens, valid, ar = module_jit(ours.model.embed_inputs)(batch([both]))
    llm = module_jit(ours.model.PaliGemma.llm.__call__)
    logits = llm(embedded_prefix=tokens, mask=make_attn_mask(valid, ar))[0]
    answer, end = both["tokenized_prompt"][both["token_loss_mask"]], int(valid.sum())
    foretold = jax.nn.log_softmax(logits[0, end - len(answer) - 1 : end - 1])
    expected = -foretold[np.arange(len(answer)), answer].mean()
    np.testing.assert_allclose(ours.loss(both), [expected], **CLOSE)
    both["token_loss_mask"][:-LENGTH] = both["tokenized_prompt_mask"][:-LENGTH]
    np.testing.assert_allclose(ours.loss(both), [expected], **CLOSE)


@pytest.mark.parametrize(
    "change",
    [
        {"images": NEW.images | {"front": OLD.images["front"]}},
        {"images": NEW.images | {"wrist": OLD.images["wrist"]}},
        {"description": "it stopped past the mark"},
        {"advice": "go left"},
        {"states": OLD.states},
        {"actions": OLD.actions},
        {"valid_steps": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_part_of_a_slot_reaches_the_query(ours, example, change):
    changed = ours.loss(example(OLD, replace(NEW, **change)))
    assert not np.allclose(changed, ours.loss(example(OLD, NEW)), **CLOSE)


@pytest.mark.parametrize("variant", ["gemma_2b", "gemma_2b_lora"])
def test_a_stock_checkpoint_starts_either_recipe_and_the_right_weights_train(base, variant):
    config = RoboRetryFASTConfig(paligemma_variant=variant)
    state = nnx.state(nnx.eval_shape(config.create, KEY))
    loaded = CheckpointWeightLoader(str(base)).load(state.to_pure_dict())
    assert jax.tree.structure(loaded) == jax.tree.structure(state.to_pure_dict())
    trained = set(state.filter(nnx.Not(config.get_freeze_filter())).flat_state())
    language = {path for path in state.flat_state() if path[1] == "llm"}
    adapters = {path for path in language if "lora" in path[-1]}
    assert trained == (adapters if "lora" in variant else language)
    assert trained
