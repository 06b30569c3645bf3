"""Where a load must be carried to, measured as the diagnosis does but from a few running views."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kite_monitor.embedded.landmarks import Landmark, candidates
from kite_monitor.embedded.survey import survey
from kite_monitor.embedded.views import View, view_of
from kite_monitor.tracking.moment import Moment
from roboretry_core.arrays import Floats
from roboretry_core.sensing import ArmState
from roboretry_vision.vocabulary import Mention

_OPENING_LOOKS = (0, 2)
"""These show the whole scene at rest, from two places, which pins down the cameras' errors."""
_BEST_VIEWS = 3
_CLEARER = 1.1
_IN_HAND_M, _SURE = 0.04, 0.6


class Destination:
    """It needs depth. It keeps five pictures a camera, and surveys them when asked, if changed."""

    def __init__(self, load: Mention, place: Mention) -> None:
        self._load, self._place = load, place
        self._looks = 0
        self._opening: list[View] = []
        self._best: dict[str, list[tuple[float, View]]] = {}
        self._landmarks: Sequence[Landmark] | None = None

    def look(self, now: Moment) -> None:
        arms = [ArmState(it.tool, it.opening or 0.0) for it in now.arms.values() if it.tool]
        opening, self._looks = self._looks in _OPENING_LOOKS, self._looks + 1
        for camera in now.loaders:
            seen, best = now.seen(camera), self._best.setdefault(camera, [])
            places = [it for it in seen if it.sighting.kind == self._place.kind]
            clarity = max((it.clarity for it in places), default=0.0)
            least = best[0][0] if len(best) == _BEST_VIEWS else 0.0
            frame = now.frame(camera) if opening or clarity > _CLEARER * least else None
            if frame is None or frame.depth is None:
                continue
            view = view_of(camera, now.index, frame, arms, [it.sighting for it in seen])
            if view is None:
                continue
            if opening:
                self._opening.append(view)
            else:  # Anything else may have been moved by now.
                its_own = tuple(it for it in view.sightings if it.kind == self._place.kind)
                best.append((clarity, replace(view, sightings=its_own)))
                best[:] = sorted(best, key=lambda each: each[0])[-_BEST_VIEWS:]
            self._landmarks = None

    def gap(self, tool: Floats, grasped_at: Floats) -> float | None:
        """Metres from the load to its place; None if that has not been located."""
        if self._landmarks is None:
            views = [*self._opening, *(view for best in self._best.values() for _, view in best)]
            found = survey(views, lambda _: sys.maxsize).landmarks
            self._landmarks = [it for it in found if it.support > _SURE]
        if (place := next(iter(candidates(self._landmarks, self._place)), None)) is None:
            return None
        # The fingers centre the load between them, and leave it as it sits in the other directions.
        seats = [grasped_at - it.aim("grasp") for it in candidates(self._landmarks, self._load)]
        seat = next((it for it in seats if np.linalg.norm(it) < _IN_HAND_M), np.zeros(3))
        return float(np.linalg.norm(tool - seat * [1, 0, 1] - place.aim("carry")))
