"""The bridge's round: arming, the move home, the scene, the attempt."""

from __future__ import annotations

import math
from enum import Enum, auto

from roboretry_core.failure import Outcome
from robot_bridge.attempt import Attempt, Setup
from robot_bridge.events import Restored, Tell
from robot_bridge.gate import Gate, Refused, State
from robot_bridge.homing import Homing


class Phase(Enum):
    IDLE = auto()
    UNARMED = auto()
    """A reset waits for the operator. Any stop during a reset leads back here."""
    HOMING = auto()
    SCENE = auto()
    READY = auto()
    RUNNING = auto()


_RESETTING = (Phase.UNARMED, Phase.HOMING, Phase.SCENE)


class Cycle:
    """Each reset waits for a person, who can arm only then: no motion comes unannounced."""

    def __init__(self, setup: Setup, gate: Gate, tell: Tell) -> None:
        self._setup, self._gate, self._tell = setup, gate, tell
        self.phase, self.attempt_id = Phase.IDLE, ""
        self._run_id, self._expected_until_s = "", -math.inf
        self._homing: Homing | None = None
        self._attempt: Attempt | None = None

    def step(self) -> None:
        armed = self._gate.watch()
        if self.phase in _RESETTING and not armed:
            self.phase = Phase.UNARMED
        elif self.phase is Phase.UNARMED:
            self.phase = Phase.HOMING
            self._homing = Homing(self._setup.profile, self._setup.safety.home, self._gate)
            self._homing.step()
        elif self.phase is Phase.HOMING and self._homing and self._homing.step():
            self.phase = Phase.SCENE
        elif self._attempt:
            self._attempt.step(running=self.phase is Phase.RUNNING)
        if self._attempt and self._attempt.over:
            self.phase, self._attempt = Phase.IDLE, None

    def expect(self) -> None:
        """A person has just asked for the retry, so a reset that comes at once needs no arming."""
        self._expected_until_s = self._gate.joints.monotonic() + self._setup.safety.still_s

    def reset(self, attempt_id: str) -> None:
        self.abandon("another reset came")
        expected = self._gate.joints.monotonic() < self._expected_until_s
        self._expected_until_s = -math.inf
        if not (expected and self._run_id and attempt_id.startswith(self._run_id)):
            self._gate.disarm()
        self.phase, self.attempt_id = Phase.UNARMED, attempt_id

    def arm(self) -> None:
        self.step()  # What a stop interrupted must be over first.
        if self.phase is Phase.IDLE and self._gate.state is State.DISARMED:
            raise Refused("no attempt is waiting to start yet")
        self._gate.arm()

    @property
    def loaded(self) -> list[str]:
        """The arms whose grippers wait for `release`."""
        return self._homing.loaded if self._homing and self.phase is Phase.HOMING else []

    @property
    def at_home(self) -> bool:
        arrived = self.phase is Phase.HOMING and self._homing and self._homing.arrived
        return bool(arrived) or self.phase is Phase.SCENE

    def release(self, *, then_home: bool) -> None:
        """Let go. Without `then_home` the arms stay, for whoever takes the load by hand."""
        if not (self._homing and self.loaded and self._gate.watch()):
            raise Refused("no gripper is waiting to let go")
        self._homing.release()
        if not then_home and not self._homing.arrived:
            self._gate.disarm()

    def disarm(self) -> None:
        """No further attempt is to start on this arming."""
        if self._attempt:
            self.abandon("the arms were disarmed")
        self._gate.disarm()

    def confirm(self) -> None:
        """The scene is restored."""
        if self.phase is not Phase.SCENE or not self._gate.watch():
            raise Refused("the arms are not waiting at home for the scene")
        self.phase, self._attempt = Phase.READY, Attempt(self._setup, self._gate, self._tell)
        self._tell(Restored(self._gate.joints.clock))

    def begin(self, attempt_id: str, run_id: str) -> None:
        if attempt_id == self.attempt_id and self.phase is Phase.READY:
            self.phase, self._run_id = Phase.RUNNING, run_id

    def attempt(self, attempt_id: str) -> Attempt | None:
        """The one that is under way, if this is its id."""
        return self._attempt if attempt_id == self.attempt_id else None

    def abandon(self, reason: str) -> None:
        """Hold, and give up the reset or the attempt that is under way."""
        if self.phase in _RESETTING:
            self._gate.hold()
            self._tell(Restored(self._gate.joints.clock, reason))
        elif self._attempt:
            self._attempt.end(Outcome.ERROR, reason)
        self.phase, self._attempt = Phase.IDLE, None
