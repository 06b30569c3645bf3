"""Chunks in real time."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import NS
from robot.plant import PROFILES, TICK_S, Plant
from robot_bridge.events import Asked, Ended, Executed


def serve(plant, latency_s, seconds, **how):
    """A policy that sees the arms when it is asked, and answers that much later."""
    deadline = plant.time_s + seconds
    while plant.time_s < deadline and plant.attempt:
        if plant.asking:
            stamp, chunk = plant.stamp, plant.chunk(**how)
            plant.run(latency_s)
            if plant.asking:
                plant.answer(chunk, stamp)
        plant.tick()


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("latency_s", [0.02, 0.3])
def test_the_arms_do_not_pause_between_chunks(name, latency_s):
    plant = Plant(name).start()
    serve(plant, latency_s, 4, step=0.002)
    executed = plant.told(Executed)
    assert executed[-1].chunk >= 3
    np.testing.assert_allclose(np.diff([it.stamp for it in executed]), NS / plant.profile.rate_hz)
    assert np.diff([it.time_s for it in plant.arms["left"].of("send")]).max() < 1.01 * TICK_S


def test_with_no_lead_the_policy_sees_the_arms_at_rest():
    plant = Plant("realman", "robot.lead_s=null").start()
    chunk = plant.chunk(0.02)
    plant.answer(chunk)
    plant.until(lambda: plant.asking)
    np.testing.assert_allclose(plant.arms["left"].joints, chunk[-1, :7], atol=1e-4)


def test_only_the_rows_that_were_consumed_are_skipped():
    plant = Plant("realman", "robot.lead_s=0.3").start()
    for wait_s in (0, 1.5, 0.2):
        plant.until(lambda: plant.asking)
        stamp = plant.stamp
        plant.run(wait_s)
        plant.answer(plant.chunk(0.01), stamp)
    plant.run(0.3)
    rows = [[it.step for it in plant.told(Executed) if it.chunk == chunk] for chunk in range(3)]
    assert rows[0] == list(range(10))
    assert rows[1][0] == 3  # The arms moved for 0.3 s of the 1.5.
    assert rows[2][0] == 3  # And here for all of the 0.2, after a row that had just begun.


def test_a_late_chunk_of_deltas_ends_where_its_policy_meant():
    plant = Plant("ros2_control", "robot.lead_s=0.5").start()
    plant.answer(plant.chunk(0.01, column=0))
    plant.until(lambda: plant.asking)
    stamp, seen = plant.stamp, plant.tool().position
    plant.run(0.3)
    plant.answer(plant.chunk(-0.01, column=2), stamp)
    plant.run(1.5)
    np.testing.assert_allclose(plant.tool().position, seen + np.array([0, 0, -0.1]), atol=0.001)


def test_an_arm_that_sags_does_not_sink_with_each_chunk():
    plant = Plant("ros2_control").start()
    plant.arms["left"].sag = 0.01
    plant.run(0.5)
    before = plant.arms["left"].joints
    serve(plant, 0.04, 5)
    np.testing.assert_allclose(plant.arms["left"].joints, before, atol=0.002)


def test_a_rotation_takes_the_shortest_arc():
    plant = Plant("ros2_control").start()
    before = plant.tool().rotation
    plant.answer(plant.chunk(2 * np.pi - 0.1, column=5, rows=3))
    plant.run(1)
    turns = np.array([it.action[3:6] for it in plant.told(Executed)])
    np.testing.assert_allclose(turns, [[0, 0, -0.1]] * 3, atol=1e-3)
    assert (Rotation.from_rotvec([0, 0, 0.3]) * plant.tool().rotation).approx_equal(before, 1e-3)


def test_what_is_recorded_is_what_was_sent_after_the_limits_and_up_to_a_stop():
    plant = Plant("realman").start()
    asked = plant.chunk(0.25, opening=7.0)
    plant.answer(asked)
    plant.run(0.26)
    plant.gate.stop("a test")
    plant.tick()
    sent = [it.value for it in plant.arms["left"].of("send")]
    actions = np.array([it.action for it in plant.told(Executed)])
    np.testing.assert_array_equal(actions[:, :7], [sent[4], sent[9], sent[12]])
    np.testing.assert_allclose(actions[:, 0], [0.157, 0.25, 0.25 + 1.57 * 0.06])
    assert (actions[:, 7] == 1).all()


def test_a_chunk_that_is_too_fast_keeps_its_corners_its_grips_and_both_arms_together():
    plant = Plant("realman").start()
    rows = plant.chunk(rows=3)
    home = rows[0].copy()
    rows[:, 0] += 0.6  # The left arm moves one joint, then another, and then closes.
    rows[:, 8] += 0.1  # The right arm could be there at once.
    rows[1:, 2] += 0.6
    rows[2, 7] = 0
    plant.answer(rows)
    plant.run(1.5)
    left, right = (np.array([it.value for it in arm.of("send")]) for arm in plant.arms.values())
    left, right = left - home[:7], right - home[8:15]
    assert left[left[:, 2] > 0.01, 0].min() > 0.5
    first = left[:, 2] == 0
    np.testing.assert_allclose(left[first, 0], 6 * right[first, 0], atol=1e-6)
    closed_s = next(it.time_s for it in plant.arms["left"].of("grip") if it.value == 0)
    before = [it.value for it in plant.arms["left"].of("send") if it.time_s < closed_s]
    assert before[-1][2] - home[2] > 0.5
    # The joints make 0.157 and 0.196 rad a period. The second leaves 0.012 rad to the last row.
    assert [it.step for it in plant.told(Executed)] == [0] * 4 + [1] * 3 + [2]
    assert left[-1, [0, 2]] == pytest.approx([0.6, 0.6])


def test_a_tool_stops_at_the_workspace_and_its_recorded_deltas_say_so():
    plant = Plant("ros2_control").start()
    start = plant.tool().position
    plant.answer(plant.chunk((0.6 - start[2]) / 10, column=2))
    plant.run(1.5)
    assert 0.495 < plant.tool().position[2] <= 0.5
    travel = sum(it.action[:3] for it in plant.told(Executed))
    np.testing.assert_allclose(start + travel, plant.tool().position, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "step", "column", "words"),
    [
        ("aloha2", 9.0, 0, "waist at 9 rad, outside its limits"),
        ("ros2_control", 3.0, 0, "well outside its workspace"),
        ("ros2_control", -0.2, 4, "that its joints cannot take"),
    ],
)
def test_an_unreachable_target_is_a_failure(name, step, column, words):
    plant = Plant(name).start()
    serve(plant, 0.02, 6, step=step, column=column)
    (ended,) = plant.told(Ended)
    assert ended.outcome is Outcome.FAILURE
    assert words in ended.reason
    assert all(arm.log[-1].kind == "hold" for arm in plant.arms.values())


def test_bad_chunks_are_asked_for_again_and_then_end_as_an_error():
    plant = Plant("realman").start()
    good = plant.chunk(0.01)
    for actions, age in ((good * np.nan, 0), (good[:, 1:], 0), (good, 3 * NS)):
        plant.answer(actions, plant.stamp - age)
        plant.tick()
    (ended,) = plant.told(Ended)
    assert (ended.outcome, [it.chunk for it in plant.told(Asked)]) == (Outcome.ERROR, [0, 1, 2])
    assert "3 bad chunk(s) in a row; the last: its observation is 3 s old" in ended.reason
    assert not any(arm.of("send") or arm.of("grip") for arm in plant.arms.values())


def test_rows_that_went_stale_never_run():
    plant = Plant("realman", "safety.still_s=10").start()
    plant.answer(plant.chunk(0.01))
    plant.run(0.2)
    plant.tick(stamp_s=2.5)
    plant.run(1)
    assert [it.step for it in plant.told(Executed)] == [0, 1]
    assert plant.asking


def test_a_reset_drops_what_was_left():
    plant = Plant("realman").start()
    plant.answer(plant.chunk(0.01))
    plant.run(0.2)
    plant.start("run-1").run(1)
    assert plant.cycle.attempt("run-0") is None
    assert not plant.told(Executed)
    assert not plant.arms["left"].log


def test_the_time_budget_counts_actions_and_leaves_the_verdict_open():
    plant = Plant("realman", "robot.budget_s=1.5").start()
    plant.run(3)
    serve(plant, 0.02, 5, step=0.01)
    (ended,) = plant.told(Ended)
    assert (ended.outcome, ended.reason, ended.steps) == (Outcome.UNKNOWN, "", 15)
