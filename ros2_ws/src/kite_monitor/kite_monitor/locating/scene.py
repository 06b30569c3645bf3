"""An attempt as locating sees it: the tools' paths, pictures, and the objects that were placed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kite_monitor.locating.paths import Path
from kite_monitor.task.pictures import from_jpeg, shrink, to_jpeg
from kite_monitor.task.trajectory import Trajectory, camera_channel
from kite_monitor.tracking import RATE_HZ
from roboretry_core.arrays import Floats, Image
from roboretry_core.geometry import Pose
from roboretry_core.sensing import Episode, Footage, Frame


@dataclass(frozen=True, eq=False)
class Scene:
    paths: Mapping[str, Path]
    """Of the arms whose tool pose is known."""
    cameras: Mapping[str, Footage]
    objects: Mapping[str, Pose] = field(default_factory=dict)
    """Where each was before anything touched it, in the base frame. See `sources`."""

    @classmethod
    def of(cls, episode: Episode) -> Scene:
        """With no objects."""
        paths = {name: Path.of(arm, episode.duration_s) for name, arm in episode.arms.items()}
        return cls({name: it for name, it in paths.items() if it}, episode.cameras)

    def kept(self, trajectory: Trajectory) -> Scene:
        """With the pictures that the task model keeps, so that the recording may be closed."""
        rows = {name: trajectory.channels.get(camera_channel(name)) for name in self.cameras}
        jpegs = {name: _Jpegs(it.moments / RATE_HZ, it.jpegs) for name, it in rows.items() if it}
        return replace(self, cameras=jpegs)

    def pictures(self, camera: str, indices: Sequence[int]) -> list[Image]:
        """As the successes' were kept, since compression changes how a small thing looks."""
        footage = self.cameras[camera]
        pictures = [frame.rgb for frame in footage.read(indices)]
        if isinstance(footage, _Jpegs):
            return pictures
        return [from_jpeg(to_jpeg(shrink(it))) for it in pictures]


@dataclass(frozen=True, eq=False)
class _Jpegs:
    times: Floats
    jpegs: Sequence[bytes]

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        return (Frame(float(self.times[it]), from_jpeg(self.jpegs[it])) for it in indices)
