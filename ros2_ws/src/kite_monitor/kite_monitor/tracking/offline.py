"""Tracks a finished attempt, as its sensors would have shown it live."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

from kite_monitor.tracking.aligner import first_samples
from kite_monitor.tracking.moment import Chunk, Moment
from kite_monitor.tracking.streams import CAMERAS, joints_by_arm
from kite_monitor.tracking.tracker import SILENCE_S, Tracker
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import TOOL_DELTA, Arm, Camera, Gripper, Profile
from roboretry_core.sensing import ArmTrack, Episode, Footage, Frame, Series

_Call = tuple[float, Callable[[], list[Moment] | None]]


def profile_for(episode: Episode, profile: Profile | None) -> Profile:
    """The profile or, with none, one that names all that the episode has.

    There, a measured opening is one more joint, `ARM_opening`, which runs from 0 to 1.
    """
    if profile is not None:
        return profile
    tracks = episode.arms or ({"arm": ArmTrack()} if episode.joints else {})
    owners = {
        joint: next((arm for arm in tracks if arm.lower() in joint.lower()), next(iter(tracks)))
        for joint in episode.joints
    }
    arms = {
        name: Arm(
            joints=tuple(joint for joint, owner in owners.items() if owner == name),
            gripper=_measured_gripper(name, arm),
            tool_frame=f"{name}_tool" if arm.tool else None,
        )
        for name, arm in tracks.items()
    }
    cameras = {name: Camera(topic=name) for name in episode.cameras}
    return Profile(name="recorded", arms=arms, cameras=cameras)


def track(
    episode: Episode,
    profile: Profile | None = None,
    chunks: Sequence[Chunk] = (),
    silence_s: float = SILENCE_S,
) -> Iterator[Moment]:
    """The attempt's moments. The `last` has each camera's last picture.

    Nothing is decoded until a picture is asked for. Asked for in order, a camera's pictures come
    from one pass over its footage.
    """
    profile = profile_for(episode, profile)
    tracker = Tracker(profile, silence_s)
    passes = {name: _Pass(it) for name, it in episode.cameras.items() if name in profile.cameras}
    moments: deque[Moment] = deque()
    streams = _streams(tracker, episode, profile, chunks, passes)
    for _, call in heapq.merge(*streams, key=itemgetter(0)):
        moments.extend(call() or ())
    moments.extend(tracker.finish())
    if moments:
        moments.append(_as_last(moments.pop(), passes))
    for now in moments:
        for picture in now.loaders.values():
            assert isinstance(picture, _Picture)
            picture.source.expect(picture.index)
    while moments:  # A moment keeps its pictures, so none is kept here once it has been given.
        yield moments.popleft()


class _Pass:
    """Reads the frames that moments may ask for, in order, and no further than they do ask."""

    def __init__(self, footage: Footage) -> None:
        self.footage = footage
        self._ahead: deque[int] = deque()
        self._frames: Iterator[Frame] | None = None
        self._latest: tuple[int, Frame] | None = None

    def expect(self, index: int) -> None:
        if not self._ahead or index > self._ahead[-1]:
            self._ahead.append(index)

    def read(self, index: int) -> Frame:
        while self._ahead and self._ahead[0] <= index:
            if self._frames is None:
                self._ahead = deque(it for it in self._ahead if it >= index)
                self._frames = self.footage.read(list(self._ahead))
            self._latest = self._ahead.popleft(), next(self._frames)
        if self._latest and self._latest[0] == index:
            return self._latest[1]
        (frame,) = self.footage.read([index])
        return frame


@dataclass(frozen=True)
class _Picture:
    source: _Pass
    index: int

    def __call__(self) -> Frame:
        return self.source.read(self.index)


def _measured_gripper(name: str, arm: ArmTrack) -> Gripper | None:
    if arm.gripper is None:
        return None
    return Gripper(joint=f"{name}_opening", closed=0, open=1, calibrated=arm.gripper_calibrated)


def _as_last(now: Moment, passes: Mapping[str, _Pass]) -> Moment:
    loaders = {
        name: _Picture(source, len(source.footage.times) - 1)
        for name, source in passes.items()
        if (CAMERAS, name) not in now.silent_streams
    }
    return replace(now, loaders=loaders, last=True)


def _streams(
    tracker: Tracker,
    episode: Episode,
    profile: Profile,
    chunks: Sequence[Chunk],
    passes: Mapping[str, _Pass],
) -> Iterator[Iterator[_Call]]:
    def joint(name: str, time_s: float, position: Floats) -> list[Moment]:
        return tracker.joints(time_s, {name: float(position)})

    def tool(arm: str, time_s: float, vector: Floats) -> list[Moment]:
        return tracker.tool(time_s, arm, Pose.from_vector(vector))

    def action(arm: str, time_s: float, values: Floats) -> None:
        tracker.action(time_s, arm, values)

    def command(arm: str, time_s: float, opening: Floats) -> None:
        tracker.command(time_s, arm, float(opening))

    yield ((it.time_s, partial(tracker.chunk, *it)) for it in chunks)
    for name, arm in episode.arms.items():
        executed = arm.actions if profile.action_space == TOOL_DELTA else arm.joint_actions
        if executed:
            yield _calls(executed, partial(action, name))
        elif arm.gripper_commands:
            yield _calls(arm.gripper_commands, partial(command, name))
        if arm.tool:
            yield _calls(_thinned(arm.tool), partial(tool, name))
    for name, series in _joints(episode, profile).items():
        yield _calls(_thinned(series), partial(joint, name))
    for name, source in passes.items():
        yield _pictures(tracker, name, source)


def _joints(episode: Episode, profile: Profile) -> dict[str, Series]:
    """The episode's own, and the joint of each gripper of which it has only the opening."""
    joints, labels = dict(episode.joints), joints_by_arm(profile)
    for name, arm in profile.arms.items():
        opening = episode.arms.get(name, ArmTrack()).gripper
        if (gripper := arm.gripper) and opening:
            positions = gripper.closed + opening.values * (gripper.open - gripper.closed)
            joints.setdefault(labels[name][-1], Series(opening.times, positions))
    return joints


def _thinned(series: Series) -> Series:
    rows = first_samples(series.times)
    return Series(series.times[rows], series.values[rows])


def _calls(series: Series, feed: Callable[[float, Floats], list[Moment] | None]) -> Iterator[_Call]:
    for time_s, value in zip(series.times.tolist(), series.values, strict=True):
        yield time_s, partial(feed, time_s, value)


def _pictures(tracker: Tracker, camera: str, source: _Pass) -> Iterator[_Call]:
    for index, time_s in enumerate(source.footage.times.tolist()):
        yield time_s, partial(tracker.frame, time_s, camera, _Picture(source, index))
