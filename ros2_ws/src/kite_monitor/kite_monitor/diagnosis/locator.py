"""Chooses the few frames that are worth reading, and surveys the scene from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kite_monitor.diagnosis.events import RATE_HZ
from kite_monitor.diagnosis.hands import Grip, Hand
from kite_monitor.embedded.adjust import corrected
from kite_monitor.embedded.landmarks import MARKER, Landmark, candidates
from kite_monitor.embedded.survey import survey
from kite_monitor.embedded.views import View, look
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.sensing import ArmState, Episode, nearest
from roboretry_vision.detector import EmbeddedDetector, Sighting
from roboretry_vision.vocabulary import Mention

_REACH_M, _CLEARANCE_M = 0.09, 0.03
"""A tool that is nearer than this beside and above an object may have moved it."""
_BEFORE_M = (0.0, 0.03, 0.08, 0.17)
"""A wrist camera looks when the tool has this far to go before it may touch something."""
_BEFORE_NO_DEPTH_M = (0.0, 0.012, 0.03, 0.05, 0.08, 0.13, 0.2)
_RIDES_M = 0.15
_SEEN_WELL_M = 0.24
_SAME_THING_M = 0.035


class ObjectLocator:
    """Reads each frame at most once."""

    def __init__(self, episode: Episode, hands: Sequence[Hand], detector: EmbeddedDetector) -> None:
        self._episode, self.hands, self._detector = episode, hands, detector
        self._views: dict[tuple[str, int], View | None] = {}
        self._first = [view for name in episode.cameras for view in self._look(name, [0])]
        self._riders = {view.camera: self._carrier(view) for view in self._first}
        self._used = list(self._first)
        self._held: dict[tuple[Mention, Hand, Hand, Grip, int], Landmark | None] = {}
        self._calm = 1
        self._survey = survey(self._used, self._untouched)

    def locate(self, wanted: Sequence[Mention]) -> Sequence[Landmark]:
        """The scene as it was at the start, with the most care for the wanted things."""
        for _ in range(2):  # The approach may show a thing that the first frames did not.
            mover, calm = self._first_touch()
            if abs(calm - self._calm) > 1:
                self._calm = calm
                self._add(self._approach(mover, 0, calm))
        if not all(candidates(self._survey.landmarks, mention) for mention in wanted):
            instants = [self._calm // 3, 2 * self._calm // 3]
            self._add(view for camera in self._riders for view in self._look(camera, instants))
        self._add(view for mention in wanted for view in self._second_looks(mention))
        return self._survey.landmarks

    def locate_held(
        self, wanted: Mention, holder: Hand, taker: Hand, held: Grip, due: int
    ) -> Landmark | None:
        """A part of what `holder` has moved, as `taker` found it from the sample `due` on."""
        key = wanted, holder, taker, held, due
        if key not in self._held:
            self._held[key] = self._locate_held(*key)
        return self._held[key]

    def _locate_held(
        self, wanted: Mention, holder: Hand, taker: Hand, held: Grip, due: int
    ) -> Landmark | None:
        start = holder.pose(min(held.start + RATE_HZ // 2, holder.last))
        resting = list(candidates(self._survey.landmarks, wanted))
        guesses = [(holder.pose(due) @ start.inverse()).apply(each.top) for each in resting[:1]]
        near = taker.within((guesses or [holder.path[due]])[0], _REACH_M, _CLEARANCE_M)
        until = max(due + int(np.append(near[due : held.end + 1], True).argmax()), due + 1)
        then = holder.pose(until - 1)
        views = [replace(view, sightings=()) for view in self._used]
        for view in self._approach(taker, due, until):
            # The part rides with its holder, so each view is moved as if that had stood still.
            since = then @ holder.pose(view.index).inverse()
            sightings = tuple(each for each in view.sightings if each.kind == wanted.kind)
            tools = tuple(since @ tool for tool in view.tools)
            views.append(replace(view, pose=since @ view.pose, sightings=sightings, tools=tools))
        found = survey(views, lambda _: until).landmarks
        aloft = [each for each in found if abs(each.top[2] - then.position[2]) < 2 * _CLEARANCE_M]
        if aloft:
            return max(aloft, key=lambda each: each.support)
        moved = (replace(each, top=(then @ start.inverse()).apply(each.top)) for each in resting)
        return next(moved, None)

    def at_the_end(self, landmark: Landmark) -> list[Sighting]:
        """The last frames' sightings of a thing in the place where it began."""
        found = []
        for view in (v for name in self._riders for v in self._look(name, [self.hands[0].last])):
            point = corrected(view, self._survey.errors).inverse().apply(landmark.top)
            for each in view.sightings:
                gap = np.linalg.norm(view.ray(each.point) * point[2] - point)
                if each.kind == landmark.kind and point[2] > 0 and gap < _SAME_THING_M:
                    found.append(each)
        return found

    def _first_touch(self) -> tuple[Hand, int]:
        """The hand that may first have touched something, and the samples before that."""
        standing = [each.top for each in self._survey.landmarks if each.kind != MARKER]
        lowest = min(hand.path[:, 2].min() for hand in self.hands)
        firsts = {}
        for hand in self.hands:
            touching = hand.path[:, 2] < lowest + _CLEARANCE_M / 2
            for top in standing:
                touching |= hand.within(top, _REACH_M, _CLEARANCE_M)
            firsts[hand] = max(int(np.append(touching, True).argmax()), 1)
        return min(firsts.items(), key=lambda each: each[1])

    def _carrier(self, view: View) -> Hand | None:
        """The hand that a camera rides on."""
        gaps = {hand: np.linalg.norm(hand.path[0] - view.pose.position) for hand in self.hands}
        return next((hand for hand, gap in gaps.items() if gap < _RIDES_M), None)

    def _untouched(self, top: Floats | None) -> int:
        if top is None:
            return self._calm
        near = np.any([hand.within(top, _REACH_M, _CLEARANCE_M) for hand in self.hands], axis=0)
        return int(np.append(near, True).argmax())

    def _approach(self, hand: Hand, since: int, until: int) -> list[View]:
        """The last of a hand's way, from its own camera; and its end, from the fixed ones."""
        steps = np.linalg.norm(np.diff(hand.path[since:until], axis=0), axis=1)
        left = np.append(np.cumsum(steps[::-1])[::-1], 0)
        deep = any(view.depth is not None for view in self._first)
        ways = _BEFORE_M if deep else _BEFORE_NO_DEPTH_M
        instants = [since + int(np.abs(left - before).argmin()) for before in ways]
        views = []
        for camera, carrier in self._riders.items():
            if carrier in (hand, None):
                views += self._look(camera, instants if carrier else instants[:: 4 if deep else 2])
        return views

    def _second_looks(self, wanted: Mention) -> Iterable[View]:
        """Closer views of what may be the wanted thing, if a wrist camera passed it later."""
        for landmark, odds in list(candidates(self._survey.landmarks, wanted).items())[:2]:
            if odds < 0.01 or landmark.range_m < _SEEN_WELL_M or landmark.kind == MARKER:
                continue
            for first in self._first:
                if hand := self._riders[first.camera]:
                    mount = hand.pose(0).inverse() @ first.pose
                    ranges = _ranges_in_view(hand, mount, landmark.top)
                    ranges = ranges[: self._untouched(landmark.top)]
                    better = np.flatnonzero(ranges < 0.85 * landmark.range_m)
                    yield from self._look(first.camera, better[ranges[better].argsort()[:4:3]])

    def _add(self, views: Iterable[View]) -> None:
        if fresh := [view for view in dict.fromkeys(views) if view not in self._used]:
            self._used += fresh
            self._survey = survey(self._used, self._untouched)

    def _look(self, camera: str, indices: Iterable[int]) -> list[View]:
        footage, wanted = self._episode.cameras[camera], sorted({int(each) for each in indices})
        stamps = footage.times
        frames = {index: nearest(stamps, index / RATE_HZ) for index in wanted}
        unread = sorted({each for each in frames.values() if (camera, each) not in self._views})
        for number, frame in zip(unread, footage.read(unread), strict=True) if unread else ():
            arms = [
                ArmState(Pose.from_vector(arm.tool.at(frame.time_s)), float(opening))
                for arm in self._episode.arms.values()
                if arm.tool and arm.gripper
                for opening in [arm.gripper.at(frame.time_s)]
            ]
            index = min(max(round(frame.time_s * RATE_HZ), 0), self.hands[0].last)
            self._views[camera, number] = look(camera, index, frame, arms, self._detector)
        views = (self._views[camera, number] for number in sorted(set(frames.values())))
        return [view for view in views if view]


def _ranges_in_view(hand: Hand, mount: Pose, point: Floats) -> Floats:
    """How far a point is from a wrist camera at each sample; infinite if not well in view."""
    optical = mount.inverse().apply(hand.rotations.apply(point - hand.path, inverse=True))
    inside = np.abs(optical[:, :2]).max(1) < 0.55 * optical[:, 2]
    return np.where(inside, np.linalg.norm(optical, axis=1), np.inf)
