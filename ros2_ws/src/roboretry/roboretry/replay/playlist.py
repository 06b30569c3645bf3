"""What to send of a bag, so that a live monitor gathers the attempts that `analyze` reads."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roboretry_core.arrays import Ints
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.clocks import STAMPED, lined_up
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.roles import roles
from roboretry_core.messages.standard import NS
from roboretry_core.messages.streams import Stream, restarts, settle, trusted
from roboretry_core.profile import Camera, Profile, load_profile
from roboretry_core.recordings import RecordedAttempt, Selection, find_recordings
from roboretry_core.recordings.bag import BagRecording, Played
from roboretry_core.recordings.types import RecordingsConfig

_TIMELESS = ("info", "tf_static")


@dataclass(frozen=True)
class Request:
    """A user's choices, in plain values that pass from one process to another."""

    bag: str
    profile: str | None = None
    cameras: Sequence[str] = ()
    joints: Sequence[str] = ()
    start_s: float | None = None
    end_s: float | None = None
    instruction: str | None = None

    def open(self, settings: Settings) -> BagRecording:
        source, *others = find_recordings(Path(self.bag))
        if others:
            names = ", ".join(str(it.path) for it in (source, *others[:9]))
            raise InputError(f"{self.bag} holds {len(others) + 1} recordings; choose one: {names}")
        if source.kind != "bag":
            what = "a video" if source.kind == "video" else "a dataset"
            raise InputError(f"{self.bag} is {what}, with no topics to play; use roboretry analyze")
        profile = None if self.profile is None else load_profile(self.profile)
        chosen = Selection(
            profile, tuple(self.cameras), tuple(self.joints), self.start_s, self.end_s
        )
        return BagRecording(source, settings.section("recordings", RecordingsConfig), chosen)


def recorded_profile(recording: BagRecording) -> Profile:
    """The bag's robot, less the sensors that it did not record. Raises if it holds no attempt."""
    tracks = [attempt.episode.arms for attempt in recording.attempts()]
    present = {topic.name for topic in recording.topics if topic.messages}
    cameras = {
        name: Camera(**{key: it for key, it in camera if it in present}, mount=camera.mount)
        for name, camera in recording.profile.cameras.items()
        if camera.topic in present
    }
    arms = {
        name: arm
        if any(name in it and it[name].tool for it in tracks)
        else arm.model_copy(update={"tool_frame": None})
        for name, arm in recording.profile.arms.items()
        if arm.joint_topic in present
    }
    return recording.profile.model_copy(update={"cameras": cameras, "arms": arms})


@dataclass(frozen=True)
class Cue:
    topic: str
    """Where the monitor listens for it."""
    played: Played
    stamp: int | None
    """To take the place of a bad stamp: a monitor cannot know when the bag received a message."""
    attempt: int


class Playlist:
    def __init__(self, recording: BagRecording) -> None:
        self.attempts = list(recording.attempts())
        self._recording = recording
        self._routes = _routes(recording)
        self._stamps, segments = _settle(recording)
        self._owners = np.full(len(self._stamps), -1)
        for number, attempt in reversed(list(enumerate(self.attempts))):
            within = (attempt.start_ns <= self._stamps) & (self._stamps <= attempt.end_ns)
            self._owners[within & (segments == _segment(attempt, self._stamps, segments))] = number

    def __iter__(self) -> Iterator[tuple[RecordedAttempt, Iterator[Cue]]]:
        """Each attempt, with the messages up to its last. Use them before taking the next."""
        messages, done = enumerate(self._recording.messages()), 0
        for number, attempt in enumerate(self.attempts):
            count = max(int(np.flatnonzero(self._owners == number).max(initial=-1)) + 1 - done, 0)
            yield attempt, self._cues(itertools.islice(messages, count), number)
            done += count

    def _cues(self, messages: Iterator[tuple[int, Played]], number: int) -> Iterator[Cue]:
        for row, played in messages:
            if topic := self._routes.get(played.topic):
                if self._recording.roles[played.topic] in _TIMELESS:
                    yield Cue(topic, played, None, number)
                elif (owner := int(self._owners[row])) >= 0:
                    stamp = int(self._stamps[row])
                    yield Cue(
                        topic, played, None if stamp == stamp_of(played.message) else stamp, owner
                    )


def _routes(recording: BagRecording) -> dict[str, str]:
    """A topic that the profile does not name, such as a namespaced /tf, joins one that it does."""
    heard = roles(recording.profile)
    shared = {role: topic for topic, role in heard.items()}
    return {
        topic: topic if topic in heard else shared[role]
        for topic, role in recording.roles.items()
        if topic in heard or (role in ("joints", "tf", "tf_static") and role in shared)
    }


def _settle(recording: BagRecording) -> tuple[Ints, Ints]:
    """For each message, its true time and how often the clock had jumped back; -1 if timeless."""
    streams: dict[str, Stream] = defaultdict(lambda: Stream(0))
    clocks = MessageBuffer(recording.profile, more_topics=recording.roles, fetch=lambda _: None)
    count = 0
    for count, played in enumerate(recording.messages(), 1):
        if played.topic in recording.roles:
            clocks.add(played.topic, played.message, played.time_ns, count - 1)
        if recording.roles.get(played.topic) not in (None, "clock", *_TIMELESS):
            streams[played.topic].append(stamp_of(played.message), played.time_ns, count - 1, ())
    stamps, segments = np.full(count, -1), np.full(count, -1)
    rank = {"joints": 0, "tf": 1, "colour": 2}
    ranked = sorted(streams, key=lambda topic: rank.get(recording.roles[topic], 3))
    columns = [streams[topic].samples() for topic in ranked]
    guide = next((it for it in columns if it.stamps.any()), None)
    jumps = np.array([timeline.addresses.start for timeline in clocks.timelines()[1:]], int)
    for topic, samples in zip(ranked, columns, strict=True):
        cuts = restarts(samples.stamps)
        if len(cuts) != len(jumps):
            cuts = samples.addresses.searchsorted(jumps)
        for segment, rows in enumerate(np.split(np.arange(len(samples.stamps)), cuts)):
            part, reference = samples.take(rows), None
            if guide is not None:
                alongside = jumps.searchsorted(guide.addresses, "right") == segment
                reference = guide.take(np.flatnonzero(alongside))
                reference = reference.take(trusted(reference.stamps))
            if recording.roles[topic] in STAMPED:
                part, _ = lined_up(part, reference)
            if len(rows):
                stamps[part.addresses] = settle(part, reference)[0]
                segments[part.addresses] = segment
    return stamps, segments


def _segment(attempt: RecordedAttempt, stamps: Ints, segments: Ints) -> int:
    """The run of the clock in which the attempt's start is as far into the recording as it says."""
    offset, misfits = 0, {}
    for segment in np.unique(segments[segments >= 0]).tolist():
        times = stamps[segments == segment]
        into = offset + attempt.start_ns - int(times.min())
        misfits[segment] = abs(into - attempt.start_s * NS)
        offset += int(times.max() - times.min())
    return min(misfits, key=misfits.__getitem__, default=0)
