import numpy as np
import pytest

from kite_monitor.diagnosis import measure
from kite_monitor.findings import EventKind
from roboretry_core.failure import Category, Outcome
from roboretry_core.profile import Arm, Gripper, Profile
from roboretry_core.sensing import ArmTrack, Episode, Series

GRASP = [(0, 1), (1, 1), (1.4, 0.5), (6, 0.5)]
MISS = [(0, 1), (1, 1), (1.5, 0), (6, 0)]
DROP = [(0, 1), (1, 1), (1.4, 0.5), (3, 0.5), (3.3, 0), (6, 0)]
PLACE = [(0, 1), (1, 1), (1.4, 0.5), (3, 0.5), (3.3, 1), (6, 1)]
SECOND_GO = [(0, 1), (1, 1), (1.5, 0), (2, 0), (2.5, 1), (4, 1), (4.4, 0.5), (6, 0.5)]


def arm(corners, rate_hz=50, calibrated=True):
    times = np.arange(6 * rate_hz + 1) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.002, len(times))
    opening = np.interp(times, *zip(*corners, strict=True)) + noise
    return ArmTrack(gripper=Series(times, opening), gripper_calibrated=calibrated)


def findings(instruction="pick up the fork", verdict=None, **arms):
    return measure(Episode(instruction, 6, {}, arms), verdict)


@pytest.mark.parametrize("rate_hz", [10, 50, 500])
@pytest.mark.parametrize(
    ("corners", "events", "category"),
    [
        (GRASP, [("grasp", 1.1)], None),
        (MISS, [("empty_close", 1.1)], Category.MISALIGNMENT),
        (DROP, [("grasp", 1.1), ("drop", 3.1)], Category.CONTACT_INSTABILITY),
        (PLACE, [("grasp", 1.1), ("open", 3.1)], None),
        (SECOND_GO, [("empty_close", 1.1), ("open", 2.1), ("grasp", 4.1)], None),
    ],
)
def test_gripper_events_at_any_rate(corners, events, category, rate_hz):
    found = findings(arm=arm(corners, rate_hz))
    assert [(event.kind.value, event.time_s) for event in found.events] == events
    assert (found.failure and found.failure.category) == category
    assert found.outcome is (Outcome.FAILURE if category else Outcome.UNKNOWN)


def test_closing_before_a_press_is_no_failure():
    assert findings("press the bell", arm=arm(MISS)).outcome is Outcome.UNKNOWN


def test_a_gripper_of_unknown_range_proves_nothing_and_says_so():
    found = findings(arm=arm(MISS, calibrated=False))
    assert [event.kind for event in found.events] == [EventKind.CLOSE]
    assert found.outcome is Outcome.UNKNOWN
    assert any("--profile" in hint for hint in found.hints)


def test_the_arm_at_fault_is_named():
    failure = findings(left=arm(GRASP), right=arm(DROP)).failure
    assert failure.correction.arm == "right"
    assert failure.description.startswith("The right gripper held")
    assert findings(arm=arm(DROP)).failure.description.startswith("The gripper held")


def test_a_known_success_stands():
    found = findings(verdict=Outcome.SUCCESS, arm=arm(DROP))
    assert (found.outcome, found.failure) == (Outcome.SUCCESS, None)


def test_a_stall_dates_a_known_failure_and_is_no_proof_of_one():
    times = np.arange(61) / 10
    episode = Episode("wipe", 6, {}, joints={"elbow": Series(times, np.minimum(times, 2))})
    assert measure(episode, None).outcome is Outcome.UNKNOWN
    failure = measure(episode, Outcome.FAILURE).failure
    assert (failure.category, failure.time_s) == (Category.NO_ACTION, 2)


def test_a_silent_topic_is_no_stall():
    times = np.arange(61) / 10
    pose = np.tile([0, 0, 0, 0, 0, 0, 1.0], (2, 1))
    stale = Series(times[:2], np.zeros(2))
    for episode in (
        Episode("pick it up", 6, {}, joints={"elbow": stale}),
        Episode(
            "pick it up",
            6,
            {},
            {"arm": ArmTrack(tool=Series(times[:2], pose))},
            {"elbow": Series(times, times)},
        ),
    ):
        found = measure(episode, None)
        assert (found.outcome, found.events) == (Outcome.UNKNOWN, ())


def test_an_arm_may_close_on_nothing_while_the_other_grasps():
    assert findings(left=arm(MISS), right=arm(GRASP)).outcome is Outcome.UNKNOWN


def test_closing_in_stages_with_the_arm_at_rest_is_no_drop():
    still = {"elbow": Series(np.arange(61) / 10, np.zeros(61))}
    found = measure(Episode("pick up the fork", 6, {}, {"arm": arm(DROP)}, still), None)
    assert EventKind.DROP not in {event.kind for event in found.events}
    assert findings("push the bell", arm=arm(DROP)).outcome is Outcome.UNKNOWN


def test_a_profile_says_how_thin_a_held_thing_may_be():
    def kinds(width, empty_below):
        episode = Episode("fold", 6, {}, {"a": arm([(0, 1), (1, 1), (1.5, width), (6, width)])})
        gripper = Gripper(joint="g", closed=0, open=1, empty_below=empty_below)
        profile = Profile(name="folder", arms={"a": Arm(gripper=gripper)})
        return [event.kind for event in measure(episode, None, profile).events]

    assert kinds(0.01, 0.002) == [EventKind.GRASP]
    assert kinds(0.06, 0.1) == [EventKind.EMPTY_CLOSE]
