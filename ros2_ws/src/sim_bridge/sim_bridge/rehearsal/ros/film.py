"""The rehearsal's cameras. They render on a thread of their own, so joints never wait for them."""

from __future__ import annotations

from array import array
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import cv2
import mujoco
import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import Message
from roboretry_core.profile import Camera
from roboretry_core.ros import writers
from roboretry_core.ros.writers import camera_info
from roboretry_core.sensing import Frame
from sim_bridge.cameras import Cameras
from sim_bridge.rehearsal.casting import Cast
from sim_bridge.scene import Scene

_DEPTH = 5


class Film:
    def __init__(self, node: Any, cast: Cast, scene: Scene, size: int) -> None:
        self._cast, self._scene, self._data = cast, scene, mujoco.MjData(scene.model)
        self._publishers = {}
        for name, camera in cast.profile.cameras.items():
            picture = CompressedImage if camera.topic.endswith("/compressed") else Image
            kinds = {
                camera.topic: picture,
                camera.depth_topic: Image,
                camera.info_topic: CameraInfo,
            }
            self._publishers[name] = {
                topic: node.create_publisher(kind, topic, _DEPTH)
                for topic, kind in kinds.items()
                if topic
            }
        self._thread = ThreadPoolExecutor(1)
        # An OpenGL context belongs to the thread that made it.
        self._cameras = [self._thread.submit(Cameras, scene.model, size).result()]
        self._shot: Future[None] = self._thread.submit(lambda: None)

    def ready(self, within_s: float = 0) -> bool:
        """Whether the last shot is out. Raises whatever spoilt it."""
        if not wait([self._shot], within_s).done:
            return False
        self._shot.result()
        return True

    def shoot(self, positions: Floats, stamp: int) -> None:
        """`positions` is the whole scene's."""
        self._shot = self._thread.submit(self._publish, positions.copy(), stamp)

    def close(self) -> None:
        self._thread.submit(self._cameras.clear)
        self._thread.shutdown()

    def _publish(self, positions: Floats, stamp: int) -> None:
        self._data.qpos[:] = positions
        mujoco.mj_fwdPosition(self._scene.model, self._data)
        frames: dict[str, Frame] = {}
        for name, view in self._cast.views.items():
            if view not in frames:
                frames[view] = self._cameras[0].capture(self._scene, self._data, view, 0.0)
            camera = self._cast.profile.cameras[name]
            for topic, message in _messages(camera, frames[view], name, stamp).items():
                if topic:
                    self._publishers[name][topic].publish(message)


def optical_frame(camera: str) -> str:
    return f"{camera}_optical"


def _messages(camera: Camera, frame: Frame, name: str, stamp: int) -> dict[str | None, Message]:
    assert frame.depth is not None
    assert frame.intrinsics is not None
    header = writers.header(stamp, optical_frame(name))
    colour = writers.image(header, frame.rgb, "rgb8")
    messages: dict[str | None, Message] = {camera.topic: colour}
    if camera.topic.endswith("/compressed"):
        _, jpeg = cv2.imencode(".jpg", frame.rgb[..., ::-1])
        messages[camera.topic] = CompressedImage(
            header=header, format="rgb8; jpeg compressed bgr8", data=array("B", jpeg.tobytes())
        )
    if camera.depth_topic:
        millimetres = np.rint(1000 * frame.depth).astype("<u2")
        messages[camera.depth_topic] = writers.image(header, millimetres, "16UC1")
    if camera.info_topic:
        messages[camera.info_topic] = camera_info(colour, frame.intrinsics)
    return messages
