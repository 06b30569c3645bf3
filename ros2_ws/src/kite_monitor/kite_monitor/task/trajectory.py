"""An attempt as the task model sees it: the state at each moment, and pictures at some."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kite_monitor.task.body import CLOSED, OPENING, Body, Column
from kite_monitor.task.objects import Objects
from kite_monitor.task.pictures import PLAIN, Encoder, from_jpeg, open_encoder, shrink, to_jpeg
from kite_monitor.tracking import Moment, profile_for, track
from roboretry_core.arrays import Floats, Ints
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

STATE = "state"
"""The name of the channel that is not a camera."""
_SETTLES = 3
"""Moments from the middle of a stroke until a hand has closed."""


class MomentFeatures(NamedTuple):
    """One moment."""

    vectors: dict[str, Floats]
    """By channel, of those that have something new."""
    jpegs: dict[str, bytes]


def camera_channel(camera: str) -> str:
    return f"camera {camera}"


class Describer:
    """Is shown an attempt's moments in order."""

    def __init__(
        self,
        profile: Profile,
        instruction: str,
        cameras: Mapping[str, tuple[str, Encoder]] | None = None,
    ) -> None:
        """`cameras` gives the channel and the encoder of each camera that a model looks at.

        With none, it describes an attempt to learn from: by every camera, keeping the pictures.
        """
        self._body, self._objects = Body(profile), Objects(profile, instruction)
        self.columns = self._body.columns + (self._objects.columns if profile.arms else ())
        self._keeps = cameras is None
        if cameras is None:
            cameras = {name: (camera_channel(name), PLAIN) for name in profile.cameras}
        self._cameras = {name: (it, open_encoder(how)) for name, (it, how) in cameras.items()}

    def describe(self, now: Moment) -> MomentFeatures:
        described = MomentFeatures({}, {})
        if self.columns and (state := self._body.read(now)) is not None:
            described.vectors[STATE] = np.concatenate([state, self._objects.read(now)])
        for camera, (channel, encode) in self._cameras.items() if now.looking else ():
            if frame := now.frame(camera):
                small = shrink(frame.rgb)
                described.vectors[channel] = encode(small)
                if self._keeps:
                    described.jpegs[channel] = to_jpeg(small)
        return described


class Rows(NamedTuple):
    """One channel over an attempt."""

    moments: Ints
    vectors: Floats
    jpegs: Sequence[bytes] = ()

    def latest(self, moments: Ints) -> Ints:
        """The row that stands at each of these moments."""
        return np.maximum(np.searchsorted(self.moments, moments, "right") - 1, 0)


@dataclass(frozen=True, eq=False)
class Trajectory:
    length: int
    """In moments."""
    columns: tuple[Column, ...]
    channels: Mapping[str, Rows]

    @classmethod
    def of(cls, columns: tuple[Column, ...], moments: Sequence[MomentFeatures]) -> Trajectory:
        channels = {}
        for name in dict.fromkeys(name for it in moments for name in it.vectors):
            indices = [index for index, it in enumerate(moments) if name in it.vectors]
            vectors = np.array([moments[index].vectors[name] for index in indices], np.float32)
            jpegs = [jpeg for it in moments if (jpeg := it.jpegs.get(name))]
            channels[name] = Rows(np.array(indices), vectors, jpegs)
        return cls(len(moments), columns, channels)

    @property
    def layout(self) -> tuple[object, ...]:
        """Trajectories of one layout can be learned from together."""
        return self.columns, sorted(self.channels)

    def hands(self, kind: str) -> dict[str, Floats]:
        """By arm, its column of this kind in each row of the state, with hindsight."""
        state = self.channels[STATE].vectors
        found = {it.arm: state[:, at] for at, it in enumerate(self.columns) if it.kind == kind}
        if kind == CLOSED:
            return {arm: _backdated(found[arm], it) for arm, it in self.hands(OPENING).items()}
        return found

    def encoded(self, channel: str, encoder: Encoder) -> Trajectory:
        """With one camera's pictures described by another encoder."""
        rows, encode = self.channels[channel], open_encoder(encoder)
        vectors = np.array([encode(from_jpeg(it)) for it in rows.jpegs])
        return replace(self, channels={**self.channels, channel: rows._replace(vectors=vectors)})


def _backdated(closed: Floats, opening: Floats) -> Floats:
    """A hand is read as closed only once its fingers rest, which a lift can put off for long."""
    result, since = closed.copy(), 0
    for edge in (np.flatnonzero(np.diff(closed) > 0) + 1).tolist():
        stroke = opening[since:edge]
        wide = np.flatnonzero(stroke >= (stroke.max() + opening[edge]) / 2)
        result[since + wide.max(initial=0) + _SETTLES : edge], since = 1, edge
    return result


def trajectory_of(episode: Episode, profile: Profile | None = None) -> Trajectory:
    profile = profile_for(episode, profile)
    describer = Describer(profile, episode.instruction)
    return Trajectory.of(
        describer.columns, [describer.describe(it) for it in track(episode, profile)]
    )
