import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from bank.attempts import LATE, MEASURED, assert_same_slot, noisy_episode
from report import scenes
from roboretry.analysis import analyze
from roboretry.bank import Bank, Source
from roboretry.bank.analysed import Accounts, add_analysed
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome, make_slot
from roboretry_core.recordings import RecordedAttempt
from support.recordings import scripted_episode
from vlm.stand_in import MODEL, serving

BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["rclpy", "mujoco", "jax", "matplotlib", "sklearn"]))
from roboretry.cli import main
main()
"""


def command(*arguments, cwd):
    line = [sys.executable, "-c", BASE_INSTALL, *arguments]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True)


def test_analyze_adds_only_failures_once_in_the_base_install(tmp_path):
    outcomes = Outcome.SUCCESS, Outcome.FAILURE, Outcome.ERROR
    run = scenes.write_run(tmp_path / "run", outcomes)
    done = command("analyze", "run", "--bank", "bank.db", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["banked"] == 1
    again = analyze(
        run, tmp_path / "out", Settings.load(), bank=tmp_path / "bank.db", variation="red"
    )
    with Bank(tmp_path / "bank.db") as bank:
        (record,) = bank.records()
        (said,) = record.descriptions
        assert (said.source, said.failure) == (Source.MONITOR, again.attempts[1].failure)
        assert record.variation == "red"
        assert (record.attempt, record.robot, record.episode) == (1, "sim_arm", "run#2")
        assert (record.recording, record.start_s) == (str(run), 5)
        assert_same_slot(bank.slot(said), make_slot(scripted_episode(), said.failure, 10))
    done = command("bank", "plot", "bank.db", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "'roboretry[plots]'" in done.stderr


def test_a_models_account_is_stored_under_its_own_source(tmp_path):
    scenes.write_run(tmp_path / "in/run", [Outcome.FAILURE])
    scenes.write_clip(tmp_path / "in/clip.mp4")
    with serving() as server:
        settings = Settings.load(None, [f"vlm.source={server.url}"])
        analyze(tmp_path / "in", tmp_path / "out", settings, bank=tmp_path / "bank.db")
    with Bank(tmp_path / "bank.db") as bank:
        video, run = bank.records()
    assert [(it.source, it.by, it.has_slot) for it in video.descriptions] == [
        (Source.VLM, MODEL, False)
    ]
    assert [(it.source, it.has_slot) for it in run.descriptions] == [
        (Source.MONITOR, True),
        (Source.VLM, True),
    ]
    assert run.description(Source.VLM).keyframe.frame == 15
    assert run.description(Source.MONITOR).failure.advice != "Move left."


def test_a_file_that_is_no_bank_stops_analyze_before_any_work(tmp_path):
    clip = scenes.write_clip(tmp_path / "clip.mp4")
    with pytest.raises(InputError, match="is not a failure bank"):
        analyze(clip, tmp_path / "out", Settings.load(), bank=clip)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("described", [False, True])
def test_a_rerun_that_finds_no_failure_withdraws_the_monitors_but_not_a_persons(
    tmp_path, described
):
    file, path = tmp_path / "bank.db", tmp_path / "night.mcap"
    recording = SimpleNamespace(robot="aloha2", profile=None, path=path)

    def add(episode, outcome, failure, start_s=0, edited=None):
        analysis = Accounts(outcome, failure)
        attempt = RecordedAttempt(episode, start_s, 0, 0, edited=edited)
        return add_analysed(bank, recording, attempt, analysis, "night", None)

    with Bank(file) as bank:
        replaced = add(noisy_episode(1), Outcome.FAILURE, MEASURED)
        later = add(noisy_episode(2), Outcome.FAILURE, MEASURED, start_s=60)
        false = add(noisy_episode(), Outcome.FAILURE, MEASURED, edited=LATE if described else None)
        add(noisy_episode(), Outcome.UNKNOWN, None)
        held = {it.id: [said.source for said in it.descriptions] for it in bank.records()}
    kept = {false: [Source.PERSON]} if described else {}
    assert held == {replaced: [Source.MONITOR], later: [Source.MONITOR], **kept}
