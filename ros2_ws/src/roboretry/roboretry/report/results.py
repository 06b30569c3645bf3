"""What `analyze` returns, and the forms of an attempt that every verb prints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roboretry.overview.attempts import Attempt, Raised
from roboretry.overview.groups import Comparison, Group
from roboretry.overview.modes import Mode
from roboretry.report import folder
from roboretry_core.assistance import Assistance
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
    """Where the outcome comes from: person, verdict, measurement or model. None if unknown."""
    failure: Failure | None
    diagnosed_by: str | None
    """Where the failure comes from: measurement or model."""
    frames: int
    """How many the main camera has."""
    keyframes: tuple[KeyframeFile, ...]
    group: str = ""
    episode: int | None = None
    """As its dataset counts it."""
    alarm: Raised | None = None
    """The first that the monitor raises."""
    step: int | None = None
    """At which it went wrong, from 1. None without a calibration."""
    mode: int | None = None
    """Its failure mode's number. Modes are found last, so `on_attempt` is given none."""
    our_outcome: Outcome | None = None
    """Before any label."""
    note: str = ""
    assist: Assistance | None = None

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
            "alarm": self.alarm and asdict(self.alarm),
            "group": self.group,
            "episode": self.episode,
            "step": self.step,
            "mode": self.mode,
            "our_outcome": (self.our_outcome or self.outcome).value,
            "note": self.note,
            "assist": self.assist and asdict(self.assist),
        }


@dataclass(frozen=True)
class ModeResult:
    number: int
    name: str
    step: int | None
    """From 1."""
    counts: dict[str, int]
    """By group."""
    correction: str | None


@dataclass(frozen=True)
class TrainingLists:
    """A dataset's episodes by number."""

    dataset: str
    keep: list[int]
    check: list[int]
    """The most doubtful first."""
    drop: list[int]
    reasons: dict[int, str]
    """Why each is to be checked or dropped."""
    files: dict[str, str]
    """The path of each list, as a JSON array."""


@dataclass(frozen=True)
class Results:
    report: Path
    warnings: tuple[str, ...]
    attempts: tuple[AttemptResult, ...]
    banked: int | None = None
    """How many of the attempts the bank holds. None if there is no bank."""
    groups: tuple[Group, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    modes: tuple[ModeResult, ...] = ()
    training: tuple[TrainingLists, ...] = ()
    notes: tuple[str, ...] = ()
    """Those of the `warnings` that only say what was picked or guessed."""
    hints: tuple[str, ...] = ()
    """Those of the `warnings` that only say what would tell more."""

    def remarks(self) -> list[str]:
        """The `warnings` for a terminal, each named for what it is."""
        kinds = dict.fromkeys(self.notes, "note") | dict.fromkeys(self.hints, "hint")
        return [f"{kinds.get(it, 'warning')}: {it}" for it in self.warnings]

    def overview_json(self) -> dict[str, Any]:
        keys = "groups", "comparisons", "modes", "training"
        return {key: [asdict(it) for it in getattr(self, key)] for key in keys}

    def as_json(self) -> dict[str, Any]:
        return {
            "report": str(self.report),
            "warnings": list(self.warnings),
            "attempts": [attempt.as_json() for attempt in self.attempts],
            **self.overview_json(),
            **({} if self.banked is None else {"banked": self.banked}),
        }


def result_of(attempt: Attempt, out: Path, mode: Mode | None = None) -> AttemptResult:
    ours, failure = attempt.diagnosis, attempt.failure
    step = ours.progress.wrong_step if failure and ours.progress else None
    return AttemptResult(
        recording=attempt.recording,
        number=attempt.number,
        outcome=attempt.outcome,
        decided_by=attempt.decided_by,
        failure=failure,
        diagnosed_by=ours.diagnosed_by.value if failure and ours.diagnosed_by else None,
        frames=ours.frames,
        keyframes=tuple(
            KeyframeFile(time_s, out / folder.keyframe(attempt.serial, index))
            for time_s, index in ours.keyframes
        ),
        group=attempt.group,
        episode=ours.episode,
        alarm=ours.alarm,
        step=None if step is None else step + 1,
        mode=mode.number if mode else None,
        our_outcome=attempt.summary.outcome,
        note=attempt.label.note if attempt.label else "",
        assist=ours.assistance,
    )


def attempt_json(outcome: Outcome, failure: Failure | None) -> dict[str, Any]:
    """The keys that an attempt has in every verb's JSON."""
    described = failure and {**asdict(failure), "category": failure.category.value}
    return {"outcome": outcome.value, "failure": described}


def attempt_line(
    number: int, outcome: Outcome, failure: Failure | None, noun: str = "attempt"
) -> str:
    """An attempt as one line for a terminal."""
    line = f"{noun} {number}: {outcome.value}"
    if failure:
        line += f" at {failure.time_s:.1f} s ({failure.category.value}). {failure.description}"
    return one_line(line)


def overview_lines(results: Results) -> Iterator[str]:
    """What many attempts say together, for a terminal."""
    if len(results.attempts) < 2:
        return
    for group in results.groups:
        yield " ".join([f"{group.name}: {group.words}", *group.notes])
    yield from (it.words for it in results.comparisons)
    for mode in results.modes:
        counts = [f"{count} in {name}" for name, count in mode.counts.items() if count]
        yield f"mode {mode.number}: {mode.name} ({', '.join(counts)}). {mode.correction or ''}"
    for it in results.training:
        first = f" (first {', '.join(map(str, it.check[:8]))})" if it.check else ""
        yield (
            f"{it.dataset}: keep {len(it.keep)} episodes, check {len(it.check)}{first}, "
            f"drop {len(it.drop)}; see {it.files['keep']}"
        )
