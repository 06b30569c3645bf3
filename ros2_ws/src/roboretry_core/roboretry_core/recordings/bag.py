"""A ROS bag as attempts. One pass keeps the signals and each picture's address, and no pixels."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from roboretry_core import topics
from roboretry_core.errors import InputError
from roboretry_core.failure import Failure, Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.roles import Role
from roboretry_core.messages.standard import NS, BadMessage, Message
from roboretry_core.messages.timeline import Timeline
from roboretry_core.profile import Profile, load_profile
from roboretry_core.recordings import arms, splitting
from roboretry_core.recordings.choosing import choose
from roboretry_core.recordings.pauses import Pauses
from roboretry_core.recordings.storage.base import Record
from roboretry_core.recordings.storage.files import BagFiles, ros2_type, serialized
from roboretry_core.recordings.survey import Survey
from roboretry_core.recordings.types import (
    RecordedAttempt,
    Recording,
    RecordingsConfig,
    Selection,
    Source,
    Topic,
)
from roboretry_core.recordings.video_topic import VideoTopic

T = TypeVar("T")

RUN_PROFILE = "profile.yaml"
"""In a run's or a bag's folder: the robot, unless the user names another."""
_OURS = {
    topics.ATTEMPT: "attempts",
    topics.SLOTS: "slots",
    topics.DIAGNOSIS: "diagnoses",
    topics.ADVICE: "edited advice",
    topics.ASSIST: "assist",
}


class Played(NamedTuple):
    topic: str
    type: str
    """As ROS 2 names it."""
    time_ns: int
    """When it was recorded. It runs backwards only where the recorder's clock did."""
    message: Message
    cdr: bytes


@dataclass(frozen=True)
class _Segment:
    """A stretch of one unbroken clock, which begins `offset` into the recording."""

    timeline: Timeline
    stretches: list[splitting.Span]
    offset: int
    config: RecordingsConfig

    @cached_property
    def pauses(self) -> Pauses:
        whole = self.timeline.episode("", self.origin, self.end, quiet=True)
        return Pauses(whole, self.origin, self.config)

    @property
    def origin(self) -> int:
        return self.stretches[0][0]

    @property
    def end(self) -> int:
        return self.stretches[-1][1]


@dataclass
class _Contents:
    segments: list[_Segment] = field(default_factory=list)
    attempts: dict[str, tuple[ours.AttemptState, int]] = field(default_factory=dict)
    """Each one's last state, and that message's address."""
    slots: dict[str, int] = field(default_factory=dict)
    diagnoses: dict[str, Failure | None] = field(default_factory=dict)
    edits: dict[str, Failure | None] = field(default_factory=dict)
    assists: dict[str, list[Message]] = field(default_factory=dict)


class BagRecording(Recording):
    def __init__(self, source: Source, config: RecordingsConfig, selection: Selection) -> None:
        super().__init__(source)
        if selection.profile is None and (saved := source.path / RUN_PROFILE).is_file():
            try:
                selection = replace(selection, profile=load_profile(saved))
            except InputError as error:  # Other tools leave files of that name too.
                self._notes.say(f"{RUN_PROFILE} is not used as the robot's profile: {error}")
        self._config, self._selection = config, selection
        self._bag = BagFiles(source.files)
        try:
            self._survey = Survey.of(self._bag)
            self._choice = choose(self._survey, selection, config.max_cameras)
        except InputError as error:
            self.close()
            raise InputError(f"{self.path}: {error}") from error
        self._told, self._profile = list(self._choice.told), self._choice.profile
        self._videos = {
            topic: VideoTopic(codec, self._bag.fetch)
            for topic, codec in self._survey.codecs.items()
            if topic in self.roles
        }
        self._ours = [it for it in _OURS if self._survey.types.get(it) == topics.TYPES[it]]
        self.robot = None if self._choice.guessed else self._profile.name
        self.topics = self._list_topics()
        for file, reason in self._bag.unreadable.items():
            self._notes.say(f"skipped {file.name}: {reason}")
        for topic, fault in self._survey.unusable.items():
            self._notes.say(f"skipped {topic}: {fault}", key=topic)
        for file in self._bag.damaged:
            self._notes.say(f"{file.name} is cut off or damaged; whole messages are kept", file)
        if any(it.name == topics.ATTEMPT and it.messages and not it.use for it in self.topics):
            self._notes.say(
                "the bag has no definitions of roboretry's messages, so they are skipped"
            )

    @property
    def roles(self) -> dict[str, Role]:
        """What each sensor topic that is read is read as."""
        return self._choice.roles

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._told))

    @property
    def profile(self) -> Profile:
        if self._choice.guessed or self._choice.borrowed:
            _ = self._contents
        return self._profile

    def attempts(self) -> Iterator[RecordedAttempt]:
        blind = "colour" not in self.roles.values()
        if blind and topics.ATTEMPT not in self._ours:
            raise self._no_camera()
        try:
            planned, found = self._plan(), False
            splitting.check_lengths(span for _, span, _ in planned)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        for segment, span, state in planned:
            attempt = self._attempt(segment, *span, state)
            if attempt.episode.cameras or attempt.verdict is Outcome.ERROR:
                found = True
                yield attempt
            else:
                self._notes.say(f"skipped the stretch at {attempt.start_s:.1f} s, with no picture")
        if not found and blind:
            raise self._no_camera()
        if not found:
            causes = "".join(f"; {it}" for it in self.warnings[:3])
            raise InputError(
                f"{self.path} has no picture in any stretch that could be an attempt{causes}"
            )

    def messages(self) -> Iterator[Played]:
        """The topics that are read, in order of log time within each run of the clock."""
        entries = array("q")
        for record in self._bag.scan({*self.roles, *self._ours}):
            entries.extend((record.number, record.log_ns))
        addresses, times = np.array(entries, np.int64).reshape(-1, 2).T
        jumps = np.array([it.timeline.addresses.start for it in self._contents.segments[1:]], int)
        for row in np.lexsort((times, jumps.searchsorted(addresses, "right"))):
            record = self._bag.record(int(addresses[row]))
            topic = record.channel.topic
            try:
                message = self._fetch(record.number)
            except BadMessage:
                continue  # The first pass has counted it.
            cdr = serialized(message) if topic in self._videos else self._bag.cdr(record)
            yield Played(topic, message.__msgtype__, record.log_ns, message, cdr)

    def close(self) -> None:
        self._bag.close()

    def _fetch(self, address: int) -> Message:
        """A packet of a video stream comes as its picture."""
        record = self._bag.record(address)
        video = self._videos.get(record.channel.topic)
        return video.picture(address) if video else self._bag.decode(record)

    def _list_topics(self) -> tuple[Topic, ...]:
        uses: dict[str, str] = {**self.roles, **{it: _OURS[it] for it in self._ours}}
        for index, (name, camera) in enumerate(self._profile.cameras.items()):
            named = {
                camera.topic: f"{'camera' if index else 'main camera'} {name}",
                camera.depth_topic: f"depth of {name}",
                camera.info_topic: f"calibration of {name}",
            }
            uses |= {topic: use for topic, use in named.items() if topic and topic in uses}
        counts: Counter[tuple[str, str]] = Counter()
        for channel, count in self._bag.counts.items():
            counts[channel.topic, channel.type] += count
        return tuple(Topic(*key, count, uses.get(key[0])) for key, count in sorted(counts.items()))

    def _no_camera(self) -> InputError:
        wanted = ", ".join(camera.topic for camera in self._profile.cameras.values())
        faults = [f"{topic}: {fault}" for topic, fault in self._survey.unusable.items()]
        unread = {it.encoding for it in self._bag.counts if not self._bag.readable(it)}
        if unread := unread - {"cdr", "ros1"}:
            faults.append(
                f"it holds {', '.join(sorted(unread))} messages of types that are not read"
            )
        listed = ", ".join(f"{topic.name} ({topic.messages})" for topic in self.topics)
        return InputError(
            f"{self.path} has no usable colour camera{f' on {wanted}' if wanted else ''}"
            f"{''.join(f'; {fault}' for fault in faults)}; its topics: {listed or 'none'}"
        )

    @cached_property
    def _contents(self) -> _Contents:
        contents, last = _Contents(), {}
        buffer = MessageBuffer(
            self._profile, more_topics=self.roles, fetch=self._fetch, notes=self._notes
        )
        for record in self._bag.scan(buffer.tools.topics) if buffer.tools.topics else ():
            if ros2_type(record.channel.type) == "std_msgs/msg/String":
                self._guarded(
                    record, lambda it, said: buffer.tools.describe(it.channel.topic, said.data)
                )
        first = None
        for record in self._bag.scan({*self.roles, *self._ours}):
            first = record.log_ns if first is None else first
            last[self._bag.file_of(record)] = record.log_ns - first
            self._guarded(record, lambda it, message: self._take(it, message, buffer, contents))
        for file in self._bag.damaged:
            end = f"its last whole message is {last.get(file, 0) / NS:.1f} s into the recording"
            self._notes.say(f"{file.name} is cut off or damaged; {end}", file)
        for file, limit in self._bag.refused.items():
            self._notes.say(f"{file.name} is not read to its end: {limit}")
        for topic, video in self._videos.items():
            for frame in video.frames():
                buffer.add_decoded(topic, video.frame_id, *frame)
            if video.undecodable:
                self._notes.say(f"{topic}: {video.undecodable} packets come before any key frame")
        timelines = buffer.timelines()
        if self._choice.borrowed:
            self._profile = arms.with_seen_ranges(self._profile, timelines)
        if self._choice.guessed:
            self._profile = arms.guess_arms(self._profile, timelines)
            base = self._profile.base_frame
            self._told += [arms.describe(*item, base) for item in self._profile.arms.items()]
        offset = 0
        for timeline in timelines:
            tracks = *timeline.pictures.values(), *timeline.joints.values()
            if clocks := list({id(it.times): it.times for it in tracks}.values()):
                stretches = splitting.stretches(clocks, self._config)
                segment = _Segment(
                    replace(timeline, profile=self._profile), stretches, offset, self._config
                )
                contents.segments.append(segment)
                offset += segment.end - segment.origin
        if contents.attempts and not contents.segments:  # A run that broke as it started.
            start = min(state.start_ns for state, _ in contents.attempts.values())
            contents.segments.append(_Segment(timelines[0], [(start, start)], 0, self._config))
        return contents

    def _guarded(self, record: Record, use: Callable[[Record, Message], T]) -> T | None:
        try:
            if ros2_type(record.channel.type) != self._survey.types[record.channel.topic]:
                raise BadMessage(f"the topic also carries {record.channel.type}")
            return use(record, self._bag.decode(record))
        except (BadMessage, ValueError, AttributeError) as error:
            # AttributeError: one of our types, recorded with another definition.
            self._notes.drop(record.channel.topic, error)
            return None

    def _take(
        self, record: Record, message: Message, buffer: MessageBuffer, contents: _Contents
    ) -> None:
        topic = record.channel.topic
        if topic in self._videos:
            self._videos[topic].add(message, record.log_ns, record.number)
        elif topic in self.roles:
            buffer.add(topic, message, record.log_ns, record.number)
        elif topic == topics.ATTEMPT:
            contents.attempts[message.attempt_id] = ours.read_attempt_state(message), record.number
        elif topic == topics.ADVICE:
            contents.edits[message.attempt_id] = ours.read_failure(message.failure)
        elif topic == topics.ASSIST:
            contents.assists.setdefault(message.attempt_id, []).append(message)
        elif topic == topics.SLOTS:
            contents.slots[message.attempt_id] = record.number
        else:
            contents.diagnoses[message.attempt_id] = ours.read_failure(message.failure)

    def _plan(self) -> list[tuple[_Segment, splitting.Span, ours.AttemptState | None]]:
        segments = self._contents.segments
        if not segments:
            return []
        length = segments[-1].offset + segments[-1].end - segments[-1].origin
        plan: list[tuple[_Segment, splitting.Span, ours.AttemptState | None]] = []
        if chosen := splitting.chosen(self._selection, length):
            for it in segments:
                start, end = (time - it.offset + it.origin for time in chosen)
                if start < it.end and end > it.origin:
                    plan.append((it, (max(start, it.origin), min(end, it.end)), None))
        elif self._contents.attempts:
            for state, address in self._contents.attempts.values():
                it = [segments[0], *(s for s in segments if s.timeline.addresses.start <= address)][
                    -1
                ]
                plan.append((it, (state.start_ns, self._end(it, state)), state))
        else:
            for it in segments:
                plan += [(it, span, None) for span in self._split(it)]
            if [span for _, span, _ in plan] != [(it.origin, it.end) for it in segments]:
                self._told.append(splitting.told(len(plan)))
        return plan

    def _split(self, segment: _Segment) -> list[splitting.Span]:
        spans = []
        for stretch in splitting.substantial(segment.stretches):
            episode = segment.timeline.episode("", *stretch)
            if episode.cameras or episode.joints:
                spans += splitting.active(episode, stretch, self._config)
        joined = segment.pauses.rejoined(spans)
        if len(joined) < len(spans):
            self._notes.say("a gap or a long pause lies within an attempt, which goes on after it")
        return joined

    def _end(self, segment: _Segment, state: ours.AttemptState) -> int:
        if state.end_ns is not None:
            return max(state.end_ns, state.start_ns)
        self._notes.say(f"attempt {state.index + 1} has no recorded end, and so no verdict")
        ends = (end for _, end in segment.stretches if end >= state.start_ns)
        return next(ends, state.start_ns)

    def _attempt(
        self, segment: _Segment, start: int, end: int, state: ours.AttemptState | None
    ) -> RecordedAttempt:
        states = [state] if state else [it for it, _ in self._contents.attempts.values()]
        begun = [it.instruction for it in states if it.start_ns <= (start + end) // 2]
        broken = state is not None and state.outcome is Outcome.ERROR
        episode = segment.timeline.episode(begun[-1] if begun else "", start, end, quiet=broken)
        start_s = max(segment.offset + start - segment.origin, 0) / NS
        if state is None:
            episode = replace(episode, under_way=segment.pauses.is_under_way(start))
            return RecordedAttempt(episode, start_s, start, end)
        slots = None
        if (address := self._contents.slots.get(state.attempt_id)) is not None:
            slots = self._guarded(self._bag.record(address), lambda _, it: ours.read_slots(it))
        return RecordedAttempt(
            episode,
            start_s,
            start,
            end,
            verdict=state.outcome,
            reason=state.reason,
            task=state.task,
            seed=state.seed,
            diagnosis=self._contents.diagnoses.get(state.attempt_id),
            edited=self._contents.edits.get(state.attempt_id),
            slots=slots or (),
            index=state.index,
            assistance=ours.read_assistance(
                self._contents.assists.get(state.attempt_id, ()), start
            ),
        )
