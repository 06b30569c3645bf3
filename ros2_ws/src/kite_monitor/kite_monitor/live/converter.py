"""Converts each live message into the watcher's plain arguments. It aligns nothing.

No picture is decoded unless a signal asks for it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from kite_monitor.alarms import Watcher
from roboretry_core import topics
from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.messages import ours, standard
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.footage import NO_DEPTH, MessageFootage
from roboretry_core.messages.standard import NS, BadMessage, Message, frame_name
from roboretry_core.messages.timeline import DEPTH_SKEW
from roboretry_core.messages.transforms import Chain, Link, keep_newest
from roboretry_core.profile import Camera
from roboretry_core.sensing import Frame

_TOOL_PERIOD = NS // 60
"""Going through the /tf tree is dear, so a tool's pose is worked out at most this often."""
_DEPTHS = 32
_NOW = np.zeros(1, np.int64)


class MessageConverter:
    def __init__(self, watcher: Watcher, buffer: MessageBuffer) -> None:
        """`buffer` is given the same messages, and lends its cameras' calibration and its URDFs."""
        self._watcher, self._buffer, self._tools = watcher, buffer, buffer.tools
        self._profile = profile = buffer.profile
        self._labels = profile.joint_labels
        self._cameras = {camera.topic: name for name, camera in profile.cameras.items()}
        self._links: dict[str, Link] = {}
        """The newest pose of each frame."""
        self._tool_links: dict[str, Link] = {}
        """The same for each tool that /tf lacks, by the joints and a URDF."""
        self._angles: dict[str, float] = {}
        self._depths: dict[str, deque[Message]] = {}
        self._posed: dict[str, int] = {}
        self._start = 0
        self.view: Callable[[], Frame | None] | None = None
        """Decodes the main camera's newest frame."""

    def start(self, instruction: str, start: int) -> None:
        self._watcher.start(instruction)
        self._start, self.view = start, None
        self._posed.clear()
        self._depths.clear()

    def add_static(self, message: Message) -> None:
        """Take a message of /tf_static, which may come outside any attempt."""
        keep_newest(self._links, message)

    def add(self, topic: str, message: Message) -> None:
        """Take a sensor's message, an executed action or a chunk of the attempt."""
        role, stamp = self._buffer.topics.get(topic), ours.stamp_of(message)
        time_s, watcher = (stamp - self._start) / NS, self._watcher
        try:
            if role == "joints":
                positions = standard.joint_positions(message).items()
                labelled = {self._label(topic, it): at for it, at in positions}
                self._follow_joints(stamp, labelled)
                watcher.joints(time_s, labelled)
            elif role == "tf":
                self._move_tools(message)
            elif role == "depth":
                self._depths.setdefault(topic, deque(maxlen=_DEPTHS)).append(message)
            elif role == "colour":
                name = self._cameras[topic]
                camera = self._profile.cameras[name]
                load = partial(self._frame, camera, message, time_s, self._links | self._tool_links)
                watcher.frame(time_s, name, load)
                if name == next(iter(self._profile.cameras)):
                    self.view = partial(self._frame, Camera(topic=topic), message, time_s, {})
            elif role == "actions":
                for arm, action in ours.read_executed_action(message, self._profile).items():
                    if arm in self._profile.arms:
                        watcher.action(time_s, arm, action)
            elif topic == topics.ACTION_CHUNK:
                watcher.chunk(time_s, self._chunk(message), message.period_s)
        except (BadMessage, ValueError) as error:
            self._buffer.notes.say(f"{topic}: a message was not watched: {error}", ("watch", topic))

    def _label(self, topic: str, joint: str) -> str:
        return self._labels.get((topic, joint), joint)

    def _chunk(self, message: Message) -> Floats:
        actions = ours.read_action_chunk(message, self._profile)
        if list(message.arms) != list(self._profile.arms):
            raise ValueError(f"its arms are not {list(self._profile.arms)}")
        if not (len(actions) and message.period_s > 0 and np.isfinite(actions).all()):
            raise ValueError("it has no steps, no period, or values that are not numbers")
        return actions

    def _move_tools(self, message: Message) -> None:
        moved = {id(link): stamp for stamp, link in keep_newest(self._links, message)}
        for name, arm in self._profile.arms.items():
            if (chain := Chain.find(self._links, self._profile.base_frame, arm.tool_frame)) is None:
                continue
            stamps = [moved[id(it)] for it in chain.to_frame + chain.to_base if id(it) in moved]
            if stamps and abs(max(stamps) - self._posed.get(name, -NS)) >= _TOOL_PERIOD:
                stamp = self._posed[name] = max(stamps)
                self._watcher.tool((stamp - self._start) / NS, name, chain.pose)

    def _follow_joints(self, stamp: int, positions: Mapping[str, float]) -> None:
        for name, arm in self._profile.arms.items():
            if not (arm.urdf and arm.tool_frame):
                continue
            frame = frame_name(arm.tool_frame)
            if Chain.find(self._links, self._profile.base_frame, frame):
                self._tool_links.pop(frame, None)
                continue
            labels = [self._labels[arm.joint_topic, it] for it in arm.joints]
            heard = {it: positions[it] for it in labels if it in positions}
            self._angles |= heard
            due = heard and abs(stamp - self._posed.get(name, -NS)) >= _TOOL_PERIOD
            if due and self._angles.keys() >= set(labels) and (forward := self._tools.of(name)):
                poses = forward.poses(np.array([[self._angles[it] for it in labels]]))
                self._tool_links[frame] = Link(frame_name(self._profile.base_frame), None, poses)
                self._posed[name] = stamp
                self._watcher.tool((stamp - self._start) / NS, name, Pose.from_vector(poses[0]))

    def _frame(
        self, camera: Camera, colour: Message, time_s: float, links: Mapping[str, Link]
    ) -> Frame | None:
        def skew(depth: Message) -> int:
            return abs(ours.stamp_of(depth) - ours.stamp_of(colour))

        depth = min(self._depths.get(camera.depth_topic or "", ()), key=skew, default=None)
        paired = depth is not None and skew(depth) <= DEPTH_SKEW
        chain = Chain.to_camera(links, self._profile.base_frame, camera, colour.header.frame_id)
        footage = MessageFootage(
            camera,
            np.array([time_s]),
            np.array([0]),
            np.array([1 if paired else NO_DEPTH]),
            self._buffer.infos.get(camera.info_topic or ""),
            chain.at(_NOW) if chain else None,
            [colour, depth].__getitem__,
            self._buffer.notes,
        )
        try:
            return next(footage.read([0]))
        except InputError:
            return None  # The footage has noted why.
