"""A grasp or a press of another thing than the instruction names."""

from __future__ import annotations

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.embedded.plan import plan
from kite_monitor.embedded.scenery import Scenery
from kite_monitor.task.objects import Presses
from kite_monitor.tracking import HandState, Moment
from roboretry_core.profile import Profile


class WrongTarget(Signal):
    """The log odds that it was a look-alike. Successes cannot teach this: it hangs on the words."""

    name = "wrong_target"
    description = "The gripper went for something other than what was asked."
    threshold, usual = 4.0, 3.0

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        sees = profile.uses_embedded_detector and profile.cameras and profile.arms
        self._steps = plan(instruction) if sees else []
        self._scenery, self._presses = Scenery(), Presses()
        self._due = 0
        """The step whose target has yet to be touched."""
        self._doubt = Reading(0.0)

    def score(self, now: Moment) -> Reading | Lacks:
        if not self._steps:
            return Lacks("tool poses, and a detector for this robot's objects")
        if self._due >= len(self._steps) or not (step := self._steps[self._due]).target.quality:
            return self._doubt
        tools = {name: arm.tool.position for name, arm in now.arms.items() if arm.tool}
        for camera in now.loaders if now.looking else ():
            self._scenery.aim(camera, now.seen(camera), list(tools.values()))
            self._scenery.add(camera, now.seen(camera), step.target.kind)
        if step.verb == "press":
            if now.looking:
                self._presses.look(now)
            touched, after = self._presses.places[self._due :], self._due + 1
        else:
            held = [it for it in tools if now.arms[it].hold.state is HandState.HOLDING]
            touched, after = [(tools[it], it) for it in held], len(self._steps)
        for place, arm in touched[:1]:
            self._doubt, self._due = Reading(self._scenery.doubt(place, step.target), arm), after
        return self._doubt
