"""Who our server lets in, and what it does with a bad request."""

import re
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from roboretry_core.errors import InputError
from roboretry_policy.remote import messages, wire
from roboretry_policy.remote.config import KEY_VARIABLE
from roboretry_policy.remote.connection import BadReply, Connection
from roboretry_policy.remote.hosting import hosted
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import serving
from support.policy_servers import DEADLINE_S, NOISE, rising, seen, slot

KEY = "hunter2"
SIGNED = {"Authorization": f"Api-Key {KEY}"}


class Riser:
    def infer(self, observation, slots, noise):
        if observation.instruction == "crash":
            raise ZeroDivisionError("by zero")
        return rising(metres=noise.chunk)


@pytest.fixture(scope="module")
def url():
    with serving(*hosted(Riser(), Description(slots=1)), key=KEY, max_bytes=2**20) as url:
        yield url


def opened(url, headers=SIGNED):
    return connect(url, additional_headers=headers, open_timeout=DEADLINE_S, proxy=None)


def health(url):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=DEADLINE_S)
    connection.request("GET", "/healthz")
    with connection.getresponse() as response:
        return response.status, response.read()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Api-Key hunter"}, 401),
        ({"Authorization": KEY}, 401),
        ([*SIGNED.items(), ("Authorization", "Api-Key other")], 401),
        ({**SIGNED, "Origin": "https://example.invalid"}, 403),
        ({**SIGNED, "Origin": "null"}, 403),
    ],
)
def test_a_wrong_key_or_a_web_page_learns_nothing(url, headers, status):
    with pytest.raises(InvalidStatus) as refused, opened(url, headers):
        pass
    assert refused.value.response.status_code == status


@pytest.mark.parametrize(("key", "told"), [("", "set"), ("hunter3", "check")])
def test_our_client_says_where_the_key_goes(url, monkeypatch, key, told):
    monkeypatch.setenv(KEY_VARIABLE, key)
    with pytest.raises(InputError, match=f"{told} {KEY_VARIABLE}$"):
        Connection(url, DEADLINE_S)


def test_replies_have_openpis_timings_and_fresh_noise_unless_it_is_keyed(url):
    query = messages.query(seen())
    with opened(url) as connection:
        assert messages.read_description(wire.unpack(connection.recv())) == Description(slots=1)
        replies = []
        for request in (query, query, *[query | messages.context((), NOISE)] * 2):
            connection.send(wire.pack(request))
            replies.append(wire.unpack(connection.recv()))
    assert len({it["actions"].tobytes() for it in replies[:2]}) == 2
    np.testing.assert_array_equal([it["actions"] for it in replies[2:]], [rising(metres=3)] * 2)
    assert [list(it["server_timing"]) for it in replies[:2]] == [
        ["infer_ms"],
        ["infer_ms", "prev_total_ms"],
    ]


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        (None, "binary frame"),
        ({"images": None}, "uint8"),
        ({"state": np.array([np.nan])}, "NaN"),
        (messages.context([slot("a"), slot("b")], NOISE), "up to 1"),
        ({"prompt": "crash"}, "^ZeroDivisionError: by zero$"),
    ],
)
def test_a_bad_request_gets_its_cause_as_text_and_then_code_1011(url, changes, told):
    with opened(url) as connection:
        connection.recv()
        connection.send(wire.pack(messages.query(seen()) | changes) if changes else "{}")
        assert re.search(told, connection.recv())
        with pytest.raises(ConnectionClosed, match="1011"):
            connection.recv()


def test_a_request_over_the_cap_is_refused_and_the_next_client_is_served(url, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    with pytest.raises(BadReply, match="too large"):
        Connection(url, DEADLINE_S).exchange(messages.query(seen(), 512), DEADLINE_S)
    with closing(Connection(url, DEADLINE_S)) as connection:
        assert connection.exchange(messages.query(seen()), DEADLINE_S)["actions"].shape == (10, 7)


def test_health_needs_no_key_and_it_and_pings_do_not_wait_for_inference():
    began, released = threading.Event(), threading.Event()

    def slow(_):
        began.set()
        return {"released": released.wait(DEADLINE_S)}

    with serving(slow, {}, key=KEY) as url, opened(url) as connection:
        connection.recv()
        connection.send(wire.pack({}))
        assert began.wait(DEADLINE_S)
        assert health(url) == (200, b"OK\n")
        assert connection.ping().wait(DEADLINE_S)
        released.set()
        assert wire.unpack(connection.recv())["released"]


def test_a_port_in_use_is_named(url):
    port = urlsplit(url).port
    with pytest.raises(InputError, match=f"port {port}"), serving(dict, {}, port=port):
        pass
