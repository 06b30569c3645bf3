"""A command topic, whose message package is imported only when a profile chooses it."""

from __future__ import annotations

from typing import Any

from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import message_class
from robot_bridge.drivers.base import Wire


def how_to_get(package: str) -> str:
    debian = f"ros-$ROS_DISTRO-{package.replace('_', '-')}"
    return f"install {debian}, or source the workspace that runs your robot"


def vendor_class(type_name: str) -> Any:
    try:
        return message_class(type_name)
    except (ModuleNotFoundError, AttributeError) as error:
        how = how_to_get(type_name.partition("/")[0])
        raise RoboretryError(f"the ROS type {type_name} is not installed; {how}") from error


class Outlet:
    """Reliable, volatile and one deep: neither a restart nor a slow link replays old commands."""

    def __init__(self, node: Any, wire: Wire) -> None:
        self._node, self._wire = node, wire
        self._open(wire.type)

    def publish(self, **fields: object) -> None:
        self._publisher.publish(self._publisher.msg_type(**fields))

    def missing(self) -> list[str]:
        """It changes to the type that the driver takes. A recorder listens, but moves nothing."""
        listeners = self._node.get_subscriptions_info_by_topic(self._wire.name)
        taken = {it.topic_type for it in listeners if "rosbag2" not in it.node_name}
        wanted = next((it for it in self._wire.types if it in taken), None)
        if wanted and wanted != self._type_name:
            self._node.destroy_publisher(self._publisher)
            self._open(wanted)
        fitting = (it for it in listeners if it.topic_type == self._type_name)
        recorders = sum("rosbag2" in it.node_name for it in fitting)
        if self._publisher.get_subscription_count() > recorders:
            return []
        return [f"nothing listens for {' or '.join(self._wire.types)} on {self._wire.name}"]

    def _open(self, type_name: str) -> None:
        self._type_name, kind = type_name, vendor_class(type_name)
        self._publisher = self._node.create_publisher(kind, self._wire.name, 1)
