"""Poses through the /tf tree. Times are nanoseconds, and poses are rows of `Pose.vector`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats, Ints
from roboretry_core.messages.standard import frame_name
from roboretry_core.profile import Camera
from roboretry_core.sensing import closest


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
    def find(cls, links: Mapping[str, Link], base: str, frame: str) -> Chain | None:
        above_frame, above_base = ancestors(links, frame), ancestors(links, base)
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
        base, mount = frame_name(base), camera.mount
        if mount is None:
            return cls.find(links, base, frame_name(frame)) if frame else None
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
