"""What each sensor topic of a bag carries, judged from its first messages."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from roboretry_core.messages import images, standard
from roboretry_core.messages.standard import BadMessage, Message
from roboretry_core.recordings.storage.files import (
    IMAGE_TYPES,
    INFO_TYPE,
    JOINTS_TYPE,
    BagFiles,
    ros2_type,
)

_LOOKS = 100
"""Messages per topic: joints may come in turns, and a camera may start with bad frames."""


class Picture(NamedTuple):
    depth: bool
    grey: bool
    size: tuple[int, ...]
    frame: str


@dataclass
class Survey:
    types: dict[str, str] = field(default_factory=dict)
    """The ROS 2 type of each topic that has messages which can be read."""
    counts: Counter[str] = field(default_factory=Counter)
    pictures: dict[str, Picture] = field(default_factory=dict)
    codecs: dict[str, str] = field(default_factory=dict)
    """Of the cameras that are video streams."""
    info_frames: dict[str, str] = field(default_factory=dict)
    joints: dict[str, set[str]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Why a topic's first message was of no use."""

    @classmethod
    def of(cls, bag: BagFiles) -> Survey:
        survey = cls()
        for channel, count in bag.counts.items():
            if count and bag.readable(channel):
                survey.types[channel.topic] = ros2_type(channel.type)
                survey.counts[channel.topic] += count
        left = {
            topic: min(survey.counts[topic], _LOOKS)
            for topic, kind in survey.types.items()
            if kind in (*IMAGE_TYPES, INFO_TYPE, JOINTS_TYPE)
        }
        for record in bag.scan(set(left)) if left else ():
            topic = record.channel.topic
            if topic in left and ros2_type(record.channel.type) == survey.types[topic]:
                left[topic] -= 1
                try:
                    survey._note_recorded(topic, bag.decode(record))
                except BadMessage as error:
                    survey.faults.setdefault(topic, str(error))
                if not left[topic] or topic in survey.pictures or topic in survey.info_frames:
                    del left[topic]
            if not left:
                break
        return survey

    @property
    def unusable(self) -> dict[str, str]:
        """The faults of those topics on which no message was of any use."""
        usable = {*self.pictures, *self.info_frames, *self.joints}
        return {topic: fault for topic, fault in self.faults.items() if topic not in usable}

    def _note_recorded(self, topic: str, message: Message) -> None:
        """A video stream's first picture may be many packets away, so its size stays unknown."""
        if codec := images.codec(message):
            self.codecs[topic] = codec
            frame = standard.frame_name(message.header.frame_id)
            self.pictures[topic] = Picture(False, False, (), frame)
        else:
            self.note(topic, message)

    def note(self, topic: str, message: Message) -> None:
        """Take a picture, a CameraInfo or a JointState. Raises `BadMessage`."""
        frame = standard.frame_name(message.header.frame_id)
        if self.types[topic] == JOINTS_TYPE:
            if names := standard.joint_positions(message):
                self.joints.setdefault(topic, set()).update(names)
        elif self.types[topic] == INFO_TYPE:
            self.info_frames[topic] = frame
        else:
            images.check(message)
            name = images.encoding(message)
            if images.is_depth(message) or ("depth" in topic and name in ("mono16", "png")):
                self.pictures[topic] = Picture(True, True, images.depth(message).shape, frame)
            else:
                size = images.rgb(message).shape[:2]
                self.pictures[topic] = Picture(
                    False, name.startswith(("mono", "8UC1")), size, frame
                )
