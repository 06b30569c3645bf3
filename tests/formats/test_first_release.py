"""Files that the first release wrote, against what it read from them.

See docs/reference/formats.md.
"""

import csv
import json

import numpy as np
import pytest
from ruamel.yaml import YAML

from formats.surface import keys
from formats.toy_fit import fitted
from formats.values import part_of, recorded
from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import VlmConfig
from robofac.small_copy import run
from roboretry.retry.loop import RetryConfig
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import load_profile
from roboretry_core.recordings.types import RecordingsConfig
from roboretry_core.ros.config import RosConfig
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_lab.robofac.config import RobofacConfig
from roboretry_policy.config import PolicyConfig
from sim_bridge.config import SimConfig

SECTIONS = {
    "monitor": MonitorConfig,
    "policy": PolicyConfig,
    "recordings": RecordingsConfig,
    "retry": RetryConfig,
    "robofac": RobofacConfig,
    "ros": RosConfig,
    "sim": SimConfig,
    "vlm": VlmConfig,
}


def read(file):
    return json.loads(file.read_bytes())


def printed(capsys, *arguments):
    status, out, err = run(capsys, *arguments, "--json")
    assert status == 0, err
    return json.loads(out)


def test_a_bag_gives_every_frame_signal_diagnosis_and_slot(sample):
    folder = sample("run_v1")
    then = read(folder / "read.json")
    assert part_of(recorded(folder / "run"), then) == then
    failed, retried = then["attempts"]
    assert retried["slots"][0]["correction"] == failed["diagnosis"]["correction"] is not None


def test_a_run_is_analysed_again_over_its_report_with_every_key_and_column(sample, capsys):
    folder = sample("run_v1")
    old = folder / "run"

    def columns():
        with (old / "attempts.csv").open(encoding="utf-8-sig") as stream:
            return next(csv.reader(stream))

    results, header = read(old / "results.json"), columns()
    now = printed(capsys, "analyze", old, "--out", old, "--config", old / "config.yaml")
    assert keys(read(folder / "analyze.json")) - keys(now) == set()
    assert [(it["outcome"], it["frames"]) for it in now["attempts"]] == [
        (it["outcome"], it["frames"]) for it in results["attempts"]
    ]
    assert keys(results) - keys(read(old / "results.json")) == set()
    assert columns()[: len(header)] == header


def test_inspect_lists_the_same_topics_under_the_same_keys(sample, capsys):
    folder = sample("run_v1")
    then, now = read(folder / "inspect.json"), printed(capsys, "inspect", folder / "run")
    assert keys(then) - keys(now) == set()
    assert part_of(now["topics"], then["topics"]) == then["topics"]


def test_every_saved_setting_is_still_taken(sample):
    file = sample("run_v1") / "run" / "config.yaml"
    then, settings = YAML(typ="safe").load(file), Settings.load(file)
    now = {
        name: settings.section(name, it).model_dump(mode="json") for name, it in SECTIONS.items()
    }
    assert part_of({"version": 1, **now}, then) == then


def test_a_profile_means_what_it_meant(sample):
    folder = sample("profile_v1")
    then, now = read(folder / "read.json"), load_profile(folder / "profile.yaml")
    assert part_of(now.model_dump(mode="json"), then) == then
    assert (now.action_width, now.state_width, now.has_driver) == (7, 8, False)


def test_robofac_answers_are_scored_again_with_no_question_asked(sample, server, capsys):
    folder = sample("robofac_v1")
    then = read(folder / "scores" / "scores.json")
    settings = "monitor.preset=default", "monitor.keyframes=2", "robofac.sentence_model=null"
    flags = ["--vlm", server.url, "--out", folder / "scores", "--conditions", "plain,kite"]
    flags += [f"--set={each}" for each in settings]
    now = printed(capsys, "robofac", "score", folder / "data", *flags)
    assert not server.requests
    assert part_of(now, then) == then | {"out": str(folder / "scores")}


def test_training_resumes_from_a_checkpoint_to_the_same_weights(sample):
    folder, steps = sample("checkpoint_v1"), []
    now = fitted(folder / "toy.checkpoint", lambda: steps.append(1))
    assert len(steps) == 3
    for name, then in read(folder / "toy.json").items():
        np.testing.assert_allclose(now[name], then, atol=1e-4)


def test_a_checkpoint_that_lacks_an_array_is_named(sample):
    file = sample("checkpoint_v1") / "toy.checkpoint"
    leaves, notes = load_tensors(file, "checkpoint")
    del leaves["0"]
    save_tensors(file, "checkpoint", leaves, notes)
    with pytest.raises(InputError, match=r"toy\.checkpoint is damaged"):
        fitted(file, list)
