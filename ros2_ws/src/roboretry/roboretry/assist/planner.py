"""Chooses the step that assist will drive in a retry, and the way through it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from kite_monitor.locating.paths import STROKE
from kite_monitor.locating.places import Example, Place, Places, Target
from kite_monitor.locating.residual import Visit, visits
from kite_monitor.locating.scene import Scene
from roboretry.assist.route import Tracks, moved, shift_m
from roboretry_core.arrays import Floats
from roboretry_core.config import Section
from roboretry_core.wording import spell_offset, vector

_LEAD_M = 0.08
"""How far before a place assist takes over: about a finger's length and a small object's height."""
_CLEAR_M = 0.1
"""It hands back halfway to the next place, or after this much of a long way."""
_FEWEST_KNOWN = 0.25
"""Successes that share fewer of their places have no way in common, and those few are chance."""


class AssistConfig(Section):
    enabled: bool
    max_error_m: PositiveFloat


class CannotAssist(Exception):
    """Its text says why, and completes "an ordinary retry, since ..."."""


@dataclass(frozen=True, eq=False)
class Plan:
    tracks: Tracks
    """From where assist takes over to where it hands back."""
    places: dict[int, Place]
    """Those that it drives, by their sample in `tracks`."""
    words: str
    after: Sequence[Visit] = ()
    """The places that the policy must have passed."""
    nears: Sequence[Floats] = ()
    """Assist takes over once the tool is as near one of these as `tracks` begin to their place."""
    late_s: float = 0.0
    """It also takes over if the policy has not come by then."""
    hands_back: bool = True

    @property
    def arm(self) -> str:
        return next(iter(self.places.values())).arm


class Planner:
    """For one scene. It is shown each failed attempt, and remembers what it has tried.

    With `careful` it drives only grasps, and only their own arm: anything else may press or insert.
    """

    def __init__(self, places: Places, config: AssistConfig, careful: bool = False) -> None:
        self._places, self._config, self._careful = places, config, careful
        self._tried: list[tuple[range, Example]] = []
        self._targets: list[Target | None] = []

    def plan(self, failed: Scene, present: Scene | None = None) -> Plan:
        """`present` is the retry's first instant, where a reset may not restore the scene."""
        places = self._places
        visited = visits(places, failed, None if present else self._targets)
        if not visited:
            raise CannotAssist("the tool's pose is not known")
        self._targets = places.locate(present) if present else [it.target for it in visited]
        known = [it.error_m <= self._config.max_error_m for it in places.places]
        if np.mean(known) < _FEWEST_KNOWN and any(known):
            raise CannotAssist(
                f"the successes agree on only {sum(known)} of their {len(known)} places"
            )
        targets = [
            _headed(target, visit) if target and sure else None
            for target, visit, sure in zip(self._targets, visited, known, strict=True)
        ]
        span = self._span(visited)
        used = [example for _, example in self._tried]
        example = min(
            places.examples,
            key=lambda it: (sum(it is each for each in used), shift_m(places, it, targets)),
        )
        self._tried.append((span, example))
        return self._through(span, example, visited, targets)

    def _obstacle(self, index: int) -> str:
        """Why assist may not drive this place. Empty if it may."""
        place, most_m = self._places.places[index], self._config.max_error_m
        if self._careful and not place.holds:
            return f"the {place.name} failed, and on real arms assist drives only grasps"
        if place.error_m > most_m:
            return (
                f"the place of the {place.name} is known only to {100 * place.error_m:.1f} cm, "
                f"and assist.max_error_m is {most_m:g}"
            )
        if self._targets[index] is None:
            if all(it.cue.keypoints is None for it in place.locators):
                return f"{place.seen_by} was not found"
            return f"to {place.seen_by}, the {place.name} looks unlike any success's"
        return ""

    def _span(self, visited: Sequence[Visit]) -> range:
        """The places to drive. After a retry that failed, they reach further to each side."""
        able = [it for it in range(len(visited)) if not self._obstacle(it)]
        # A corner that cannot be located may be no more than a bend in the way.
        telling = [at for at, it in enumerate(visited) if at in able or it.place.kind != "touch"]
        faults = [it for it in telling if not visited[it].done]
        worst = max(
            able or [0], key=lambda it: visited[it].miss_m / (visited[it].place.error_m + 1e-3)
        )
        first = faults[0] if faults else worst
        earlier = [it for it in able if it < first]
        # A place that was only nearly right may be why the next one failed.
        if earlier and visited[earlier[-1]].missed:
            held = visited[earlier[-1]].place.holds
            doubtful = not held or not (first in able or self._careful)
            first = earlier[-1] if doubtful else first
        if self._tried:
            before = self._tried[-1][0]
            last = min((it for it in able if it >= max(before.stop, first)), default=before[-1])
            first = max((it for it in able if it < before.start), default=before.start)
            if self._careful:
                first = last = before.start
        else:
            last = first
        if obstacle := self._obstacle(first):
            raise CannotAssist(obstacle)
        return range(first, last + 1)

    def _through(
        self,
        span: range,
        example: Example,
        visited: Sequence[Visit],
        targets: Sequence[Target | None],
    ) -> Plan:
        places, samples, tries = self._places.places, example.samples, len(self._tried)
        tracks, visit, last = moved(self._places, example, targets), visited[span.start], span[-1]
        arm, target = visit.place.arm, targets[span.start]
        assert target is not None
        start = _entry(tracks[arm], max([0, *samples[: span.start]]), samples[span.start], tries)
        while True:
            track = tracks[places[last].arm]
            own = (it for it in range(last + 1, len(places)) if places[it].arm == places[last].arm)
            following = next(own, None)
            until = len(track) - 1 if following is None else max(samples[following], samples[last])
            near = np.linalg.norm(track[until, :3] - track[samples[last], :3]) < _LEAD_M
            # The policy could not tell which of two places this close is behind it.
            if following is None or not near or self._careful:
                break
            last = following
        end = max(_exit(track, samples[last], until, tries), start)
        driven = range(span.start, last + 1)
        for it in driven:
            tracks[places[it].arm] = _acting_at(tracks[places[it].arm], samples[it], places[it])
        way = spell_offset(vector(target.position - visit.position))
        names = " and the ".join(dict.fromkeys(places[it].name for it in driven))
        whose = "" if len(tracks) == 1 else f" with the {arm} arm"
        return Plan(
            tracks={
                name: it[start : end + 1]
                for name, it in tracks.items()
                if name == arm or not self._careful
            },
            places={int(np.clip(samples[it] - start, 0, end - start)): places[it] for it in driven},
            words=f"the {names}{whose}, {f'{way} from' if way else 'at'} the last attempt's place",
            after=[it for it in visited[: span.start] if it.place.kind in ("grasp", "release")],
            nears=[target.position, visit.position],
            late_s=np.inf if self._careful else visit.place.latest_s + 1,
        )


def whole(places: Places, scene: Scene, attempt: int) -> Plan:
    """A whole success with no policy at all, which is what assist has to be better than."""
    targets = places.locate(scene)
    ranked = sorted(places.examples, key=lambda it: shift_m(places, it, targets))
    example = ranked[attempt % len(ranked)]
    stops = dict(zip(example.samples, places.places, strict=True))
    tracks = moved(places, example, targets)
    for sample, place in stops.items():
        tracks[place.arm] = _acting_at(tracks[place.arm], sample, place)
    return Plan(tracks, stops, "a whole success", hands_back=False)


def _headed(target: Target, visit: Visit) -> Target:
    """Where the heading matters and nothing tells it, the policy's own is the best guess."""
    if target.heading is None and visit.place.turns:
        return target._replace(heading=float(visit.leg.path.headings[visit.leg.last]))
    return target


def _acting_at(track: Floats, sample: int, place: Place) -> Floats:
    """With a grasp or a release moved to its place, since a success may have done it on the way."""
    sign = -1 if place.holds else int(place.kind == "release")
    near = np.linalg.norm(track[:, :3] - track[sample, :3], axis=1) < 2 * _LEAD_M
    first = int(np.flatnonzero(~near[:sample]).max(initial=0))
    last = sample + int(np.append(near[sample:], False).argmin())
    edges = first + np.flatnonzero(sign * np.diff(track[first:last, 8]) > STROKE)
    if not len(edges):
        return track
    edge, track = int(edges[np.abs(edges - sample).argmin()]), track.copy()
    before, after = track[edge : edge + 2, 8]
    track[edge : sample + 1, 8], track[sample + 1 : edge + 1, 8] = before, after
    return track


def _entry(track: Floats, earliest: int, sample: int, tries: int) -> int:
    """Where the tool is still clear of the object."""
    left = np.linalg.norm(track[: sample + 1, :3] - track[sample, :3], axis=1)
    lead_m = min(_LEAD_M * (1 + tries) / 2, 0.8 * left[earliest:].max())
    return int(np.flatnonzero(left >= lead_m).max())


def _exit(track: Floats, sample: int, following: int, tries: int) -> int:
    """Well on the way to the next place, where the policy can see that this one is behind it."""
    gone = np.linalg.norm(track[sample : following + 1, :3] - track[sample, :3], axis=1)
    share = 1 - 0.5 / tries
    return sample + int((gone >= min(share * gone.max(), _CLEAR_M * tries)).argmax())
