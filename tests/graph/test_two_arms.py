"""`roboretry sim --task handover`, stopped early by an alarm, with its report, bank and replay."""

import json
from pathlib import Path

import pytest

from roboretry.bank import Bank
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.messages import ours
from roboretry_lab.parallel.per_process import world_for
from sim_bridge.config import SimConfig
from support.graph import PATIENT, Command, assert_same_run, in_process, read_attempts, read_bag

pytestmark = pytest.mark.slow

SEED = 1_000_000
CHANGES = ("retry.budget=2", "retry.early=always", "alarms.signals=[graph.egg_timer:EggTimer]")
CHANGES += ("alarms.calibration=none",)
ARMS = ["left", "right"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, tests = tmp_path_factory.mktemp("handover"), str(Path(__file__).parents[1])
    arguments = "--task=handover", f"--seed={SEED}", "--bank=bank.db", "--json", *PATIENT
    changes = [f"--set={it}" for it in CHANGES]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", tests, prepend=":")
        with Command(folder, "sim", *arguments, *changes) as command:
            assert command.wait() == 0, command.stderr
    command.folder, command.bag = folder, read_bag(command.json["bag"])
    return command


def test_chunks_and_slots_hold_both_arms_and_the_diagnosis_names_one(run):
    for chunk in run.bag[topics.ACTION_CHUNK]:
        assert (chunk.arms, ours.read_action_chunk(chunk).shape[1]) == (ARMS, 14)
    (slot,) = ours.read_slots(run.bag[topics.SLOTS][1])
    assert (slot.states.shape, slot.actions.shape) == ((10, 16), (10, 14))
    assert list(slot.images) == ["front", "left_wrist", "right_wrist"]
    assert run.json["attempts"][0]["failure"]["correction"]["arm"] in ARMS


def test_an_alarm_holds_the_arms_at_once_and_the_retry_starts(run):
    states = read_attempts(run.bag[topics.ATTEMPT])
    assert [(it.steps, it.reason) for it in states] == [
        (15, "stopped at 1.5 s by the alarm egg_timer")
    ] * 2
    for topic in (topics.ALARM, topics.CLEARANCE):
        assert [ours.stamp_of(it) for it in run.bag[topic]] == [it.end_ns for it in states]
    assert not any(it.calibrated for it in run.bag[topics.ALARM])


def test_it_repeats_the_in_process_loop_to_the_bit(run):
    assert_same_run(
        run.json, run.bag, list(in_process(Settings.load(None, CHANGES), "handover", SEED))
    )


def test_the_bank_gets_each_failure_with_its_scene(run):
    world = world_for("handover", Settings.load().section("sim", SimConfig))
    world.reset("handover", SEED)
    with Bank(run.folder / "bank.db", create=False) as bank:
        found = [(it.task, it.variation, it.seed, it.attempt) for it in bank.records()]
    assert found == [("handover", world.variation, SEED, index) for index in (0, 1)]


def test_the_report_and_a_replay_agree_with_the_live_run(run, tmp_path):
    with Command(tmp_path, "replay", run.json["bag"], "--json", *PATIENT) as replay:
        assert replay.wait() == 0, replay.stderr
    analysed = json.loads(Path(run.json["report"]).with_name("results.json").read_text())
    for others in (run.json, analysed):
        assert replay.json["attempts"] == [
            {key: attempt[key] for key in ("outcome", "failure")} for attempt in others["attempts"]
        ]
