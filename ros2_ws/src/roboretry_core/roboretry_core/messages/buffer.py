"""Keeps messages as they arrive, live or from a bag, and puts them in order as `Timeline`s."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Ints
from roboretry_core.kinematics import Tools
from roboretry_core.messages import clocks, images, standard
from roboretry_core.messages.joints import SLACK_RAD, UNREACHABLE, reached
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.ours import read_executed_action
from roboretry_core.messages.roles import Role, roles
from roboretry_core.messages.standard import NS, BadMessage, Message, nanoseconds
from roboretry_core.messages.streams import RESTAMPED, Samples, Stream, restarts, settle, trusted
from roboretry_core.messages.timeline import Timeline, Track
from roboretry_core.messages.transforms import Link, keep_newest
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode, Snapshot

MAX_BYTES = 512 * 2**20
MAX_STREAMS = 4096
_MIN_INTERVAL = NS // 250
"""Joints and transforms are kept at up to this rate."""


class _Key(NamedTuple):
    role: Role
    topic: str
    names: tuple[str, ...] = ()
    """A JointState's joints, a transform's parent and child, or an action's arm."""


class MessageBuffer:
    """Collects messages, in any order across topics. Times are nanoseconds. Not thread-safe.

    Live, it holds at most `max_bytes`; past that it thins the heaviest stream evenly and says so.
    With `fetch`, which reads a message again from its address, it holds no picture at all.
    """

    def __init__(
        self,
        profile: Profile,
        max_bytes: float = MAX_BYTES,
        *,
        more_topics: Mapping[str, Role] | None = None,
        fetch: Callable[[int], Message] | None = None,
        notes: Notes | None = None,
    ) -> None:
        self.profile = profile
        self.topics = roles(profile) | dict(more_topics or {})
        self.notes = notes or Notes()
        self.tools = Tools(profile, self.notes.say)
        self._max_bytes, self._fetch = max_bytes, fetch
        self._arrivals = itertools.count()
        self._streams: dict[_Key, Stream] = {}
        self._held: dict[int, Message] = {}
        self._bytes: dict[_Key, int] = defaultdict(int)
        self._periods: dict[_Key, int] = {}
        self._static: dict[str, Link] = {}
        self.infos: dict[str, Message] = {}
        """The newest CameraInfo, by topic."""
        self._frame_ids: dict[str, str] = {}

    def add(self, topic: str, message: Message, received: int, address: int | None = None) -> None:
        """Take a message of one of `topics`. `received` may be on any steady clock."""
        role = self.topics[topic]
        arrival = received, next(self._arrivals) if address is None else address
        try:
            if role in ("colour", "depth"):
                self._add_picture(_Key(role, topic), message, arrival)
            elif role == "info":
                self.infos[topic] = message
            elif role == "clock":
                self._append(_Key(role, topic), nanoseconds(message.clock), arrival, ())
            elif role == "actions":
                stamp = nanoseconds(message.header.stamp)
                for arm, action in read_executed_action(message, self.profile).items():
                    self._append(_Key(role, topic, (arm,)), stamp, arrival, action.tolist())
            elif role == "joints":
                if pairs := sorted(standard.joint_positions(message).items()):
                    names, values = zip(*pairs, strict=True)
                    stamp = nanoseconds(message.header.stamp)
                    self._append(_Key(role, topic, names), stamp, arrival, values)
            elif role == "tf_static":
                keep_newest(self._static, message)
            else:
                for stamp, parent, child, pose in standard.transforms(message):
                    self._append(_Key(role, topic, (parent, child)), stamp, arrival, pose)
        except (BadMessage, ValueError) as error:
            self.notes.drop(topic, error)

    def add_decoded(
        self, topic: str, frame_id: str, stamp: int, received: int, address: int
    ) -> None:
        """Take a picture of a video stream, which only `fetch` can give."""
        self._frame_ids[topic] = frame_id
        self._append(_Key("colour", topic), stamp, (received, address), ())

    def missing(self, stamp: int, tolerance: int = 0) -> list[str]:
        """What `snapshot` still waits for, each as a phrase that names its topic."""
        return self.timelines(bool(tolerance))[-1].missing(stamp - tolerance, stamp)

    def snapshot(self, stamp: int, start: int, tolerance: int = 0) -> Snapshot | None:
        """Every sensor at `stamp`, or up to `tolerance` before it; None until all have come."""
        return self.timelines(bool(tolerance))[-1].snapshot(stamp, start, tolerance)

    def episode(self, instruction: str, start: int, end: int) -> Episode:
        """The attempt from `start` to `end`, both included. Later messages do not change it."""
        return self.timelines()[-1].episode(instruction, start, end)

    def forget(self, before: int | None = None) -> None:
        """Drop samples stamped before this time, or all. Calibration and static frames stay.

        So does the action in force at this time, if it is all that tells a gripper's opening.
        """
        self._periods.clear()
        unmeasured = {(name,) for name, arm in self.profile.arms.items() if arm.gripper is None}
        for key, stream in list(self._streams.items()):
            stamps, first = stream.samples().stamps, np.inf if before is None else before
            if before is not None and key.role == "actions" and key.names in unmeasured:
                first = max(stamps[stamps < before], default=before)
            self._keep(key, np.flatnonzero(stamps >= first))

    def timelines(self, screened: bool = True) -> list[Timeline]:
        """One for each stretch between the times when the clock jumped back.

        A look with no tolerance is not `screened`: in lockstep no other sample could stand in.
        """
        streams = {key: stream.samples() for key, stream in self._streams.items()}
        cuts = {key: restarts(samples.stamps) for key, samples in streams.items()}
        jumps = _jumps(streams, cuts)
        for key, samples in streams.items():
            if len(cuts[key]) != len(jumps):
                cuts[key] = samples.addresses.searchsorted(jumps)
        edges = {key: [0, *rows, None] for key, rows in cuts.items()}
        bounds, timelines = [0, *jumps.tolist(), 2**63 - 1], []
        for index in range(len(jumps) + 1):
            parts = {
                key: samples.take(slice(*edges[key][index : index + 2]))
                for key, samples in streams.items()
            }
            parts = {key: part for key, part in parts.items() if len(part.stamps)}
            timelines.append(self._timeline(parts, range(*bounds[index : index + 2]), screened))
        return timelines

    def _add_picture(self, key: _Key, message: Message, arrival: tuple[int, int]) -> None:
        images.check(message)
        if key.topic not in self._frame_ids:
            (images.rgb if key.role == "colour" else images.depth)(message)
            self._frame_ids[key.topic] = standard.frame_name(message.header.frame_id)
        if self._fetch is None:
            self._held[arrival[1]] = message
            self._bytes[key] += len(message.data)
        self._append(key, nanoseconds(message.header.stamp), arrival, ())

    def _append(
        self, key: _Key, stamp: int, arrival: tuple[int, int], values: Sequence[float]
    ) -> None:
        if key not in self._streams:
            if len(self._streams) >= MAX_STREAMS:
                raise BadMessage(f"over {MAX_STREAMS} frames and sets of joints")
            self._streams[key] = Stream(len(values))
        stream = self._streams[key]
        soon = (
            key.role in ("joints", "tf", "clock") and 0 < stream.since_last(stamp) < _MIN_INTERVAL
        )
        # A second publisher's state must not crowd out the true one that follows it.
        if soon and not (key.role == "joints" and stream.step(values) > SLACK_RAD):
            return
        stream.append(stamp, *arrival, values)
        self._bytes[key] += 24 + 8 * len(values)
        if self._fetch is None and sum(self._bytes.values()) > self._max_bytes:
            self._thin()

    def _thin(self) -> None:
        """Keep the newest sample, and the first in each period. Periods double, so the samples
        that are left of a camera's colour and depth still pair up."""
        while sum(self._bytes.values()) > 0.8 * self._max_bytes:
            thinnable = [key for key, stream in self._streams.items() if len(stream) > 2]
            if not thinnable:
                return
            key = max(thinnable, key=self._bytes.__getitem__)
            times, _ = settle(self._streams[key].samples(), None)
            period = self._periods.get(key, _MIN_INTERVAL)
            while True:
                rows = np.unique(np.maximum(times, 0) // period, return_index=True)[1]
                if len(rows := np.union1d(rows, [len(times) - 1])) < len(times):
                    break
                period *= 2
            self._periods[key] = period
            self._keep(key, rows)
            limit = f"{self._max_bytes / 2**20:g} MiB"
            self.notes.say(f"{key.topic} was thinned to stay within {limit}")

    def _keep(self, key: _Key, rows: Ints) -> None:
        stream = self._streams[key]
        self._bytes[key] -= stream.nbytes
        if key.role in ("colour", "depth") and self._fetch is None:
            for address in np.delete(stream.samples().addresses, rows).tolist():
                self._bytes[key] -= len(self._held.pop(address).data)
        stream.keep(rows)
        self._bytes[key] += stream.nbytes
        if not len(rows):
            del self._streams[key], self._bytes[key]

    def _timeline(
        self, streams: Mapping[_Key, Samples], addresses: range, screened: bool
    ) -> Timeline:
        reference = _reference(streams)
        pictures, actions, links = {}, {}, dict(self._static)
        states: dict[_Key, Track] = {}
        restamped = set()
        for key, samples in streams.items():
            if key.role == "actions":
                order = np.argsort(samples.stamps, kind="stable")
                actions[key.names[0]] = Track(samples.stamps[order], samples.values[order])
                continue
            if key.role in clocks.STAMPED:
                samples, ahead = clocks.lined_up(samples, reference)
                if ahead:
                    self.notes.say(clocks.told(key.topic, ahead), key=("clock", key.topic))
                elif self._fetch and (lag_s := clocks.lag_s(samples, reference)):
                    self.notes.say(
                        f"{key.topic} arrived {lag_s:.1f} s after its stamps: it was that slow or, "
                        "if its clock is behind, it is out of step with the robot by that much"
                    )
            times, replaced = settle(samples, reference)
            if replaced and key.role != "clock":
                restamped.add(key.topic)
            if key.role in ("colour", "depth"):
                pictures[key.topic] = Track(times, samples.addresses)
            elif key.role == "tf":
                links[key.names[1]] = Link(key.names[0], times, samples.values)
            elif key.role == "joints":
                states[key] = Track(times, samples.values)
        joints = {}
        for topic, names, track in _by_source(states):
            own = (
                reached(names, track.times, np.asarray(track.values, float))
                if screened
                else np.ones(len(track.times), bool)
            )
            if not own.all():
                self.notes.say(f"{topic}: {UNREACHABLE}")
                links = _without(links, np.setdiff1d(track.times[~own], track.times[own]))
                track = Track(track.times[own], track.values[own])
            for column, name in enumerate(names if own.any() else ()):
                joints[topic, name] = Track(track.times, track.values[:, column])
        if restamped:
            self.notes.say(f"{', '.join(sorted(restamped))}: {RESTAMPED}", key="stamps")
        timeline = Timeline(
            self.profile,
            pictures,
            joints,
            links,
            actions,
            dict(self.infos),
            dict(self._frame_ids),
            self._fetch or dict(self._held).__getitem__,
            self.notes,
            addresses,
        )
        return timeline.with_tools(self.tools)


def _jumps(streams: Mapping[_Key, Samples], cuts: Mapping[_Key, Ints]) -> Ints:
    """The addresses where /clock jumps back or, without it, every camera and joint topic does."""
    for key, samples in streams.items():
        if key.role == "clock":
            return samples.addresses[1:][np.diff(samples.stamps) < 0]
    sensors = [key for key in streams if key.role in ("colour", "joints")]
    sensors = [key for key in sensors if np.count_nonzero(streams[key].stamps) >= 5]
    if len({len(cuts[key]) for key in sensors}) != 1:
        return np.empty(0, np.int64)
    return np.asarray(np.min([streams[key].addresses[cuts[key]] for key in sensors], axis=0))


def _reference(streams: Mapping[_Key, Samples]) -> Samples | None:
    """The good stamps that define the clock. The robot's own come before a camera's."""
    for role in ("joints", "tf", "colour"):
        for key, samples in streams.items():
            if key.role == role and len(rows := trusted(samples.stamps)):
                return samples.take(rows)
    return None


def _by_source(states: Mapping[_Key, Track]) -> Iterator[tuple[str, list[str], Track]]:
    """Joints that always come in the same messages, with their positions [n, joints]."""
    carriers: dict[tuple[str, str], list[_Key]] = defaultdict(list)
    for key in states:
        for name in key.names:
            carriers[key.topic, name].append(key)
    groups: dict[tuple[_Key, ...], list[str]] = defaultdict(list)
    for (_, name), keys in carriers.items():
        groups[tuple(keys)].append(name)
    for shared, names in groups.items():
        columns = {key: [key.names.index(name) for name in names] for key in shared}
        parts = [Track(states[key].times, states[key].values[:, columns[key]]) for key in shared]
        yield shared[0].topic, names, _merge(parts)


def _without(links: Mapping[str, Link], stamps: Ints) -> dict[str, Link]:
    """Less the transforms that were worked out from joint states with these stamps."""
    kept = dict(links)
    for child, (parent, times, poses) in links.items():
        if times is not None and (rows := ~np.isin(times, stamps)).any():
            kept[child] = Link(parent, times[rows], poses[rows])
    return kept


def _merge(tracks: Sequence[Track]) -> Track:
    if len(tracks) == 1:
        return tracks[0]
    times, values = (np.concatenate(column) for column in zip(*tracks, strict=True))
    order = np.argsort(times, kind="stable")
    return Track(times[order], values[order])
