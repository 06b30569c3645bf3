"""`roboretry console --terminal`, through a pseudo-terminal."""

import pytest
from roboretry_msgs.msg import SafetyState
from roboretry_msgs.srv import AnswerPlan, EditAdvice, MarkAttempt

from console.rig import PATIENT, at_terminal, rigged, until
from roboretry_core import topics
from roboretry_core.failure import Outcome

ESC = "\x1b"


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
    rig.begin(running=False)
    rig.safety(SafetyState.DISARMED, "arm")
    person.sees("a: Arm")
    person.types(
        "\nr\n\x1b[Aa\n"
    )  # Neither Enter, another prompt's word nor an arrow is an answer.
    until(lambda: rig.calls)
    rig.safety(SafetyState.ARMED, "release")
    person.sees("o: Let go")
    person.types("a\no\n")
    until(lambda: len(rig.calls) == 2)
    rig.safety(SafetyState.ARMED, "scene")
    person.sees("r: Confirm reset")
    person.types("Ready\r")
    until(lambda: len(rig.calls) == 3)
    rig.refusal = "the left arm's joints are still stale"
    rig.safety(SafetyState.STOPPED, reason="no joints\x1b[2J")
    person.sees("Stopped: no joints [2J.")
    person.sees("c: Clear stop")
    person.types("c\n")
    person.sees(f"Refused: {rig.refusal}")
    rig.refusal = ""
    assert rig.calls == [topics.ARM, topics.RELEASE, topics.CONFIRM_RESET, topics.CLEAR_STOP]
    rig.safety(SafetyState.ARMED)


@pytest.mark.parametrize("key", [ESC, " "])
def test_one_key_stops_with_nothing_asked(rig, person, key):
    person.types(key)
    assert until(lambda: rig.calls) == [topics.STOP]


def test_a_verdict_half_typed_for_one_attempt_is_not_the_next_ones(rig, person):
    rig.begin()
    person.sees("y: Success")
    person.types("y")
    person.sees("> y")
    rig.begin()
    rig.do(rig.operator.judge.ask)
    person.sees("Did attempt 1 succeed?")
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
    person.sees("/c: Clear stop")
    person.types("\n")
    assert "move: 2.0 cm left; step: grasp; target: blue cup" in person.sees(
        "Enter again sends it."
    )
    assert not rig.do(rig.operator.answered)
    person.types("\n")
    until(lambda: rig.do(rig.operator.answered))
    assert rig.operator.account.slot.advice == "Aim 2.0 cm left from there, and grasp the blue cup"
    until(lambda: all(it in person.screen for it in ("Sent: Aim", "\nc: Clear stop")))
    assert "Not sent" not in person.screen
    rig.safety(SafetyState.ARMED)


def test_enter_alone_keeps_the_monitors_advice(rig, person):
    rig.begin()
    asked = rig.ask_advice()
    person.sees("Enter keeps it.")
    person.types("\n")
    until(lambda: rig.do(rig.operator.answered))
    assert rig.operator.account is asked


@pytest.mark.parametrize(("key", "consent"), [("p", True), ("d", False)])
def test_a_plan_is_told_in_words_and_points_and_takes_its_own_key(rig, person, key, consent):
    path = [[0.4, 0, 0.2], [0.4, 0.03, 0.2 + consent]]
    rig.do(rig.operator.ask_plan, rig.begin(), "Grasp the cup again.", "arm", path)
    person.sees(f"(0.400, 0.000, 0.200) → (0.400, 0.030, {consent:d}.200) m")
    person.sees("p: Allow this move | d: Decline")
    person.types(f"y\n\n{key}\n")
    until(lambda: rig.do(rig.operator.answered))
    assert (rig.operator.consented, rig.operator.marked) == (consent, None)


def test_each_step_of_a_trial_has_a_key_for_each_of_the_pages_buttons(rig, person):
    for choices in rig.offers():
        person.sees(" | ".join(f"{key}: {label}" for key, label, _ in choices[-2:]))
        for key, label, call in choices:
            assert f"{key}: {label}" in person.screen
            rig.calls.clear()
            person.types(f"{key}\n")
            assert until(lambda: rig.calls) == [call]
    person.types("t wave both hands\n")
    assert until(lambda: rig.instruction) == "wave both hands"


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
    for _ in range(2):
        rig.do(rig.operator.ask_plan, current, "Grasp.", "arm", [])
    assert not call(AnswerPlan, topics.ANSWER_PLAN, attempt_id=current, number=1, consent=True)
    asked = rig.ask_advice()
    assert not call(EditAdvice, topics.EDIT_ADVICE, attempt_id=earlier, advice="Too late.")
    assert not call(EditAdvice, topics.EDIT_ADVICE, attempt_id=current, advice="Go 5 m left.")
    assert (rig.operator.marked, rig.operator.account) == (None, asked)
    assert call(EditAdvice, topics.EDIT_ADVICE, attempt_id=current, advice="Go 5 cm left.")
