"""A sample of each format that came after the first release, against what was put into it."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alarms.carrying import carrying
from alarms.made_up import FULL, config, watcher
from bank.attempts import BOTH, MEASURED, assert_same_slot, noisy_episode
from bank.commands import bank_json
from formats.values import part_of, values
from kite_monitor.alarms.calibration import Calibration
from kite_monitor.examiner import examine
from roboretry.bank import Bank
from roboretry.bank.folder import Folder
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import make_slot
from roboretry_core.interfaces import NoiseKey, Observation
from roboretry_core.profile import load_profile
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_lab.evaluation.run import summarise_folder
from roboretry_lab.training import demonstrations
from roboretry_lab.training.shards import read_shards
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.pi0 import folders
from roboretry_policy.weights import PolicyWeights


def read(file):
    return json.loads(file.read_bytes())


@pytest.mark.parametrize("form", ["bank.db", "export"])
def test_a_bank_and_its_export_give_every_record_and_slot(sample, form):
    folder = sample("bank_v1")
    if form == "export":
        bank_json("import", folder / "imported.db", folder / form)
    with Bank(folder / form.replace("export", "imported.db"), create=False) as bank:
        now = [
            record.facts()
            | {
                "initial_image": bank.image(record.initial_image),
                "said": [{**it.as_json(), "slot": bank.slot(it)} for it in record.descriptions],
            }
            for record in bank.records()
        ]
        (record,) = bank.records("pick_and_lift")
        assert {it.source: it.failure for it in record.descriptions} == BOTH
    then = read(folder / "read.json")
    assert part_of(values(now), then) == then


def test_an_attempt_that_an_old_bank_holds_is_recognised(sample):
    with Bank(sample("bank_v1") / "bank.db") as bank:
        bank.add(noisy_episode(), BOTH, task="pick_and_lift", seed=1_000_000, attempt=0)
        assert [len(record.descriptions) for record in bank.records()] == [1, 2]


def test_a_calibration_keeps_its_successes_and_raises_the_same_alarm(sample):
    file = sample("calibration_v1") / "calibration.json"
    then, now = read(file), Calibration.load(file)
    assert part_of({"kind": then["kind"], "version": 1, **now.model_dump()}, then) == then
    success = now.find("sim_arm", "push button").successes[0]
    stall = success.curves["stall"].model_copy(update={"moments": [10, 20], "scores": [3.8, 3.9]})
    assert now.alarm(success) is None
    stalled = success.model_copy(update={"curves": success.curves | {"stall": stall}})
    assert now.alarm(stalled) == (2.0, "stall")


def test_a_calibration_of_version_1_names_the_signals_that_are_gone(sample):
    file = sample("calibration_v1") / "calibration.json"
    stored = "alarms.signals=[stall, stopped_short]", "alarms.thresholds={stopped_short: 3}"
    watching = watcher(load_profile(), f"alarms.calibration={file}", *stored)
    watching.start("push the red button")
    assert (watching.signals, watching.calibrated) == (("stall",), True)
    assert "are gone: overdue" in watching.warnings[0]


def test_a_calibration_keeps_its_task_model_and_judges_as_it_did(sample):
    file = sample("calibration_v2") / "calibration.json"
    then, now = read(file), Calibration.load(file)
    saved = json.loads(now.model_dump_json())
    assert part_of({"kind": then["kind"], "version": 2, **saved}, then) == then
    named = config(f"alarms.calibration={file}")
    good, bad = (examine(named, FULL, carrying(100, it)) for it in (None, "lets go"))
    assert (good.outcome.value, good.alarm) == ("success", None)
    assert (bad.failure.category.value, bad.alarm.calibrated) == ("incorrect_sequence", True)


def test_an_evaluation_gives_its_figures_again(sample, tmp_path, monkeypatch):
    monkeypatch.setattr("roboretry_lab.evaluation.run.draw_plots", lambda summary, folder: None)
    folder = sample("eval_v2")
    then = read(folder / "eval.json") | {"folder": str(tmp_path / "new")}
    now = json.loads(json.dumps(summarise_folder(folder, out=tmp_path / "new")))
    assert part_of(now, then) == then
    assert [it["sr"] for it in then["conditions"].values()] == [[0, 0, 0], [0, 0.5, 1]]


def test_shards_episodes_and_a_detector_keep_every_value(sample):
    folder = sample("training_v2")
    now = {kind: read_shards(folder, kind) for kind in ("frames", "demos", "failures")}
    now["episode"] = demonstrations.load(*demonstrations.files(folder))
    now["detector"], _ = load_tensors(folder / "detector.safetensors", "detector")
    then = read(folder / "read.json")
    assert part_of(values(now), then) == then


def first_slot(training):
    shown = demonstrations.load(*demonstrations.files(training))
    images = {name: it[0] for name, it in shown.images.items()}
    return replace(make_slot(noisy_episode(), MEASURED, 10), images=images)


@pytest.mark.parametrize("version", [2, 3])
def test_a_policy_gives_the_chunk_that_it_gave_then(sample, version):
    folder = sample("training_v2")
    own = sample("training_v3") if version == 3 else folder
    policy = EmbeddedPolicy(PolicyConfig(weights=own / "policy.safetensors", temperature=0))
    shown = demonstrations.load(*demonstrations.files(folder))
    images = {name: it[1] for name, it in shown.images.items()}
    seen = Observation(images, shown.states[1], shown.instruction)
    chunk = policy.infer(seen, [first_slot(folder)], NoiseKey(0, 0, 0))
    assert chunk == pytest.approx(np.load(own / "chunk.npy"), abs=1e-6)


def test_the_manifests_and_slots_of_pi0_keep_every_value(sample):
    folder = sample("pi0_v1")
    for manifest in (folders.Export, folders.Run):
        then = read(folder / manifest.FILE)
        assert part_of(manifest.read(folder).model_dump(mode="json"), then) == then
    put = replace(first_slot(sample("training_v2")), correction=None)
    assert_same_slot(folders.load_slot(folder, 0), put)


def from_a_later_release(file):
    if file.suffix == ".safetensors":
        tensors, notes = load_tensors(file, "policy")
        save_tensors(file, "policy", tensors, notes | {"version": 99})
    elif file.suffix == ".db":
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 99")
    elif file.suffix == ".json":
        file.write_text(json.dumps(read(file) | {"version": 99}))
    else:
        file.write_text(file.read_text().replace("version: 1", "version: 99"))


READERS = {
    "run_v1/run/config.yaml": Settings.load,
    "profile_v1/profile.yaml": load_profile,
    "bank_v1/bank.db": Bank,
    "bank_v1/export/bank.json": lambda file: Folder(file.parent),
    "calibration_v1/calibration.json": Calibration.load,
    "eval_v2/tuples/method.json": lambda file: summarise_folder(file.parents[1]),
    "training_v2/policy.safetensors": PolicyWeights.load,
    "pi0_v1/roboretry-run.json": lambda file: folders.Run.read(file.parent),
}


@pytest.mark.parametrize("name", READERS)
def test_a_newer_version_is_named_and_left_as_it_is(sample, name):
    folder, _, inner = name.partition("/")
    from_a_later_release(file := sample(folder) / inner)
    before = file.read_bytes()
    with pytest.raises(InputError, match="has format version 99; this release reads"):
        READERS[name](file)
    assert file.read_bytes() == before
