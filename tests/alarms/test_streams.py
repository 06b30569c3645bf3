import gc
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest

from alarms.made_up import CAMERA_ONLY, FULL, MISS, TASK, attempt, feed, picture, through, watcher
from kite_monitor.alarms import replay
from roboretry_core.geometry import Pose


def heard(watching):
    answers = []
    watching.listener = lambda index, signal, answer: answers.append(
        (index, signal.name, np.asarray(answer[0]).tolist())
    )
    return answers


def test_live_scores_equal_offline_ones_whatever_the_order_of_arrival():
    episode = attempt(x=through((0, 0), (3, 0.2), (5, 0.2), (8, 0)), opening=MISS, joint_hz=200)
    offline, live = watcher(), watcher()
    expected, answers = heard(offline), heard(live)
    alarm, arm, calls = replay(offline, episode), episode.arms["arm"], []
    for name, delay_s in [("shoulder", 0), ("elbow", 0.03), ("jaw", 0.4)]:
        for time, value in zip(
            episode.joints[name].times, episode.joints[name].values, strict=True
        ):
            calls.append((time + delay_s, partial(live.joints, time, {name: value})))
    for time, value in zip(arm.tool.times, arm.tool.values, strict=True):
        calls.append((time + 0.01, partial(live.tool, time, "arm", Pose.from_vector(value))))
    for time, value in zip(arm.actions.times, arm.actions.values, strict=True):
        calls.append((time + 0.15, partial(live.action, time, "arm", value)))
    for frame in episode.cameras["top"].frames:
        calls.append(
            (frame.time_s + 0.7, partial(live.frame, frame.time_s, "top", lambda it=frame: it))
        )
    live.start(TASK)
    raised = [call() for _, call in sorted(calls, key=lambda each: each[0])]
    assert [each for each in raised if each] == [alarm]
    assert answers == expected
    assert not live.faults


@pytest.mark.parametrize(("profile", "decoded"), [(FULL, 0), (CAMERA_ONLY, 21)])
def test_pixels_are_decoded_only_when_a_signal_asks(profile, decoded):
    watching, loads = watcher(profile), []

    def load(time_s):
        loads.append(time_s)
        return picture(time_s, time_s / 20)

    for time_s in np.arange(301) / 30:
        feed(watching, time_s, time_s / 20, camera=False)
        watching.frame(time_s, "top", partial(load, time_s))
    assert (watching.time_s, len(loads)) == (10, decoded)


@pytest.mark.parametrize(("dead", "named"), [("camera", "camera top"), ("joints", "joint elbow")])
def test_a_silent_sensor_is_a_fault_and_never_an_alarm(dead, named):
    watching = watcher()
    watching.start(TASK)
    for time_s in np.arange(900) / 50:
        assert not feed(watching, time_s, time_s / 20, **{dead: not 2 < time_s < 14})
        if 3.6 < time_s < 14:
            assert named in watching.faults
            assert watching.time_s > time_s - 0.11
    assert not watching.faults
    assert "stall" in watching.scores


def test_a_dead_camera_does_not_hide_a_failure_that_the_joints_show():
    watching = watcher()
    watching.start(TASK)
    for time_s in np.arange(300) / 50:
        feed(watching, time_s, time_s / 20, MISS(time_s), camera=False)
    assert watching.alarm == replay(watcher(), attempt(opening=MISS))


def test_a_pause_of_every_sensor_is_no_stall():
    watching = watcher()
    watching.start(TASK)
    for time_s in [*np.arange(100) / 50, *(20 + np.arange(100) / 50)]:
        assert not feed(watching, time_s, time_s % 18 / 20)
    assert (watching.segment, watching.time_s) == (0, 21.9)


@pytest.mark.parametrize("restart_s", [0, -50, 1e9])
def test_a_clock_that_jumps_starts_a_new_segment(restart_s):
    """The camera crosses over later than the joints."""
    watching = watcher()
    watching.start(TASK)
    times = [*np.arange(125) / 50, *(restart_s + np.arange(125) / 50)]
    for time_s, earlier_s in zip(times[10:], times, strict=False):
        assert not feed(watching, time_s, 0.0, camera=False)
        assert not feed(watching, earlier_s, 0.0, joints=False)
    assert (watching.segment, watching.faults) == (1, {})
    assert watching.time_s - restart_s == pytest.approx(2.4, abs=0.11)


def test_one_wrong_stamp_or_value_changes_nothing():
    watching = watcher()
    watching.start(TASK)
    for time_s in np.arange(300) / 50:
        feed(watching, time_s, time_s / 20, MISS(time_s))
        if time_s == 1:
            feed(watching, 0.0, 9.0)
            feed(watching, 1e9, 9.0)
            feed(watching, np.nan, 9.0)
            feed(watching, 1.01, np.nan, np.nan, camera=False)
    assert watching.segment == 0
    assert watching.alarm == replay(watcher(), attempt(opening=MISS))


def test_memory_stays_flat_in_an_attempt_that_never_ends():
    watching, sizes = watcher(), []
    tracemalloc.start()
    try:
        for step in range(1401):
            watching.action(step / 10, "arm", np.ones(7))
            watching.chunk(step / 10, np.zeros((10, 7)), 0.1)
            feed(watching, step / 10, step / 100, camera=step < 300)
            if step % 700 == 0:
                sys._clear_type_cache()  # It keeps thousands of the names that SciPy looks up.
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[2] - sizes[1] < 5000
