"""Successes and rollouts from separate datasets, with no profile to give the gripper's range."""

import json

import pytest
from typer.testing import CliRunner

from report.made_up import NAMES, rollout
from roboretry.cli import app
from roboretry_lab.external.small_dataset import write_dataset

PROFILE = "{name: mine, arms: {arm: {gripper: {joint: gripper, closed: 200, open: 900}}}}"


def in_ticks(folder, kinds, first_scene, scale=1):
    """The fingers meet at 200, which no success shows."""
    rollouts = []
    for scene, kind in enumerate(kinds, first_scene):
        made = rollout(scene, kind, recorded=False)
        states = [[*it[:-1], scale * (200 + 700 * it[-1])] for it in made.states]
        rollouts.append(made._replace(states=states, actions=states))
    return write_dataset(folder, rollouts, "carry the ball", 10, NAMES, NAMES)


def run(*words):
    done = CliRunner().invoke(app, [*map(str, words), "--workers=1", "--json"])
    assert done.exit_code == 0, done.exception
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    in_ticks(folder / "successes", [None] * 19, 100)
    in_ticks(folder / "rollouts", [None, "empty", None, "empty"], 0)
    (folder / "mine.yaml").write_text(PROFILE)
    return folder


@pytest.mark.parametrize("profiled", [(), ("calibrate",), ("analyze",)])
def test_a_grasp_and_a_miss_are_told_apart_on_the_successes_scale(data, tmp_path, profiled):
    named = {
        it: [f"--profile={data / 'mine.yaml'}"] * (it in profiled)
        for it in ("calibrate", "analyze")
    }
    made = run("calibrate", data / "successes", "--out", tmp_path / "cal", *named["calibrate"])
    assert made["tasks"][0]["features"]["camera top"] == "plain"
    given = "--calibration", made["calibration"], "--out", tmp_path / "report", *named["analyze"]
    found = run("analyze", data / "rollouts", *given)
    assert [it["outcome"] for it in found["attempts"]] == ["success", "failure"] * 2
    assert any("guessed the gripper's range" in it for it in found["warnings"]) == (
        "analyze" in profiled
    )


@pytest.fixture(scope="module")
def measured(data):
    given = "--out", data / "cal", "--profile", data / "mine.yaml"
    return run("calibrate", data / "successes", *given)["calibration"]


def test_commands_in_the_grippers_unit_go_onto_the_same_scale(measured, tmp_path):
    good = in_ticks(tmp_path / "good", [None] * 2, 0)
    found = run("analyze", good, "--calibration", measured, "--out", tmp_path / "report")
    assert [it["outcome"] for it in found["attempts"]] == ["success"] * 2


def test_a_range_in_another_unit_is_not_imposed(measured, tmp_path):
    other = in_ticks(tmp_path / "other", [None, "empty"], 0, scale=0.1)
    found = run("analyze", other, "--calibration", measured, "--out", tmp_path / "report")
    assert [it["outcome"] for it in found["attempts"]] == ["success", "failure"]
    assert any("another unit" in it for it in found["warnings"])
