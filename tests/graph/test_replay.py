"""`roboretry replay` on bags that roboretry did not record."""

import json

import pytest

from roboretry.analysis import analyze
from roboretry.report.results import attempt_json
from roboretry_core.config import Settings
from support.graph import PATIENT, Command
from support.recordings import scripted_episode, sensor_messages, write_bag

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "rename",
    [
        pytest.param(lambda topic: topic if topic == "/tf" else "/lab" + topic, id="unknown robot"),
        pytest.param(lambda topic: topic.replace("/wrist", ""), id="known robot, camera missing"),
    ],
)
def test_replay_and_analyze_agree_on_a_ros_1_bag(tmp_path, rename):
    sent = [it for it in sensor_messages(scripted_episode()) if "roboretry" not in it.topic]
    sent = [it._replace(topic=rename(it.topic)) for it in sent]
    bag = write_bag(tmp_path / "night.bag", sent, "ros1")
    with Command(tmp_path, "replay", bag, "--json", *PATIENT) as replay:
        results = analyze(bag, tmp_path / "out", Settings.load())
        assert replay.wait() == 0, replay.stderr
    expected = [attempt_json(it.outcome, it.failure) for it in results.attempts]
    assert replay.json["attempts"] == json.loads(json.dumps(expected))
