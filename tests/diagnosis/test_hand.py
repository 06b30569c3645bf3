"""The alarms and the diagnosis read a hand alike, and say no more than its sensors tell."""

import numpy as np
import pytest

from alarms.made_up import through, watcher
from kite_monitor.alarms import replay
from kite_monitor.diagnosis import measure
from kite_monitor.tracking import profile_for
from roboretry_core.failure import Category, Outcome
from roboretry_core.sensing import ArmTrack, Episode, Series

TIMES = np.arange(501) / 50
CLOSES = [(0, 1), (1, 1)]
TOLD_SHUT = [(0.9, 1), (0.92, 0)]


def episode(corners, told=None, noise=0.001, times=TIMES):
    jitter = np.random.default_rng(0).normal(0, noise, len(times))
    arm = ArmTrack(
        gripper=Series(times, through(*corners)(times) + jitter),
        gripper_targets=told and Series(times, through(*told)(times)),
    )
    return Episode("pick up the cup", 10, {}, {"arm": arm}, {"elbow": Series(times, times / 5)})


def read(attempt):
    """The events' kinds, the failure, and the signal that alarmed."""
    found = measure(attempt, None)
    assert found.outcome is (Outcome.FAILURE if found.failure else Outcome.UNKNOWN)
    alarm = replay(watcher(profile_for(attempt, None)), attempt)
    return [it.kind.value for it in found.events], found.failure, alarm and alarm.signal


@pytest.mark.parametrize("told", [None, TOLD_SHUT], ids=["uncommanded", "commanded"])
@pytest.mark.parametrize(
    ("corners", "lost_s"),
    [
        pytest.param([(1.4, 0.46), (1.6, 0.5), (5, 0.5), (5.2, 0)], (5, 5.2), id="rebound"),
        pytest.param([(1.4, 0.5), (3, 0.5), (7, 0)], (3, 7), id="slow slip"),
        pytest.param([(1.4, 0.5), (5.4, 0)], (1.4, 5.4), id="slip from the grasp on"),
        pytest.param([(1.4, 0.025), (5, 0.025), (5.1, 0)], (5, 5.2), id="2 mm"),
    ],
)
def test_a_loss_is_a_drop(corners, lost_s, told):
    kinds, failure, signal = read(episode(CLOSES + corners, told))
    assert (kinds, signal) == (["grasp", "drop"], "drop")
    assert failure.category is Category.CONTACT_INSTABILITY
    assert lost_s[0] <= failure.time_s <= lost_s[1]


@pytest.mark.parametrize("told", [None, TOLD_SHUT], ids=["uncommanded", "commanded"])
def test_holding_something_thin_is_a_grasp(told):
    assert read(episode([*CLOSES, (1.4, 0.025)], told)) == (["grasp"], None, None)


def test_cloth_cannot_be_told_from_nothing_until_it_is_lost():
    cloth = [*CLOSES, (1.4, 0.008)]
    assert read(episode(cloth)) == (["close"], None, "empty_grasp")
    assert any("does not tell" in hint for hint in measure(episode(cloth), None).hints)
    assert read(episode([*cloth, (5, 0.008), (5.1, 0)], noise=1e-4))[0] == ["grasp", "drop"]


@pytest.mark.parametrize(
    "opening",
    [through((1, 1), (9, 0)), lambda times: np.exp(-np.maximum(times - 1, 0) / 0.5)],
    ids=["steadily", "ever more slowly"],
)
def test_closing_slowly_on_nothing_is_no_drop(opening):
    kinds, _, signal = read(episode(list(zip(TIMES, opening(TIMES), strict=True)), noise=2e-4))
    assert (kinds, signal) == (["empty_close"], "empty_grasp")


def test_a_gripper_that_stops_where_it_was_told_to_has_not_grasped():
    half = [*CLOSES, (1.4, 0.5)]
    assert read(episode(half, told=half)) == (["close"], None, None)
    shut = [*half, (4, 0.5), (4.3, 0)]
    kinds, failure, signal = read(episode(shut, told=shut))
    assert (kinds, failure.time_s, signal) == (["close", "empty_close"], 4.1, "empty_grasp")


def test_fingers_that_are_moved_against_their_command_neither_grasp_nor_let_go():
    assert read(episode([*CLOSES, (1.3, 0.7), (2, 0.7), (2.2, 1)], told=[(0, 1)]))[0] == []
    assert read(episode([*CLOSES, (1.4, 0.3), (3, 0.3), (4, 0.6)], TOLD_SHUT))[0] == ["grasp"]


def test_a_hold_outlasts_a_gap_in_the_joints():
    times = TIMES[(TIMES < 3) | (TIMES > 4.2)]
    kinds, failure, signal = read(episode([*CLOSES, (1.4, 0.5), (6, 0.5), (6.2, 0)], times=times))
    assert (kinds, failure.time_s, signal) == (["grasp", "drop"], 6.1, "drop")


def test_a_recording_that_begins_with_the_load_in_hand_never_says_that_it_closed_on_nothing():
    lost = [(0, 0.5), (5, 0.5), (5.2, 0)]
    assert read(episode(lost, told=[(0, 0)]))[::2] == (["grasp", "drop"], "drop")
    assert "lost what it held, or missed" in read(episode(lost))[1].description
