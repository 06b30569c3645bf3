"""What `analyze` returns, and the forms of an attempt that every verb prints."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roboretry_core.failure import Failure, Outcome
from roboretry_core.text import one_line


@dataclass(frozen=True)
class KeyframeFile:
    time_s: float
    image: Path
    """A PNG of the frame as recorded."""


@dataclass(frozen=True)
class AttemptResult:
    recording: str
    number: int
    """From 1, within its recording."""
    outcome: Outcome
    decided_by: str | None
    """Where the outcome comes from: verdict, measurement or model. None if it is unknown."""
    failure: Failure | None
    diagnosed_by: str | None
    """Where the failure comes from: measurement or model."""
    frames: int
    """How many the main camera has."""
    keyframes: tuple[KeyframeFile, ...]

    def as_json(self) -> dict[str, Any]:
        return {
            "recording": self.recording,
            **attempt_json(self.outcome, self.failure),
            "decided_by": self.decided_by,
            "diagnosed_by": self.diagnosed_by,
            "frames": self.frames,
            "keyframes": [
                {"time_s": keyframe.time_s, "image": str(keyframe.image)}
                for keyframe in self.keyframes
            ],
        }


@dataclass(frozen=True)
class Results:
    report: Path
    warnings: tuple[str, ...]
    attempts: tuple[AttemptResult, ...]
    banked: int | None = None
    """How many of the attempts the bank holds. None if there is no bank."""

    def as_json(self) -> dict[str, Any]:
        return {
            "report": str(self.report),
            "warnings": list(self.warnings),
            "attempts": [attempt.as_json() for attempt in self.attempts],
            **({} if self.banked is None else {"banked": self.banked}),
        }


def attempt_json(outcome: Outcome, failure: Failure | None) -> dict[str, Any]:
    """The keys that an attempt has in every verb's JSON."""
    described = failure and {**asdict(failure), "category": failure.category.value}
    return {"outcome": outcome.value, "failure": described}


def attempt_line(number: int, outcome: Outcome, failure: Failure | None) -> str:
    """An attempt as one line for a terminal."""
    line = f"attempt {number}: {outcome.value}"
    if failure:
        line += f" at {failure.time_s:.1f} s ({failure.category.value}). {failure.description}"
    return one_line(line)
