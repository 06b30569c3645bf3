"""Which hold of a cap is blamed, for made-up motions of one hand."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kite_monitor.diagnosis.contact import Contact
from kite_monitor.diagnosis.events import clock, find_events
from kite_monitor.diagnosis.hands import Hand
from kite_monitor.diagnosis.jointed import blame_holds
from kite_monitor.embedded.landmarks import Landmark
from kite_monitor.embedded.plan import plan
from roboretry_core.failure import Category
from roboretry_core.sensing import ArmTrack, Episode, Series

TIMES = clock(9)
(STEP,) = plan("twist the cap off the bottle")
CAP = Landmark("cap", np.array([0, 0, 0.015]), None, np.zeros(1), 1, 0.1)
HOLDS = [(2, 1), (2.2, 0.4)]
LETS_GO = [*HOLDS, (4, 0.4), (4.2, 1)]
HALF = [(3, 0), (4, 1.5)]


def blamed(openings, headings):
    opening, heading = (np.interp(TIMES, *np.transpose(it)) for it in (openings, headings))
    turns = Rotation.from_rotvec(np.outer(heading, [0, 0, 1])).as_quat()
    told = Series(TIMES[:-1], (opening[1:] > 0.65).astype(float))
    tool = Series(TIMES, np.pad(turns, [(0, 0), (3, 0)]))
    track = ArmTrack(tool, Series(TIMES, opening), gripper_targets=told)
    events = find_events(Episode("", 9, {}, {"arm": track}))["arm"]
    hand = Hand.of("arm", track, TIMES, events)
    mistake = blame_holds(STEP, Contact(hand, "grasp", STEP.target, CAP, [CAP], []), hand.grips)
    return mistake and mistake.failure("base", name_arm=False)


@pytest.mark.parametrize(
    ("openings", "headings", "category", "time_s", "subgoal"),
    [
        (LETS_GO, HALF, Category.INCORRECT_SEQUENCE, 4.1, "grasp"),
        (
            [*HOLDS, (3.4, 0.4), (4, 0.6), (4.2, 1)],
            HALF,
            Category.CONTACT_INSTABILITY,
            3.5,
            "grasp",
        ),
        ([*HOLDS, (4, 0.4), (4.2, 0)], HALF, Category.CONTACT_INSTABILITY, 4.1, "grasp"),
        (HOLDS, HALF, Category.ROTATION_ERROR, 4, "turn"),
        (HOLDS, [(3, 0), (5, 3)], Category.TRAJECTORY_DEVIATION, 4.8, "lift"),
    ],
)
def test_one_hold(openings, headings, category, time_s, subgoal):
    found = blamed(openings, headings)
    assert (found.category, found.correction.subgoal) == (category, subgoal)
    assert found.time_s == pytest.approx(time_s, abs=0.11)


def test_a_second_hold_goes_on_from_the_first():
    found = blamed([*LETS_GO, (6, 1), (6.2, 0.4)], [*HALF, (5, 0), (7, 0), (8, 0.5)])
    assert (found.category, found.time_s) == (Category.ROTATION_ERROR, pytest.approx(7.9, abs=0.11))
    assert found.correction.rotation_rad[2] == pytest.approx(np.pi + 0.2 - 2, abs=0.11)


def test_a_cap_freed_too_late_blames_the_hold_that_lost_the_time():
    found = blamed([*LETS_GO, (6, 1), (6.2, 0.4)], [*HALF, (5, 0), (7, 0), (8, 1.5)])
    assert (found.category, found.time_s) == (Category.INCORRECT_SEQUENCE, 4.1)


def test_a_cap_turned_the_wrong_way_is_sent_anticlockwise():
    assert blamed(HOLDS, [(3, 0), (4, -1.2)]).correction.rotation_rad[2] > np.pi


def test_a_hold_that_moved_nothing_is_not_blamed():
    assert blamed(LETS_GO, [(0, 0), (9, 0)]) is None
