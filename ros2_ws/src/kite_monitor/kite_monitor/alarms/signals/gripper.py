"""A grasp that found nothing, and an object that was lost."""

from __future__ import annotations

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.diagnosis.plan import plan
from kite_monitor.tracking.hand import HandState
from kite_monitor.tracking.moment import Moment
from roboretry_core.profile import Profile
from roboretry_vision.vocabulary import words

_PUSHES = frozenset(["push", "press", "tap", "poke", "touch", "slide", "switch", "click"])
"""Robots do such things with a closed, empty gripper."""


class _SinceMishap(Signal):
    """Seconds since a gripper came to `mishap`, until it next holds something."""

    mishap: HandState
    spread = 2.0
    follows_task = True

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._grips = [
            name for name, arm in profile.arms.items() if arm.gripper and arm.gripper.calibrated
        ]
        self._since: dict[str, float] = {}

    def score(self, now: Moment) -> Reading | Lacks:
        if not self._grips:
            return Lacks("a gripper's joint and range in the profile")
        for name in self._grips:
            state = now.arms[name].hold.state
            if state is self.mishap and now.task.left_s != 0:
                self._since.setdefault(name, now.time_s)
            elif (
                state is HandState.HOLDING or now.arms[name].opening is None or now.task.left_s == 0
            ):
                self._since.pop(name, None)
        if all(now.arms[name].opening is None for name in self._grips):
            return Lacks("the gripper's joint state")
        return max(
            (Reading(now.time_s - since, name) for name, since in self._since.items()),
            default=Reading(0.0),
        )


class EmptyGrasp(_SinceMishap):
    name = "empty_grasp"
    description = "The gripper closed on nothing."
    threshold, usual = 0.5, 1.9
    mishap = HandState.EMPTY

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        verbs = [step.verb for step in plan(instruction)] or words(instruction)
        self._pushes = not _PUSHES.isdisjoint(verbs)

    def score(self, now: Moment) -> Reading | Lacks:
        return Lacks("a task that grasps") if self._pushes else super().score(now)


class Drop(_SinceMishap):
    name = "drop"
    description = "What the gripper held has slipped out of it."
    threshold, usual = 0.3, 1.0
    mishap = HandState.DROPPED
