"""The bridge's process, with the test as its policy and manager."""

import itertools

import numpy as np
import pytest
from roboretry_msgs.msg import ActionChunk, AttemptState, Clearance
from roboretry_msgs.srv import Reset

from roboretry_core import topics
from roboretry_core.ros import writers
from support.graph import lone_node

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    with lone_node("sim_bridge.node", folder, "ros.chunk_retries=1") as probe:
        probe.listen(topics.CHUNK_REQUEST, topics.EXECUTED_ACTION, topics.VERDICT)
        probe.states = probe.publisher(topics.ATTEMPT)
        probe.chunks = probe.publisher(topics.ACTION_CHUNK)
        probe.clearances = probe.publisher(topics.CLEARANCE)
        probe.reset = probe.node.create_client(Reset, topics.RESET)
        probe.until(probe.reset.service_is_ready)
        yield probe


class Attempt:
    def __init__(self, bridge):
        self.bridge, self.id = bridge, f"attempt-{next(NUMBERS)}"
        request = Reset.Request(attempt_id=self.id, task="push_button", seed=1_000_000)
        self.reply = bridge.result(bridge.reset.call_async(request))
        bridge.states.publish(AttemptState(attempt_id=self.id, phase=AttemptState.RUNNING))
        self.asked(0)

    def heard(self, topic):
        return [it for it in self.bridge.heard[topic] if it.attempt_id == self.id]

    def asked(self, chunk):
        self.bridge.until(lambda: chunk in [it.chunk for it in self.heard(topics.CHUNK_REQUEST)])

    def send(self, chunk, rise=0.001, steps=2, **changes):
        fields = {
            "header": writers.header(0, "base_link"),
            "attempt_id": self.id,
            "chunk": chunk,
            "space": "tool_delta",
            "arms": ["arm"],
            "period_s": 0.1,
            "steps": steps,
            "actions": [0.0, 0.0, rise, 0.0, 0.0, 0.0, 1.0] * steps,
        }
        self.bridge.chunks.publish(ActionChunk(**fields | changes))

    def executed(self, count):
        self.bridge.until(lambda: len(self.heard(topics.EXECUTED_ACTION)) >= count)
        return [(it.chunk, it.step, it.action[2]) for it in self.heard(topics.EXECUTED_ACTION)]


@pytest.mark.parametrize(
    "fault",
    [
        {"actions": [0.0] * 13 + [np.nan]},
        {"actions": [0.0] * 13 + [np.inf]},
        {"actions": [0.0] * 12},
        {"steps": 0},
        {"steps": 11},
        {"arms": ["left"]},
        {"space": "joint_position"},
        {"period_s": 0.02},
        {"header": writers.header(0, "tool")},
    ],
    ids=str,
)
def test_no_part_of_a_bad_chunk_is_executed_and_another_is_asked_for(bridge, fault):
    attempt = Attempt(bridge)
    attempt.send(0, **fault)
    attempt.asked(1)
    attempt.send(1, rise=0.002)
    assert attempt.executed(2) == [(1, 0, pytest.approx(0.002)), (1, 1, pytest.approx(0.002))]


def test_bad_chunks_in_a_row_end_in_error_with_the_cause(bridge):
    attempt = Attempt(bridge)
    attempt.send(0, rise=np.nan)
    attempt.asked(1)
    attempt.send(1, rise=np.nan)
    (verdict,) = bridge.until(lambda: attempt.heard(topics.VERDICT))
    assert (verdict.outcome, verdict.steps) == ("error", 0)
    assert "NaN" in verdict.reason


def test_what_belongs_to_another_attempt_or_request_is_dropped(bridge):
    earlier = Attempt(bridge)
    attempt = Attempt(bridge)
    assert attempt.reply.start.sec > earlier.reply.start.sec
    bridge.states.publish(AttemptState(attempt_id=earlier.id, phase=AttemptState.ENDED))
    earlier.send(0, rise=0.003)
    attempt.send(1, rise=0.004)
    attempt.send(0, rise=0.002, steps=1)
    attempt.asked(1)
    attempt.send(0, rise=0.005)
    attempt.send(1, rise=0.001, steps=1)
    assert attempt.executed(2) == [(0, 0, pytest.approx(0.002)), (1, 0, pytest.approx(0.001))]
    assert not earlier.heard(topics.EXECUTED_ACTION)


def test_a_hold_ends_the_attempt_where_it_is(bridge):
    earlier, attempt = Attempt(bridge), Attempt(bridge)
    bridge.clearances.publish(Clearance(attempt_id=earlier.id, hold=True, reason="stale"))
    attempt.send(0)
    attempt.asked(1)
    bridge.clearances.publish(Clearance(attempt_id=attempt.id, hold=True, reason="an alarm"))
    (verdict,) = bridge.until(lambda: attempt.heard(topics.VERDICT))
    assert (verdict.outcome, verdict.reason, verdict.steps) == ("failure", "an alarm", 2)


def test_an_unknown_task_is_refused_with_the_choices(bridge):
    reply = bridge.result(bridge.reset.call_async(Reset.Request(attempt_id="x", task="juggle")))
    assert reply.code == reply.BAD_REQUEST
    assert "push_button" in reply.reason
