import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from alarms.made_up import CAMERA_ONLY, attempt, config, picture
from kite_monitor.alarms import Watcher, replay
from roboretry.analysis import analyze
from roboretry.calibration import from_recordings
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.profile import load_profile
from roboretry_core.recordings import Selection
from roboretry_lab.external.constructed import split
from roboretry_lab.external.real import measure
from support.cli import roboretry
from support.recordings import (
    NS,
    START,
    Sent,
    header,
    make,
    scripted_episode,
    sensor_messages,
    with_attempt,
    write_bag,
    write_video,
)

BANANA = Path(__file__).parents[3] / "shared/datasets/banana"


def chunk(ns, speed):
    actions = np.outer(np.full(10, speed), np.eye(7)[0]).ravel()
    fields = {"space": "tool_delta", "arms": ["arm"], "period_s": 0.1, "steps": 10}
    message = make("roboretry_msgs/ActionChunk", header=header(ns), actions=actions, **fields)
    return Sent(topics.ACTION_CHUNK, message, ns)


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """Nineteen successes and a failure in one bag, with chunks that overlap."""
    folder, sent = tmp_path_factory.mktemp("bags"), []
    for number in range(20):
        start = START + 5 * NS * number
        sensed = sensor_messages(scripted_episode(10), start, str(number))
        sensed += [chunk(start, 0), chunk(start + NS // 2, 0.05 + number / 1000)]
        outcome = Outcome.SUCCESS if number else Outcome.FAILURE
        in_order = sorted(sensed, key=lambda each: each.log_ns)
        sent += with_attempt(in_order, outcome, attempt_id=str(number))
    write_bag(folder / "day one", sent)
    return folder


def test_nineteen_recorded_successes_are_enough_for_five_percent(bags, tmp_path):
    done = roboretry("calibrate", bags, "--out", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["successes"], result["false_alarm_rate"]) == (19, 0.05)
    assert any("attempt 1 did not succeed" in line for line in result["warnings"])
    (task,) = result["tasks"]
    assert task["thresholds"]["chunk_disagreement"] >= 0.3
    assert json.loads((tmp_path / "calibration.json").read_text())["version"] == 2


def test_an_attempt_that_never_ended_is_not_learned_as_a_success(tmp_path):
    bag = write_bag(tmp_path / "bag", with_attempt(sensor_messages(scripted_episode(10)), None))
    with pytest.raises(InputError, match=r"there are 0 .* is not known to have succeeded"):
        from_recordings([bag], 0.05, Settings.load(), Selection(), None, tmp_path / "out")


def test_a_stricter_rate_is_refused_and_writes_nothing(bags, tmp_path):
    done = roboretry("calibrate", bags, "--rate", 0.025, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "at least 39 successes, and there are 19" in done.stderr.splitlines()[-1]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("rate", [0, 5, float("nan")])
def test_a_rate_out_of_range_is_refused(bags, rate):
    with pytest.raises(InputError, match="rate must be"):
        from_recordings([bags], rate, Settings.load(), Selection(), None, None)


def test_videos_calibrate_a_robot_that_has_only_a_camera(tmp_path):
    for number in range(4):
        pictures = [picture(0, (step + number) / 200).rgb for step in range(40)]
        write_video(tmp_path / f"{number}.mp4", pictures, np.arange(40) / 10)
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    result = from_recordings(
        [tmp_path], 0.2, Settings.load(), Selection(), "slide", tmp_path / "out"
    )
    assert (result["successes"], len(result["warnings"])) == (4, 2)
    assert "drop" in result["uncalibrated"]
    watching = Watcher(config(f"alarms.calibration={result['calibration']}"), CAMERA_ONLY)
    assert replay(watching, replace(attempt(x=np.zeros_like), instruction="Slide!")).calibrated


def test_a_profile_with_no_camera_takes_the_calibration_that_it_made(bags, tmp_path):
    blind = load_profile().model_copy(update={"name": "mine", "cameras": {}})
    result = from_recordings([bags], 0.05, Settings.load(), Selection(blind), "wave", tmp_path)
    named = f"alarms.calibration={result['calibration']}"
    watching = Watcher(config(named), blind)
    watching.start("wave")
    assert watching.calibrated
    first = Selection(blind, start_s=5, end_s=6)
    settings = Settings.load(None, [named])
    assert analyze(
        bags, tmp_path / "report", settings, selection=first, instruction="wave"
    ).attempts


@pytest.mark.skipif(not BANANA.is_dir(), reason="../shared/datasets/banana is absent")
def test_a_real_task_is_learned_and_its_constructed_failures_are_found():
    learned, spare, _ = split(range(36))
    result = measure(BANANA, learned[:19], [*learned[-1:], *spare][:2])
    assert result["learned"]["demonstrations"]
    assert any("open the gripper" in it for it in result["learned"]["steps"])
    for kind, outcome in (("original", "success"), ("success", "success"), ("failures", "failure")):
        assert result["clips"][kind][outcome] == result["clips"][kind]["clips"]
