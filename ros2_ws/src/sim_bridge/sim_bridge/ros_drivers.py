"""Publishes snapshots as a real robot's drivers would, in standard messages."""

from __future__ import annotations

from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from tf2_msgs.msg import TFMessage

from roboretry_core import topics
from roboretry_core.geometry import Pose
from roboretry_core.messages.roles import roles
from roboretry_core.messages.standard import Message
from roboretry_core.profile import Profile
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Endpoint, kept
from roboretry_core.sensing import Snapshot


class Drivers:
    def __init__(self, endpoint: Endpoint, profile: Profile) -> None:
        self._profile = profile
        types: dict[str | None, Any] = {topics.CLOCK: Clock, topics.TF: TFMessage}
        types |= {topic: JointState for topic, role in roles(profile).items() if role == "joints"}
        for camera in profile.cameras.values():
            types |= {camera.topic: Image, camera.depth_topic: Image, camera.info_topic: CameraInfo}
        self._publishers = {
            topic: endpoint.node.create_publisher(kind, topic, kept())
            for topic, kind in types.items()
            if topic
        }

    def publish(self, snapshot: Snapshot, stamp: int) -> None:
        """Every message gets the same stamp."""
        based = writers.header(stamp, self._profile.base_frame)
        messages: dict[str | None, Message] = {topics.CLOCK: Clock(clock=based.stamp)}
        poses: dict[str | None, Pose | None] = {}
        for name, arm in self._profile.arms.items():
            sources = dict.fromkeys(arm.joints, arm.joint_topic)
            if arm.gripper:
                sources[arm.gripper.joint] = arm.gripper.topic or arm.joint_topic
            for joint, source in sources.items():
                if source not in messages:
                    messages[source] = JointState(header=writers.header(stamp))
                messages[source].name.append(joint)
                messages[source].position.append(snapshot.joints[joint])
            poses[arm.tool_frame] = snapshot.arms[name].tool
        for name, camera in self._profile.cameras.items():
            frame, optical = snapshot.frames[name], writers.header(stamp, f"{name}_optical")
            poses[optical.frame_id] = frame.pose
            colour = messages[camera.topic] = writers.image(optical, frame.rgb, "rgb8")
            if frame.depth is not None:
                millimetres = np.rint(1000 * frame.depth).astype("<u2")
                messages[camera.depth_topic] = writers.image(optical, millimetres, "16UC1")
            if frame.intrinsics is not None:
                messages[camera.info_topic] = writers.camera_info(colour, frame.intrinsics)
        links = [
            writers.transform(based, child, pose) for child, pose in poses.items() if child and pose
        ]
        messages[topics.TF] = TFMessage(transforms=links)
        for topic, message in messages.items():
            if topic:
                self._publishers[topic].publish(message)
