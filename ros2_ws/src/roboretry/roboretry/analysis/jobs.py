"""Diagnoses one recording, or one episode of a dataset, in whichever process it is given to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import cv2

from kite_monitor.monitor import Monitor
from roboretry.analysis.store import Ended, Entry
from roboretry.output import progress
from roboretry.overview.attempts import Summary
from roboretry.report.section import write_parts
from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.profile import Profile
from roboretry_core.recordings import RecordedAttempt, Recording, Selection, Source, open_recording
from roboretry_core.recordings.datasets.recording import DatasetRecording
from roboretry_core.sensing import Episode, Footage, Frame
from roboretry_core.text import one_line

_LONG_PASS = 1000
"""Frames."""


@dataclass(frozen=True)
class Request:
    """What is the same for every job of a run."""

    settings: Settings
    selection: Selection
    instruction: str | None
    plan: tuple[str, ...] | None
    ask: str | None
    run: str
    """Unique, so that a worker that outlives a run does not use what it opened for that one."""


@dataclass(frozen=True)
class Job:
    source: Source
    entry: Entry
    episode: int | None = None
    """Of a dataset. The job's one attempt has the number 1, whichever others are chosen."""
    failed: frozenset[int] = frozenset()
    """If given, only these attempts are diagnosed, as ones that are known to have failed."""


class BadSettings(InputError):
    """A fault that no other recording would escape."""


class Worker:
    """Opens the models once, and a dataset once for all its episodes."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._monitor: Monitor | None = None
        self._dataset: tuple[Source, Recording] | None = None

    def run(self, job: Job) -> Iterator[Summary]:
        """Each attempt is kept as it ends, and one that was kept before is not done again."""
        numbers: list[int] = []
        warnings: list[str] = []
        choices: list[str] = []
        error = None
        try:
            with self._opened(job, warnings, choices) as (recording, attempts):
                for number, attempt in enumerate(attempts, 1):
                    if not job.failed or number in job.failed:
                        summary = job.entry.summary(number, final=True)
                        yield summary or self._diagnose(job, number, recording.profile, attempt)
                        numbers.append(number)
        except BadSettings:
            raise
        except InputError as fault:
            error = one_line(str(fault))
        job.entry.end(Ended(tuple(numbers), tuple(warnings), error, tuple(choices)))

    @contextmanager
    def _opened(
        self, job: Job, warnings: list[str], choices: list[str]
    ) -> Iterator[tuple[Recording, Iterator[RecordedAttempt]]]:
        settings, selection = self.request.settings, self.request.selection
        if job.episode is None:
            with open_recording(job.source, settings, selection) as recording:
                try:
                    yield recording, recording.attempts()
                finally:
                    warnings += [*recording.warnings, *_of_policy(job.source)]
                    choices += recording.choices
            return
        if self._dataset is None or self._dataset[0] != job.source:
            self._dataset = job.source, open_recording(job.source, settings, selection)
        dataset = self._dataset[1]
        assert isinstance(dataset, DatasetRecording)
        try:
            yield dataset, iter([dataset.alone(job.episode)])
        finally:
            warnings += dataset.warnings

    def _diagnose(
        self, job: Job, number: int, profile: Profile | None, attempt: RecordedAttempt
    ) -> Summary:
        request, episode = self.request, attempt.episode
        if request.instruction is not None:
            episode = replace(episode, instruction=request.instruction)
        verdict = Outcome.FAILURE if job.failed else attempt.verdict
        monitor = self._monitor_for(profile)
        analysis = monitor.analyze(
            _watched(episode, "finding keyframes"),
            verdict,
            plan=request.plan,
            ask=request.ask,
            cancelled=attempt.was_cut_short and not job.failed,
        )
        if verdict is not Outcome.ERROR:  # So that the groups' grippers can be compared.
            episode, profile = monitor.as_calibrated(episode)
        attempt = replace(attempt, episode=_watched(episode, "encoding the video"))
        job.entry.folder.mkdir(parents=True, exist_ok=True)
        summary, files = write_parts(job.entry.parts(number), number, attempt, analysis, profile)
        asked = analysis.explanation.exchanges if analysis.explanation else ()
        job.entry.keep(summary, files, final=all(it.reply is not None for it in asked))
        return summary

    def _monitor_for(self, profile: Profile | None) -> Monitor:
        if self._monitor is not None:
            self._monitor = self._monitor.for_robot(profile)
            return self._monitor
        try:
            self._monitor = Monitor(self.request.settings, profile)
        except InputError as error:
            raise BadSettings(str(error)) from error
        return self._monitor


_workers: dict[str, Worker] = {}


def work(request: Request, job: Job) -> None:
    """A job in a process of its own, which has one core."""
    if request.run not in _workers:
        cv2.setNumThreads(1)
        _workers.clear()
        _workers[request.run] = Worker(request)
    if not job.source.path.exists():
        raise InputError(f"a worker cannot see {job.source.path}; workers must share this disk")
    for _ in _workers[request.run].run(job):
        pass


def _of_policy(source: Source) -> list[str]:
    """What a run was told of its policy server, such as that it takes no slots."""
    from roboretry.retry.policy_check import read_record  # Slow, and datasets have no use for it.

    run = source.path.parent if re.fullmatch(r"bag(-\d+)?", source.path.name) else source.path
    said = (read_record(run) or {}).get("warnings")
    return [one_line(it) for it in said] if isinstance(said, list) else []


@dataclass(frozen=True, eq=False)
class _WatchedFootage:
    footage: Footage
    work: str

    @property
    def times(self) -> Floats:
        return self.footage.times

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        frames = self.footage.read(indices)
        if len(indices) < _LONG_PASS or _workers:
            return frames
        return iter(progress(frames, self.work, len(indices)))


def _watched(episode: Episode, work: str) -> Episode:
    """The same episode, but a long pass over its main camera shows progress."""
    main = {name: _WatchedFootage(view, work) for name, view in list(episode.cameras.items())[:1]}
    return replace(episode, cameras={**episode.cameras, **main})
