"""What a recording offers, whatever it is stored in."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import Field, PositiveFloat

from roboretry_core.assistance import Assistance
from roboretry_core.config import Section
from roboretry_core.errors import InputError
from roboretry_core.failure import CANCELLED, Failure, FailureSlot, Outcome
from roboretry_core.messages.notes import Notes
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

RecordingT = TypeVar("RecordingT", bound="Recording")


class RecordingsConfig(Section):
    max_cameras: int = Field(ge=1)
    gap_s: PositiveFloat
    idle_s: float = Field(ge=3)
    joint_motion: PositiveFloat
    image_motion: float = Field(gt=0, lt=1)


@dataclass(frozen=True)
class Selection:
    """The user's choices. Whatever is left out is picked automatically."""

    profile: Profile | None = None
    cameras: tuple[str, ...] = ()
    """Colour topics, or the profile's camera names. The first is the main view."""
    joints: tuple[str, ...] = ()
    """JointState topics."""
    start_s: float | None = None
    end_s: float | None = None
    """Seconds into the recording. With either, that stretch is taken as one attempt."""
    episodes: Collection[int] | None = None
    """The numbers of a dataset's episodes. Default: all."""

    def __post_init__(self) -> None:
        start = self.start_s or 0
        if not 0 <= start < math.inf:
            raise InputError(f"--start must be 0 or more seconds (got {start:g})")
        if self.end_s is not None and not start < self.end_s < math.inf:
            raise InputError(f"--end must be later than {start:g} s (got {self.end_s:g})")


@dataclass(frozen=True)
class Source:
    """One recording on disk, not yet opened."""

    path: Path
    """What to call it: its folder, or its first file."""
    kind: str
    """`bag`, `video`, or a dataset's format, such as `lerobot`."""
    files: tuple[Path, ...]


class Topic(NamedTuple):
    name: str
    type: str
    messages: int
    use: str | None = None
    """What it is read for; None if it is skipped."""


@dataclass(frozen=True, eq=False)
class RecordedAttempt:
    """The episode holds sensor data alone. What our nodes concluded at the time is beside it."""

    episode: Episode
    """Has no camera only if the verdict is ERROR."""
    start_s: float
    """Seconds into the recording. Each episode of a dataset starts at 0."""
    start_ns: int
    end_ns: int
    """On the clock that stamped the sensors; both ends are included."""
    verdict: Outcome | None = None
    reason: str = ""
    task: str | None = None
    seed: int | None = None
    diagnosis: Failure | None = None
    slots: tuple[FailureSlot, ...] = ()
    """What the policy was sent for this attempt."""
    index: int | None = None
    """From 0, among the attempts at one goal."""
    edited: Failure | None = None
    """The diagnosis as the operator reworded it for the next attempt."""
    episode_number: int | None = None
    """As its dataset counts it."""
    assistance: Assistance | None = None
    """None if assist had no part in it."""

    @property
    def was_cut_short(self) -> bool:
        """By a cancel, or by a crash that left it with no recorded end. That is no failure."""
        return self.reason == CANCELLED or (self.verdict is None and self.index is not None)


class Recording(ABC):
    """An open recording. Its episodes read their pictures from it, so use them before `close`."""

    topics: tuple[Topic, ...]
    robot: str | None = None
    """The name of the profile that was given, or that a bag's topics match."""
    title: str | None = None
    """Of a dataset: its format and size."""

    def __init__(self, source: Source) -> None:
        self.path = source.path
        self._notes = Notes()

    @property
    def warnings(self) -> tuple[str, ...]:
        """So far. Reading attempts and their pictures may add more."""
        return self._notes.lines

    @property
    @abstractmethod
    def choices(self) -> tuple[str, ...]:
        """What was picked automatically so far, and how to override it, each as a sentence."""

    @property
    @abstractmethod
    def profile(self) -> Profile | None:
        """The robot: as given, recognised, or guessed from names. A video has none."""

    @abstractmethod
    def attempts(self) -> Iterator[RecordedAttempt]:
        """At least one, in order, or else an `InputError` that says why there is none."""

    @abstractmethod
    def close(self) -> None:
        """Remove any temporary copies."""

    def __enter__(self: RecordingT) -> RecordingT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
