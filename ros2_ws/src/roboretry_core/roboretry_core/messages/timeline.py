"""What a `MessageBuffer` holds, on one unbroken clock, to cut snapshots and episodes from.

Times are nanoseconds.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats, Ints
from roboretry_core.geometry import Pose
from roboretry_core.kinematics import Tools
from roboretry_core.messages.footage import NO_DEPTH, MessageFootage
from roboretry_core.messages.joints import is_finger, unwrapped
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.standard import NS, Message, frame_name
from roboretry_core.messages.transforms import Chain, Link
from roboretry_core.profile import TOOL_DELTA, Arm, Camera, Profile
from roboretry_core.profile.robot import qualified
from roboretry_core.sensing import ArmState, ArmTrack, Episode, Series, Snapshot, closest

_SILENCE_S = 2.0
DEPTH_SKEW = NS // 20
"""How far a depth image may be from its colour frame."""


class Track(NamedTuple):
    times: Ints
    values: Floats | Ints

    def rows(self, start: int, end: int) -> slice:
        """Both ends are included."""
        return slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))

    def series(self, start: int, end: int) -> Series | None:
        rows = self.rows(start, end)
        times = (self.times[rows] - start) / NS
        return Series(times, np.array(self.values[rows], float)) if len(times) else None


NOTHING = Track(np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Timeline:
    profile: Profile
    pictures: Mapping[str, Track]
    """Addresses for `fetch`, by topic."""
    joints: Mapping[tuple[str, str], Track]
    """Positions by topic and name."""
    links: Mapping[str, Link]
    actions: Mapping[str, Track]
    """As executed, by arm."""
    infos: Mapping[str, Message]
    frame_ids: Mapping[str, str]
    fetch: Callable[[int], Message]
    notes: Notes
    addresses: range
    """Of the messages that arrived while this clock ran."""

    @cached_property
    def named_joints(self) -> dict[str, Track]:
        """A name that two topics share, here or in the profile, gets its topic's namespace."""
        labels = self.profile.joint_labels
        shared = {name for (_, name), label in labels.items() if label != name}
        shared |= {name for name, uses in Counter(it for _, it in self.joints).items() if uses > 1}
        named = {
            qualified(topic, name) if name in shared else name: track
            for (topic, name), track in self.joints.items()
        }
        return {name: named[name] for name in (*labels.values(), *sorted(named)) if name in named}

    def joint(self, topic: str, name: str) -> Track:
        """From this topic, or else from the only one that has the name. Never another arm's."""
        return self.joints.get((topic, name)) or self.named_joints.get(name, NOTHING)

    def with_tools(self, tools: Tools) -> Timeline:
        """With a link from the base to each tool that /tf lacks, by the joints and a URDF."""
        links = dict(self.links)
        for name, arm in self.profile.arms.items():
            if not (arm.urdf and arm.tool_frame) or self._chain(arm.tool_frame):
                continue
            joints = [self.joint(arm.joint_topic, it) for it in arm.joints]
            if all(len(it.times) for it in joints) and (kinematics := tools.of(name)):
                times = min((it.times for it in joints), key=lambda times: times[-1])
                angles = np.column_stack([it.values[closest(it.times, times)] for it in joints])
                base = frame_name(self.profile.base_frame)
                links[frame_name(arm.tool_frame)] = Link(
                    base, times, kinematics.poses(angles.astype(float))
                )
        return replace(self, links=links)

    def missing(self, start: int, end: int, *, optional: bool = False) -> list[str]:
        """The profile's topics, joints and frames that have no sample in this time.

        The tool poses of a robot that acts in joint space are `optional`.
        """

        def silent(times: Ints) -> bool:
            return bool(times.searchsorted(start) == times.searchsorted(end, "right"))

        def stale(chain: Chain | None) -> bool:
            return chain is None or any(map(silent, chain.clocks))

        names = []
        for camera in self.profile.cameras.values():
            for topic in filter(None, (camera.topic, camera.depth_topic)):
                names += [topic] * silent(self.pictures.get(topic, NOTHING).times)
            if camera.info_topic and camera.info_topic not in self.infos:
                names.append(camera.info_topic)
        for arm in self.profile.arms.values():
            lost = defaultdict(list)
            for topic, name in arm.sources:
                if silent(self.joint(topic, name).times):
                    lost[topic].append(name)
            names += [f"{', '.join(joints)} on {topic}" for topic, joints in lost.items()]
            wanted = optional or self.profile.action_space == TOOL_DELTA
            if wanted and arm.tool_frame and stale(self._chain(arm.tool_frame)):
                names.append(f"{arm.tool_frame} in {self.profile.base_frame} on /tf")
        return names

    def snapshot(self, stamp: int, origin: int, tolerance: int) -> Snapshot | None:
        """The newest samples up to `stamp`, or None if any is older than `tolerance`."""
        start = stamp - tolerance
        if self.missing(start, stamp):
            return None
        frames = {}
        for name, camera in self.profile.cameras.items():
            if footage := self._footage(camera, start, stamp, origin):
                (frames[name],) = footage.read([len(footage.times) - 1])
        arms, postures = {}, {}
        for name, arm in self.profile.arms.items():
            if (opening := self._opening(name, start, stamp, origin)) is None:
                continue
            if tool := self._poses(arm.tool_frame, start, stamp):
                arms[name] = ArmState(Pose.from_vector(tool.values[-1]), opening)
            elif (chain := self._chain(arm.tool_frame)) and not chain.clocks:
                arms[name] = ArmState(chain.pose, opening)
            if angles := self._angles(arm, start, stamp):
                postures[name] = np.append(angles.values[-1], opening)
        joints = {name: float(it.values[-1]) for name, it in self._joints(start, stamp).items()}
        return Snapshot((stamp - origin) / NS, frames, joints, arms, postures)

    def episode(self, instruction: str, start: int, end: int, quiet: bool = False) -> Episode:
        """Whatever was sensed from `start` to `end`, both included. Silence is noted."""
        cameras = {
            name: footage
            for name, camera in self.profile.cameras.items()
            if (footage := self._footage(camera, start, end, start))
        }
        arms = {name: self._track(name, start, end) for name in self.profile.arms}
        joints = {
            name: it if is_finger(name) else Series(it.times, unwrapped(it.values))
            for name, it in self._joints(start, end).items()
        }
        objects = {
            name: it for name in self.profile.objects if (it := self._poses(name, start, end))
        }
        episode = Episode(instruction, (end - start) / NS, cameras, arms, joints, objects=objects)
        if not quiet:
            self._note_silence(episode, start, end)
        return episode

    def _track(self, name: str, start: int, end: int) -> ArmTrack:
        arm, deltas = self.profile.arms[name], self.profile.action_space == TOOL_DELTA
        sent = self.actions.get(name, NOTHING).series(start, end)
        return ArmTrack(
            tool=self._poses(arm.tool_frame, start, end),
            gripper=self._gripper(arm, start, end),
            gripper_calibrated=arm.gripper.calibrated if arm.gripper else True,
            actions=sent if deltas else None,
            joint_actions=None if deltas else sent,
            joints=self._angles(arm, start, end),
            opening_at_start=self.profile.assumed_opening(arm),
        )

    def _note_silence(self, episode: Episode, start: int, end: int) -> None:
        for name in self.missing(start, end, optional=True):
            self.notes.say(f"nothing was received for {name}")
        clocks = {
            self.profile.cameras[name].topic: it.times for name, it in episode.cameras.items()
        }
        for arm in self.profile.arms.values():
            if arm.joints and (first := self.joint(*arm.sources[0]).series(start, end)):
                clocks[arm.joint_topic] = first.times
        for topic, times in clocks.items():
            gaps = np.diff(times, prepend=0, append=episode.duration_s)
            if gaps.max() > max(_SILENCE_S, 5 * float(np.median(gaps))):
                text = f"{topic} fell silent for {gaps.max():.1f} s during an attempt"
                self.notes.say(text, key=("silent", topic))

    def _joints(self, start: int, end: int) -> dict[str, Series]:
        cuts = ((name, track.series(start, end)) for name, track in self.named_joints.items())
        return {name: series for name, series in cuts if series}

    def _chain(self, frame: str | None) -> Chain | None:
        return Chain.find(self.links, self.profile.base_frame, frame)

    def _poses(self, frame: str | None, start: int, end: int) -> Series | None:
        chain = self._chain(frame)
        if chain is None or not chain.clocks:
            return None
        times = max(chain.clocks, key=len)
        times = times[Track(times, times).rows(start, end)]
        return Series((times - start) / NS, chain.at(times)) if len(times) else None

    def _gripper(self, arm: Arm, start: int, end: int) -> Series | None:
        if arm.gripper and (raw := self.joint(*arm.sources[-1]).series(start, end)):
            return Series(raw.times, np.array([arm.gripper.opening(it) for it in raw.values]))
        return None

    def _opening(self, name: str, start: int, stamp: int, origin: int) -> float | None:
        """As last measured, or else as last commanded in this attempt."""
        arm = self.profile.arms[name]
        if (assumed := self.profile.assumed_opening(arm)) is None:
            measured = self._gripper(arm, start, stamp)
            return float(measured.values[-1]) if measured else None
        sent = self.actions.get(name, NOTHING).series(origin, stamp - 1)
        return float(sent.values[-1, -1]) if sent else assumed

    def _angles(self, arm: Arm, start: int, end: int) -> Series | None:
        """Of a robot that acts in joint space, on the clock of the joint that spoke last."""
        if self.profile.action_space == TOOL_DELTA:
            return None
        cuts = [self.joint(arm.joint_topic, name).series(start, end) for name in arm.joints]
        if len(joints := [it for it in cuts if it]) < len(cuts):
            return None
        times = max((it.times for it in joints), key=lambda times: times[-1])
        columns = [it.values[closest(it.times, times)] for it in joints]
        return Series(times, np.column_stack(columns))

    def _footage(self, camera: Camera, start: int, end: int, origin: int) -> MessageFootage | None:
        colour = self.pictures.get(camera.topic, NOTHING)
        rows = colour.rows(start, end)
        times = colour.times[rows]
        if not len(times):
            return None
        depths = np.full(len(times), NO_DEPTH)
        if depth := self.pictures.get(camera.depth_topic or ""):
            near = closest(depth.times, times)
            paired = abs(depth.times[near] - times) <= DEPTH_SKEW
            depths[paired] = depth.values[near[paired]]
        frame = self.frame_ids.get(camera.topic)
        chain = Chain.to_camera(self.links, self.profile.base_frame, camera, frame)
        return MessageFootage(
            camera,
            (times - origin) / NS,
            np.array(colour.values[rows], np.int64),
            depths,
            self.infos.get(camera.info_topic or ""),
            chain.at(times) if chain else None,
            self.fetch,
            self.notes,
        )
