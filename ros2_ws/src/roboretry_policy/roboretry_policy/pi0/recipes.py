"""The named ways to train. The defaults are Table 5 of the RoboRetry paper."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from roboretry_core.config import Section, validate
from roboretry_core.errors import unknown
from roboretry_core.failure import MAX_SLOTS

Pairing = Literal["cross-episode", "same-scene"]


class Recipe(Section):
    name: str
    slots: int = Field(default=MAX_SLOTS, ge=0, le=MAX_SLOTS)
    """The most that an example gets."""
    pairing: Pairing = "cross-episode"
    max_token_len: int = Field(default=512, gt=0)
    """Of each block's text, state and actions."""
    lora: bool = False
    steps: int = Field(default=10_000, gt=0)
    batch_size: int = Field(default=16, gt=0)
    """Over all devices."""
    learning_rate: float = Field(default=2.5e-5, gt=0)
    seed: int = Field(default=42, ge=0, lt=2**31)
    base: str = Field(default="gs://openpi-assets/checkpoints/pi0_fast_base/params", min_length=1)
    """The weights that it starts from."""


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(name="roboretry-fast"),
        Recipe(name="roboretry-fast-lora", lora=True),
        Recipe(name="pi0-fast", slots=0, max_token_len=250),
    )
}


def get_recipe(name: str, **changes: object) -> Recipe:
    """With the changes that are not None."""
    if name not in RECIPES:
        raise unknown("config", name, RECIPES)
    given = {key: value for key, value in changes.items() if value is not None}
    return validate(Recipe, RECIPES[name].model_dump() | given, name)
