"""A real robot's sensors, as the manager needs them: on one clock, and thinned for the bag."""

from __future__ import annotations

import math
import time

from roboretry_msgs.msg import BridgeState, SafetyState
from sensor_msgs.msg import Image

from roboretry.manager.opening import overlay
from roboretry.manager.recorder import Recorder
from roboretry_core import arrays, topics
from roboretry_core.messages import images
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.roles import roles
from roboretry_core.messages.standard import NS, BadMessage, Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept
from roboretry_core.ros.sensors import FreshSensors
from robot_bridge.config import RobotConfig, SafetyConfig

_SKEW = 2 * NS
"""A stamp further than this from the joints' is on another clock."""
_OVERLAY_S = 0.3
_PICTURES = ("colour", "depth")


class RobotSensors:
    """Times are nanoseconds on the first arm's joints. Only attempts are recorded."""

    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self.config, self.profile = given.settings.section("robot", RobotConfig), given.profile
        self.safety = given.settings.section("safety", SafetyConfig)
        self._roles = {
            topic: role for topic, role in roles(self.profile).items() if role != "actions"
        }
        self._clock_topic = next(iter(self.profile.arms.values())).joint_topic
        self.main_topic = next(iter(self.profile.cameras.values())).topic
        self.now = 0
        self.until: float = 0
        """Nothing later is recorded."""
        self.opening: arrays.Image | None = None
        """While there is one, the main view is published with it laid over."""
        self._recorder: Recorder | None = None
        self._latest: dict[str, tuple[int, Message]] = {}
        self._timeless: dict[tuple[str, ...], Message] = {}
        self._buckets: dict[str, int] = {}
        node = endpoint.node
        self._overlays = node.create_publisher(Image, topics.RESET_OVERLAY, kept(1))
        node.create_timer(_OVERLAY_S, self._show)
        node.create_subscription(SafetyState, topics.SAFETY, self._on_safety, kept(1))
        self.stopped_attempt = ""
        """The last one that a stop cut short."""
        node.create_subscription(BridgeState, topics.BRIDGE, self._on_bridge, kept(1))
        FreshSensors(endpoint, self._roles, self._hear)

    def record(self, recorder: Recorder, start: int) -> None:
        """From now on, beginning with what was sent only once."""
        self._recorder, self.until = recorder, math.inf
        self._buckets.clear()
        for (topic, *_), message in self._timeless.items():
            recorder.write(topic, message, start)

    def silent(self, since: int) -> str:
        """The cameras and joints that have sent nothing since then, and absent calibrations."""
        return ", ".join(
            topic
            for topic, role in self._roles.items()
            if (role == "info" and (topic,) not in self._timeless)
            or (role in (*_PICTURES, "joints") and self._latest.get(topic, (-1,))[0] < since)
        )

    def view(self, since: int = 0) -> tuple[int, arrays.Image] | None:
        """The main camera's newest frame and its stamp, if it is no older and can be read."""
        stamp, message = self._latest.get(self.main_topic, (-1, None))
        try:
            return (stamp, images.rgb(message)) if stamp >= since else None
        except BadMessage:
            return None

    def _on_safety(self, message: Message) -> None:
        self._timeless[topics.SAFETY,] = message
        self._write(topics.SAFETY, message, self.now)

    def _on_bridge(self, message: Message) -> None:
        self.stopped_attempt = message.stopped_attempt

    def _hear(self, topic: str, message: Message) -> None:
        role, stamp = self._roles[topic], stamp_of(message)
        if topic == self._clock_topic:
            self.now = stamp or time.time_ns()
        if role in ("info", "tf_static"):
            frames = [it.child_frame_id for it in getattr(message, "transforms", ())]
            known = (topic, *frames) in self._timeless
            self._timeless[(topic, *frames)] = message
            if not known:
                self._write(topic, message, self.now)
            return
        stamp = stamp if abs(stamp - self.now) <= _SKEW else self.now
        self._latest[topic] = stamp, message
        if role in _PICTURES:
            bucket = int(stamp * self.config.record_hz // NS)
            if self._buckets.get(topic) == bucket:
                return
            self._buckets[topic] = bucket
        self._write(topic, message, stamp)

    def _write(self, topic: str, message: Message, stamp: int) -> None:
        if self._recorder and stamp <= self.until:
            self._recorder.write(topic, message, stamp)

    def _show(self) -> None:
        if self.opening is not None and (seen := self.view()):
            blended = overlay(self.opening, seen[1])
            self._overlays.publish(writers.image(writers.header(self.now), blended, "rgb8"))
