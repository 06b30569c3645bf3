"""Learning places, the residual and assist, through `roboretry.gym` as a user would."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from assist.table import HELD, RATE_HZ, TASK, Lazy, Policy, Table, act, fixed, tagged, wrist
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.config import MonitorConfig
from kite_monitor.locating import Scene, learn_places, paths, sources
from kite_monitor.monitor import Monitor
from roboretry.cli import app
from roboretry.gym import Setup, attempts, calibrate
from roboretry.gym.world import GymWorld
from roboretry.overview.words import stopped_by_alarm
from roboretry_core.config import Settings
from roboretry_core.detection import Detection
from roboretry_core.errors import InputError
from roboretry_core.failure import Category
from roboretry_core.geometry import Intrinsics, Pose
from roboretry_core.recordings import find_recordings, open_recording
from roboretry_core.sensing import Episode, Frame, HeldFootage

ASKEW = (0.025, -0.01)
TURNS = {fixed: 0.7, wrist: 0.0, tagged: 0.7}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    @cache
    def learn(sense):
        out = tmp_path_factory.mktemp("calibration")
        given = {"rate_hz": RATE_HZ, "seeds": range(100, 119), "out": out}
        return calibrate(Table(TURNS[sense]), Policy(), sense, TASK, **given)

    return learn


def run(summary, policy, sense=fixed, table=None, sets=(), **options):
    options = {"rate_hz": RATE_HZ, "seed": 1, "assist": act, **options}
    options |= {"calibration": summary["calibration"], "settings": Settings.load(None, sets)}
    return list(attempts(table or Table(TURNS[sense]), policy, sense, TASK, **options))


def outcomes(results):
    return [it.outcome.value for it in results]


@pytest.mark.parametrize("sense", TURNS)
def test_a_missed_grasp_is_measured_and_then_driven(learned, sense):
    first, second = run(learned(sense), Policy(rod=ASKEW), sense)
    failure = first.failure
    assert failure.category is Category.MISALIGNMENT
    assert failure.correction.translation_m == pytest.approx([-0.025, 0.01, 0], abs=0.007)
    assert "cm back" in failure.advice
    assert failure.correction.arm == ("right" if sense is tagged else "arm")
    assert (first.assist, second.outcome.value) == (None, "success")
    assert 0 < second.assist.began_s < second.assist.ended_s < 7


def test_without_assist_the_same_retries_fail(learned):
    results = run(learned(fixed), Policy(rod=ASKEW), assist=None)
    assert outcomes(results) == ["failure"] * 3
    assert not any(it.assist for it in results)


def test_a_wrong_angle_is_measured_and_then_driven(learned):
    first, second = run(learned(fixed), Policy(angle=0.5))
    assert first.failure.correction.rotation_rad[2] == pytest.approx(-0.5, abs=0.15)
    assert "clockwise" in first.failure.advice
    assert second.outcome.value == "success"


def test_only_the_step_that_failed_is_driven_and_the_policys_queue_is_cleared(learned):
    grasping = run(learned(fixed), Policy(rod=ASKEW))[1].assist
    policy = Policy(mark=(0.04, 0))
    _, second = run(learned(fixed), policy)
    assert second.outcome.value == "success"
    assert "the release" in second.assist.words
    assert second.assist.began_s > grasping.began_s + 1
    assert policy.resets == 3


def test_a_second_retry_drives_on_through_what_the_first_showed(learned):
    results = run(learned(fixed), Policy(rod=ASKEW, mark=(0.04, 0)))
    assert outcomes(results) == ["failure", "failure", "success"]
    assert ["release" in it.assist.words for it in results[1:]] == [False, True]


@pytest.mark.parametrize(
    ("table", "sets", "why"),
    [
        (Table(moved=(0.4, 0)), [], "looks unlike any success's"),
        (Table(), ["assist.max_error_m=0.0005"], "is known only to"),
    ],
)
def test_where_assist_cannot_help_the_retry_is_ordinary_and_says_why(learned, table, sets, why):
    _, second = run(learned(fixed), Policy(rod=ASKEW), table=table, sets=[*sets, "retry.budget=2"])
    assert (second.outcome.value, second.assist.began_s) == ("failure", None)
    assert why in second.assist.words


def test_each_place_says_what_shows_it_and_how_well(learned):
    grasp, release, *_ = learned(tagged)["tasks"][0]["places"]
    assert (grasp["seen_by"], grasp["error_m"] < 0.005) == ("the pose of rod", True)
    assert release["seen_by"] == "being the same in every scene"
    assert release["error_m"] > 0.02


def test_the_run_folder_says_who_chose_each_action(learned, tmp_path):
    results = run(learned(tagged), Policy(rod=ASKEW), tagged, out=tmp_path)
    (source,) = find_recordings(tmp_path)
    with open_recording(source, Settings.load()) as recording:
        first, second = recording.attempts()
        assert not recording.warnings
    assert (first.verdict, first.diagnosis, first.seed) == (
        results[0].outcome,
        results[0].failure,
        1,
    )
    assert (first.assistance, second.assistance) == (None, results[1].assist)
    assert first.episode.objects["rod"].values[0, :3] == pytest.approx(Table().reset(seed=1)[0].rod)
    chosen = [second.assistance.chose(it) for it in np.arange(0, 11, 0.1)]
    assert np.count_nonzero(np.diff(chosen)) == 2
    with pytest.raises(InputError, match="already exists"):
        run(learned(fixed), Policy(), out=tmp_path)


@pytest.mark.parametrize(
    ("aside_m", "drops", "doubt"),
    [(0, False, None), (0.03, False, "cm too far forward"), (0, True, "lost what it held")],
)
def test_an_end_that_looks_right_is_in_doubt_if_the_load_went_astray(
    learned, aside_m, drops, doubt
):
    world = GymWorld(Setup(Table(0.7), Policy(mark=(aside_m, 0)), fixed, TASK, RATE_HZ), 1)
    (cell := world.cell(1)).attempt(0, ())
    if drops:
        for openings in cell.episode.arms["arm"].gripper, cell.episode.joints["arm_gripper"]:
            held = np.flatnonzero(openings.values == HELD)
            openings.values[held[-8:]] = 0
    settings = Settings.load(None, [f"alarms.calibration={learned(fixed)['calibration']}"])
    found = Monitor(settings, world.profile).measure(cell.episode)
    assert found.course.outcome.value == "success"
    assert found.outcome.value == ("unknown" if doubt else "success")
    assert doubt is None or doubt in found.hints[0]


def test_the_run_folder_says_that_an_alarm_stopped_an_attempt(learned, tmp_path):
    first, *_ = run(learned(tagged), Policy(rod=ASKEW), tagged, out=tmp_path)
    with open_recording(find_recordings(tmp_path)[0], Settings.load()) as recording:
        reason = next(recording.attempts()).reason
    assert stopped_by_alarm(reason) == (pytest.approx(first.alarm.time_s), first.alarm.signal)


def test_successes_that_barely_took_hold_do_not_move_the_grasp():
    def success(number):
        """Two in five close beside the block, on its edge."""
        block, poor = np.array([0.3 + 0.004 * number, 0, 0]), number % 5 < 2
        at = block + np.array([0, 0.012 * poor, 0])
        knots, samples = [0, 20, 30, 50], np.arange(51)
        corners = np.array([[0.1, 0, 0.2], at, at, [0.3, 0.3, 0.2]])
        positions = np.column_stack([np.interp(samples, knots, it) for it in corners.T])
        openings = np.interp(samples, knots, [1, 1, *[0.1 if poor else 0.4] * 2])
        path = paths.Path(positions, np.tile([1.0, 0, 0, 0], (51, 1)), openings)
        return Scene({"arm": path}, {}, {"block": Pose(block, np.array([0, 0, 0, 1.0]))})

    grasp, _ = learn_places([success(it) for it in range(25)]).locate(success(3))
    assert grasp.position[1] == pytest.approx(0, abs=0.0015)


def test_fingers_that_go_on_closing_as_the_arm_moves_off_make_one_grasp():
    knots, samples = [0, 20, 24, 34, 60], np.arange(61)
    corners = [[0, 0, 0.2], [0, 0, 0], [0, 0, 0], [0.04, 0, 0], [0.04, 0.2, 0]]
    positions = np.column_stack([np.interp(samples, knots, it) for it in np.transpose(corners)])
    openings = np.interp(samples, knots, [1, 1, 0.6, 0.25, 0.25])
    path = paths.Path(positions, np.tile([1.0, 0, 0, 0], (61, 1)), openings)
    assert [it.kind for it in paths.find_sites(path)] == ["grasp", "end"]


def test_pictures_that_are_drawn_on_demand_are_asked_for_twice_a_second(learned):
    summary, Lazy.drawn = learned(fixed), 0
    assert outcomes(run(summary, Policy(), sets=["retry.early=never"])) == ["success"]
    assert Lazy.drawn == 2 * 11 + 1


def test_assist_needs_a_calibration_and_that_needs_successes(tmp_path):
    with pytest.raises(InputError, match="pass calibration="):
        attempts(Table(), Policy(), fixed, TASK, rate_hz=RATE_HZ, assist=act)
    with pytest.raises(InputError, match="succeeded in 0 of 19"):
        calibrate(Table(), Policy(ASKEW), tagged, TASK, rate_hz=10, seeds=range(19), out=tmp_path)


def test_damaged_places_are_refused(learned, tmp_path):
    content = json.loads(Path(learned(fixed)["calibration"]).read_text())
    content["tasks"][0]["places"]["examples"][0]["samples"][0] = 10**6
    (damaged := tmp_path / "calibration.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="ends before its places"):
        Calibration.load(damaged)


def test_eval_runs_the_paired_protocol_on_a_users_environment(learned, tmp_path):
    env = f"--env={Path(__file__).with_name('table.py')}:setup"
    given = env, "--seeds=0:4", "--tasks=a-rod", f"--out={tmp_path}", "--json"
    done = CliRunner().invoke(
        app, ["eval", *given, "--calibration", learned(tagged)["calibration"]]
    )
    assert done.exit_code == 0, done.exception
    conditions = json.loads(done.stdout)["conditions"]
    assert {name: it["sr"] for name, it in conditions.items()} == {
        "blind": [0.5, 0.5, 0.5],
        "monitor": [0.5, 0.5, 0.5],
        "assist": [0.5, 1, 1],
    }
    assert 0.2 < conditions["assist"]["driven"]["share"] < 0.7
    said = json.loads((tmp_path / "tuples/a-rod-1.json").read_text())["monitor"]
    assert said["correction"]["translation_m"] == pytest.approx([-0.025, 0, 0], abs=0.007)
    refused = CliRunner().invoke(app, ["eval", *given, "--conditions=assist"])
    assert "pass --calibration" in str(refused.exception)


def test_a_detector_with_depth_places_what_it_finds_in_the_base_frame(monkeypatch):
    class Finds:
        def detect(self, rgb, instruction):
            return [Detection("cup", 0.9, (40, 10, 50, 20)), Detection("cup", 0.4, (0, 0, 9, 9))]

    monkeypatch.setattr(sources, "open_detector", lambda *_: Finds())
    down = Pose(np.array([0.3, 0, 1]), np.array([1.0, 0, 0, 0]))
    depth, lens = np.full((60, 60), 0.8), Intrinsics(80, 80, 25, 25)
    footage = HeldFootage([Frame(0, np.zeros((60, 60, 3), np.uint8), depth, lens, down)])
    config = Settings.load(None, ["monitor.detector=a/model"]).section("monitor", MonitorConfig)
    found = sources.detector_with_depth(sources.Sources(config), Episode("", 0, {"top": footage}))
    (pose,) = dict(found).values()
    assert pose.position == pytest.approx([0.5, 0.1, 0.2], abs=0.01)


def test_successes_that_agree_on_few_of_their_places_are_not_followed(learned, tmp_path):
    content = json.loads(Path(learned(fixed)["calibration"]).read_text())
    found = content["tasks"][0]["places"]
    last = found["places"][-1]
    found["places"] += [last | {"errors_m": [0.2] * len(last["errors_m"])}] * 12
    for example in found["examples"]:
        example["samples"] += example["samples"][-1:] * 12
    (vague := tmp_path / "calibration.json").write_text(json.dumps(content))
    _, second = run({"calibration": vague}, Policy(rod=ASKEW), sets=["retry.budget=2"])
    assert second.assist.began_s is None
    assert "the successes agree on only" in second.assist.words
