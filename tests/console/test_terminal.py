"""`roboretry console --terminal`, through a pseudo-terminal."""

import os
import pty
import termios
from contextlib import contextmanager

import pytest
from roboretry_msgs.msg import SafetyState
from roboretry_msgs.srv import EditAdvice, MarkAttempt

from console.rig import PATIENT, rigged, until
from roboretry_core import topics
from roboretry_core.failure import Outcome
from support.graph import Command

ESC = "\x1b"


class Person:
    def __init__(self, command, keyboard):
        self._command, self._keyboard, self._read = command, keyboard, 0

    def types(self, keys):
        os.write(self._keyboard, keys.encode())

    @property
    def screen(self):
        return self._command.stderr

    def sees(self, text):
        """Gives all that was shown since the last time, up to this text."""
        until(lambda: text in self.screen[self._read :] or self._command.process.poll())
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


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder, verb = tmp_path_factory.mktemp("terminal"), ("console", "--terminal", PATIENT)
    with rigged() as rig, at_terminal(folder, *verb, ROS_DOMAIN_ID=str(rig.domain)) as person:
        rig.safety(SafetyState.DISARMED)
        person.sees("Esc stops")
        yield rig, person


@pytest.fixture
def rig(both):
    both[0].calls.clear()
    return both[0]


@pytest.fixture
def person(both):
    return both[1]


def test_arming_resetting_and_clearing_each_take_their_own_word(rig, person):
    rig.safety(SafetyState.DISARMED, "arm")
    person.sees("To arm, type a and Enter.")
    person.types(
        "\nr\n\x1b[Aa\n"
    )  # Neither Enter, another prompt's word nor an arrow is an answer.
    until(lambda: rig.calls)
    rig.safety(SafetyState.ARMED, "scene")
    person.sees("Set up the scene")
    person.types("Ready\r")
    until(lambda: len(rig.calls) == 2)
    rig.refusal = "the left arm's joints are still stale"
    rig.safety(SafetyState.STOPPED, reason="no joints\x1b[2J")
    person.sees("STOPPED: no joints [2J.")
    person.types("c\n")
    person.sees(f"Refused: {rig.refusal}")
    rig.refusal = ""
    assert rig.calls == [topics.ARM, topics.CONFIRM_RESET, topics.CLEAR_STOP]
    rig.safety(SafetyState.ARMED)


@pytest.mark.parametrize("key", [ESC, " "])
def test_one_key_stops_with_nothing_asked(rig, person, key):
    person.types(key)
    assert until(lambda: rig.calls) == [topics.STOP]


def test_a_verdict_half_typed_for_one_attempt_is_not_the_next_ones(rig, person):
    rig.begin()
    person.sees("Running; you may end the attempt.")
    person.types("y")
    person.sees("> y")
    rig.begin()
    rig.do(rig.operator.judge.ask)
    person.sees("Did the attempt succeed?")
    person.types("\nn\n")
    assert until(lambda: rig.do(rig.operator.judge.poll)) == (Outcome.FAILURE, "by the operator")


def test_the_advice_is_edited_previewed_and_sent_and_a_stop_loses_none_of_it(rig, person):
    rig.begin()
    rig.ask_advice()
    person.sees("Tab copies it in to edit.")
    person.types("\t\x17\x17blé\x7fue cup")
    person.sees("grasp the blue cup")
    person.types(ESC)
    assert until(lambda: rig.calls) == [topics.STOP]
    rig.safety(SafetyState.STOPPED, reason="asked")
    person.sees("STOPPED: asked.")
    person.types("\n")
    assert "move: 2.0 cm left; step: grasp; target: blue cup" in person.sees(
        "Enter again sends it."
    )
    assert not rig.do(rig.operator.advised)
    person.types("\n")
    until(lambda: rig.do(rig.operator.advised))
    assert rig.operator.account.slot.advice == "Aim 2.0 cm left from there, and grasp the blue cup"
    until(lambda: all(it in person.screen for it in ("Sent: Aim", "To clear the stop")))
    assert "Not sent" not in person.screen
    rig.safety(SafetyState.ARMED)


def test_enter_alone_keeps_the_monitors_advice(rig, person):
    rig.begin()
    asked = rig.ask_advice()
    person.sees("Enter keeps it.")
    person.types("\n")
    until(lambda: rig.do(rig.operator.advised))
    assert rig.operator.account is asked


def test_the_manager_itself_refuses_an_answer_about_another_attempt(rig):
    def call(kind, name, **fields):
        client = rig.do(rig.node.node.create_client, kind, name)
        until(client.service_is_ready)
        sent = client.call_async(kind.Request(**fields))
        return until(lambda: sent.done() and sent.result()).accepted

    earlier, current = rig.begin(), rig.begin()
    assert not call(MarkAttempt, topics.MARK_ATTEMPT, attempt_id=earlier, outcome="success")
    assert not call(MarkAttempt, topics.MARK_ATTEMPT, attempt_id=current, outcome="error")
    assert not call(EditAdvice, topics.EDIT_ADVICE, attempt_id=current, advice="Not asked yet.")
    asked = rig.ask_advice()
    assert not call(EditAdvice, topics.EDIT_ADVICE, attempt_id=earlier, advice="Too late.")
    assert not call(EditAdvice, topics.EDIT_ADVICE, attempt_id=current, advice="Go 5 m left.")
    assert (rig.operator.marked, rig.operator.account) == (None, asked)
    assert call(EditAdvice, topics.EDIT_ADVICE, attempt_id=current, advice="Go 5 cm left.")
