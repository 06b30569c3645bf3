"""What a robot_state_publisher and a calibration would say: /tf, and the URDF."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from roboretry_core import topics
from roboretry_core.geometry import Pose
from roboretry_core.kinematics.urdf import read_urdf
from roboretry_core.profile import load_profile
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import kept
from roboretry_core.ros.writers import transform
from sim_bridge.rehearsal.casting import Cast
from sim_bridge.rehearsal.chains import HAND_M
from sim_bridge.rehearsal.ros.film import optical_frame
from sim_bridge.scene import MOUNTS

_HAND_IN_TOOL = Pose.from_matrix(np.array([0, 0, -HAND_M]), np.eye(3))


class Frames:
    """Cameras are where their calibration says, which is a little off, as in `roboretry sim`."""

    def __init__(self, node: Any, cast: Cast, stamp: int) -> None:
        self._node, self._profile = node, cast.profile
        self._tf = node.create_publisher(TFMessage, topics.TF, 100)
        self._latch(topics.TF_STATIC, TFMessage(transforms=self._cameras(cast, stamp)))
        arms = self._profile.arms.values()
        files = {arm.urdf.file for arm in arms if arm.urdf and arm.urdf.file}
        if len(files) == 1:
            self._latch("/robot_description", String(data=_text(*files)))
        ours = load_profile("ros2_control").arms["left"].urdf
        for topic in {arm.urdf.topic for arm in arms if arm.urdf and arm.urdf.topic}:
            assert ours is not None  # `cast` takes a topic only for the simulator's own arms.
            self._latch(topic, String(data=_text(ours.file)))

    def publish(self, tools: Mapping[str, Pose], stamp: int) -> None:
        """`tools` by arm. A tool frame that is no link of the URDF is the bridge's to publish."""
        header, arms = writers.header(stamp, self._profile.base_frame), self._profile.arms
        links = [
            transform(header, frame, pose)
            for name, pose in tools.items()
            if (frame := arms[name].tool_frame) and not arms[name].broadcasts_tool
        ]
        if links:
            self._tf.publish(TFMessage(transforms=links))

    def _cameras(self, cast: Cast, stamp: int) -> list[Any]:
        parents: dict[str, str | None] = {"world": self._profile.base_frame}
        for name, part in cast.arms.items():
            parents[f"{part.place}/hand"] = self._profile.arms[name].tool_frame
        links = []
        for name, view in cast.views.items():
            mount = MOUNTS[view]
            pose = mount.pose if mount.body == "world" else _HAND_IN_TOOL @ mount.pose
            if parent := parents[mount.body]:
                links.append(transform(writers.header(stamp, parent), optical_frame(name), pose))
        return links

    def _latch(self, topic: str, message: Any) -> None:
        self._node.create_publisher(type(message), topic, kept(1)).publish(message)


def _text(file: Any) -> str:
    return read_urdf(file).decode(errors="replace")
