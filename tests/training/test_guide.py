"""Follows the training guide from top to bottom, with two scenes and two steps of everything."""

import json
from collections import Counter
from pathlib import Path

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

from roboretry.bank import Bank
from roboretry.cli import app
from roboretry_lab.training import recipe, shards
from roboretry_policy.config import BASELINES
from roboretry_policy.weights import PolicyWeights
from support.manual import ROOT, commands

EVERYTHING, *STEPS, EVALUATION = (it[1:] for it in commands(ROOT / "docs/training.md"))
FOLDER = Path("runs/training")
SMALLER = {
    "collect": ["--scenes=2", "--workers=1"],
    "train": ["--steps=2"],
    "eval": ["--seeds=0:1", "--tasks=push_button", "--workers=1", "--no-alarms", "--json"],
}


def run(*words, status=0):
    done = CliRunner().invoke(app, words)
    assert getattr(done.exception, "exit_status", done.exit_code) == status, done.exception
    return done


def weights(name):
    return PolicyWeights.load(FOLDER / f"{name}.safetensors")


def same(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


def written():
    return {it.name: it.stat().st_mtime_ns for it in FOLDER.glob("**/*.safetensors")}


def test_its_steps_are_the_stages_of_train_all():
    totals, stages = Counter(), []
    for _, name, _, amount in STEPS:
        totals[name] += int(amount)
        begun = next(it for name, it in stages if name == "policy") if name in BASELINES else 0
        stages.append((name, begun + totals[name]))
    assert tuple(stages) == recipe.STAGES


@pytest.mark.slow
def test_its_steps_build_a_policy_from_nothing_and_train_all_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shards, "SCENES_PER_SHARD", 2)
    for verb, name, *rest in STEPS:
        if name == "two-arms":
            before = weights("policy")
        if name != "no-slots":  # That is left for `train all`.
            run(verb, name, *rest, *SMALLER[verb])
    start, end = weights("start"), weights("policy")
    assert (start.steps, start.reads_slots, end.steps, end.reads_slots) == (2, False, 4, True)
    assert same(before.transformer, end.transformer)
    assert not same(end.two_arms, end.transformer)
    with Bank(FOLDER / "bank.sqlite") as bank:
        assert bank.tasks() == ["handover", "push_button", "push_buttons"]

    tiny = [(name, 4 if amount == 19_000 else 2) for name, amount in recipe.STAGES]
    monkeypatch.setattr(recipe, "STAGES", tiny)
    earlier = written()
    run(*EVERYTHING)
    assert [it for it, _ in written().items() - earlier.items()] == ["no-slots.safetensors"]
    assert weights("no-slots").steps == 4

    result = json.loads(run(*EVALUATION, *SMALLER["eval"]).stdout)
    assert [*result["conditions"]] == ["blind", "monitor", "monitor-words"]
    assert result["errors"] == 0

    (FOLDER / "bank.sqlite").rename("elsewhere")
    assert "--bank" in str(run("train", "policy", status=2).exception)
