"""A few seconds of a live graph, or the start of a bag, as the checks need it. Nanoseconds."""

from __future__ import annotations

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from roboretry_core.errors import InputError
from roboretry_core.messages import standard
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import BadMessage, Message
from roboretry_core.messages.transforms import Link, keep_newest
from roboretry_core.recordings import find_recordings
from roboretry_core.recordings.storage.files import (
    IMAGE_TYPES,
    INFO_TYPE,
    JOINTS_TYPE,
    TF_TYPE,
    BagFiles,
    ros2_type,
)
from roboretry_core.recordings.survey import Survey

TEXT_TYPE = "std_msgs/msg/String"
SENSOR_TYPES = (*IMAGE_TYPES, INFO_TYPE, JOINTS_TYPE, TF_TYPE)
MAX_MESSAGES, MAX_PICTURES = 20_000, 20
"""Of each topic."""
_MAX_JOINTS = 4096


class Peer(NamedTuple):
    """A publisher or a subscription."""

    node: str
    type: str
    reliable: bool = True
    durable: bool = False


class Readings(NamedTuple):
    """Of one joint."""

    low: float
    high: float
    last: float


@dataclass
class GraphSample:
    live: bool
    """A bag tells of no publisher, subscription or QoS."""
    publishers: dict[str, list[Peer]] = field(default_factory=dict)
    subscriptions: dict[str, list[Peer]] = field(default_factory=dict)
    services: dict[str, list[str]] = field(default_factory=dict)
    """The types of each."""
    survey: Survey = field(default_factory=Survey)
    times: dict[str, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """Each message's stamp, and when it was received."""
    joints: dict[tuple[str, str], Readings] = field(default_factory=dict)
    """By topic and name, in the messages' order."""
    links: dict[str, Link] = field(default_factory=dict)
    """The newest pose of each frame."""
    infos: dict[str, Message] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_bag(cls, path: Path) -> GraphSample:
        sources = [it for it in find_recordings(path) if it.kind == "bag"]
        if len(sources) != 1:
            raise InputError(f"--bag takes one bag, and {path} holds {len(sources)}")
        sample = cls(live=False)
        with closing(BagFiles(sources[0].files)) as bag:
            for channel, count in bag.counts.items():
                if count and bag.readable(channel):
                    sample.offer(channel.topic, [Peer("the bag", ros2_type(channel.type))])
            types = sample.survey.types
            left = {topic for topic, kind in types.items() if is_wanted(topic, kind)}
            for record in bag.scan(set(left)) if left else ():
                topic = record.channel.topic
                if topic in left and ros2_type(record.channel.type) == types[topic]:
                    try:
                        sample.add(topic, bag.decode(record), record.log_ns)
                    except BadMessage as error:
                        sample.survey.faults.setdefault(topic, str(error))
                    if sample.is_full(topic):
                        left.remove(topic)
                if not left:
                    break
        return sample

    def offer(self, topic: str, publishers: list[Peer]) -> None:
        self.publishers[topic] = publishers
        self.survey.types.setdefault(topic, publishers[0].type)

    def is_full(self, topic: str) -> bool:
        most = MAX_PICTURES if self.survey.types[topic] in IMAGE_TYPES else MAX_MESSAGES
        return self.survey.counts[topic] >= most

    def add(self, topic: str, message: Message, received: int) -> None:
        """A message of the type that the topic was first offered with."""
        if self.is_full(topic):
            return
        kind = self.survey.types[topic]
        self.survey.counts[topic] += 1
        if kind == TEXT_TYPE:
            self.texts[topic] = message.data
        elif kind == TF_TYPE:
            keep_newest(self.links, message)
        else:
            self.times[topic].append((stamp_of(message), received))
            try:
                self._read(topic, kind, message)
            except BadMessage as error:
                self.survey.faults.setdefault(topic, str(error))

    def topics_of(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.survey.types.items() if kind in types)

    def _read(self, topic: str, kind: str, message: Message) -> None:
        if topic not in self.survey.pictures:
            self.survey.note(topic, message)
        if kind == INFO_TYPE:
            self.infos[topic] = message
        elif kind == JOINTS_TYPE:
            for name, at in standard.joint_positions(message).items():
                if (topic, name) in self.joints or len(self.joints) < _MAX_JOINTS:
                    low, high, _ = self.joints.get((topic, name), (at, at, at))
                    self.joints[topic, name] = Readings(min(low, at), max(high, at), at)


def is_wanted(topic: str, kind: str) -> bool:
    """Whether a robot's profile could name it."""
    if topic.startswith("/roboretry/"):
        return False
    return kind in SENSOR_TYPES or (kind == TEXT_TYPE and topic.endswith("description"))
