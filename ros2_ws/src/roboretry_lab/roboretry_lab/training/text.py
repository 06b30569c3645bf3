"""Trains the text encoder on made-up corrections, to keep what each sentence says."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict

from roboretry_core.arrays import Ints
from roboretry_core.failure import Correction
from roboretry_core.tensors import Tensors
from roboretry_core.wording import advise
from roboretry_lab.phrasing import as_said, phrase
from roboretry_lab.training.fit import fit
from roboretry_policy.encoding import measured
from roboretry_policy.features import MOVE_UNITS
from roboretry_policy.text_encoder import (
    PADDING,
    SUMMED,
    TextNetwork,
    token_ids,
    vocabulary_of,
)
from roboretry_vision.vocabulary import OBJECTS, QUALITIES, QUALITIES_OF, Mention

_ARMS = ("arm", "left", "right")
_SUBGOALS = ("grasp", "press", "lift", "carry", "place", "release", "turn", "close", "open")
_CLASSES = (2, 2, len(_ARMS), len(_SUBGOALS), len(OBJECTS), 1 + len(QUALITIES))
"""Whether it sizes a move and a turn; its arm and subgoal; and its target's kind and quality."""
_BATCH, _TOKENS = 48, 48
_OTHER_WORDS = ("and", "the", "it", "to", "a", "of", "for", "so", "that", "this", "is", "more")


class _Pupil(nn.Module):
    """The encoder, with heads that are thrown away after training."""

    words: int

    @nn.compact
    def __call__(self, batch: Tensors) -> jax.Array:
        embedded = TextNetwork(self.words, name="network")(jnp.asarray(batch["ids"]))
        move = nn.Dense(4, use_bias=False)(embedded[:, :SUMMED])
        error = jnp.abs(move - batch["move"]) / (1 + jnp.abs(batch["move"]) / 2)
        losses = [
            optax.softmax_cross_entropy_with_integer_labels(
                nn.Dense(count)(3 * embedded[:, SUMMED:]), batch["classes"][:, at]
            )
            for at, count in enumerate(_CLASSES)
        ]
        return jnp.mean(error.sum(1) + 0.05 * sum(losses))


def train_text_encoder(steps: int, checkpoint: Path) -> Tensors:
    rng = Random(0)
    vocabulary = vocabulary_of([*(_example(rng)[0] for _ in range(5000)), *_OTHER_WORDS])
    pupil, draw = _Pupil(len(vocabulary)), partial(_batch, vocabulary)
    start = jax.jit(pupil.init)(jax.random.key(0), draw(np.random.default_rng(0)))["params"]

    def loss(weights: Any, batch: Tensors) -> jax.Array:
        return jnp.asarray(pupil.apply({"params": weights}, batch))

    trained = fit(start, loss, draw, steps, 0.006, checkpoint)
    return {"vocabulary": vocabulary, **flatten_dict({"network": trained["network"]}, sep="/")}


def _batch(vocabulary: Ints, generator: np.random.Generator) -> Tensors:
    rng = Random(int(generator.integers(2**62)))
    ids: list[Ints] = []
    moves, classes = [], []
    while len(ids) < _BATCH:
        text, move, facts = _example(rng)
        (row,) = token_ids(vocabulary, [_muddled(text, rng)], _TOKENS + 1)
        if row[-1] == PADDING:
            ids.append(row[:-1])
            moves.append(move)
            classes.append(facts)
    return {
        "ids": np.array(ids),
        "move": np.array(moves, np.float32) / MOVE_UNITS,
        "classes": np.array(classes),
    }


def _muddled(text: str, rng: Random) -> str:
    """With stray words, known and unknown, since people use words that we never do."""
    words = text.split()
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        at = rng.randint(0, len(words))
        if not (at and words[at - 1][-1].isdigit()):
            words.insert(at, rng.choice(["xyzzy", "xyzzy", rng.choice(_OTHER_WORDS)]))
    return " ".join(words)


def _example(rng: Random) -> tuple[str, list[float], list[int]]:
    """A sentence, the move and turn that it means, and its `_CLASSES`."""
    kind = rng.choice(OBJECTS)
    quality = rng.choice([None, *QUALITIES_OF.get(kind, ())])
    arm, subgoal = rng.choice(["arm", *_ARMS]), rng.choice(_SUBGOALS)
    whole = rng.random() < 0.15
    x, y, z = (_amount(rng, 0.012, 0.45, 0.01 if whole else 0.001, 0.7) for _ in range(3))
    turn = _amount(rng, 0.3, 3.1, np.pi / 180, 0.35)
    target = str(Mention(kind, quality))
    told = as_said(Correction(arm, target, subgoal, None, (x, y, z), (0, 0, turn)))
    if not (sizes := rng.random() < 0.88):
        text = phrase(told, rng, sizes=False)
    else:
        text = advise(told) if rng.random() < 0.25 else phrase(told, rng)
    moves, *move, turns, turn = measured(told)
    named = _ARMS.index(arm), _SUBGOALS.index(subgoal), OBJECTS.index(kind)
    facts = [int(moves and sizes), int(turns and sizes), *named, (None, *QUALITIES).index(quality)]
    return text, [*move, turn], facts


def _amount(rng: Random, usual: float, most: float, step: float, chance: float) -> float:
    size = usual * rng.lognormvariate(0, 1.0) if rng.random() < 0.85 else rng.uniform(0, most)
    return rng.choice([-1, 1]) * round(min(size, most) / step) * step * (rng.random() < chance)
