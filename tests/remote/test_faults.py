"""A server that dies, stalls, answers late, or sends an error or a bad chunk."""

import socket
from http import HTTPStatus

import numpy as np
import pytest

from roboretry.retry.local_cell import LocalCell
from roboretry.retry.loop import retry
from roboretry_core.failure import Outcome
from roboretry_policy.remote import wire
from roboretry_policy.remote.config import KEY_VARIABLE
from roboretry_policy.remote.connection import MAX_REPLY_BYTES, Connection, NoReply, ServerFault
from roboretry_policy.remote.messages import Description
from support.policy_servers import (
    ALOHA,
    DEADLINE_S,
    DROID,
    NOISE,
    SIM_ARM,
    Stock,
    client,
    drop,
    rising,
    seen,
    slot,
)
from support.scripted import SEED, world

GOOD, STALE = rising(), rising(metres=-0.02)
MIDRANGE = [0.004, -0.002, 0.003, 0, 0, 0.01, 0.5]
TRACEBACK = 'Traceback (most recent call last):\n  File "policy.py"\nKeyError: \x1b[31m"state"\n'
BAD = {
    "error": (TRACEBACK, 'the error: KeyError: [31m"state"'),
    "nan": (np.where(GOOD > 0.003, np.nan, GOOD), "NaN"),
    "narrow": (GOOD[:, :6], "its shape is (10, 6)"),
    "flat": (GOOD[0], "not the shape (7,)"),
    "empty": (GOOD[:0], "its shape is (0, 7)"),
    "huge": (GOOD * 1e300, "beyond 1000"),
    "midrange": (np.tile(MIDRANGE, (10, 1)), "constant chunk"),
    "no actions": (wire.pack({"action": GOOD}), "no key actions"),
    "garbage": (b"\xc1", "msgpack"),
    "oversize": (lambda _: bytes(MAX_REPLY_BYTES + 1), "over 16 MiB"),
    "dropped": (drop, "the connection was lost"),
}


def hasten(policy, **deadlines):
    """Once it is connected, and only for waits that are meant to be in vain."""
    policy._config = policy._config.model_copy(update=deadlines)


def assert_held_after_one_chunk(policy, cause):
    cell = LocalCell(world(), policy, SIM_ARM, "push_button", SEED)
    (attempt,) = retry(cell, 3)
    assert (attempt.outcome, attempt.slot) == (Outcome.ERROR, None)
    assert cause in attempt.error
    assert world().sense(cameras=False).time_s == pytest.approx(1.0), "ten steps, and no more"


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_that_lasts_holds_the_arm_and_ends_in_error(fault):
    step, cause = BAD[fault]
    with Stock(GOOD, step) as server, client(server.url) as policy:
        assert_held_after_one_chunk(policy, cause)
    assert len(server.requests) == 1 + 3


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_that_passes_costs_nothing(fault):
    step, _ = BAD[fault]
    with Stock(*[step, step, GOOD] * 2) as server, client(server.url) as policy:
        for _ in range(2):
            np.testing.assert_array_equal(policy.infer(seen(), (), NOISE), GOOD)


@pytest.mark.parametrize(
    ("fault", "deadline", "cause"),
    [
        ("die", "connect_s", "the connection was lost; then no policy server answered"),
        ("stall", "reply_s", "failed 3 time(s) in a row; the last: it sent no reply within 0.3 s"),
    ],
)
def test_a_server_that_does_not_come_back(fault, deadline, cause):
    def last_good(_):
        hasten(policy, **{deadline: 0.3})
        return GOOD

    with Stock() as server, client(server.url) as policy:
        server.script = [last_good, getattr(server, fault)]
        assert_held_after_one_chunk(policy, cause)


def test_a_late_reply_is_taken_neither_for_its_own_request_nor_for_the_next():
    def answer(connection):
        if connection is not server.connections[0]:
            return GOOD
        server.stall(connection)
        return STALE

    with Stock(answer) as server, client(server.url) as policy:
        hasten(policy, reply_s=0.3)
        faults = []
        assert policy.ask(seen(), (), NOISE, faults) is None
        hasten(policy, reply_s=DEADLINE_S)
        server.released.set()
        np.testing.assert_array_equal(policy.ask(seen(), (), NOISE, faults), GOOD)
    assert [str(it) for it in faults] == ["it sent no reply within 0.3 s"]


def test_a_second_reply_to_one_request_is_not_taken_for_the_next():
    with Stock(GOOD) as server, client(server.url) as policy:
        server.connections[0].send(wire.pack({"actions": STALE}))
        assert server.connections[0].ping().wait(DEADLINE_S)
        np.testing.assert_array_equal(policy.infer(seen(), (), NOISE), GOOD)


def test_a_send_to_a_server_that_reads_nothing_has_a_deadline_too():
    with Stock(GOOD) as server:
        opened = Connection(server.url, DEADLINE_S)
        with server.connections[0].recv_flow_control, pytest.raises(NoReply, match="no reply"):
            opened.exchange({"images": np.zeros(2**25, np.uint8)}, 0.3)


def test_a_port_that_accepts_and_says_nothing_is_given_up():
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        pytest.raises(ServerFault, match="timed out"),
    ):
        Connection(f"ws://127.0.0.1:{mute.getsockname()[1]}", 0.3)


def test_the_warm_up_has_a_deadline_of_its_own():
    with Stock() as server, client(server.url, "remote.warm_up_s=0.3") as policy:
        server.script = [server.stall]
        with pytest.raises(ServerFault, match=r"did not warm up.*remote.warm_up_s"):
            policy.warm_up()
    with Stock() as server, client(server.url, "remote.reply_s=0.001") as policy:
        server.script = [lambda _: server.released.wait(0.2) or GOOD]
        policy.warm_up()
    assert len(server.requests) == len(server.connections) == 1


def test_a_server_that_takes_slots_is_warmed_up_with_them_and_redraws_after_a_bad_chunk():
    said = Description(slots=2).metadata()
    with Stock(GOOD, GOOD, drop, "no", GOOD, metadata=said) as server, client(server.url) as policy:
        policy.warm_up()
        policy.infer(seen(), [slot("Go left.")], NOISE)
    asked = [(len(it["slots"]), it["noise"][-1]) for it in server.requests]
    assert asked == [(0, 0), (2, 0), (1, 0), (1, 0), (1, 1)]


def test_another_policy_on_the_same_port_does_not_take_over():
    first, second = (Description(weights=it).metadata() for it in "ab")
    with Stock(drop, GOOD, metadata=first) as server, client(server.url) as policy:
        server.metadata = second
        with pytest.raises(ServerFault, match="another policy"):
            policy.infer(seen(), (), NOISE)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("metadata", "told"),
    [("hello", "hello"), (b"\x01", "not a map"), ({"roboretry": {"version": 2}}, "version 2")],
)
def test_metadata_that_cannot_be_used(metadata, told):
    with Stock(metadata=metadata) as server, pytest.raises(ServerFault, match=told):
        Connection(server.url, DEADLINE_S)


def test_the_key_follows_no_redirect_or_proxy_and_is_never_repeated(monkeypatch, caplog):
    def redirect(connection, _):
        response = connection.respond(HTTPStatus.FOUND, "")
        response.headers["Location"] = other.url
        return response

    def echo(connection):
        return f"bad header {connection.request.headers['Authorization']}"

    monkeypatch.setenv(KEY_VARIABLE, " hunter2\n")
    with Stock() as other, Stock(process_request=redirect) as moved, Stock(echo) as server:
        monkeypatch.setenv("ws_proxy", other.url.replace("ws", "http"))
        with pytest.raises(ServerFault, match=r"redirect|302"):
            Connection(moved.url, DEADLINE_S)
        with client(server.url) as policy, pytest.raises(ServerFault, match=r"Api-Key \[key\]$"):
            policy.infer(seen(), (), NOISE)
    assert other.connections == []
    assert "hunter2" not in caplog.text


JOINTS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
TOOL = [0.4, 0, 0.2, 3.1, 0, 0, 0.4, 0]
STILL = [0] * 6
ROBOTS = {
    "rlbench": (SIM_ARM, TOOL),
    "libero": (SIM_ARM, TOOL),
    "droid": (DROID, [*JOINTS, 0.7, 0.5]),
    "aloha": (ALOHA, [*JOINTS, 0.4, *JOINTS, 1]),
}


@pytest.mark.parametrize(
    ("mapping", "action", "midrange", "runs"),
    [
        ("rlbench", [*STILL, 1], None, True),
        ("rlbench", [*STILL, 0], None, True),
        ("rlbench", [*STILL, 0.4], None, True),
        ("rlbench", [*STILL, 0.6], None, False),
        ("rlbench", [0.01, *STILL[1:], 1], None, False),
        ("rlbench", [0.01, *STILL[1:], 1], MIDRANGE, True),
        ("rlbench", MIDRANGE, MIDRANGE, False),
        ("libero", [*STILL, -1], None, True),
        ("libero", [0.1, 0.1, 0, 0, 0, 0, 0], None, False),
        ("droid", [0.001, *STILL, 1], None, True),
        ("droid", [0, *STILL, 0.5], None, False),
        ("droid", [-0.24, *STILL, 0], None, False),
        ("aloha", [*JOINTS, 0.78, *JOINTS, 1.06], None, True),
        ("aloha", [*JOINTS, 0.78, *STILL, 1.06], None, False),
        ("aloha", [*JOINTS, 0.78, *JOINTS, 0.8], None, False),
    ],
)
def test_a_constant_chunk_runs_only_as_a_hold_or_if_the_midrange_is_another(
    mapping, action, midrange, runs
):
    profile, state = ROBOTS[mapping]
    given = f"remote.mapping={mapping}", f"remote.midrange={midrange or 'null'}"
    with (
        Stock(np.tile(np.float32(action), (10, 1))) as server,
        client(server.url, *given, profile=profile) as policy,
    ):
        assert (policy.ask(seen(profile, state), (), NOISE, []) is not None) == runs


def test_a_server_with_no_silent_fallback_may_move_at_a_constant_speed():
    chunk, said = np.tile(MIDRANGE, (10, 1)), Description(silent_fallback=False).metadata()
    with Stock(chunk, metadata=said) as server, client(server.url) as policy:
        np.testing.assert_array_equal(policy.infer(seen(), (), NOISE), chunk)
