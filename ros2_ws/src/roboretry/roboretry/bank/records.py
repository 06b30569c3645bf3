"""What a bank holds. Images are named by id, so none of these types carries pixels.

Times are seconds from the attempt's start.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import Enum
from functools import cached_property

from roboretry_core.arrays import Floats
from roboretry_core.failure import Failure


class Source(str, Enum):
    """Who described a failure."""

    MONITOR = "monitor"
    VLM = "vlm"
    ORACLE = "sim_oracle"
    PERSON = "person"


@dataclass(frozen=True, eq=False)
class Keyframe:
    """Every camera at one moment, and the steps from there if the recording had actions."""

    time_s: float
    frame: int | None
    """Its index in the main camera's footage."""
    images: Mapping[str, str]
    """Image ids by camera, the main one first."""
    states: Floats | None = None
    """[horizon, state width]; rows past `valid_steps` are zero."""
    actions: Floats | None = None
    """[horizon, action width], likewise."""
    valid_steps: int = 0

    @property
    def in_joint_space(self) -> bool:
        """Only there are states and actions equally wide: tool deltas have 8 and 7 an arm."""
        if self.states is None or self.actions is None:
            return False
        return self.actions.shape == self.states.shape

    @cached_property
    def id(self) -> str:
        """The same for keyframes of the same content."""
        horizon = 0 if self.states is None else len(self.states)
        facts = [self.time_s, self.frame, list(self.images.items()), horizon, self.valid_steps]
        return digest(facts, packed(self.states) or b"", packed(self.actions) or b"")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keyframe) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)


@dataclass(frozen=True)
class Description:
    source: Source
    failure: Failure
    keyframe: Keyframe | None = None
    by: str = ""
    """Which model or person, where that is known."""

    @property
    def has_slot(self) -> bool:
        return self.keyframe is not None and self.keyframe.valid_steps > 0

    def as_json(self) -> dict[str, object]:
        """All but the keyframe."""
        failure = {**asdict(self.failure), "category": self.failure.category.value}
        return {"source": self.source.value, "by": self.by, **failure}


@dataclass(frozen=True)
class Record:
    """One failed attempt. Whatever is not known is None."""

    id: str
    task: str | None = None
    variation: str | None = None
    episode: str | None = None
    """The source episode's name."""
    instruction: str | None = None
    robot: str | None = None
    seed: int | None = None
    attempt: int | None = None
    """From 0, among the attempts at one scene."""
    recording: str | None = None
    """The path of its bag or video. The bank never opens it."""
    start_s: float | None = None
    """Seconds into that recording."""
    duration_s: float | None = None
    initial_image: str | None = None
    """The id of the main camera's first frame."""
    descriptions: tuple[Description, ...] = ()
    """Oldest first."""

    def description(self, source: Source | None = None) -> Description | None:
        """The newest from this source. With none: a person's, the sim oracle's, and so on."""
        newest = {each.source: each for each in self.descriptions}
        return next((newest[it] for it in ([source] if source else TRUST) if it in newest), None)

    @property
    def keyframes(self) -> list[Keyframe]:
        """Each one once, in the order of the descriptions."""
        return list(dict.fromkeys(it.keyframe for it in self.descriptions if it.keyframe))

    @property
    def images(self) -> list[str]:
        """The id of every image, each once."""
        shown = (image for keyframe in self.keyframes for image in keyframe.images.values())
        return list(dict.fromkeys(filter(None, [self.initial_image, *shown])))

    def facts(self) -> dict[str, object]:
        """All but the descriptions."""
        return {name: value for name, value in vars(self).items() if name != "descriptions"}


OPERATOR = "operator"
"""In `by`: words typed during a run, which keep the monitor's time and category."""

TRUST = (Source.PERSON, Source.ORACLE, Source.MONITOR, Source.VLM)
"""Whose word counts first."""


def packed(values: Floats | None) -> bytes | None:
    """Little-endian float64, row by row."""
    return None if values is None else values.astype("<f8").tobytes()


def digest(facts: object, *blobs: bytes) -> str:
    """A name for some content: 80 bits of its SHA-256."""
    hashed = hashlib.sha256(json.dumps([facts, list(map(len, blobs))]).encode())
    for blob in blobs:
        hashed.update(blob)
    return hashed.hexdigest()[:20]
