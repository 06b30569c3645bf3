"""In any order of faults, stops, stale data and answers, arms move only when a person expects it.

The test keeps its own account of what the person expects, from what they did and could see.
"""

import contextlib
import random
from collections import Counter

import numpy as np
import pytest

from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import NS
from robot.plant import Plant
from robot_bridge.cycle import Phase
from robot_bridge.events import Ended
from robot_bridge.gate import Refused, State

STILL_S = 4.1
"""The longest latency that the default settings take, 2 s more, and a few ticks."""
PERSON = "arm", "confirm", "clear", "stop", "answer_advice", "let_go", "let_go_and_home"
MANAGER = "disarm", "reset", "new_run", "begin", "hold", "abandon"
POLICY = "chunk", "old_chunk", "freeze_policy"
FAULTS = "mute", "kill", "rival", "zeros", "leap", "block", "push", "freeze_bridge", "rewind"


class Shift:
    """A person, a manager and a policy at a robot that may break."""

    def __init__(self, name, seed):
        self.plant, self.random = Plant(name), random.Random(seed)
        self.run = self.attempts = self.ended = 0
        self.expects = None
        """"home" from arming until the arms are there, "attempt" from confirming until it ends."""
        self.armed, self.moved_s, self.broken_s = False, 0.0, None
        self.seen = Counter()
        self.openings, self.letting_go = dict.fromkeys(self.plant.arms, 1.0), False

    def act(self):
        """Half of the time it is the next step of an ordinary run, so that runs get somewhere."""
        plant, chance = self.plant, self.random.random()
        if chance < 0.4:
            event = self.random.choice([*PERSON, *MANAGER, *POLICY, *FAULTS])
        elif plant.gate.state is State.STOPPED or self.broken_s is not None:
            event = self.random.choice(["repair", "clear"])
        elif plant.cycle.loaded:
            event = self.random.choice(["let_go", "let_go_and_home"])
        else:
            event = {
                Phase.IDLE: self.random.choice(["reset", "answer_advice"]),
                Phase.UNARMED: "arm",
                Phase.SCENE: "confirm",
                Phase.READY: "begin",
            }.get(plant.cycle.phase, "chunk")
        with contextlib.suppress(Refused):
            getattr(self, event)()
        self.check()
        self.wait(self.random.choice([0, 0, 1, 10, 50]))

    def wait(self, ticks):
        for _ in range(ticks):
            self.plant.tick()
            self.check()

    def check(self):
        plant = self.plant
        for name, arm in plant.arms.items():
            for command in arm.log:
                if command.kind == "hold":  # It moves nothing, if it is where the arm truly is.
                    assert command.value is None or np.abs(command.value - arm.joints).max() < 0.13
                    continue
                assert self.armed
                assert self.expects
                assert plant.time_s - self.moved_s < STILL_S
                assert self.broken_s is None or plant.time_s - self.broken_s < 0.2
                if command.kind == "grip":  # Outside an attempt, only a person's word drops a load.
                    opens = command.value > self.openings[name] + 0.05
                    assert self.expects == "attempt" or self.letting_go or not opens
                    self.openings[name] = command.value
                self.moved_s = plant.time_s
                self.seen[self.expects, command.kind] += 1
            arm.log.clear()
        ended, self.ended = len(plant.told(Ended)) > self.ended, len(plant.told(Ended))
        if plant.gate.state is State.STOPPED:
            self.armed, self.expects = False, None
        elif plant.cycle.phase is Phase.SCENE or (ended and self.expects == "attempt"):
            self.expects = None

    def expect(self, what):
        self.expects, self.moved_s = what, self.plant.time_s

    def arm(self):
        was = self.plant.gate.state
        self.plant.cycle.arm()
        if was is State.DISARMED:
            self.armed = True
            self.expect("home")

    def let_go(self, then_home=False):
        self.plant.cycle.release(then_home=then_home)
        self.expect("home")
        self.letting_go = True
        self.check()
        self.letting_go, self.armed = False, self.armed and then_home

    def let_go_and_home(self):
        self.let_go(then_home=True)

    def disarm(self):
        self.plant.cycle.disarm()
        self.armed, self.expects = False, None

    def confirm(self):
        self.plant.cycle.confirm()
        self.expect("attempt")

    def clear(self):
        self.plant.gate.clear()

    def stop(self):
        self.plant.gate.stop("the person")
        self.armed, self.expects = False, None

    def answer_advice(self):
        self.plant.cycle.expect()
        self.reset()
        self.expect("home")

    def reset(self):
        self.attempts, self.expects = self.attempts + 1, None
        self.plant.cycle.reset(f"run{self.run}x-{self.attempts}")

    def new_run(self):
        self.run, self.armed = self.run + 1, False
        self.random.choice([self.reset, self.answer_advice])()

    def begin(self):
        self.plant.cycle.begin(self.plant.cycle.attempt_id, f"run{self.run}x")

    def hold(self):
        if self.plant.attempt:
            self.plant.attempt.end(Outcome.UNKNOWN, "an alarm")

    def abandon(self):
        self.plant.cycle.abandon("the manager")
        self.expects = None

    def chunk(self, age_s=0):
        if self.plant.asking:
            rows = self.plant.chunk(
                self.random.uniform(-0.003, 0.003), opening=self.random.random()
            )
            self.plant.answer(rows, self.plant.stamp - age_s * NS)

    def old_chunk(self):
        self.chunk(age_s=3)

    def freeze_policy(self):
        self.wait(300 * (self.plant.attempt is not None))
        self.chunk()

    def _break(self):
        self.broken_s = self.plant.time_s if self.broken_s is None else self.broken_s

    def mute(self):
        self.plant.silent.add(self.random.choice(["left", "right"]))
        self._break()

    def kill(self):
        self.plant.silent.add(self.random.choice(["policy", "manager"]))
        self._break()

    def rival(self):
        self.plant.watchdog.wiring = "/teleop can also command it"
        self._break()

    def zeros(self):
        """Only rm_driver does this."""
        if self.plant.profile.name == "realman":
            self.plant.arms["left"].misreport = np.zeros(7)
            self._break()

    def leap(self):
        """Before arming, nothing could tell such a report from the truth."""
        left = self.plant.arms["left"]
        if self.plant.gate.state is State.ARMED and not self.plant.silent:
            left.misreport = left.joints + 0.7
            self.wait(40)
            assert self.plant.gate.state is State.STOPPED
            left.misreport = None
            self.wait(1)

    def block(self):
        self.plant.arms["right"].blocked ^= True

    def push(self):
        self.plant.arms["right"].joints = self.plant.arms["right"].joints + 0.1

    def freeze_bridge(self):
        self.armed, self.expects = False, None
        self.plant.tick(1.5)

    def rewind(self):
        self.armed, self.expects = False, None
        self.plant.tick(stamp_s=-5)
        self.wait(1)

    def repair(self):
        self.plant.silent, self.plant.watchdog.wiring, self.broken_s = set(), "", None
        for arm in self.plant.arms.values():
            arm.misreport, arm.blocked = None, False
        self.wait(1)


@pytest.mark.parametrize("name", ["aloha2", "realman", "ros2_control"])
def test_no_arm_moves_or_lets_go_unless_it_is_armed_and_a_person_expects_it(name):
    seen = Counter()
    for seed in range(4):
        shift = Shift(name, seed)
        for _ in range(120):
            shift.act()
        seen += shift.seen
    assert min(seen[what, kind] for what in ("home", "attempt") for kind in ("send", "grip")) > 20
