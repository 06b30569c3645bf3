"""Puts tool poses on /tf, for arms whose tool frame no robot_state_publisher knows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tf2_msgs.msg import TFMessage

from roboretry_core import topics
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import HISTORY, Endpoint
from roboretry_core.ros.writers import transform
from robot_bridge.joints import Joints

if TYPE_CHECKING:
    from roboretry_core.kinematics.inverse import Kinematics

_SPACING = NS // 120


class ToolBroadcaster:
    def __init__(
        self,
        endpoint: Endpoint,
        profile: Profile,
        joints: Joints,
        kinematics: Mapping[str, Kinematics | None],
    ) -> None:
        self._profile, self._joints = profile, joints
        self._arms = {
            name: (arm.tool_frame or "", model)
            for name, arm in profile.arms.items()
            if arm.broadcasts_tool and (model := kinematics[name])
        }
        self._stamps = dict.fromkeys(self._arms, 0)
        if self._arms:
            self._publisher = endpoint.node.create_publisher(TFMessage, topics.TF, HISTORY)

    def publish(self) -> None:
        """Of each arm with new joints, stamped as those are."""
        links = []
        for name, (frame, model) in self._arms.items():
            if abs((stamp := self._joints.stamp(name)) - self._stamps[name]) >= _SPACING:
                self._stamps[name] = stamp
                based = writers.header(stamp, self._profile.base_frame)
                links.append(transform(based, frame, model.forward(self._joints.measured(name))))
        if links:
            self._publisher.publish(TFMessage(transforms=links))
