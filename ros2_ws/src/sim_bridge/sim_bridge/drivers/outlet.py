"""A command topic, whose message package is imported only when a profile chooses it."""

from __future__ import annotations

from typing import Any

from roboretry_core.errors import RoboretryError
from roboretry_core.ros.endpoint import message_class
from sim_bridge.drivers.wiring import SOURCES


def vendor_class(type_name: str) -> Any:
    try:
        return message_class(type_name)
    except (ModuleNotFoundError, AttributeError) as error:
        how = SOURCES.get(type_name.partition("/")[0], "source your ROS install")
        raise RoboretryError(f"the ROS type {type_name} is not installed; {how}") from error


class Outlet:
    """Reliable, volatile and one deep: neither a restart nor a slow link replays old commands."""

    def __init__(self, node: Any, name: str, type_name: str) -> None:
        self._name, self._type_name, self._kind = name, type_name, vendor_class(type_name)
        self._node = node
        self._publisher = node.create_publisher(self._kind, name, 1)

    def publish(self, **fields: object) -> None:
        self._publisher.publish(self._kind(**fields))

    def missing(self) -> list[str]:
        """A recorder listens too, but moves nothing."""
        listeners = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        recorders = sum("rosbag2" in it.node_name for it in listeners)
        if self._publisher.get_subscription_count() > recorders:
            return []
        return [f"nothing listens for {self._type_name} on {self._name}"]
