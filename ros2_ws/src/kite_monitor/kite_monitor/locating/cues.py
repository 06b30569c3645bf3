"""What may tell where a place is: an object's pose, a camera's picture, or nothing at all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import model_validator

from kite_monitor.locating import keypoints
from kite_monitor.locating.fitting import Sightings
from kite_monitor.locating.paths import RATE_HZ, Path
from kite_monitor.locating.scene import Scene
from kite_monitor.task.stored import Array
from roboretry_core.arrays import Floats, Ints
from roboretry_core.config import Section

_BASE = np.array([0, 0, 0, 0, 0, 0, 1.0])
_CANDIDATES = 192
_LOOKS, _LOOK_SAMPLES, _SLIDE = 3, RATE_HZ // 2, 6
_MOVES = 0.25
"""A camera moves if more of its picture changes than an arm would cover."""
_AFAR_M = 0.1
"""From nearer than this, where the tool is heading gives its place away, right or wrong."""


class Leg(NamedTuple):
    """One attempt's way to a place."""

    scene: Scene
    arm: str
    first: int
    last: int
    """Samples of the arm's path."""

    @property
    def path(self) -> Path:
        return self.scene.paths[self.arm]

    def passing(self, point: Floats) -> Leg:
        """Ending where it came nearest to a point, about then. A slide has no one place."""
        stride = int(np.searchsorted(self.path.strides, self.last))
        ends = np.clip([stride - _SLIDE, stride + _SLIDE], 0, len(self.path.strides) - 1)
        first, last = max(self.path.sample(ends[0]), self.first), self.path.sample(ends[1])
        gaps = np.linalg.norm(self.path.positions[first : max(last, first) + 1] - point, axis=1)
        return self._replace(last=first + int(gaps.argmin()))

    def looks(self, camera: str) -> tuple[Ints, Ints]:
        """The last few of a camera's frames from afar, half a second apart, and their samples."""
        positions = self.path.positions
        samples = np.rint(self.scene.cameras[camera].times * RATE_HZ).astype(int)
        samples = samples.clip(0, len(positions) - 1)
        afar = np.linalg.norm(positions[samples] - positions[self.last], axis=1) >= _AFAR_M
        usable = (afar | (samples == 0)) & (samples >= self.first) & (samples <= self.last)
        frames = np.flatnonzero(usable)
        spaced = np.unique(samples[frames] // _LOOK_SAMPLES, return_index=True)[1]
        frames = frames[spaced[-_LOOKS:]]
        return frames, samples[frames]


class Cue(Section):
    kind: Literal["same", "object", "turned object", "first picture", "approach"]
    """In turn: the place is the same in every scene; it moves with an object; it also turns with
    it; a camera's first picture shows it; a camera on the hand shows it on the way there."""
    name: str = ""
    """The object's or the camera's."""
    keypoints: Array | None

    @model_validator(mode="after")
    def _is_whole(self) -> Cue:
        if self.keypoints is not None and self.keypoints.shape[1:] != (keypoints.WIDTH,):
            raise ValueError(f"a keypoint has {keypoints.WIDTH} values")
        return self

    def __str__(self) -> str:
        if self.kind == "same":
            return "being the same in every scene"
        return self.name if self.keypoints is None else f"the camera {self.name}"

    def sight(self, leg: Leg) -> Sightings | None:
        """None if the attempt lacks what it takes."""
        if self.kind == "same":
            return Sightings.at(_BASE)
        if self.keypoints is None:
            if (pose := leg.scene.objects.get(self.name)) is None:
                return None
            turns = self.kind == "turned object"
            return Sightings.at(pose.vector if turns else np.append(pose.position, _BASE[3:]))
        if self.name not in leg.scene.cameras:
            return None
        if self.kind == "first picture":
            return Sightings(_BASE[None], *self._find(leg, [0]))
        frames, samples = leg.looks(self.name)
        if not len(frames):
            return None
        spots, unlike = self._find(leg, frames.tolist())
        origins = np.hstack([leg.path.positions[samples], leg.path.quaternions[samples]])
        # A pixel spans more of the table from higher up.
        height = np.broadcast_to(origins[:, 2, None, None], (*unlike.shape, 1))
        return Sightings(origins, np.dstack([spots, spots * height, height]), unlike)

    def _find(self, leg: Leg, frames: Sequence[int]) -> tuple[Floats, Floats]:
        assert self.keypoints is not None
        found = [keypoints.find(it, self.keypoints) for it in leg.scene.pictures(self.name, frames)]
        spots, unlike = map(np.array, zip(*found, strict=True))
        return spots, unlike


def opening_cues(scenes: Sequence[Scene]) -> Iterator[Cue]:
    """Those that serve any place, since they show the scene before the arms move."""
    yield Cue(kind="same", keypoints=None)
    for name in dict.fromkeys(name for scene in scenes for name in scene.objects):
        yield Cue(kind="object", name=name, keypoints=None)
        yield Cue(kind="turned object", name=name, keypoints=None)
    for camera in _cameras(scenes):
        pictures = [scene.pictures(camera, [0])[0] for scene in scenes]
        spots = keypoints.propose(pictures, _CANDIDATES)
        yield Cue(kind="first picture", name=camera, keypoints=spots)


def approach_cues(legs: Sequence[Leg]) -> Iterator[Cue]:
    """One for each camera that moves on the way to a place."""
    for camera in _cameras([it.scene for it in legs]):
        looks = [(it.scene, it.looks(camera)[0].tolist()) for it in legs]
        ways = [scene.pictures(camera, frames) for scene, frames in looks if frames]
        changes = [keypoints.changed_share(it[0], it[-1]) for it in ways if len(it) > 1]
        if changes and np.median(changes) > _MOVES:
            spots = keypoints.propose([it[-1] for it in ways], _CANDIDATES // 2)
            yield Cue(kind="approach", name=camera, keypoints=spots)


def _cameras(scenes: Sequence[Scene]) -> list[str]:
    return [name for name in scenes[0].cameras if all(name in it.cameras for it in scenes)]
