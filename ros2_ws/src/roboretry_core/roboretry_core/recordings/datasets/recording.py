"""A dataset of any format as a recording: one attempt for each episode."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Camera, Profile
from roboretry_core.recordings import splitting
from roboretry_core.recordings.choosing import ON_ARM
from roboretry_core.recordings.datasets import FORMATS
from roboretry_core.recordings.datasets.base import Signals
from roboretry_core.recordings.datasets.layout import Layout
from roboretry_core.recordings.types import RecordedAttempt, Recording, Selection, Source, Topic
from roboretry_core.sensing import Episode, Footage

_SURVEYED = 300
"""Episodes, spread evenly over a larger dataset, from which ranges and units are told."""
_BLACK = 16
"""Of 255. A picture is black if all but a few of its pixels are darker."""


class DatasetRecording(Recording):
    def __init__(self, source: Source, selection: Selection) -> None:
        super().__init__(source)
        self._faults: dict[str, list[int]] = defaultdict(list)
        self._first_faults: dict[str, str] = {}
        self._labelled = False
        try:
            self._dataset = FORMATS[source.kind](source, self._notes)
            self._numbers = self._chosen(selection)
            self._layout = Layout(self._survey(), self._dataset.robot, selection.profile)
            self._cameras = self._choose_cameras(selection.cameras)
        except InputError as error:
            named = str(self.path) in str(error)
            raise InputError(str(error) if named else f"{self.path}: {error}") from error
        for warning in self._layout.warnings:
            self._notes.say(warning)
        self.robot = selection.profile.name if selection.profile else None
        guessed = self._layout.profile(self.robot or "automatic", self._dataset.rate_hz)
        cameras = {name: Camera() for name in self._cameras}
        self._profile = guessed.model_copy(update={"cameras": cameras})
        self.title = f"{self._dataset.title}, {len(self._dataset.numbers)} episodes"
        self.topics = tuple(map(self._as_used, self._dataset.topics))

    @property
    def choices(self) -> tuple[str, ...]:
        told = list(self._dataset.assumed)
        if len(self._cameras) > 1:
            main, *others = self._cameras
            told.append(
                f"the main camera is {main}; --camera picks from the others: {', '.join(others)}"
            )
        return (*told, *self._layout.guesses())

    @property
    def profile(self) -> Profile:
        return self._profile

    @property
    def numbers(self) -> Sequence[int]:
        """Of the episodes that were chosen."""
        if not self._cameras:
            listed = ", ".join(topic.name for topic in self.topics)
            raise InputError(f"{self.path} has no colour camera; it holds: {listed}")
        return self._numbers

    def attempts(self) -> Iterator[RecordedAttempt]:
        return map(self._read, self.numbers)

    def alone(self, number: int) -> RecordedAttempt:
        """One episode. From now on, `warnings` holds only what concerns it."""
        self._notes.clear()
        self._faults.clear()
        self._first_faults.clear()
        return self._read(number)

    def origin(self, number: int) -> tuple[Sequence[Path], object]:
        """An episode's files, and what else decides how it is read, such as the gripper's range."""
        signals, dataset = self._dataset.signals(number), self._dataset
        told = signals.instruction, self._labelled and signals.success, self._labelled
        layout = dataset.rate_hz, self._cameras, [*signals.state], [*self._layout.guesses()]
        return dataset.files(number), (*told, *layout)

    def close(self) -> None:
        """No file stays open between reads."""

    def _read(self, number: int) -> RecordedAttempt:
        try:
            return self._attempt(number, self._dataset.signals(number))
        except InputError as error:
            self._fault("cannot be read", number, error)
            empty = Episode("", 0.0, {})
            return RecordedAttempt(
                empty, 0.0, 0, 0, Outcome.ERROR, str(error), episode_number=number
            )

    def _attempt(self, number: int, signals: Signals) -> RecordedAttempt:
        cameras, reason = {}, ""
        for name in self._cameras:
            try:
                cameras[name] = self._dataset.footage(number, name, signals.times)
            except InputError as error:
                self._fault(f"has no pictures from {name}", number, error)
                reason = reason or str(error)
        series = (*signals.state.values(), *signals.actions.values())
        clocks = (
            signals.times,
            *(it.times for it in cameras.values()),
            *(it.times for it in series),
        )
        duration_s = max(float(times[-1]) for times in clocks)
        if duration_s > splitting.MAX_ATTEMPT_S:
            raise InputError(f"it is longer than the limit of {splitting.MAX_ATTEMPT_S} s")
        arms, joints, commands = self._layout.read(signals)
        verdict = None
        if not cameras:
            verdict = Outcome.ERROR
        elif self._labelled and signals.success is not None:
            verdict = Outcome.SUCCESS if signals.success else Outcome.FAILURE
        return RecordedAttempt(
            Episode(signals.instruction, duration_s, cameras, arms, joints, commands),
            start_s=0.0,
            start_ns=0,
            end_ns=round(duration_s * NS),
            verdict=verdict,
            reason="" if cameras else reason,
            episode_number=number,
        )

    def _chosen(self, selection: Selection) -> Sequence[int]:
        if selection.joints or selection.start_s is not None or selection.end_s is not None:
            raise InputError("--joints, --start and --end are not for a dataset; use --episodes")
        numbers = self._dataset.numbers
        if selection.episodes is None:
            return numbers
        wanted = set(selection.episodes)
        if not (chosen := [it for it in numbers if it in wanted]):
            raise InputError(f"--episodes names none of its episodes, which are {_ranges(numbers)}")
        if absent := sorted(wanted - set(numbers)):
            self._notes.say(f"--episodes names some that it does not have: {_ranges(absent)}")
        return chosen

    def _survey(self) -> Iterator[Signals]:
        """Of the whole dataset, so that an episode reads the same whichever others are chosen."""
        labels, faults = set(), []
        for number in (numbers := _spread(self._dataset.numbers, _SURVEYED)):
            try:
                signals = self._dataset.signals(number)
            except InputError as error:
                faults.append(error)
                if number in self._numbers:
                    self._fault("cannot be read", number, error)
                continue
            labels.add(signals.success)
            yield signals
        if len(faults) == len(numbers):
            raise InputError(f"no episode can be read; the first: {faults[0]}")
        # Recorders leave the column false when nobody fills it in.
        self._labelled = True in labels or self._dataset.sure_of_failures
        if False in labels and not self._labelled:
            self._notes.say("no episode is marked as a success, so the marks are taken as unset")

    def _choose_cameras(self, wanted: Sequence[str]) -> list[str]:
        """Every camera. The main view shows something and, if it can, does not ride on an arm."""
        names = self._dataset.cameras
        aliases = {it.name: it.use.removeprefix("camera ") for it in self._dataset.topics if it.use}
        chosen = list(dict.fromkeys(it if it in names else aliases.get(it, it) for it in wanted))
        for name in chosen:
            if name not in names:
                raise unknown("camera", name, names)
        blind = {name: self._is_blind(name) for name in chosen or names}
        return chosen or sorted(names, key=lambda it: (blind[it], bool(ON_ARM.search(it.lower()))))

    def _is_blind(self, camera: str) -> bool:
        """Judged by a few episodes."""
        black = []
        for number in _spread(self._dataset.numbers, 3):
            with suppress(InputError):
                times = self._dataset.signals(number).times
                try:
                    black.append(_is_black(self._dataset.footage(number, camera, times)))
                except InputError as error:
                    if number in self._numbers:
                        self._fault(f"has no pictures from {camera}", number, error)
        if any(black):
            self._notes.say(f"the camera {camera} is black{'' if all(black) else ' at times'}")
        return any(black) or not black

    def _as_used(self, topic: Topic) -> Topic:
        if not (found := re.fullmatch(r"camera (.*)", topic.use or "", re.DOTALL)):
            return topic
        if found[1] not in self._cameras:
            return topic._replace(use=None)
        return topic._replace(use=f"main {topic.use}") if found[1] == self._cameras[0] else topic

    def _fault(self, kind: str, number: int, error: InputError) -> None:
        """One warning for each kind, which names its episodes and the first cause."""
        numbers = self._faults[kind]
        if number not in numbers[-1:]:
            numbers.append(number)
        cause = self._first_faults.setdefault(kind, str(error))
        self._notes.say(f"episode {_ranges(sorted(set(numbers)))} {kind}: {cause}", key=kind)


def _is_black(footage: Footage) -> bool:
    frames = footage.read(_spread(range(len(footage.times)), 3))
    return all((frame.rgb[::4, ::4] > _BLACK).mean() < 0.001 for frame in frames)


def _spread(numbers: Sequence[int], count: int) -> list[int]:
    places = np.linspace(0, len(numbers) - 1, min(count, len(numbers))).round().astype(int)
    return [numbers[place] for place in places]


def _ranges(numbers: Sequence[int]) -> str:
    """Sorted numbers as `0 to 4, 9`."""
    runs = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) != 1) + 1)
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:20]]
    return ", ".join(parts) + (" and more" if len(runs) > 20 else "")
