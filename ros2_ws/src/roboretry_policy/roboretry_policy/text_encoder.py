"""A small network that embeds a slot's text, read in order and digit by digit.

It is trained before the policy and then frozen, as the detector is.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import unflatten_dict

from roboretry_core.arrays import Floats, Ints
from roboretry_core.tensors import Tensors

MAX_TOKENS = 96
"""The rest of a longer text goes unread. The monitor's longest advice has about half as many."""
SUMMED, POOLED = 8, 24
TEXT_WIDTH = SUMMED + POOLED
PADDING, UNKNOWN = 0, 1
_TOKEN = re.compile(r"\d|[^\W\d_]+|[^\w\s]")
_WIDTH, _DILATIONS = 48, (1, 1, 2, 1)


def vocabulary_of(texts: Iterable[str]) -> Ints:
    """The sorted checksums of their words, digits and marks."""
    return np.unique([code for text in texts for code in _codes(text)])


def token_ids(vocabulary: Ints, texts: Sequence[str], length: int = MAX_TOKENS) -> Ints:
    ids = {code: at for at, code in enumerate(vocabulary.tolist(), UNKNOWN + 1)}
    table = np.full((len(texts), length), PADDING, np.int32)
    for row, text in zip(table, texts, strict=True):
        said = [ids.get(code, UNKNOWN) for code in _codes(text)[:length]]
        row[: len(said)] = said
    return table


def _codes(text: str) -> list[int]:
    return [zlib.crc32(token.encode()) for token in _TOKEN.findall(text.lower())]


class TextNetwork(nn.Module):
    """Gated convolutions, in which a direction can multiply the number beside it."""

    words: int

    @nn.compact
    def __call__(self, ids: jax.Array) -> jax.Array:
        """[texts, tokens] to [texts, TEXT_WIDTH]. Padding changes nothing, and no text gives 0."""
        said, length = (ids != PADDING)[..., None], ids.shape[1]
        start = nn.initializers.normal(1.0)
        x = nn.Embed(self.words + UNKNOWN + 1, _WIDTH, embedding_init=start)(ids)
        for dilation in _DILATIONS:
            normed = nn.LayerNorm()(x) * said
            wide = jnp.pad(normed, ((0, 0), (2 * dilation, 2 * dilation), (0, 0)))
            near = [wide[:, at * dilation : at * dilation + length] for at in range(5)]
            whole = nn.Dense(2 * _WIDTH)(nn.relu(normed).max(1, keepdims=True)) / 4
            value, gate = jnp.split(nn.Dense(2 * _WIDTH)(jnp.concatenate(near, -1)) + whole, 2, -1)
            x = x + value * nn.silu(gate)
        value, gate = jnp.split(nn.Dense(2 * _WIDTH)(nn.LayerNorm()(x)), 2, -1)
        # Sizes add up over a text, while names and verbs are only there or not.
        summed = nn.Dense(SUMMED, kernel_init=nn.initializers.normal(0.003))(value * nn.relu(gate))
        pooled = jnp.where(said, nn.Dense(_WIDTH)(x), -1e3).max(1)
        gist = jnp.tanh(nn.Dense(POOLED)(nn.LayerNorm()(pooled)))
        return jnp.concatenate([(summed * said).sum(1), gist], -1) * said.any(1)


class TextEncoder:
    def __init__(self, weights: Tensors) -> None:
        self.weights, self._vocabulary = weights, weights["vocabulary"]
        self._variables = jax.device_put({"params": unflatten_dict(weights, sep="/")["network"]})
        self._apply = jax.jit(TextNetwork(len(self._vocabulary)).apply)

    def embed(self, texts: Sequence[str]) -> Floats:
        """[texts, TEXT_WIDTH]."""
        return np.asarray(self._apply(self._variables, token_ids(self._vocabulary, texts)))
