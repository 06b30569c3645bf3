"""The bridge's plain parts on clocks that the test turns, with arms that lag their commands."""

from functools import cache
from typing import NamedTuple

import numpy as np

from roboretry_core.config import Settings
from roboretry_core.messages.standard import NS
from roboretry_core.profile import load_profile
from robot_bridge import events
from robot_bridge.assembly import assemble, read_kinematics
from robot_bridge.cycle import Phase
from robot_bridge.joints import Joints
from robot_bridge.watchdog import PEERS

TICK_S = 0.02
PROFILES = "aloha2", "realman", "ros2_control"
settings_of = cache(lambda *assignments: Settings.load(None, assignments))


@cache
def robot(name):
    profile = load_profile(name)
    return profile, read_kinematics(profile, {})


class Command(NamedTuple):
    time_s: float
    kind: str
    value: object
    measured: np.ndarray
    due_s: float = 0.0


class Arm:
    """A `Driver`, and the servo behind it."""

    def __init__(self, plant, start):
        self._plant, self.log = plant, []
        self.joints, self.target = np.array(start), np.array(start)
        self.reported, self.sag, self.blocked = self.joints, 0.0, False
        self.opening, self.misreport = 1.0, None
        """Joints that it reports in place of the true ones."""

    def send(self, points):
        (point,) = points
        self.target = point.positions
        self._note("send", point.positions.copy(), point.time_s)

    def grip(self, opening):
        self.opening = opening
        self._note("grip", opening)

    def hold(self, measured):
        self.target = self.target if measured is None else measured
        self._note("hold", measured)

    def follow(self):
        if not self.blocked:
            self.joints = self.joints + 0.4 * (self.target - self.sag - self.joints)

    def of(self, kind):
        return [it for it in self.log if it.kind == kind]

    def _note(self, kind, value, due_s=0.0):
        self.log.append(Command(self._plant.time_s, kind, value, self.reported, due_s))


class Plant:
    def __init__(self, name, *assignments, dry_run=False, away_rad=0.0):
        self.profile, self.kinematics = robot(name)
        self.time_s, self.stamp, self.silent, self.events = 0.0, 100 * NS, set(), []
        self.arms = {
            name: Arm(self, np.array(arm.home_rad) + away_rad)
            for name, arm in self.profile.arms.items()
        }
        self.joints = Joints(self.profile, lambda: self.time_s)
        self._report()
        given = settings_of(*assignments), self.profile, self.joints, self.arms, self.kinematics
        self.watchdog, self.gate, self.cycle = assemble(*given, self.events.append, dry_run=dry_run)
        self.tick()

    def tick(self, seconds=TICK_S, stamp_s=None):
        self.pass_time(seconds, stamp_s)
        self.cycle.step()

    def pass_time(self, seconds=TICK_S, stamp_s=None):
        self.time_s += seconds
        self.stamp += round((seconds if stamp_s is None else stamp_s) * NS)
        for arm in self.arms.values():
            arm.follow()
        self._report()
        for peer in set(PEERS) - self.silent:
            self.watchdog.pulse(peer)

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.tick()

    def until(self, condition, limit_s=30):
        deadline = self.time_s + limit_s
        while not condition():
            assert self.time_s < deadline
            self.tick()

    def let_go(self):
        """Once armed, if that is asked. A gripper that reports no position may hold anything."""
        self.tick()
        if self.cycle.loaded:
            self.cycle.release(then_home=True)

    def go_home(self):
        self.until(lambda: self.cycle.loaded or self.cycle.phase is Phase.SCENE)
        self.let_go()
        self.until(lambda: self.cycle.phase is Phase.SCENE)

    def start(self, attempt_id="run-0"):
        """Through arming and the reset, up to the first request, with the logs emptied."""
        self.cycle.reset(attempt_id)
        self.cycle.arm()
        self.go_home()
        self.cycle.confirm()
        self.cycle.begin(attempt_id, "run")
        for log in (self.events, *(arm.log for arm in self.arms.values())):
            log.clear()
        self.tick()
        return self

    @property
    def attempt(self):
        return self.cycle.attempt(self.cycle.attempt_id)

    @property
    def asking(self):
        asked = self.told(events.Asked)
        return bool(asked and self.attempt and self.attempt.awaits(asked[-1].chunk))

    def moving(self):
        """Started, and under way with closed grippers."""
        self.start().answer(self.chunk(0.1 / self.profile.rate_hz, opening=0.0))
        self.run(0.3)
        assert all(arm.of("send") for arm in self.arms.values())
        return self

    def shift(self, name, change, ticks=10):
        """Move an arm as a hand or gravity would, against its motors."""
        arm = self.arms[name]
        arm.blocked = True
        for _ in range(ticks):
            arm.joints = arm.joints + np.asarray(change) / ticks
            self.tick()

    def answer(self, actions, stamp=None):
        """As the node does."""
        assert self.asking
        try:
            self.attempt.accept(self.stamp if stamp is None else stamp, np.asarray(actions, float))
        except ValueError as error:
            self.attempt.refuse(str(error))

    def told(self, kind):
        return [it for it in self.events if isinstance(it, kind)]

    def tool(self, name="left"):
        return self.kinematics[name].forward(self.arms[name].joints)

    def chunk(self, step=0.0, column=0, opening=1.0, rows=None):
        """Each arm moves one joint, or its tool along one axis, by `step` a row."""
        rows, parts = rows or self.profile.horizon, []
        for name, width in self.profile.action_widths.items():
            part = np.zeros((rows, width))
            part[:, column], part[:, -1] = step, opening
            if self.profile.action_space == "joint_position":
                part[:, :-1] = self.arms[name].joints + part[:, :-1].cumsum(axis=0)
            parts.append(part)
        return np.hstack(parts)

    def _report(self):
        for name, arm in self.profile.arms.items():
            if name not in self.silent:
                servo = self.arms[name]
                joints = servo.joints if servo.misreport is None else servo.misreport
                servo.reported = joints
                positions = dict(zip(arm.joints, joints, strict=True))
                self.joints.add(arm.joint_topic, positions, self.stamp)
                if hand := arm.gripper:
                    width = hand.closed + servo.opening * (hand.open - hand.closed)
                    self.joints.add(arm.sources[-1][0], {hand.joint: width}, self.stamp)
