"""What we keep beside LeRobot's files in an export, and beside openpi's checkpoints in a run."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

import cv2
import numpy as np
from pydantic import Field

from roboretry_core.config import Section, validate
from roboretry_core.errors import InputError
from roboretry_core.failure import FailureSlot
from roboretry_core.profile import Profile
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_policy.pi0.recipes import Recipe

VERSION = 1
ASSET = "roboretry"
"""openpi keeps a checkpoint's norm stats in `assets/` under this name."""

_CONTENT = ("data/*/episode_*", "meta/[a-z]*.json*", "slots/[0-9]*", "norm_stats.json")
_Self = TypeVar("_Self", bound="_Manifest")


class Robot(Section):
    """What a model needs to know of the one robot that it drives."""

    name: str
    rate_hz: float = Field(gt=0)
    horizon: int = Field(gt=0)
    cameras: tuple[str, ...] = Field(min_length=1)
    state_width: int = Field(gt=0)
    action_space: str
    action_widths: tuple[int, ...] = Field(min_length=1)

    @classmethod
    def of(cls, profile: Profile) -> Robot:
        return cls(
            name=profile.name,
            rate_hz=profile.rate_hz,
            horizon=profile.horizon,
            cameras=tuple(profile.cameras),
            state_width=profile.state_width,
            action_space=profile.action_space,
            action_widths=tuple(profile.action_widths.values()),
        )

    @property
    def action_width(self) -> int:
        return sum(self.action_widths)

    @property
    def columns(self) -> dict[str, str]:
        """Each camera's name in LeRobot, after openpi's LIBERO example."""
        main, *others = self.cameras
        return {main: "image"} | {camera: f"{camera}_image" for camera in others}

    def misfit(self, slot: FailureSlot) -> str | None:
        """Why the slot is not this robot's, if it is not."""
        if missing := [camera for camera in self.cameras if camera not in slot.images]:
            return f"has no image from {', '.join(missing)}"
        wanted = (self.horizon, self.state_width), (self.horizon, self.action_width)
        if (shapes := (slot.states.shape, slot.actions.shape)) != wanted:
            return f"has states and actions of the shapes {shapes}, not {wanted}"
        return None


class Scene(Section):
    task: str
    seed: int | None


class Failed(Scene):
    """One failed attempt."""

    attempt: int
    slots: tuple[int, ...] = Field(min_length=1)
    """The number of each description's file."""


class _Manifest(Section):
    FILE: ClassVar[str]
    MADE_BY: ClassVar[str]

    version: Literal[1] = 1
    robot: Robot

    @classmethod
    def read(cls: type[_Self], folder: Path) -> _Self:
        file = folder / cls.FILE
        try:
            values = json.loads(file.read_bytes())
        except OSError as error:
            raise InputError(
                f"cannot read {file}: {error.strerror}; `{cls.MADE_BY}` writes it"
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} is not valid JSON: {error}") from error
        if isinstance(values, dict) and (version := values.get("version")) != VERSION:
            raise InputError(f"{file} has format version {version!r}; this release reads {VERSION}")
        return validate(cls, values, str(file))

    def write(self, folder: Path) -> None:
        partial = folder / f"{self.FILE}.partial"
        partial.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
        partial.replace(folder / self.FILE)


class Export(_Manifest):
    FILE = "roboretry-export.json"
    MADE_BY = "roboretry pi0 export"

    digest: str
    """`digest_of` the folder, so that a run begins on whole data and resumes on the same."""
    steps: int = Field(gt=0)
    """Of all episodes together."""
    episodes: tuple[Scene, ...] = Field(min_length=1)
    """By LeRobot's episode index."""
    failures: tuple[Failed, ...]


class Run(_Manifest):
    FILE = "roboretry-run.json"
    MADE_BY = "roboretry pi0 train"

    recipe: Recipe
    data: str
    """The export's digest."""


def digest_of(export: Path) -> str:
    digest = hashlib.sha256()
    for pattern in _CONTENT:
        for file in sorted(export.glob(pattern)):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def slot_file(export: Path, number: int) -> Path:
    return export / "slots" / f"{number:06}.safetensors"


def save_slot(export: Path, number: int, slot: FailureSlot) -> None:
    """Less its structured correction: the model reads the advice, which repeats that in words."""
    pngs = {
        f"png/{camera}": cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
        for camera, rgb in slot.images.items()
    }
    file = slot_file(export, number)
    file.parent.mkdir(exist_ok=True)
    notes = {name: getattr(slot, name) for name in ("description", "advice", "valid_steps")}
    save_tensors(file, "slot", {"states": slot.states, "actions": slot.actions, **pngs}, notes)


def load_slot(export: Path, number: int) -> FailureSlot:
    tensors, notes = load_tensors(slot_file(export, number), "slot")
    states, actions = tensors.pop("states"), tensors.pop("actions")
    images = {
        key.removeprefix("png/"): np.asarray(cv2.imdecode(png, cv2.IMREAD_COLOR))[..., ::-1]
        for key, png in tensors.items()
    }
    words = notes["description"], notes["advice"]
    return FailureSlot(images, *words, states, actions, notes["valid_steps"])
