"""Located objects, and which of them a mention means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kite_monitor.embedded.plan import ABOVE_TOP_M
from roboretry_core.arrays import Floats
from roboretry_vision.vocabulary import QUALITIES, QUALITIES_OF, Mention

MARKER = "target"
"""The kind that only marks a place, and that nothing can touch."""
_APART_M = 0.02
_REFUTED = 1e-4
_BEYOND = {"left": (0, 1, 0), "right": (0, -1, 0), "top": (0, 0, 1), "bottom": (0, 0, -1)}


@dataclass(frozen=True, eq=False)
class Landmark:
    kind: str
    top: Floats
    """The centre of its top, in the base frame, before anything touched it."""
    heading: float | None
    """Of its level axis, within a quarter turn of x. None if it has none."""
    qualities: Floats
    """The probability of each of `QUALITIES`, over all views."""
    support: float
    """From 0 to 1: how surely it is there, and of this kind."""
    range_m: float
    """From the nearest view of it."""

    def aim(self, subgoal: str) -> Floats:
        """Where the tool belongs."""
        return np.asarray(self.top + np.array([0, 0, ABOVE_TOP_M[subgoal]]))

    def named_beside(self, wanted: Mention) -> str:
        """What to call it, given that it is not the wanted thing."""
        if self.kind not in QUALITIES_OF:
            return f"other {self.kind}" if self.kind == wanted.kind else self.kind
        seen = Mention(self.kind, QUALITIES[int(self.qualities.argmax())])
        return f"other {self.kind}" if seen == wanted else str(seen)


def candidates(landmarks: Sequence[Landmark], wanted: Mention) -> dict[Landmark, float]:
    """The things of a mention's kind, best first, each with its odds against the best."""
    alike = [each for each in landmarks if each.kind == wanted.kind]
    odds = {each: each.support**3 * _fit(each, alike, wanted.quality) for each in alike}
    ranked = sorted(alike, key=lambda each: -odds[each])
    return {each: odds[each] / odds[ranked[0]] for each in ranked}


def _fit(landmark: Landmark, alike: Sequence[Landmark], quality: str | None) -> float:
    """The odds by its look. A place, such as "left", must also agree with where the others are."""
    if quality is None:
        return 1.0
    chance = float(np.clip(landmark.qualities[QUALITIES.index(quality)], 1e-9, 0.99))
    offsets = np.reshape([each.top - landmark.top for each in alike if each.support > 0.6], (-1, 3))
    refuted = False
    if quality in _BEYOND:
        refuted = bool((offsets @ _BEYOND[quality] > _APART_M).any())
    elif quality == "middle":
        above, below = offsets[:, 2] > _APART_M, offsets[:, 2] < -_APART_M
        refuted = bool(above.sum() > 1 or below.sum() > 1)
    if quality in (*_BEYOND, "middle"):
        chance = max(chance, 0.1)
    return chance / (1 - chance) * (_REFUTED if refuted else 1)
