"""What we add to openpi's protocol: a server's description, a lossless request, and slots.

All values are in the units of the robot's profile.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import Correction, FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.text import BRIEF, one_line
from roboretry_policy.remote.images import fit
from roboretry_policy.remote.wire import BadMessage, Tree

OURS = "roboretry"
"""The key of a `Description` in the metadata, and the name of the lossless mapping."""
VERSION = 1
MAX_TEXT = 20_000
MAX_CAMERAS = 16

T = TypeVar("T")
_Name = Annotated[str, Field(max_length=500)]
_Count = Annotated[int, Field(ge=0, lt=2**64)]
_TEXT: TypeAdapter[str] = TypeAdapter(Annotated[str, Field(max_length=MAX_TEXT)])
_COUNT: TypeAdapter[int] = TypeAdapter(_Count)
_NOISE: TypeAdapter[tuple[int, int, int, int]] = TypeAdapter(tuple[_Count, _Count, _Count, _Count])
_CORRECTION: TypeAdapter[Correction | None] = TypeAdapter(Correction | None)


class Description(BaseModel):
    """What a server says of itself. Keys that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1] = 1
    mapping: _Name = OURS
    slots: _Count = 0
    """How many it takes."""
    policy: _Name | None = None
    weights: _Name | None = None
    """A digest, or another name that changes when they do."""
    temperature: float | None = None
    warm: bool = False
    """Whether it has compiled already."""
    silent_fallback: bool = True
    """False if tokens that do not decode give an error, and never FAST's mid-range chunk."""
    midrange: tuple[float, ...] | None = None
    """That chunk's one action, as it is sent."""
    action_space: _Name | None = None
    action_widths: tuple[int, ...] | None = None
    """Of the one robot that it drives, per arm."""
    cameras: tuple[_Name, ...] | None = None
    """Those that it needs. None is all that the robot has."""
    rate_hz: float | None = Field(default=None, gt=0)
    horizon: int | None = None
    """The steps in a slot."""
    image_size: int | None = Field(default=None, ge=8, le=2048)
    """The side of the square that images may be fitted into before they are sent."""

    def metadata(self) -> Tree:
        return {OURS: self.model_dump(mode="json")}


def read_description(metadata: Tree) -> Description | None:
    """None for a stock server."""
    if (said := metadata.get(OURS)) is None:
        return None
    if isinstance(said, dict) and isinstance(later := said.get("version"), int) and later > VERSION:
        raise BadMessage(f"it has format version {later}; this release reads {VERSION}")
    return _checked(TypeAdapter(Description), said, OURS)


def query(observation: Observation, image_size: int | None = None) -> Tree:
    images = {name: fit(image, image_size) for name, image in observation.images.items()}
    return {"prompt": observation.instruction, "images": images, "state": observation.state}


def context(
    slots: Sequence[FailureSlot], noise: NoiseKey, redraw: int = 0, image_size: int | None = None
) -> Tree:
    """The keys that any mapping's query gains for a server that describes itself.

    `redraw` counts the replies for this chunk that were refused.
    """
    spelled = [
        {
            "images": {name: fit(image, image_size) for name, image in slot.images.items()},
            "description": slot.description,
            "advice": slot.advice,
            "states": slot.states,
            "actions": slot.actions,
            "valid_steps": slot.valid_steps,
            "correction": slot.correction and asdict(slot.correction),
        }
        for slot in slots
    ]
    return {"noise": [*noise, redraw], "slots": spelled}


def read_query(tree: Tree) -> Observation:
    images, state, prompt = _fields(tree, "a request", "images", "state", "prompt")
    return Observation(
        _images(images, "images"), numbers(state, 1, "state"), _checked(_TEXT, prompt, "prompt")
    )


def read_noise(value: Any) -> NoiseKey:
    """A redraw counts as a chunk far beyond any attempt's last."""
    seed, attempt, chunk, redraw = _checked(_NOISE, value, "noise")
    return NoiseKey(seed, attempt, chunk + redraw * 2**24)


def read_slot(tree: Any) -> FailureSlot:
    keys = "images", "description", "advice", "states", "actions", "valid_steps"
    images, description, advice, states, actions, valid_steps = _fields(tree, "a slot", *keys)
    slot = FailureSlot(
        _images(images, "a slot's images"),
        _checked(_TEXT, description, "a slot's description"),
        _checked(_TEXT, advice, "a slot's advice"),
        numbers(states, 2, "a slot's states"),
        numbers(actions, 2, "a slot's actions"),
        _checked(_COUNT, valid_steps, "a slot's valid_steps"),
        _checked(_CORRECTION, tree.get("correction"), "a slot's correction"),
    )
    if not slot.valid_steps <= len(slot.states) == len(slot.actions):
        raise BadMessage("a slot needs as many states as actions, and at least valid_steps of each")
    return slot


def numbers(value: Any, dimensions: int, what: str) -> Floats:
    """Finite float64, from an array or from lists."""
    try:
        array = np.asarray(value) if _plain(value, dimensions) else np.array(None)
    except ValueError as error:
        raise BadMessage(f"{what} must have rows of equal length") from error
    if array.dtype.kind not in "iuf":
        raise BadMessage(f"{what} must be an array of numbers")
    if array.ndim != dimensions:
        raise BadMessage(f"{what} must have {dimensions} dimension(s), not the shape {array.shape}")
    if not np.isfinite(array).all():
        raise BadMessage(f"{what} must hold no NaN or infinity")
    return array.astype(float)


def _plain(value: Any, depth: int) -> bool:
    """Text among numbers would have NumPy widen every one of them to its length."""
    if isinstance(value, list):
        return depth > 0 and all(_plain(each, depth - 1) for each in value)
    return isinstance(value, np.ndarray | np.generic | int | float)


def _fields(tree: Any, what: str, *keys: str) -> list[Any]:
    if missing := [key for key in keys if not isinstance(tree, dict) or key not in tree]:
        raise BadMessage(f"{what} takes the keys {', '.join(keys)}, and lacks {', '.join(missing)}")
    return [tree[key] for key in keys]


def _images(images: Any, what: str) -> Mapping[str, Image]:
    def colour(image: Any) -> bool:
        shaped = isinstance(image, np.ndarray) and image.shape[2:] == (3,)
        return shaped and image.dtype == np.uint8 and image.size > 0

    named = isinstance(images, dict) and all(isinstance(name, str) for name in images)
    if not named or len(images) > MAX_CAMERAS or not all(map(colour, images.values())):
        raise BadMessage(
            f"{what} must map up to {MAX_CAMERAS} cameras' names to uint8 [height, width, 3]"
        )
    return dict(images)


def _checked(adapter: TypeAdapter[T], value: Any, what: str) -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join([what, *map(str, fault["loc"])])
        raise BadMessage(one_line(f"{where}: {fault['msg']}", BRIEF)) from error
