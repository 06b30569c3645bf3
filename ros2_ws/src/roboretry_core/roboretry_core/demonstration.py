"""A task done well, as a policy learns from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from roboretry_core.arrays import Floats, Image


@dataclass(frozen=True, eq=False)
class Demonstration:
    """Row t is what was seen and the action taken from there. The last action holds still."""

    task: str
    variation: str
    seed: int
    instruction: str
    robot: str
    """The profile's name."""
    rate_hz: float
    images: Mapping[str, Image]
    """[steps, height, width, 3] by camera, the main one first."""
    states: Floats
    """[steps, state width], as `Observation.state`."""
    actions: Floats
    """[steps, action width], as `World.step` takes them."""
