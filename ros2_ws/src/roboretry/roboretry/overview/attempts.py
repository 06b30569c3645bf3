"""The little that stays in memory of each attempt. Its pictures and arrays stay on disk."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from kite_monitor.monitor import Source
from roboretry.overview.intervals import Judge
from roboretry.overview.labels import Label
from roboretry_core.assistance import Assistance
from roboretry_core.failure import Failure, Outcome
from roboretry_core.tensors import Tensors, load_tensors

PERSON = "person"
"""Beside the monitor's sources of an outcome, and above them all."""
TASK_MODEL = "the task model"
ARRAYS = "attempt"


@dataclass(frozen=True)
class Raised:
    """The first alarm."""

    time_s: float
    signal: str
    description: str


@dataclass(frozen=True)
class Progress:
    """How an attempt stands against the task that a calibration describes. Steps count from 0."""

    steps: tuple[str, ...]
    ended_s: tuple[float, ...]
    """When it finished each step, of those that it finished."""
    wrong_step: int | None
    way: str | None
    """In which it went wrong, if that is the diagnosis's account too."""
    done: bool | None
    judge: Judge
    """How often the task model was right about left-out successes, whole and cut off."""


@dataclass(frozen=True)
class Summary:
    """What the monitor made of one attempt, before any label."""

    number: int
    """From 1, among the attempts that were read with it. An episode is read alone."""
    episode: int | None
    """As its dataset counts it."""
    start_s: float
    duration_s: float
    instruction: str
    task: str | None
    seed: int | None
    index: int | None
    """From 0, among the attempts at one goal."""
    reason: str
    slots: int
    frames: int
    keyframes: tuple[tuple[float, int], ...]
    """The time and the frame's index of each."""
    outcome: Outcome
    decided_by: Source | None
    failure: Failure | None
    diagnosed_by: Source | None
    model: str | None
    """The VLM that was asked."""
    said: Failure | None
    """Its account, even where a measured one stands."""
    alarm: Raised | None
    progress: Progress | None
    defects: tuple[str, ...]
    """Of the recording itself, such as "the camera top is black"."""
    gist: str
    warnings: tuple[str, ...]
    hints: tuple[str, ...]
    """What would tell more, if the outcome is unknown."""
    assistance: Assistance | None = None


@dataclass(frozen=True)
class Parts:
    """The files that hold the rest of an attempt."""

    stem: Path

    def file(self, kind: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{kind}")

    def arrays(self) -> Tensors:
        """See `tracks.arrays_of`."""
        return load_tensors(self.file("safetensors"), ARRAYS)[0]


@dataclass(frozen=True, eq=False)
class Attempt:
    """An attempt in its place in the report. A person's label wins over the summary."""

    serial: int
    """From 1, over the whole report."""
    group: str
    recording: str
    source: Path
    number: int
    """From 1, within its recording."""
    summary: Summary
    parts: Parts
    label: Label | None = None
    explained: Summary | None = None
    """A second look, given that it failed, where only a label said so. `parts` are then its."""

    @property
    def title(self) -> str:
        episode = self.summary.episode
        return f"attempt {self.number}" if episode is None else f"episode {episode}"

    @property
    def name(self) -> str:
        return f"{self.title} of {self.recording}"

    @property
    def diagnosis(self) -> Summary:
        return self.explained or self.summary

    @property
    def labelled(self) -> Outcome | None:
        return self.label.outcome if self.label else None

    @property
    def outcome(self) -> Outcome:
        return self.labelled or self.summary.outcome

    @property
    def decided_by(self) -> str | None:
        ours = self.summary.decided_by
        return PERSON if self.labelled else ours.value if ours else None

    @property
    def failure(self) -> Failure | None:
        return self.diagnosis.failure if self.labelled in (None, Outcome.FAILURE) else None

    @property
    def disputed(self) -> bool:
        """Whether a person said success where we said failure, or the reverse."""
        return {self.labelled, self.summary.outcome} == {Outcome.SUCCESS, Outcome.FAILURE}
