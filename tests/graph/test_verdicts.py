"""A user's service and the operator as judges, over real DDS."""

import os
import pty

import pytest
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from roboretry.launching.domain import own_domain
from roboretry_core import topics
from roboretry_core.failure import Outcome
from roboretry_core.ros.config import VerdictConfig
from roboretry_core.ros.verdicts import open_judge
from support.graph import probe


@pytest.fixture
def node():
    with own_domain(None) as domain, probe(domain) as node:
        yield node


def judge_of(node, source, limit_s=600):
    config = VerdictConfig(source=source, service="/check", service_s=limit_s, operator_s=limit_s)
    return open_judge(node, config)


@pytest.mark.parametrize("source", ["service", "operator"])
def test_with_no_answer_by_the_deadline_the_outcome_is_unknown(node, source):
    judge = judge_of(node, source, 0.1)
    judge.ask()
    outcome, reason = node.until(judge.poll)
    assert outcome is Outcome.UNKNOWN
    assert f"no verdict from the {source}" in reason


def test_a_late_answer_is_not_taken_for_the_next_attempts(node):
    replies = []

    async def check(request, response):
        replies.append(Future(executor=node.node.executor))
        return await replies[-1]

    node.node.create_service(Trigger, "/check", check, callback_group=ReentrantCallbackGroup())
    judge = judge_of(node, "service")
    for count in (1, 2):
        judge.ask()
        node.until(lambda count=count: judge.poll() or len(replies) == count)
    replies[0].set_result(Trigger.Response(success=False))
    replies[1].set_result(Trigger.Response(success=True, message="in\x1b[2J place"))
    assert node.until(judge.poll) == (Outcome.SUCCESS, "by the service /check: in [2J place")


def test_the_operators_service_answers_only_a_question_that_is_open(node):
    judge, client = (
        judge_of(node, "operator"),
        node.node.create_client(SetBool, topics.OPERATOR_VERDICT),
    )
    node.until(client.service_is_ready)
    assert not node.result(client.call_async(SetBool.Request(data=True))).success
    judge.ask()
    assert judge.poll() is None
    assert node.result(client.call_async(SetBool.Request(data=False))).success
    assert judge.poll() == (Outcome.FAILURE, "by the operator")


def test_the_terminal_is_asked_until_it_makes_sense_and_earlier_keys_do_not_count(
    node, monkeypatch, capsys
):
    keyboard, terminal = pty.openpty()
    monkeypatch.setattr("roboretry_core.ros.verdicts._STDIN", terminal)
    judge = judge_of(node, "operator")
    os.write(keyboard, b"n\n")
    os.read(keyboard, 100)  # The echo: the terminal has the line.
    judge.ask()
    os.write(keyboard, b"maybe\n Y\n")
    assert node.until(judge.poll).outcome is Outcome.SUCCESS
    assert capsys.readouterr().err.count("Did the attempt succeed?") == 2
    os.close(keyboard)
    os.close(terminal)
