"""Diagnoses every attempt in a recording, or in a folder of them, and writes the report."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from kite_monitor.config import MonitorConfig
from kite_monitor.monitor import Monitor
from kite_monitor.vlm import VlmConfig
from roboretry.bank import Bank
from roboretry.bank.analysed import add_analysed
from roboretry.output import output_folder, progress, stderr
from roboretry.report.folder import staged
from roboretry.report.results import AttemptResult, Results
from roboretry.report.writer import Chapter, ReportWriter
from roboretry.retry.policy_check import read_record
from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile
from roboretry_core.recordings import Selection, find_recordings, open_recording
from roboretry_core.recordings.types import RecordingsConfig, Source
from roboretry_core.sensing import Episode, Footage, Frame
from roboretry_core.text import one_line

__all__ = ["AttemptResult", "Results", "analyze"]

_LONG_PASS = 1000
"""Frames."""


def analyze(
    path: Path,
    out: Path | None,
    settings: Settings,
    *,
    selection: Selection | None = None,
    instruction: str | None = None,
    plan: Sequence[str] | None = None,
    ask: str | None = None,
    on_attempt: Callable[[AttemptResult], object] = lambda _: None,
    bank: Path | None = None,
    variation: str | None = None,
) -> Results:
    """Write the report into `out`, or into a new folder in ./runs.

    `instruction` takes the place of any recorded one. Among several recordings, one that cannot be
    read becomes a warning; `InputError` is raised if none can be. The failed attempts are added to
    `bank`, which is made if need be, under `variation`, which no recording holds.
    """
    config = {
        "monitor": settings.section("monitor", MonitorConfig).model_dump(mode="json"),
        "recordings": settings.section("recordings", RecordingsConfig).model_dump(mode="json"),
    }
    if settings.section("vlm", VlmConfig).source is None and ask:
        raise InputError("--ask needs a model to answer it: pass --vlm too")
    sources = find_recordings(path)
    monitors = _Monitors(settings)
    banked: list[str | None] = []

    def read(source: Source, chapter: Chapter) -> None:
        with open_recording(source, settings, selection or Selection()) as recording:
            try:
                for attempt in recording.attempts():
                    episode = attempt.episode
                    if instruction is not None:
                        episode = replace(episode, instruction=instruction)
                    analysis = monitors.get(recording.profile).analyze(
                        _watched(episode, "finding keyframes"), attempt.verdict, plan=plan, ask=ask
                    )
                    attempt = replace(attempt, episode=_watched(episode, "encoding the video"))
                    result = writer.add(chapter, attempt, analysis)
                    if store is not None:
                        name = f"{chapter.name}#{result.number}"
                        banked.append(
                            add_analysed(store, recording, attempt, analysis, name, variation)
                        )
                    on_attempt(result)
            finally:
                chapter.warnings = (*recording.warnings, *recording.choices, *_of_policy(source))

    with (
        _destination(out, sources) as destination,
        staged(destination) as stage,
        Bank(bank) if bank else nullcontext() as store,
    ):
        writer = ReportWriter(stage, destination)
        chapters = [Chapter(_name(source.path, path, len(sources))) for source in sources]
        for count, (source, chapter) in enumerate(zip(sources, chapters, strict=True), 1):
            if len(sources) > 1:
                stderr.print(f"analysing {count}/{len(sources)}: {one_line(chapter.name)}")
            try:
                read(source, chapter)
            except _BadModel:
                raise
            except InputError as error:
                chapter.error = one_line(str(error))
        if not any(chapter.entries for chapter in chapters):
            several = f"none of the {len(chapters)} recordings in {path} could be read; the first: "
            raise InputError(f"{several if len(chapters) > 1 else ''}{chapters[0].error}")
        results = writer.finish(_name(path, path, 1), chapters, config)
        return replace(results, banked=sum(map(bool, banked)) if bank else None)


def _of_policy(source: Source) -> list[str]:
    """What a run was told of its policy server, such as that it takes no slots."""
    said = (read_record(source.path) or {}).get("warnings")
    return [one_line(it) for it in said] if isinstance(said, list) else []


class _BadModel(InputError):
    """A fault of the settings, which no other recording would escape."""


class _Monitors:
    """Opens the models once, for the first recording, and shares them with the rest."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._monitor: Monitor | None = None

    def get(self, profile: Profile | None) -> Monitor:
        if self._monitor is not None:
            self._monitor = self._monitor.for_robot(profile)
            return self._monitor
        try:
            self._monitor = Monitor(self._settings, profile)
        except InputError as error:
            raise _BadModel(str(error)) from error
        return self._monitor


@dataclass(frozen=True, eq=False)
class _WatchedFootage:
    footage: Footage
    work: str

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        frames = self.footage.read(indices)
        if len(indices) < _LONG_PASS:
            return frames
        return iter(progress(frames, self.work, len(indices)))


def _watched(episode: Episode, work: str) -> Episode:
    """The same episode, but a long pass over its main camera shows progress."""
    main = {name: _WatchedFootage(view, work) for name, view in list(episode.cameras.items())[:1]}
    return replace(episode, cameras={**episode.cameras, **main})


@contextmanager
def _destination(out: Path | None, sources: Sequence[Source]) -> Iterator[Path]:
    """The output folder. One that was made for a report which never came is removed again."""
    if out is None:
        runs = Path("runs").resolve()
        for source in sources:
            # A lone file's folder is anyone's, unless a bag's metadata is beside it.
            place = source.path.resolve()
            if (place.parent / "metadata.yaml").is_file() and source.kind == "bag":
                place = place.parent
            if runs.is_relative_to(place):
                raise InputError(f"{runs} lies inside the recording; choose a folder with --out")
    existed = os.path.lexists(out) if out else False
    folder = output_folder(out, "analyze")
    try:
        yield folder
    finally:
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def _name(recording: Path, root: Path, count: int) -> str:
    """What the report calls a recording: its path below the folder, or the name that was given."""
    recording, root = Path(os.path.abspath(recording)), Path(os.path.abspath(root))  # noqa: PTH100
    if count > 1 and root in recording.parents:
        return recording.relative_to(root).as_posix()
    return root.name if recording.is_dir() else recording.name
