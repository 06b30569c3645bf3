"""Poses through the /tf tree. Times are nanoseconds, and poses are rows of `Pose.vector`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats, Ints
from roboretry_core.geometry import Pose
from roboretry_core.messages.standard import Message, frame_name, transforms
from roboretry_core.profile import Camera
from roboretry_core.sensing import closest

_MAX_FRAMES = 4096


class Link(NamedTuple):
    """A frame in its parent."""

    parent: str
    times: Ints | None
    """None for a static link, whose one pose holds for all time."""
    poses: Floats


class Chain(NamedTuple):
    """The links from a frame, and from the base, up to the first ancestor that they share."""

    to_frame: list[Link]
    to_base: list[Link]

    @classmethod
    def find(cls, links: Mapping[str, Link], base: str, frame: str | None) -> Chain | None:
        """None if no frame is named, or none that is joined to the base."""
        if not frame:
            return None
        above_frame, above_base = (ancestors(links, frame_name(it)) for it in (frame, base))
        shared = next((name for name in above_frame if name in above_base), None)
        if shared is None:
            return None
        return cls(
            [links[name] for name in above_frame[: above_frame.index(shared)]],
            [links[name] for name in above_base[: above_base.index(shared)]],
        )

    @classmethod
    def to_camera(
        cls, links: Mapping[str, Link], base: str, camera: Camera, frame: str | None
    ) -> Chain | None:
        """By the profile's mount, or else by `frame`, which is the one that its images name."""
        if (mount := camera.mount) is None:
            return cls.find(links, base, frame)
        parent = frame_name(mount.parent or base)
        if (above := cls.find(links, base, parent)) is None:
            return None
        return cls([Link(parent, None, mount.pose.vector[None]), *above.to_frame], above.to_base)

    @property
    def clocks(self) -> list[Ints]:
        """The sample times of each link that moves."""
        return [link.times for link in self.to_frame + self.to_base if link.times is not None]

    def at(self, times: Ints) -> Floats:
        """[n, 7] in the base, from each link's nearest sample. A lone link keeps every bit."""
        if len(self.to_frame) == 1 and not self.to_base:
            return _sample(self.to_frame[0], times)
        position, rotation = _compose(self.to_frame, times)
        origin, axes = _compose(self.to_base, times)
        back = axes.inv()
        return np.hstack([back.apply(position - origin), (back * rotation).as_quat()])

    @property
    def pose(self) -> Pose:
        """Of a chain whose links each hold one pose."""
        return Pose.from_vector(self.at(np.zeros(1, np.int64))[0])


def keep_newest(links: dict[str, Link], message: Message) -> list[tuple[int, Link]]:
    """Put a TFMessage's poses in the place of older ones. Gives each new link with its stamp."""
    moved = []
    for stamp, parent, child, pose in transforms(message):
        if child in links or len(links) < _MAX_FRAMES:
            links[child] = Link(parent, None, np.array([pose]))
            moved.append((stamp, links[child]))
    return moved


def ancestors(links: Mapping[str, Link], frame: str) -> list[str]:
    names = [frame]
    while names[-1] in links and links[names[-1]].parent not in names:
        names.append(links[names[-1]].parent)
    return names


def _sample(link: Link, times: Ints) -> Floats:
    rows = np.zeros(len(times), int) if link.times is None else closest(link.times, times)
    return link.poses[rows]


def _compose(links: list[Link], times: Ints) -> tuple[Floats, Rotation]:
    position, rotation = np.zeros((len(times), 3)), Rotation.identity(len(times))
    for link in links:
        poses = _sample(link, times)
        turn = Rotation.from_quat(poses[:, 3:])
        position, rotation = turn.apply(position) + poses[:, :3], turn * rotation
    return position, rotation
