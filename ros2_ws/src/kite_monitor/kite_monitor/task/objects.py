"""What the embedded detector measures of the objects that an instruction names.

It knows only our simulator's objects. How much of each measure a task needs is learned.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from kite_monitor.embedded.destination import Destination
from kite_monitor.embedded.plan import plan
from kite_monitor.task.body import GAP, PRESSED, Column
from kite_monitor.tracking import HandState, Moment
from kite_monitor.tracking.sight import CLEAR, Seen
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile

_LIT, _PLAINLY_LIT = 0.5, 0.97
"""The second is for a button that is seen only from afar."""
_AT_TOOL_M, _APART_M = 0.05, 0.07
_FAR_M = 0.1


class Objects:
    columns = (
        Column(PRESSED, "", "buttons pressed"),
        Column(GAP, "", "least gap to the destination"),
    )

    def __init__(self, profile: Profile, instruction: str) -> None:
        steps = plan(instruction) if profile.uses_embedded_detector else []
        self._presses, self._buttons = Presses(), sum(it.verb == "press" for it in steps)
        places = (it for it in steps if it.verb == "carry")
        self._destination = next(
            (Destination(it.target, it.destination) for it in places if it.destination), None
        )
        self._carrier: tuple[str, Floats] | None = None
        """The arm that first took the load, and where."""
        self._gap_m = _FAR_M

    def read(self, now: Moment) -> Floats:
        if now.looking and self._presses.count < self._buttons:
            self._presses.look(now)
        if self._destination:
            self._carry(now, self._destination)
        return np.array([self._presses.count, self._gap_m], float)

    def _carry(self, now: Moment, destination: Destination) -> None:
        if now.looking:
            destination.look(now)
        holders = {
            name: arm.tool.position
            for name, arm in now.arms.items()
            if arm.tool and arm.hold.state is HandState.HOLDING
        }
        if not holders:
            self._carrier = None
            return
        name, grasp = self._carrier = self._carrier or next(iter(holders.items()))
        if name in holders and (gap_m := destination.gap(holders[name], grasp)) is not None:
            self._gap_m = min(gap_m, self._gap_m)


class Presses:
    """Counts the buttons that are seen lit: close up and by a tool, or else by how many show."""

    def __init__(self) -> None:
        self.count = 0
        self.places: list[tuple[Floats, str]] = []
        """Of those that could be placed, each with the arm that pressed it."""

    def look(self, now: Moment) -> None:
        tools = {name: arm.tool.position for name, arm in now.arms.items() if arm.tool}
        for camera in now.loaders:
            buttons = [it for it in now.seen(camera) if it.sighting.kind == "button"]
            lit = [it for it in buttons if _lit(it) > _LIT]
            self.count = max(self.count, sum(it.position is None for it in lit))
            sure = [it.position for it in lit if it.clarity >= CLEAR or _lit(it) > _PLAINLY_LIT]
            for button, (arm, tool) in product(sure, tools.items()):
                if button is not None and self._is_new(button, tool):
                    self.places.append((button, arm))
                    self.count += 1

    def _is_new(self, button: Floats, tool: Floats) -> bool:
        apart = all(np.linalg.norm((button - it)[:2]) > _APART_M for it, _ in self.places)
        return apart and bool(np.linalg.norm(button - tool) < _AT_TOOL_M)


def _lit(seen: Seen) -> float:
    return min(seen.sighting.lit, seen.sighting.score)
