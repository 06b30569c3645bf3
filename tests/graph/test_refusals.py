"""A mistake gets one line and status 2, before anything is started or written."""

import sys
from pathlib import Path

import pytest

from roboretry.cli import main
from roboretry.launching.domain import own_domain
from roboretry.launching.graphs import replay_graph, sim_graph
from roboretry.replay.playlist import Request
from roboretry_core.config import Settings
from support.recordings import scripted_episode, sensor_messages, write_bag, write_video


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("roboretry.launching.supervisor.start", lambda *_: pytest.fail("started"))

    def run(*arguments):
        before = set(tmp_path.rglob("*"))
        monkeypatch.setattr(sys, "argv", ["roboretry", *arguments])
        with pytest.raises(SystemExit) as exited:
            main()
        (line,) = capsys.readouterr().err.splitlines()
        assert exited.value.code == 2
        assert set(tmp_path.rglob("*")) == before
        return line

    return run


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("sim --task juggle", "pick_up_cup"),
        ("sim --seed -1", "from 0 to"),
        ("sim --set retry.budge=2", "retry.budget"),
        ("sim --set retry.budget=0", "retry.budget"),
        ("sim --set ros.domain_id=300", "ros.domain_id"),
        ("sim --set monitor.keyframes=many", "monitor.keyframes"),
        ("sim --config nowhere.yaml", "nowhere.yaml"),
        ("sim --keep-up --json", "--json"),
        ("sim --keep-up --bank bank.db", "analyze"),
        ("sim --set verdict.source=vlm", "vlm.source"),
        ("sim --set verdict.service=check-it", "verdict.service"),
        ("sim --set alarms.calibration=nowhere.json", "nowhere.json"),
        ("monitor --profile nowhere.yaml", "sim_arm"),
        ("monitor --profile sim_arm --calibration nowhere.json", "nowhere.json"),
        ("bench --only live clip.mp4", "no recordings"),
        ("replay nowhere", "nowhere"),
    ],
)
def test_bad_input(refusal, arguments, told):
    assert told in refusal(*arguments.split())


@pytest.mark.parametrize("name", ["bag", "config.yaml"])
def test_an_earlier_run_is_never_overwritten(refusal, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in refusal("sim", "--out", ".")
    assert (tmp_path / name).read_text() == "mine"


def test_a_file_that_is_no_bank_is_left_alone(refusal, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "notes.txt" in refusal("sim", "--bank", "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "told"), [("", "no arm and no camera"), ("cameras: {a: {topic: my cam}}", "my cam")]
)
def test_a_profile_that_cannot_be_watched(refusal, tmp_path, text, told):
    (tmp_path / "robot.yaml").write_text(f"name: mine\n{text}")
    assert told in refusal("monitor", "--profile", "robot.yaml")


def test_a_domain_that_another_run_holds(refusal):
    with own_domain(None) as domain:
        assert "another run" in refusal("sim", "--set", f"ros.domain_id={domain}")


def test_a_video_cannot_be_replayed(refusal, tmp_path):
    frames = scripted_episode(5).cameras["front"].frames
    write_video(tmp_path / "clip.mp4", [frame.rgb for frame in frames])
    assert "roboretry analyze" in refusal("replay", "clip.mp4")


def test_the_shells_own_domain_is_left_to_its_robot(monkeypatch):
    with own_domain(None) as first:
        pass
    monkeypatch.setenv("ROS_DOMAIN_ID", str(first))
    with own_domain(None) as second:
        assert second != first


def test_every_process_is_installed_under_the_name_that_launch_uses(tmp_path):
    settings = Settings.load()
    bag = write_bag(tmp_path / "bag", sensor_messages(scripted_episode(5)))
    with (
        sim_graph(settings, "push_button", 0, tmp_path / "run", keep_up=False) as sim,
        replay_graph(settings, Request(str(bag))) as replay,
    ):
        for process in (*sim.nodes, sim.client, *replay.nodes, replay.client):
            setup = Path(__file__).parents[2] / "ros2_ws/src" / process.package / "setup.py"
            assert f'"{process.executable} = {process.module}:main"' in setup.read_text()


@pytest.mark.parametrize(
    ("assignments", "saved", "warned"),
    [
        ([], "auto", False),
        (["retry.budget=1"], "auto", False),
        ([f"policy.weights={__file__}"], "none", True),
        (["sim.calibration.front.rotation_deg=0"], "none", True),
        (["policy.temperature=0", "alarms.calibration=none"], "none", False),
    ],
)
def test_the_shipped_calibration_is_for_the_shipped_policy_and_scenes(
    tmp_path, capsys, assignments, saved, warned
):
    with sim_graph(Settings.load(None, assignments), "push_button", 0, tmp_path, keep_up=False):
        assert Settings.load(tmp_path / "config.yaml").tree["alarms"]["calibration"] == saved
    assert ("calibrate --sim" in capsys.readouterr().err) is warned
