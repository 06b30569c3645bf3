"""A grasp that found nothing, and an object that was lost."""

from __future__ import annotations

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking import HandState, Moment
from roboretry_core.profile import Profile


class _SinceMishap(Signal):
    """Seconds since a gripper came to one of `mishaps`, until it next holds something."""

    mishaps: tuple[HandState, ...]
    spread = 2.0
    until_done = in_seconds = True

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._arms = [
            name for name, arm in profile.arms.items() if arm.gripper and arm.gripper.calibrated
        ]
        self._since: dict[str, float] = {}

    def score(self, now: Moment) -> Reading | Lacks:
        if not self._arms:
            return Lacks("a gripper's joint and range in the profile")
        for name in self._arms:
            arm = now.arms[name]
            if arm.opening is None or arm.hold.state is HandState.HOLDING:
                self._since.pop(name, None)
            elif arm.hold.state in self.mishaps:
                self._since.setdefault(name, now.time_s)
        if all(now.arms[name].opening is None for name in self._arms):
            return Lacks("the gripper's joint state")
        return max(
            (Reading(now.time_s - since, name) for name, since in self._since.items()),
            default=Reading(0.0),
        )


class EmptyGrasp(_SinceMishap):
    name = "empty_grasp"
    description = "The gripper closed on nothing that it can feel."
    threshold, usual = 0.5, 1.9
    mishaps = HandState.EMPTY, HandState.PINCHED


class Drop(_SinceMishap):
    name = "drop"
    description = "What the gripper held has slipped out of it."
    threshold, usual = 0.3, 1.0
    mishaps = (HandState.DROPPED,)
