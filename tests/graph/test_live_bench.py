"""The live benchmark, in small. What it times is not asserted."""

import copy

import pytest

from roboretry_lab.bench.live import live_checks, measure_live


@pytest.fixture(scope="module")
def live():
    return measure_live(seconds=2, overload_s=0.5, watch_s=48)


def test_it_sends_the_rates_that_it_claims_and_counts_what_arrives(live):
    assert (live["frames"], live["overload"]["frames"]) == (2 * 4 * 30, 4 * 30)
    assert 0 <= live["frames_dropped"] < 1
    assert 0 <= live["joints_dropped"] < 1
    assert live["shed"] <= round(live["frames_dropped"] * live["frames"])
    assert live["alarms"] <= live["attempts"] == 3
    assert len(live["memory"]["peaks_mb"]) == 12
    assert live["memory"]["diagnoses"] > 0


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({}, None),
        ({"frames_dropped": 0.01}, 0),
        ({"joints_dropped": 0.01}, 0),
        ({"pace": 0.9}, 0),
        ({"p99_ms": 100}, 1),
        ({"alarms": 90}, 1),
        ({"alarms": 0, "p99_ms": None}, 1),
        ({"overload": {"warned": False}}, 2),
        ({"overload": {"shed": 0}}, 2),
        ({"memory": {"memory_ratio": 1.11}}, 3),
    ],
)
def test_each_target_can_be_missed(live, change, missed):
    delays = {"alarms": 99, "attempts": 99, "median_ms": 5, "p99_ms": 99}
    result = copy.deepcopy(live) | delays | {"frames_dropped": 0, "joints_dropped": 0, "pace": 1}
    result["overload"] |= delays | {"shed": 1, "warned": True}
    result["memory"]["memory_ratio"] = 1.1
    for key, value in change.items():
        result[key] = result[key] | value if isinstance(value, dict) else value
    assert [met for _, met in live_checks(result)] == [it != missed for it in range(4)]
