"""Subscriptions to sensors, whose type and QoS are whatever their drivers chose."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from roboretry_core.messages.standard import Message, message_class
from roboretry_core.ros.endpoint import Endpoint
from roboretry_core.topics import TF_STATIC

SENSOR_TYPES = (
    "rosgraph_msgs/msg/Clock",
    "sensor_msgs/msg/CameraInfo",
    "sensor_msgs/msg/CompressedImage",
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/JointState",
    "tf2_msgs/msg/TFMessage",
)
_QUEUE = 200
_PICTURE_QUEUE = 8
"""In real time. DDS overwrites the oldest frame of a full queue, which costs us nothing."""


class Sensors:
    """Subscribes to each topic once it has a publisher, asking the most that all of them offer."""

    def __init__(
        self, endpoint: Endpoint, topics: Iterable[str], callback: Callable[[str, Message], None]
    ) -> None:
        self._node, self._topics, self._callback = endpoint.node, tuple(topics), callback
        self._subscribed: dict[str, tuple[tuple[bool, bool], Any]] = {}
        self._node.create_timer(0.5, self._match)

    def _match(self) -> None:
        for topic in self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            publishers = [it for it in publishers if it.topic_type in SENSOR_TYPES]
            if not publishers:
                continue
            offers = [publisher.qos_profile for publisher in publishers]
            reliable = all(it.reliability == ReliabilityPolicy.RELIABLE for it in offers)
            durable = all(it.durability == DurabilityPolicy.TRANSIENT_LOCAL for it in offers)
            if topic in self._subscribed:
                (was_reliable, was_durable), subscription = self._subscribed[topic]
                if reliable >= was_reliable and durable >= was_durable:
                    continue
                self._node.destroy_subscription(subscription)
            qos = QoSProfile(depth=_QUEUE)
            if not reliable:
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if durable:  # A publisher that keeps its past means every message to arrive.
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
                qos.history = HistoryPolicy.KEEP_ALL
            subscription = self._subscribe(topic, message_class(publishers[0].topic_type), qos)
            self._subscribed[topic] = (reliable, durable), subscription

    def _subscribe(self, topic: str, kind: Any, qos: Any) -> Any:
        return self._node.create_subscription(kind, topic, partial(self._callback, topic), qos)


class FreshSensors(Sensors):
    """For real time: what is not taken in time is shed, old frames before anything else."""

    def __init__(
        self, endpoint: Endpoint, topics: Iterable[str], callback: Callable[[str, Message], None]
    ) -> None:
        super().__init__(endpoint, topics, callback)
        self.taken: Counter[str] = Counter()
        self.shed: Counter[str] = Counter()
        """Frames by topic, told from the gaps in their publisher's numbering."""
        self._numbers: dict[str, int] = {}

    def _subscribe(self, topic: str, kind: Any, qos: Any) -> Any:
        hear: Callable[..., None] = partial(self._drain, topic)
        if topic != TF_STATIC and kind.__name__ != "CameraInfo":  # These may be sent only once.
            qos.durability, qos.history = DurabilityPolicy.VOLATILE, HistoryPolicy.KEEP_LAST
        if kind.__name__.endswith("Image"):
            qos.depth, hear = _PICTURE_QUEUE, partial(self._count, topic)
            if not hasattr(Subscription, "CallbackType"):  # Humble's rclpy tells no numbers.
                hear = partial(hear, about={})
        return self._node.create_subscription(kind, topic, hear, qos)

    def _count(self, topic: str, message: Message, about: Mapping[str, Any]) -> None:
        if number := about.get("publication_sequence_number"):
            self.shed[topic] += max(number - self._numbers.get(topic, number) - 1, 0)
            self._numbers[topic] = number
        self.taken[topic] += 1
        self._callback(topic, message)

    def _drain(self, topic: str, message: Message) -> None:
        """The executor takes one message a topic in turn, so joints would queue behind frames."""
        subscription = self._subscribed[topic][1]
        messages = [message]
        with subscription.handle:
            while len(messages) < _QUEUE and (
                taken := subscription.handle.take_message(subscription.msg_type, False)
            ):
                messages.append(taken[0])
        self.taken[topic] += len(messages)
        for each in messages:
            self._callback(topic, each)
