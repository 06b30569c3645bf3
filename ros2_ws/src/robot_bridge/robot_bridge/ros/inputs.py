"""What the bridge takes from the robot's own drivers: joints, and descriptions."""

from __future__ import annotations

import time
from functools import partial

from std_msgs.msg import String

from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import BadMessage, Message, joint_positions, nanoseconds
from roboretry_core.profile import Profile
from roboretry_core.ros.endpoint import Endpoint, kept
from roboretry_core.ros.sensors import FreshSensors
from robot_bridge.joints import Joints

_HINT_S = 5.0


class Inputs:
    def __init__(self, endpoint: Endpoint, profile: Profile) -> None:
        self._endpoint, self._profile = endpoint, profile
        self.joints = Joints(profile, time.monotonic)
        self.descriptions: dict[str, str] = {}
        """URDFs by topic."""
        self._warned: set[str] = set()
        self._described = {
            arm.urdf.topic for arm in profile.arms.values() if arm.urdf and arm.urdf.topic
        }
        for topic in self._described:
            endpoint.node.create_subscription(String, topic, partial(self._on_urdf, topic), kept(1))
        FreshSensors(endpoint, self.joints.topics, self._on_joints)

    def wait(self, limit_s: float) -> None:
        """Until every joint and description has come."""
        endpoint, began = self._endpoint, self._endpoint.clock
        while missing := self._missing():
            if endpoint.clock - began > limit_s:
                raise RoboretryError(
                    f"waited {limit_s:g} s in vain for {missing}; "
                    "`roboretry doctor` with this profile tells why"
                )
            if endpoint.clock - began > max(_HINT_S, limit_s / 4):
                self._warn_once("waiting", f"waiting for {missing}")
            endpoint.spin()

    def _missing(self) -> str:
        urdfs = (f"a URDF on {it}" for it in sorted(self._described - self.descriptions.keys()))
        return "; ".join(filter(None, [self.joints.missing(), *urdfs]))

    def _on_urdf(self, topic: str, message: Message) -> None:
        self.descriptions[topic] = message.data

    def _on_joints(self, topic: str, message: Message) -> None:
        if not (stamp := nanoseconds(message.header.stamp)):
            self._warn_once("stamps", f"{topic} has no stamps, so receive time is used")
        try:
            self.joints.add(topic, joint_positions(message), stamp or time.time_ns())
        except BadMessage as error:
            self._warn_once(topic, f"{topic}: a message was dropped: {error}")

    def _warn_once(self, key: str, text: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            self._endpoint.warn(text)
