"""The safety gate. It alone holds the drivers, so every command passes through it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import ExitStack
from enum import IntEnum

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from robot_bridge.drivers import PERIOD_S, Driver, Point
from robot_bridge.joints import Joints
from robot_bridge.limits import Limiter
from robot_bridge.tracking import Tracking
from robot_bridge.watchdog import Watchdog

TICK = round(PERIOD_S * NS)
AHEAD = NS // 20
"""When a command is due, and the most motion that it holds. Nothing else is ever queued."""
SAG_RAD = 0.02
"""The most by which a joint at rest is taken to hang off its target."""
_EARLY = 3 * TICK // 4


class State(IntEnum):
    """As in msg/SafetyState.msg."""

    DISARMED = 0
    ARMED = 1
    STOPPED = 2


class Refused(RoboretryError):
    """The operator asked for something that cannot be done now."""


class Gate:
    """Motion is paced by the sensors' clock, in nanoseconds, but never outruns the monotonic one.

    Time that a caller lets pass unused is lost, so a late tick slows the arms and never jerks them.
    """

    def __init__(
        self,
        profile: Profile,
        limiters: Mapping[str, Limiter],
        drivers: Mapping[str, Driver],
        joints: Joints,
        watchdog: Watchdog,
        *,
        dry_run: bool,
    ) -> None:
        self.limiters, self.joints, self.dry_run = limiters, joints, dry_run
        self._drivers = {} if dry_run else drivers
        self._watchdog, self._monotonic = watchdog, joints.monotonic
        self._tracks = {
            name: Tracking(name, arm, limiters[name], joints) for name, arm in profile.arms.items()
        }
        self._unsettled: set[str] = set()
        """The arms whose hold a stop may still correct, once."""
        self.state, self.reason = State.DISARMED, ""
        self.sent = {name: joints.measured(name) for name in limiters}
        """Each arm's last command."""
        self.gripped: dict[str, float] = {}
        """The last opening that each gripper was sent."""
        self.paced = joints.clock
        """The time that motion has been sent up to."""
        self._paced_s, self._jumps, self._moving = self._monotonic(), joints.jumps, False

    def arm(self) -> None:
        if self.state is State.STOPPED:
            raise Refused(f"clear the stop first: {self.reason}")
        if self.state is State.DISARMED:
            self._jumps, self._moving = self.joints.jumps, False
            for track in self._tracks.values():
                track.start()
            if fault := self._fault():
                raise Refused(fault)
            self.state = State.ARMED
            self.sent = {name: self.joints.measured(name) for name in self.limiters}
            self.rest()

    def disarm(self) -> None:
        """A stop stays."""
        if self.state is State.ARMED:
            self.hold()
            self.state = State.DISARMED

    def stop(self, reason: str) -> None:
        """Hold every arm until the stop is cleared. The first reason stands."""
        if self.state is not State.STOPPED:
            self._unsettled = set(self._drivers if self.state is State.ARMED else ())
            try:
                self.hold()
            finally:
                self.state, self.reason = State.STOPPED, reason

    def clear(self) -> None:
        if self.state is not State.STOPPED:
            raise Refused("there is no stop to clear")
        self.state, self.reason = State.DISARMED, ""

    def watch(self) -> bool:
        """Stop on any fault. Returns whether the arms may move."""
        absence = self._watchdog.absence()
        for track in self._tracks.values():
            track.see()
        if self.state is State.STOPPED:
            self._settle()
        elif self.state is State.ARMED and (fault := absence or self._fault()):
            self.stop(fault)
        return self.state is State.ARMED

    def allowance(self) -> int:
        """How much motion may be sent now."""
        self.paced = max(self.paced, self.joints.clock - AHEAD)
        self._paced_s = max(self._paced_s, self._monotonic() - 2 * AHEAD / NS)
        return min(self.joints.clock - self.paced, round((self._monotonic() - self._paced_s) * NS))

    @property
    def due(self) -> bool:
        """Whether it is time for the next command."""
        return self.allowance() >= _EARLY

    def rest(self) -> None:
        """Let the time pass with no command."""
        self.paced = self.joints.clock
        self._follow()

    def move(self, targets: Mapping[str, Floats], duration: int, speed: float = math.inf) -> None:
        """Command every arm as far towards its target as the limits allow in this time."""
        if not self.watch() or (duration := min(duration, self.allowance())) <= 0:
            return
        self._follow()
        self.paced += duration
        self._paced_s += duration / NS
        self._moving = True
        for name, limiter in self.limiters.items():
            measured = self.joints.measured(name)
            self.sent[name] = limiter.limit(
                self.sent[name], targets[name], measured, duration / NS, speed
            )
        for name, driver in self._drivers.items():
            driver.send([Point(AHEAD / NS, self.sent[name])])
            self._tracks[name].sent(self.sent[name], moving=True)

    def grip(self, name: str, opening: float) -> None:
        if self.watch() and name in self._drivers and 0 <= opening <= 1:
            self._drivers[name].grip(opening)
            self.gripped[name] = opening

    def arrive(self) -> None:
        """The arms have been measured at their targets, and may be left there."""
        self._moving = False
        for track in self._tracks.values():
            track.sent(track.target, moving=False)

    def hold(self) -> None:
        """Keep every arm where it is, and every grip as it is. One failing driver stops no other.

        An arm whose measurement is in doubt stays at its last target, and is not pulled back.
        """
        if self.state is not State.ARMED:
            return
        with ExitStack() as holds:
            for name, track in self._tracks.items():
                track.see()
                if trusted := self._trusted(name):
                    self.sent[name] = track.measured
                if name in self._drivers and (trusted or self._moving):
                    holds.callback(self._drivers[name].hold, track.measured if trusted else None)
                    track.sent(self.sent[name], moving=False)
            self._moving = False

    def _trusted(self, name: str) -> bool:
        return self._watchdog.fresh(name) and not self._tracks[name].doubt()

    def _settle(self) -> None:
        """Take back the target of an arm that sank or was pushed, or whose joints have come back.

        Only once, since following a sagging arm would walk it down, and never against a rival.
        """
        for name in () if self._watchdog.wiring else sorted(self._unsettled):
            if self._tracks[name].rests_off_target and self._trusted(name):
                self._unsettled.remove(name)
                self._drivers[name].hold(self._tracks[name].measured)

    def _follow(self) -> None:
        """Between moves an arm may be shifted by hand. The next one starts from where it is."""
        for name, last in () if self._moving else self.sent.items():
            measured = self.joints.measured(name)
            self.sent[name] = measured + np.clip(last - measured, -SAG_RAD, SAG_RAD)

    def _fault(self) -> str:
        if self.joints.jumps != self._jumps:
            return "the clock that stamps the joints jumped back"
        if fault := self._watchdog.fault():
            return fault
        return next(filter(None, (track.fault() for track in self._tracks.values())), "")
