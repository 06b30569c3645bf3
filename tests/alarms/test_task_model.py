import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from alarms.carrying import GRASPED_S, MIDWAY_S, carrying, learned, successes
from alarms.made_up import CAMERA_ONLY, FULL, JOINTS_ONLY, config, watcher
from kite_monitor.alarms import replay
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.alarms.learning import observe
from kite_monitor.alarms.trace import task_key
from kite_monitor.diagnosis.by_course import way_of
from kite_monitor.monitor import Monitor
from kite_monitor.task import Follower, follow
from roboretry.calibration import publish
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Outcome
from roboretry_core.sensing import HeldFootage, Series


@pytest.fixture(scope="module")
def given():
    return successes()


@pytest.fixture(scope="module")
def result(given, tmp_path_factory):
    return publish(learned(given), Settings.load(), tmp_path_factory.mktemp("cal"))


def monitor(result, profile=FULL):
    return Monitor(Settings.load(None, [f"alarms.calibration={result['calibration']}"]), profile)


def test_the_steps_are_found_and_shown_with_pictures(result):
    (task,) = result["tasks"]
    assert task["steps"] == ["reach and close the gripper", "carry, and open the gripper", "finish"]
    assert task["checks"]["done"] == 1
    assert Path(result["report"]).read_text().count('<img src="data:image/jpeg') >= 3


@pytest.mark.parametrize("pace", [0.7, 1, 2.5])
def test_a_success_is_called_one_at_any_pace(result, pace):
    found = monitor(result).measure(carrying(100, pace=pace))
    assert (found.outcome, found.failure) == (Outcome.SUCCESS, None)
    assert np.array(found.course.ended_s[:2]) / pace == pytest.approx([2.2, 5.7], abs=0.5)
    assert pace > 1 or found.alarm is None


def test_successes_that_end_in_mid_motion_are_seen_to_be_done():
    def lifted(seed, fault=None):
        """It is cut off as the tool starts to rise, as an environment does that ends on success."""
        whole = carrying(seed, fault)
        tool = whole.arms["arm"].tool
        tool.values[-3:, 2] += [0.03, 0.06, 0.09]
        return whole

    taught = [observe(config(), lifted(it), FULL, f"episode {it}") for it in range(19)]
    model = learned(taught).calibration.tasks[0].model
    assert follow(model, lifted(100), FULL).outcome is Outcome.SUCCESS
    assert follow(model, lifted(100, "stops"), FULL).outcome is Outcome.FAILURE


@pytest.mark.parametrize(
    ("fault", "time_s", "category", "words"),
    [
        ("misses", GRASPED_S, "misalignment", "closed on nothing"),
        ("lets go", MIDWAY_S, "incorrect_sequence", "step 2 of 3 .* let go too soon"),
        ("strays", MIDWAY_S, "trajectory_deviation", "to another place"),
        ("stops", MIDWAY_S, "no_action", "stopped"),
        ("turns back", MIDWAY_S, "incorrect_sequence", "turned back"),
    ],
)
def test_a_failure_gets_an_outcome_an_alarm_a_moment_and_words(
    result, fault, time_s, category, words
):
    found = monitor(result).measure(carrying(100, fault))
    assert (found.outcome, found.failure.category.value) == (Outcome.FAILURE, category)
    assert found.failure.time_s == pytest.approx(time_s, abs=0.5)
    assert re.search(words, found.failure.description)
    assert way_of(found.course, found.failure) is found.course.setback.way
    assert way_of(found.course, replace(found.failure, category=Category.ROTATION_ERROR)) is None
    assert found.alarm.calibrated
    assert found.alarm.time_s > time_s


def test_the_vlm_is_told_the_steps(result):
    prefix = monitor(result).analyze(carrying(100, "stops")).evidence.prefix
    assert "[PLAN] 1. reach and close the gripper 2. carry" in prefix
    assert "end of step 1" in prefix


@pytest.mark.parametrize(("profile", "state"), [(CAMERA_ONLY, None), (JOINTS_ONLY, "joints")])
def test_pictures_or_joints_alone_are_enough(profile, state, tmp_path):
    taught = learned(successes(profile=profile))
    assert publish(taught, Settings.load(), tmp_path)["tasks"][0]["features"].get("state") == state
    (task,) = taught.calibration.tasks
    outcomes = [follow(task.model, carrying(100, it), profile).outcome for it in (None, "stops")]
    assert outcomes == [Outcome.SUCCESS, Outcome.FAILURE]


def test_a_camera_that_shows_nothing_is_switched_off(tmp_path):
    def dark(seed):
        episode = carrying(seed)
        frames = [replace(it, rgb=0 * it.rgb) for it in episode.cameras["top"].frames]
        return observe(config(), replace(episode, cameras={"top": HeldFootage(frames)}), FULL, "")

    (task,) = publish(learned([*map(dark, range(19))]), Settings.load(), tmp_path)["tasks"]
    assert task["features"]["camera top"] is None
    assert task["checks"]["done"] == 1


def test_a_sensor_that_fails_gives_neither_an_alarm_nor_a_failure(result):
    episode = carrying(100)
    cut = {name: Series(it.times[:30], it.values[:30]) for name, it in episode.joints.items()}
    found = monitor(result).measure(replace(episode, joints=cut))
    assert (found.outcome, found.alarm) == (Outcome.UNKNOWN, None)


def test_a_failed_recording_is_left_out_and_named_and_the_rate_stays_true(given, result, tmp_path):
    failed = observe(config(), carrying(50, "misses"), FULL, "the spoiled one")
    mixed = publish(learned([*given[:18], failed]), Settings.load(), tmp_path)
    (task,), (clean,) = mixed["tasks"], result["tasks"]
    assert [it["name"] for it in task["left_out"]] == ["the spoiled one"]
    assert task["thresholds"]["empty_grasp"] < 2 * clean["thresholds"]["empty_grasp"]
    assert mixed["false_alarm_rate"] == pytest.approx(1 / 19)
    assert any("at most 10.0%" in it for it in mixed["warnings"])


def test_a_threshold_that_no_attempt_could_reach_is_reported(tmp_path):
    pushes = [observe(config(), carrying(it, "misses"), FULL, str(it)) for it in range(19)]
    slow = [replace(it, trajectory=replace(it.trajectory, length=20, channels={})) for it in pushes]
    (task,) = publish(learned(slow), Settings.load(), tmp_path)["tasks"]
    assert "empty_grasp" in task["unreachable"]
    assert "tracking" not in task["unreachable"]


def test_demonstrations_stop_nothing_until_the_policy_has_its_own_successes(given, tmp_path):
    shown = successes(first=30, demonstration=True)
    for own, calibrated in ((given[:5], False), (given, True)):
        learned([*shown, *own]).calibration.save(file := tmp_path / "calibration.json")
        watching = watcher(FULL, f"alarms.calibration={file}")
        assert replay(watching, carrying(100, "stops")).calibrated is calibrated
        assert any("demonstrations" in it for it in watching.warnings) is not calibrated


def test_a_named_calibration_is_used_for_other_words_or_refused(result):
    found = monitor(result).measure(replace(carrying(100, "stops"), instruction="grab the spanner"))
    assert found.alarm.calibrated
    assert "is used for 'grab the spanner'" in found.warnings[0]
    with pytest.raises(InputError, match="no task like 'fold the towel'"):
        monitor(result).measure(replace(carrying(100), instruction="fold the towel"))
    with pytest.raises(InputError, match="another robot"):
        monitor(result, JOINTS_ONLY).measure(carrying(100))


def test_mixed_tasks_are_named(given, result, tmp_path):
    others = [observe(config(), carrying(it, "strays"), FULL, f"other {it}") for it in range(8)]
    mixed = publish(learned([*given[:12], *others]), Settings.load(), tmp_path)
    assert any("mixed tasks: 8 of them, such as other 0" in it for it in mixed["warnings"])
    assert not result["warnings"]


def test_a_second_task_never_erases_the_first(given, tmp_path):
    first = learned(given)
    publish(first, Settings.load(), tmp_path)
    kept = (tmp_path / "calibration.json").read_bytes()
    other = [replace(it, trace=it.trace.model_copy(update={"task": "fold"})) for it in given]
    with pytest.raises(InputError, match=r"another task or robot \('fetch spanner'\)"):
        publish(learned(other), Settings.load(), tmp_path)
    assert (tmp_path / "calibration.json").read_bytes() == kept


def test_a_model_is_the_same_once_saved_and_a_damaged_one_is_refused(given, tmp_path):
    calibration, file = learned(given).calibration, tmp_path / "calibration.json"
    calibration.save(file)
    models = [it.tasks[0].model for it in (calibration, Calibration.load(file))]
    before, after = (follow(it, carrying(100, "strays"), FULL).standings for it in models)
    assert before == after
    content = json.loads(file.read_text())
    content["tasks"][0]["model"]["steps"].pop()
    file.write_text(json.dumps(content))
    with pytest.raises(InputError, match="do not fit"):
        Calibration.load(file)


@pytest.mark.parametrize(
    ("known", "asked", "fits"),
    [
        ("open the drawer", "close the drawer", False),
        ("lock the door", "unlock the door", False),
        ("put it in bin 1", "put it in bin 2", False),
        ("put the cup on the left plate", "put the cup on the right plate", False),
        ("close the drawer", "shut the drawer", True),
        ("pick up the red cup", "pick up the blue cup and put it down", True),
    ],
)
def test_a_calibration_is_never_used_for_the_opposite_task(given, known, asked, fits):
    (task,) = (calibration := learned(given).calibration).tasks
    tasks = [task.model_copy(update={"task": task_key(known)})]
    calibration = calibration.model_copy(update={"tasks": tasks})
    assert calibration.named(task.robot, asked) is None
    assert (calibration.meant(task.robot, asked) is not None) is fits


def shifted(episode, by_s):
    """With a wait before it or, for a time below zero, without its start."""
    times = np.arange(round((episode.duration_s + by_s) * 10) + 1) / 10
    rows = np.maximum(np.arange(len(times)) - round(by_s * 10), 0)
    frames, arm = episode.cameras["top"].frames, episode.arms["arm"]
    frames = [replace(frames[row], time_s=time) for time, row in zip(times, rows, strict=True)]
    tool, gripper = (Series(times, it.values[rows]) for it in (arm.tool, arm.gripper))
    return replace(
        episode,
        duration_s=times[-1],
        cameras={"top": HeldFootage(frames)},
        arms={"arm": replace(arm, tool=tool, gripper=gripper)},
        joints={name: Series(times, it.values[rows]) for name, it in episode.joints.items()},
    )


def test_a_long_wait_for_the_policy_makes_no_attempt_late(result):
    watching = watcher(FULL, f"alarms.calibration={result['calibration']}")
    late = []
    for wait_s in (0, 9):
        replay(watching, shifted(carrying(100), wait_s))
        late.append(watching.scores["overdue"].value)
        assert {it.signal for it in watching.alarms} <= {"overdue"}
    assert late[1] - late[0] == pytest.approx(1, abs=0.4)  # A wait is known after a second.


def test_a_recording_that_starts_in_the_middle_is_no_failure(result):
    late = replace(shifted(carrying(100), -4.5), under_way=True)
    assert monitor(result).measure(late).outcome is not Outcome.FAILURE


def test_a_camera_that_dies_leaves_no_stale_success(result):
    episode = carrying(100)
    dead = {"top": HeldFootage(episode.cameras["top"].frames[:72])}
    assert monitor(result).measure(replace(episode, cameras=dead)).outcome is Outcome.UNKNOWN


def test_cameras_are_paired_by_their_names_before_their_order(given):
    model = (
        learned(given).calibration.tasks[0].model.model_copy(update={"cameras": ["top", "hand"]})
    )
    cameras = dict.fromkeys(["/hand/image", "/front/image"], FULL.cameras["top"])
    (guess,) = Follower(model, FULL.model_copy(update={"cameras": cameras}), "").guesses
    assert "/front/image is taken to be the calibration's top" in guess


def test_an_instant_is_no_success():
    with pytest.raises(InputError, match="too short"):
        observe(config(), shifted(carrying(1), -9), FULL, "it")


def test_a_model_that_cannot_tell_done_never_says_that_the_time_is_up(given):
    model = learned(given).calibration.tasks[0].model
    unsure = model.model_copy(update={"checks": model.checks.model_copy(update={"done": 0})})
    late = [follow(it, carrying(100, "stops"), FULL).standings[-1] for it in (model, unsure)]
    assert [it.at_time_up > 0 for it in late] == [True, False]
