"""A bag with no marks is not cut into two attempts while a hand holds something."""

import numpy as np
import pytest

from alarms.made_up import FULL, through
from kite_monitor.diagnosis import measure
from roboretry_core.failure import Category
from support.episodes import opened
from support.recordings import NS, START, Sent, image, joint_state, write_bag

GRASP = [(1, 1), (1.3, 0.5)]


def attempts(folder, times, x, opening):
    sent = []
    for time_s in times:
        ns = START + round(time_s * NS)
        positions = {"shoulder": x(time_s), "elbow": 0.0, "jaw": 2 * opening(time_s)}
        sent.append(Sent("/joint_states", joint_state(positions, ns), ns))
        sent.append(Sent("/top", image(np.zeros((8, 8, 3), np.uint8), ns=ns), ns))
    write_bag(folder / "bag", sent)
    with opened(folder / "bag", profile=FULL) as (_, found):
        return [it.episode for it in found]


PAUSES = through((0, 0), (3, 0.3), (15, 0.3), (20, 0.8))
ALWAYS = np.arange(200) / 10


@pytest.mark.parametrize(
    ("times", "x"),
    [(ALWAYS[(ALWAYS <= 4) | (ALWAYS >= 5.2)], through((0, 0), (20, 2))), (ALWAYS, PAUSES)],
    ids=["gap", "pause"],
)
def test_a_drop_after_a_break_is_still_a_drop(tmp_path, times, x):
    (episode,) = attempts(tmp_path, times, x, through(*GRASP, (17, 0.5), (17.2, 0)))
    failure = measure(episode, None, FULL).failure
    assert (failure.category, failure.time_s) == (Category.CONTACT_INSTABILITY, 17.1)


def test_letting_go_after_a_long_pause_begins_the_next_attempt(tmp_path):
    assert len(attempts(tmp_path, ALWAYS, PAUSES, through(*GRASP, (15, 0.5), (15.2, 1)))) == 2
