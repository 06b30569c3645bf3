"""The real `Operator` over real DDS, beside a scripted stand-in for a robot's bridge."""

import os
import pty
import queue
import termios
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from roboretry_msgs.msg import BridgeState, RunState, SafetyState, Trial, Trials
from roboretry_msgs.srv import SteerTrials
from std_srvs.srv import Trigger

from roboretry.console.advice import Account
from roboretry.launching.domain import own_domain
from roboretry.manager.questions import Operator
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.failure import Category, Correction, Failure, make_slot
from roboretry_core.messages.ours import AttemptState
from roboretry_core.profile import load_profile
from roboretry_core.ros import writers
from roboretry_core.ros.config import VerdictConfig
from roboretry_core.ros.endpoint import kept
from sim_bridge.rehearsal.options import RESTORE_SCENE
from support.graph import DEADLINE_S, Command, probe
from support.recordings import scripted_episode

MARKUP = "<b class=made>x</b>\"'><script>window.made=1</script><img src=x class=made>"
LONG = (
    "Pick up the red cup that stands beside the saucepan and put it on the shelf. " * 3
    + "Left arm."
)
MEASURED = Failure(
    1.0,
    Category.MISALIGNMENT,
    "The gripper closed 2.0 cm too far right for the red cup.",
    "Aim 2.0 cm left from there, and grasp the red cup.",
    Correction("arm", "red cup", "grasp", "base_link", (0.0, 0.02, 0.0)),
)
PATIENT = "--set=console.stale_s=600"


def until(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def address_of(command):
    until(lambda: command.stdout.endswith("\n") or command.process.poll() is not None)
    assert command.stdout.startswith("http://127.0.0.1:"), command.stderr
    return command.stdout.strip()


class Person:
    def __init__(self, command, keyboard):
        self.command, self._keyboard, self._read = command, keyboard, 0

    def types(self, keys):
        os.write(self._keyboard, keys.encode())

    @property
    def screen(self):
        return self.command.stderr

    def sees(self, text):
        """Gives all that was shown since the last time, up to this text."""
        until(lambda: text in self.screen[self._read :] or self.command.process.poll())
        start, self._read = self._read, self.screen.index(text, self._read) + len(text)
        return self.screen[start : self._read]


@contextmanager
def at_terminal(folder, *arguments, **environment):
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    with Command(folder, *arguments, stdin=terminal, **environment) as command:
        yield Person(command, keyboard)
    assert termios.tcgetattr(terminal) == before
    assert "Traceback" not in command.stderr
    os.close(keyboard)
    os.close(terminal)


class Rig:
    """A thread spins the node, and `do` runs a function there."""

    def __init__(self, node, domain):
        self.node, self.domain = node, domain
        self.calls, self.refusal, self.jobs, self._count = [], "", queue.SimpleQueue(), 0
        settings = Settings.load(None, ["verdict.source=operator", "console.advice_s=6000"])
        verdict = settings.section("verdict", VerdictConfig)
        given = SimpleNamespace(settings=settings, verdict=verdict, profile=load_profile())
        self.operator = Operator(node, given)
        self._attempts = node.publisher(topics.ATTEMPT)
        self._bridge = node.node.create_publisher(BridgeState, topics.BRIDGE, kept(1))
        self._runs = node.node.create_publisher(RunState, topics.RUN, kept(1))
        self._trials = node.node.create_publisher(Trials, topics.TRIALS, kept(1))
        self.attempt_id, self.instruction, self.life = "", "", "first"
        self._wake = node.node.create_guard_condition(lambda: None)
        for name in (
            topics.ARM,
            topics.STOP,
            topics.CLEAR_STOP,
            topics.CONFIRM_RESET,
            topics.RELEASE,
            topics.RELEASE_AND_HOME,
            RESTORE_SCENE,
        ):
            node.node.create_service(Trigger, name, partial(self._called, name))
        node.node.create_service(SteerTrials, topics.STEER_TRIALS, self._steered)
        self.beat()

    def do(self, job, *arguments):
        done = Future()
        self.jobs.put(lambda: done.set_result(job(*arguments)))
        self._wake.trigger()
        return done.result(DEADLINE_S)

    def beat(self, level=DiagnosticStatus.OK, text="ready"):
        names = "roboretry/bridge", "roboretry/manager", "roboretry/run_task"
        self.node.details = [writers.status(name, level, text, {}, self.life) for name in names]

    def publisher(self, kind, topic):
        return self.do(self.node.node.create_publisher, kind, topic, kept())

    def safety(self, state, awaiting="", reason="", activity=""):
        safety = SafetyState(state=state, awaiting=awaiting, reason=reason)
        safety.attempt_id = self.attempt_id
        self._bridge.publish(BridgeState(sender=self.life, safety=safety, activity=activity))

    def begin(self, instruction="pick up the red cup", running=True):
        """A new run's first attempt. Gives its id."""
        self._count += 1
        run_id = f"run{self._count}"
        self.attempt_id = f"{run_id}-0"
        run = RunState(sender=self.life, run_id=run_id, attempt_id=self.attempt_id, budget=3)
        run.instruction, run.arms = instruction, ["arm"]
        run.activity = RunState.RUNNING if running else RunState.RESETTING
        self._runs.publish(run)
        if running:
            state = AttemptState(self.attempt_id, run_id, 0, "", 0, instruction, 0, False, 1)
            self._attempts.publish(writers.attempt_state(state))
            self.do(self.operator.begin, state)
        return self.attempt_id

    def offers(self):
        """Goes through a trial. At each step, gives every choice's key, label and call."""
        give_up = "x", "Give this trial up", SteerTrials.Request.GIVE_UP
        series = partial(Trials, sender=self.life, instruction="fold the towel", attended=True)
        run_id = self.begin(running=False).removesuffix("-0")
        self._trials.publish(series(phase=Trials.RUNNING, number=1))
        self.safety(SafetyState.STOPPED, reason="asked")
        yield [("c", "Clear stop", topics.CLEAR_STOP), give_up]
        self.safety(SafetyState.DISARMED, "arm")
        yield [("a", "Arm", topics.ARM), give_up]
        self.safety(SafetyState.ARMED, "release")
        home = "g", "Let go and go home", topics.RELEASE_AND_HOME
        yield [home, ("o", "Let go and hold still", topics.RELEASE), give_up]
        self.safety(SafetyState.ARMED, "scene")
        restore = "b", "Put the objects back", RESTORE_SCENE
        yield [restore, ("r", "Confirm reset", topics.CONFIRM_RESET), give_up]
        self.safety(SafetyState.DISARMED)
        self._runs.publish(RunState(sender=self.life, run_id=run_id, activity=RunState.ENDED))
        ended = [Trial(number=1, run_id=run_id, outcome="success", attempts=1)]
        learned = {"successes": 19, "can_calibrate": True}
        self._trials.publish(series(phase=Trials.WAITING, number=2, trials=ended, **learned))
        yield [
            ("t", "Start trial 2", SteerTrials.Request.START),
            ("k", "Calibrate from 19 successes", SteerTrials.Request.CALIBRATE),
            ("q", "End the series", SteerTrials.Request.FINISH),
        ]

    def ask_advice(self, **changes):
        failure = replace(MEASURED, **changes)
        account = Account(failure, make_slot(scripted_episode(), failure, 10))
        self.do(self.operator.ask_advice, account)
        return account

    def scores(self, attempt_id):
        values = {"score": 0.25, "threshold": "inf"}
        status = writers.status("empty_grasp", DiagnosticStatus.OK, "", values, attempt_id)
        self.publisher(DiagnosticArray, topics.SCORES).publish(DiagnosticArray(status=[status]))
        status.name, status.message = "task", "step 2 of 4 (the gripper closes)"
        self.publisher(DiagnosticArray, topics.TASK).publish(DiagnosticArray(status=[status]))

    def _called(self, name, _, response):
        response.success, response.message = not self.refusal, self.refusal
        self.calls.append(name)
        return response

    def _steered(self, request, response):
        if request.action == request.START:
            self.instruction = request.instruction
        response.accepted = True
        self.calls.append(request.action)
        return response


@contextmanager
def rigged():
    with own_domain(None) as domain, probe(domain) as node:
        rig, ended = Rig(node, domain), threading.Event()

        def spin():
            while not ended.is_set():
                node.spin()
                while not rig.jobs.empty():
                    rig.jobs.get()()

        thread = threading.Thread(target=spin, daemon=True)
        thread.start()
        try:
            yield rig
        finally:
            ended.set()
            thread.join()
