"""Listens to a robot's graph for the doctor. It subscribes, and publishes no command."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import closing
from time import time_ns
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from roboretry.doctor.sample import (
    MAX_PICTURES,
    SENSOR_TYPES,
    TEXT_TYPE,
    GraphSample,
    Peer,
    is_wanted,
)
from roboretry_core.messages.standard import message_class
from roboretry_core.recordings.storage.files import IMAGE_TYPES, INFO_TYPE
from roboretry_core.ros.endpoint import Endpoint
from roboretry_core.topics import TF_STATIC

_LOOK_S = 0.5
_QUEUE = 200
_LEAST_S = 2.0
"""Discovery is given this long, even if all that was asked for has come."""


class Listener:
    """Fills `sample` as its endpoint spins, from these topics or else from every sensor's."""

    def __init__(self, endpoint: Endpoint, topics: Collection[str] | None) -> None:
        self.sample = GraphSample(live=True)
        self._endpoint, self._topics = endpoint, topics
        self._subscriptions: dict[str, Any] = {}
        endpoint.node.create_timer(_LOOK_S, self._look)

    def _look(self) -> None:
        node, sample = self._endpoint.node, self.sample
        sample.services = dict(node.get_service_names_and_types())
        for topic, _ in node.get_topic_names_and_types():
            if listeners := self._peers(node.get_subscriptions_info_by_topic(topic)):
                sample.subscriptions[topic] = listeners
            if publishers := self._peers(node.get_publishers_info_by_topic(topic)):
                sample.offer(topic, publishers)
        for topic, kind in sample.survey.types.items():
            wanted = is_wanted(topic, kind) if self._topics is None else topic in self._topics
            if topic in self._subscriptions and sample.is_full(topic):
                node.destroy_subscription(self._subscriptions.pop(topic))
            elif wanted and topic not in self._subscriptions and not sample.is_full(topic):
                self._subscribe(topic, kind)

    def _subscribe(self, topic: str, kind: str) -> None:
        """The queue holds all that is wanted, lest a busy machine pass for a slow camera."""
        if kind not in (*SENSOR_TYPES, TEXT_TYPE):
            return
        publishers = self.sample.publishers[topic]
        qos = QoSProfile(depth=MAX_PICTURES if kind in IMAGE_TYPES else _QUEUE)
        if not all(it.reliable for it in publishers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        sent_once = kind in (INFO_TYPE, TEXT_TYPE) or topic.endswith(TF_STATIC)
        if sent_once and any(it.durable for it in publishers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._subscriptions[topic] = self._endpoint.node.create_subscription(
            message_class(kind), topic, lambda it: self.sample.add(topic, it, time_ns()), qos
        )

    def _peers(self, found: list[Any]) -> list[Peer]:
        own = self._endpoint.node.get_fully_qualified_name()
        peers = (
            Peer(
                f"{it.node_namespace.rstrip('/')}/{it.node_name}",
                it.topic_type,
                it.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                it.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for it in found
        )
        return [peer for peer in peers if peer.node != own]


def listen(
    topics: Collection[str] | None, limit_s: float, enough: Callable[[GraphSample], bool]
) -> GraphSample:
    """On the domain in ROS_DOMAIN_ID, until it has heard `enough` or the time is up."""
    with closing(Endpoint("doctor")) as endpoint:
        listener, due_s = Listener(endpoint, topics), _LEAST_S
        while endpoint.clock < limit_s:
            endpoint.spin()
            if endpoint.clock >= due_s:
                if enough(listener.sample):
                    break
                due_s = endpoint.clock + _LOOK_S
        return listener.sample
