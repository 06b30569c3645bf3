"""Reads the successes of recordings, one attempt at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from kite_monitor.alarms import AlarmsConfig, Chunk
from kite_monitor.alarms.grippers import grippers_of, rescaled, with_ranges
from kite_monitor.alarms.learning import Success, observe
from kite_monitor.alarms.trace import robot_key
from kite_monitor.config import MonitorConfig
from roboretry.output import progress
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import CANCELLED, Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS, BadMessage
from roboretry_core.profile import Gripper, Profile
from roboretry_core.recordings import (
    RecordedAttempt,
    Selection,
    Source,
    find_recordings,
    open_recording,
)
from roboretry_core.recordings.datasets.recording import DatasetRecording
from roboretry_core.recordings.storage.files import BagFiles
from roboretry_core.sensing import Episode

RecordedBy = Literal["person", "policy"]
_BLIND = "the profile names no camera, so no picture is learned from; add yours under cameras"


@dataclass
class Reader:
    """Every attempt counts as a success, unless its recording says otherwise."""

    settings: Settings
    selection: Selection
    instruction: str | None
    recorded_by: RecordedBy | None
    """By default, a dataset holds a person's demonstrations, and anything else a policy's runs."""
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _grippers: dict[str, dict[str, Gripper]] = field(default_factory=dict)

    def read(self, paths: Sequence[Path]) -> list[Success]:
        found = {it.files[0].resolve(): it for path in paths for it in find_recordings(path)}
        successes: list[Success] = []
        for source in progress(found.values(), "reading", len(found)):
            try:
                successes.extend(self._successes(source, alone=len(found) == 1))
            except InputError as error:
                if len(found) == 1 and not successes:
                    raise
                self.skipped.append(str(error))
        return successes

    def _successes(self, source: Source, *, alone: bool) -> Iterator[Success]:
        config = self.settings.section("alarms", AlarmsConfig)
        monitor = self.settings.section("monitor", MonitorConfig)
        with open_recording(source, self.settings, self.selection) as recording:
            chunks = _chunks(source, recording.profile) if source.kind == "bag" else {}
            attempts, by = iter(recording.attempts()), self.recorded_by or "policy"
            if isinstance(recording, DatasetRecording):
                attempts = iter(progress(attempts, "episodes", len(recording.numbers)))
                by = self.recorded_by or "person"
            profile, given = recording.profile, self.selection.profile
            # The live monitor will have no more than the profile names. One with no joints only
            # corrects a dataset's gripper.
            is_robot = given and any(it.joints for it in given.arms.values())
            blind = given and not (given.cameras or self.selection.cameras)
            if profile and blind and (is_robot or not isinstance(recording, DatasetRecording)):
                profile = profile.model_copy(update={"cameras": {}})
                self.warnings += [_BLIND] * (_BLIND not in self.warnings)
            for number, attempt in enumerate(attempts, 1):
                episode, known = attempt.episode, attempt.episode_number
                name = f"attempt {number}" if known is None else f"episode {known}"
                name = name if alone else f"{source.path}: {name}"
                if why := _unfit(attempt):
                    self.skipped.append(f"{name} {why}")
                    continue
                if self.instruction is not None:
                    episode = replace(episode, instruction=self.instruction)
                try:
                    own, (episode, robot) = _own(chunks, attempt), self._alike(episode, profile)
                    seen = observe(config, episode, robot, name, own, monitor=monitor)
                except InputError as error:
                    self.skipped.append(str(error))
                else:
                    yield replace(seen, demonstration=by == "person")
            self.warnings += [f"{source.path}: {line}" for line in recording.warnings]

    def _alike(self, episode: Episode, profile: Profile | None) -> tuple[Episode, Profile | None]:
        """With the gripper's range of the robot's first recording, where each guessed its own."""
        if profile is None:
            return episode, None
        first = self._grippers.setdefault(robot_key(profile), grippers_of(profile))
        scaled = with_ranges(profile, first)
        return rescaled(episode, profile, scaled), scaled


def _unfit(attempt: RecordedAttempt) -> str:
    """Why it is no success to learn from. Empty if it is one."""
    if attempt.verdict is Outcome.ERROR and attempt.reason:
        return f"could not be read: {attempt.reason}"
    if attempt.verdict in (Outcome.FAILURE, Outcome.ERROR) or attempt.reason == CANCELLED:
        return "did not succeed"
    if attempt.verdict is Outcome.UNKNOWN or attempt.was_cut_short:
        return "is not known to have succeeded"
    if attempt.assistance and attempt.assistance.began_s is not None:
        return "was driven in part by assist"
    return ""


def _own(chunks: Mapping[int, list[Chunk]], attempt: RecordedAttempt) -> list[Chunk]:
    return [
        chunk._replace(time_s=(stamp - attempt.start_ns) / NS)
        for stamp in sorted(chunks)
        if attempt.start_ns <= stamp <= attempt.end_ns
        for chunk in chunks[stamp]
    ]


def _chunks(source: Source, profile: Profile | None) -> Mapping[int, list[Chunk]]:
    """By their stamps, in nanoseconds. One that the bridge would have refused is left out."""
    found = defaultdict(list)
    with closing(BagFiles(source.files)) as bag:
        for record in bag.scan({topics.ACTION_CHUNK}):
            try:
                message = bag.decode(record)
                chunk = Chunk(0.0, ours.read_action_chunk(message, profile), message.period_s)
            except (BadMessage, ValueError, AttributeError):
                continue
            found[ours.stamp_of(message)].append(chunk)
    return found
