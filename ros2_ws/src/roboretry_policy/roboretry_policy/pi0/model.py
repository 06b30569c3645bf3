"""Pi0FAST with slots before the query. It adds no parameter, so the two share their checkpoints.

Slots travel in openpi's own `Observation`, so that its loader, loop and sharding carry them as they
are. Each token array is a row of blocks, `max_token_len` long each, with the query's last. A slot's
images are named by `slot_image`. A place with no slot has all its masks false, and an observation
with one block is a stock one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from openpi.models.model import Observation, preprocess_observation
from openpi.models.pi0_fast import Pi0FAST, Pi0FASTConfig, make_attn_mask
from openpi.shared.nnx_utils import PathRegex

TOKEN_FIELDS = ("tokenized_prompt", "tokenized_prompt_mask", "token_ar_mask", "token_loss_mask")


def slot_image(place: int, camera: str) -> str:
    """The key of a slot's image. The oldest slot has place 0."""
    return f"slot{place}:{camera}"


@dataclass(frozen=True)
class RoboRetryFASTConfig(Pi0FASTConfig):  # type: ignore[misc]
    def create(self, rng: jax.Array) -> RoboRetryFAST:
        return RoboRetryFAST(self, rngs=nnx.Rngs(rng))

    def get_freeze_filter(self) -> Any:
        """The image encoder too, which openpi trains even under LoRA."""
        return nnx.Any(PathRegex("PaliGemma/img/.*"), super().get_freeze_filter())


class RoboRetryFAST(Pi0FAST):  # type: ignore[misc]
    """It decodes with Pi0FAST's own `sample_actions`."""

    def embed_inputs(self, obs: Observation) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Embeddings, validity and the ar mask, with every valid token before any padding.

        openpi counts padding among the positions in training. In decoding it does not, and takes
        the valid tokens for one unbroken run. With them packed, both are right.
        """
        embedded = map(super().embed_inputs, self._blocks(obs))
        parts = zip(*(_closed(*block) for block in embedded), strict=True)
        tokens, valid, ar = (jnp.concatenate(part, axis=1) for part in parts)
        order = jnp.argsort(~valid, axis=1, stable=True)
        return _at(tokens, order), _at(valid, order), _at(ar, order)

    def compute_loss(
        self, rng: jax.Array, observation: Observation, actions: jax.Array, *, train: bool = False
    ) -> jax.Array:
        """[batch]: Pi0FAST's loss, on the query's block alone."""
        observation = preprocess_observation(
            rng, observation, train=train, image_keys=list(observation.images)
        )
        tokens, valid, ar = self.embed_inputs(observation)
        features, _, _ = self.PaliGemma.llm(
            embedded_prefix=tokens, mask=make_attn_mask(valid, ar), return_prelogits=True
        )
        query = self._blocks(observation)[-1]
        # The query's text ends the packed run, and each token is foretold one position earlier.
        to_end = jnp.cumsum(query.tokenized_prompt_mask, axis=1, dtype=int)
        to_end = to_end[:, -1:] - to_end
        before = valid.sum(axis=1, keepdims=True) - 2 - to_end
        logits, _ = self.PaliGemma.llm(pre_logits=_at(features, before))
        targets = query.tokenized_prompt[..., None]
        likelihood = jnp.take_along_axis(jax.nn.log_softmax(logits), targets, axis=-1)[..., 0]
        counted = query.token_loss_mask
        return -jnp.sum(likelihood * counted, axis=1) / jnp.maximum(counted.sum(axis=1), 1)

    def _blocks(self, obs: Observation) -> list[Observation]:
        """Each slot, then the query, as a stock observation."""
        count = obs.tokenized_prompt.shape[1] // self.max_token_len
        text = {name: jnp.split(getattr(obs, name), count, axis=1) for name in TOKEN_FIELDS}
        slots = tuple(slot_image(place, "") for place in range(count - 1))
        keys = [[key for key in obs.images if key.startswith(slot)] for slot in slots]
        keys.append([key for key in obs.images if not key.startswith(slots)])
        return [
            Observation(
                images={key: obs.images[key] for key in own},
                image_masks={key: obs.image_masks[key] for key in own},
                state=obs.state,
                **{name: blocks[place] for name, blocks in text.items()},
            )
            for place, own in enumerate(keys)
        ]


def _closed(
    tokens: jax.Array, valid: jax.Array, ar: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """A block that no earlier one sees into: its first valid token starts a group."""
    first = valid & (jnp.cumsum(valid, axis=1) == 1)
    return tokens, valid, jnp.where(first, 1, ar)


def _at(values: jax.Array, positions: jax.Array) -> jax.Array:
    """[batch, positions, ...] from [batch, sequence, ...]."""
    return jnp.asarray(jax.vmap(lambda row, chosen: row[chosen])(values, positions))
