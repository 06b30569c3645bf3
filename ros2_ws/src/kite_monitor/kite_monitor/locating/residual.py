"""Which place an attempt missed, by how much, and how to say so."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from kite_monitor.locating.cues import Leg
from kite_monitor.locating.paths import RATE_HZ
from kite_monitor.locating.places import Place, Places, Target, opening_after
from kite_monitor.locating.scene import Scene
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure
from roboretry_core.wording import MISSES, advise, spell_offset, vector

_FINE_M = 0.003
"""A miss under this is none, however alike the successes are."""
_MOST, _HELD_M = 0.8, 0.01
_NEAR_M, _SAME_MOMENT_S = 0.1, 1.5
_WORDS = {
    "grasp": ("The gripper closed", "grasp", "object"),
    "release": ("The gripper let go", "place", "goal"),
    "touch": ("The tool came in", "touch", "object"),
    "end": ("The tool stopped", "carry", "goal"),
}
"""By kind of place: what happened there, the subgoal and its target."""


class Visit(NamedTuple):
    """What an attempt did at a place."""

    place: Place
    leg: Leg
    target: Target | None
    """None if the scene is unlike the successes'."""
    onward_m: float = 0.0
    """How far a success goes on from here to its arm's next place."""

    @property
    def time_s(self) -> float:
        return self.leg.last / RATE_HZ

    @property
    def position(self) -> Floats:
        return np.asarray(self.leg.path.positions[self.leg.last])

    @property
    def residual(self) -> Floats:
        """The target minus the tool's position. Zero if there is no target."""
        return self.target.position - self.position if self.target else np.zeros(3)

    @property
    def miss_m(self) -> float:
        return float(np.linalg.norm(self.residual))

    @property
    def turn_rad(self) -> float:
        """The target's heading minus the tool's. Zero unless that is more than its error."""
        if not self.target or self.target.heading is None or self.place.turn_error_rad is None:
            return 0.0
        turn = math.remainder(self.target.heading - self.leg.path.headings[self.leg.last], math.tau)
        return turn if abs(turn) > 2 * self.place.turn_error_rad else 0.0

    @property
    def missed(self) -> bool:
        """Whether the miss is larger than the error with which the place is known."""
        return self.miss_m > max(self.place.error_m, _FINE_M)

    @property
    def done(self) -> bool:
        """Whether the tool came as near, and the gripper ended up as, in most successes."""
        if not self.place.is_usual(opening_after(self.leg)):
            return False
        usual_m = max(float(np.quantile(self.place.errors_m, _MOST)), _FINE_M)
        if self.place.holds:  # If it took hold, it may have been further off.
            return self.miss_m <= max(1.5 * usual_m, _HELD_M) and self._carried()
        return self.miss_m <= usual_m and not self.turn_rad

    def _carried(self) -> bool:
        """Whether it kept its hold for half the way on. A poor grasp may feel right at first."""
        path, since = self.leg.path, self.leg.last
        gone = np.linalg.norm(path.positions[since:] - self.position, axis=1)
        if not (far := gone >= self.onward_m / 2).any():
            return False
        openings = path.openings[since : since + int(far.argmax()) + 1]
        shut = openings[-1] < (1 + self.place.opening[1]) / 2
        return bool(shut and self.place.is_usual(min(openings.min(), self.place.opening[1])))


def visits(
    places: Places, scene: Scene, targets: Sequence[Target | None] | None = None
) -> list[Visit]:
    """Empty without the path of each arm that has a place. `targets` spare locating them again."""
    if places.references.keys() - scene.paths.keys():
        return []
    visited = []
    for index, (place, leg) in enumerate(zip(places.places, places.legs(scene), strict=True)):
        target = targets[index] if targets else place.locate(leg)
        way = leg.passing(target.position) if target and place.kind == "touch" else leg
        visited.append(Visit(place, way, target, _onward_m(places, index)))
    return visited


def _onward_m(places: Places, index: int) -> float:
    """The least among the examples, or zero at an arm's last place."""
    arm = places.places[index].arm
    own = [at for at, it in enumerate(places.places) if it.arm == arm and at >= index][:2]
    spots = [it.tracks[arm][[it.samples[at] for at in own], :3] for it in places.examples]
    return min(float(np.linalg.norm(it[-1] - it[0])) for it in spots)


def _blamed(visited: Sequence[Visit], failure: Failure) -> Visit | None:
    """The first place that was not done. If the tool never came near it, a miss just before.

    A grasp within a centimetre is not to blame for what came later, unless the load was lost.
    """
    lost = failure.correction is not None and failure.correction.subgoal == "grasp"
    let_go, before = failure.category is Category.INCORRECT_SEQUENCE, None
    sound = [it for it in visited if not lost and _is_sound(it, let_go)]
    for visit in visited:
        if any(visit is it for it in sound):
            before = None
        elif visit.done:
            before = visit
        elif let_go and any(_load_for(visit, visited) is it for it in sound):
            return None  # It gave up on the way there, so its aim was not at fault.
        else:
            return before if before and before.missed and visit.miss_m > _NEAR_M else visit
    return None


def _is_sound(visit: Visit, let_go: bool) -> bool:
    if not visit.place.holds or visit.miss_m > _HELD_M or visit.turn_rad:
        return False
    opening = opening_after(visit.leg)
    return visit.place.is_usual(opening) or (let_go and opening > visit.place.opening[1])


def _load_for(visit: Visit, visited: Sequence[Visit]) -> Visit | None:
    """The grasp whose load the successes carry to this place, if they carry one."""
    earlier = takewhile(lambda it: it is not visit, visited)
    strokes = [it for it in earlier if it.place.arm == visit.place.arm and it.place.kind != "touch"]
    return strokes[-1] if strokes and strokes[-1].place.holds else None


def stray_release(visited: Sequence[Visit]) -> str:
    """In words, if a load was let go far from its place. A coarse picture may not show that."""
    for it in visited:
        bound_m = max(2 * max(it.place.errors_m), _HELD_M)
        if it.place.kind == "release" and it.miss_m > bound_m:
            return f"the gripper let go {spell_offset(vector(-it.residual), MISSES)}"
    return ""


def with_residual(failure: Failure, visited: Sequence[Visit], frame: str) -> Failure:
    """The failure with the correction in metres, if its place was missed by more than the error.

    An empty hand's near miss is the cause of what followed, so it becomes the failure's moment.
    """
    visit = _blamed(visited, failure)
    if visit is None or not (visit.missed or visit.turn_rad):
        return failure
    happened, subgoal, target = _WORDS[visit.place.kind]
    near_miss = visit.place.kind in ("grasp", "touch") and visit.miss_m < _NEAR_M
    lag_s = visit.time_s - failure.time_s
    if lag_s > _SAME_MOMENT_S or (lag_s < -_SAME_MOMENT_S and not near_miss):
        return failure
    correction = Correction(
        arm=visit.place.arm,
        target=(failure.correction and failure.correction.target) or target,
        subgoal=subgoal,
        frame=frame,
        translation_m=vector(visit.residual) if visit.missed else None,
        rotation_rad=vector(np.array([0, 0, visit.turn_rad])) if visit.turn_rad else None,
    )
    how = spell_offset(vector(-visit.residual), MISSES) if visit.missed else ""
    error = f"give or take {100 * visit.place.error_m:.1f} cm"
    said = f"{happened} {how}, {error}." if how else f"{happened} at the wrong angle."
    corrected = replace(
        failure,
        description=f"{failure.description} {said}",
        advice=advise(correction),
        correction=correction,
    )
    if not near_miss or (visit.place.kind == "touch" and _load_for(visit, visited)):
        return corrected
    category = Category.MISALIGNMENT if visit.missed else Category.ROTATION_ERROR
    return replace(corrected, time_s=visit.time_s, category=category)
