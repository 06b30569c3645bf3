"""Telling an attempt's sensor messages from stale ones with the same stamps."""

from types import SimpleNamespace

import pytest

from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS
from roboretry_core.messages.ticks import Ticks


def at(tenths):
    return SimpleNamespace(clock=SimpleNamespace(sec=tenths // 10, nanosec=tenths % 10 * 10**8))


def admitted(ticks, *tenths):
    return [it for it in tenths if ticks.admits("/clock", at(it))]


def test_an_earlier_run_through_the_attempts_start_is_not_the_attempts():
    ticks = Ticks(10)
    ticks.begin(3 * NS)
    assert admitted(ticks, 28, 29, 30, 31) == []
    assert admitted(ticks, 30, 31, 32) == [30, 31, 32]
    assert (ticks.counts["/clock"], ticks.jump) == (3, None)


def test_messages_that_overtake_the_attempts_start_are_kept_for_it():
    ticks = Ticks(10)
    assert admitted(ticks, 90, 91, 30, 31) == []
    assert [stamp_of(it) for _, it in ticks.begin(3 * NS)] == [3 * NS, 31 * NS // 10]
    assert admitted(ticks, 32) == [32]


@pytest.mark.parametrize(("to", "by"), [(10, "-2.1"), (30, "-0.1"), (31, "0.0"), (33, "0.2")])
def test_nothing_after_a_jump_is_the_attempts(to, by):
    ticks = Ticks(10)
    ticks.begin(3 * NS)
    assert admitted(ticks, 30, 31, to, to + 1) == [30, 31]
    assert ticks.jump == f"the clock jumped by {by} s on /clock"
    ticks.begin(9 * NS)
    assert ticks.jump is None
