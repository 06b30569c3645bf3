"""Subscriptions to sensors, whose type and QoS are whatever their drivers chose."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from roboretry_core.messages.standard import Message
from roboretry_core.ros.endpoint import Endpoint, message_class

SENSOR_TYPES = (
    "rosgraph_msgs/msg/Clock",
    "sensor_msgs/msg/CameraInfo",
    "sensor_msgs/msg/CompressedImage",
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/JointState",
    "tf2_msgs/msg/TFMessage",
)
_QUEUE = 200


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
            subscription = self._node.create_subscription(
                message_class(publishers[0].topic_type), topic, partial(self._callback, topic), qos
            )
            self._subscribed[topic] = (reliable, durable), subscription
