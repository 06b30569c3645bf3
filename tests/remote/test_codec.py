"""Whatever bytes arrive, they give a result or a typed error."""

import random
from collections import Counter

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from roboretry_policy.remote import chunks, messages, wire
from roboretry_policy.remote.hosting import hosted
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.wire import BadMessage
from support.policy_servers import NOISE, rising, seen, slot

pytestmark = pytest.mark.filterwarnings("error")
DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes()


def spelled(**changes):
    fields = {"__ndarray__": True, "data": bytes(8), "dtype": "<f4", "shape": [2], **changes}
    return {key.encode(): value for key, value in fields.items()}


def nested(depth):
    return b"\x81\xa1a" + b"\x91" * depth + b"\x00"


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_an_array_of_any_layout_and_byte_order_comes_back_equal(array):
    back = wire.unpack(wire.pack({"it": array.T}))["it"]
    np.testing.assert_array_equal(back, array.T)
    assert (back.dtype, back.flags.writeable) == (array.dtype.newbyteorder("="), True)


def test_a_numpy_scalar_keeps_its_type():
    back = wire.unpack(wire.pack({"it": [np.float32(0.5), np.uint8(200), np.True_]}))["it"]
    assert [(type(it), it) for it in back] == [(np.float32, 0.5), (np.uint8, 200), (np.bool_, True)]


@pytest.mark.parametrize(
    ("value", "told"),
    [
        (spelled(dtype="|O"), "dtype"),
        (spelled(dtype="<c8"), "dtype"),
        (spelled(dtype="(99999,99999)f4"), "dtype"),
        (spelled(dtype=[["a", "<f4"]]), "dtype"),
        (spelled(shape=[3]), "do not fill"),
        (spelled(shape=[1]), "do not fill"),
        (spelled(shape=[-1]), "whole numbers"),
        (spelled(shape=[1] * 40 + [2]), "whole numbers"),
        (spelled(shape=[0, 2**63], data=b""), "too large"),
        (msgpack.ExtType(1, b"x"), "extension"),
        ([0] * (wire.MAX_LENGTH + 1), "msgpack"),
        ([[[]] * 1000] * 200, "over 100000 values"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_what_is_not_plain_data_within_the_limits_is_refused(value, told):
    with pytest.raises(BadMessage, match=told):
        wire.unpack(msgpack.packb({"actions": value}))


@pytest.mark.parametrize("data", [b"", b"\x01", b"\xc1", b"\x80\x80", nested(17), nested(10**6)])
def test_a_broken_or_deep_message_is_refused(data):
    with pytest.raises(BadMessage):
        wire.unpack(data)


def test_objects_are_never_sent():
    with pytest.raises(BadMessage, match="object"):
        wire.pack({"it": np.array([object()])})


class Echo:
    def infer(self, observation, slots, noise):
        self.given = observation, slots, noise
        return rising()


def test_our_request_loses_nothing():
    policy, slots = Echo(), [slot("Go left."), slot("Go 2 cm up.")]
    infer, _ = hosted(policy, Description(slots=2))
    sent = wire.pack(messages.query(seen()) | messages.context(slots, NOISE))
    infer(wire.unpack(sent))
    observation, first, noise = policy.given
    np.testing.assert_equal([*map(vars, [observation, *first])], [*map(vars, [seen(), *slots])])
    assert noise == NOISE
    infer(wire.unpack(sent))
    assert policy.given[1] == first, "the same objects, which the policy has encoded already"


ODD = [None, True, -1, 2**64 - 1, 1e308, float("nan"), "", "<f4", "|O", b"", [], [[]], {}, [2**40]]
ODD += [[1, [2]], [[1], [2, 3]], ["a", 1], spelled(), spelled(shape=[0, 7], data=b"")]
ODD += [{b"__npgeneric__": True, b"dtype": "|u1", b"data": it} for it in (1e308, -1, "1")]


def swapped(tree, rng):
    """With one value, at any depth, changed for something odd or left out."""
    if not isinstance(tree, dict | list) or not tree or rng.random() < 0.1:
        return rng.choice(ODD)
    changed, key = tree.copy(), rng.choice([*tree] if isinstance(tree, dict) else range(len(tree)))
    changed[key] = swapped(tree[key], rng)
    if rng.random() < 0.1:
        del changed[key]
    return changed


def damaged(data, rng):
    if rng.random() < 0.6:
        return msgpack.packb(swapped(msgpack.unpackb(data), rng))
    at = rng.randrange(len(data))
    return data[:at] + rng.randbytes(rng.randrange(4)) + data[at + rng.choice([0, 1, 4, 999]) :]


def read_reply(tree):
    chunk = chunks.read_chunk(tree, 7)
    assert (chunk.shape[1:], chunk.dtype) == ((7,), float)
    assert np.isfinite(chunk).all()


REQUEST = messages.query(seen(), 8) | messages.context([slot("Go left.")], NOISE, 0, 8)
SAID = Description(slots=2, cameras=("front",), midrange=(0.1, 0.5), image_size=224)


@pytest.mark.parametrize(
    ("good", "read"),
    [
        ({"actions": rising(2).astype("f4"), "timing": {"ms": np.float32(3)}}, read_reply),
        ({"actions": rising(2).tolist()}, read_reply),
        (SAID.metadata(), messages.read_description),
        (REQUEST, hosted(Echo(), SAID)[0]),
    ],
    ids=["reply", "listed reply", "metadata", "request"],
)
def test_fuzz(good, read):
    rng, data, ends = random.Random(0), wire.pack(good), Counter()
    for _ in range(3000):
        try:
            read(wire.unpack(damaged(data, rng)))
            ends["result"] += 1
        except BadMessage:
            ends["error"] += 1
    assert min(ends["result"], ends["error"]) > 100
