"""Turns a query and its slots into the model's input. Training and serving both use this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from openpi.models import model
from openpi.transforms import Normalize, NormStats

from roboretry_core.arrays import Image
from roboretry_core.failure import FailureSlot
from roboretry_policy.pi0.model import TOKEN_FIELDS, slot_image
from roboretry_policy.pi0.normalising import REACH
from roboretry_policy.pi0.tokens import Block, Tokenizer
from roboretry_policy.remote.images import fit


def image_side() -> int:
    return int(model.IMAGE_RESOLUTION[0])


class Blocks:
    """An openpi transform, to follow its `Normalize`.

    It takes `image` by camera, `prompt`, `slots`, a normalised `state` and, in training, normalised
    `actions`. It pads with empty slots up to `places`, since a batch has one shape.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        stats: Mapping[str, NormStats],
        cameras: Sequence[str],
        places: int = 0,
    ) -> None:
        self._tokenizer, self._cameras, self._places = tokenizer, cameras, places
        self._normalise = Normalize(stats, use_quantiles=True)

    def __call__(self, data: dict[str, Any]) -> dict[str, Any]:
        slots: Sequence[FailureSlot] = data["slots"]
        query = self._tokenizer.query(data["prompt"], data["state"], data.get("actions"))
        images = self._fitted(data["image"])
        valid: dict[str, np.bool_] = dict.fromkeys(images, np.True_)
        black = {camera: np.zeros_like(image) for camera, image in images.items()}
        blocks = []
        for place in range(max(self._places, len(slots))):
            slot = slots[place] if place < len(slots) else None
            blocks.append(self._block(slot) if slot else tuple(map(np.zeros_like, query)))
            for camera, image in (self._fitted(slot.images) if slot else black).items():
                images[slot_image(place, camera)] = image
                valid[slot_image(place, camera)] = np.bool_(slot is not None)
        joined = map(np.concatenate, zip(*blocks, query, strict=True))
        return {
            "image": images,
            "image_mask": valid,
            **{
                key: np.asarray(data[key], np.float32) for key in data.keys() & {"state", "actions"}
            },
            **dict(zip(TOKEN_FIELDS, joined, strict=True)),
        }

    def _fitted(self, images: Mapping[str, Image]) -> dict[str, Image]:
        return {camera: fit(images[camera], image_side()) for camera in self._cameras}

    def _block(self, slot: FailureSlot) -> Block:
        """The keyframe's state, and the steps that were taken. A failure may go anywhere."""
        own = self._normalise({"state": slot.states[0], "actions": slot.actions})
        taken = own["actions"][: slot.valid_steps].clip(-REACH, REACH)
        return self._tokenizer.slot(
            slot.description, slot.advice, own["state"], taken if len(taken) else None
        )
