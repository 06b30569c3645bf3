"""The configs, and what `pi0 train` refuses before it starts."""

import os
import shutil

import jax
import pytest
from openpi.training.optimizer import AdamW

from roboretry_core.errors import InputError
from roboretry_policy.pi0.configs import train_config
from roboretry_policy.pi0.folders import Export, Run, digest_of
from roboretry_policy.pi0.recipes import get_recipe
from roboretry_policy.pi0.runs import check_resumes, find_checkpoint
from roboretry_policy.pi0.training import train

DAMAGED = "missing, cut short or changed"


def run_of(data, name="roboretry-fast", **changes):
    export = Export.read(data)
    return Run(robot=export.robot, recipe=get_recipe(name, **changes), data=export.digest)


@pytest.mark.parametrize(("name", "tokens"), [("roboretry-fast", 512), ("pi0-fast", 250)])
def test_the_papers_table_5(toy_export, tmp_path, name, tokens):
    config = train_config(run_of(toy_export, name), toy_export, tmp_path)
    model, rate = config.model, config.lr_schedule.create()
    assert (model.max_token_len, model.action_horizon, model.action_dim) == (tokens, 10, 7)
    assert (config.batch_size, config.num_train_steps) == (16, 10_000)
    assert isinstance(config.optimizer, AdamW)
    rates = [float(rate(step)) for step in (500, 1000, 5500, 10_000)]
    assert rates == pytest.approx([1.25e-5, 2.5e-5, 1.375e-5, 2.5e-6], rel=0.01)
    assert config.checkpoint_dir == tmp_path


def test_only_the_same_run_resumes_though_for_more_steps(toy_export, tmp_path):
    run = run_of(toy_export)
    run.write(tmp_path)
    check_resumes(run_of(toy_export, "pi0-fast"), tmp_path)
    with pytest.raises(InputError, match="no checkpoint yet"):
        find_checkpoint(tmp_path)
    for name in ("999", "5000", "6000.orbax-checkpoint-tmp-0"):
        (tmp_path / name).mkdir()
    assert find_checkpoint(tmp_path) == (run, tmp_path / "5000")
    check_resumes(run_of(toy_export, steps=20_000), tmp_path)
    with pytest.raises(InputError, match="pairing was cross-episode"):
        check_resumes(run_of(toy_export, pairing="same-scene"), tmp_path)
    with pytest.raises(InputError, match="the data's digest was"):
        check_resumes(run.model_copy(update={"data": "other"}), tmp_path)


def test_a_folder_of_other_files_is_left_alone(toy_export, tmp_path):
    (tmp_path / "2025").mkdir()
    (tmp_path / "notes").touch()
    for out in (tmp_path, tmp_path / "notes"):
        with pytest.raises(InputError, match="holds no run"):
            check_resumes(run_of(toy_export), out)


def test_what_a_copy_from_a_mac_adds_is_no_damage(toy_export, tmp_path):
    data = shutil.copytree(toy_export, tmp_path / "data")
    for file in list(data.rglob("*")):
        file.with_name(f"._{file.name}").write_bytes(b"attributes")
    assert digest_of(data) == Export.read(data).digest


def without_failures(data):
    Export.read(data).model_copy(update={"failures": ()}).write(data)


@pytest.mark.parametrize(
    ("damage", "changes", "why"),
    [
        (lambda data: (data / Export.FILE).unlink(), {}, "`roboretry pi0 export` writes it"),
        (lambda data: shutil.rmtree(data / "slots"), {}, DAMAGED),
        (lambda data: shutil.rmtree(data / "meta"), {}, DAMAGED),
        (lambda data: next(data.glob("data/*/*")).unlink(), {}, DAMAGED),
        (lambda data: os.truncate(next(data.glob("data/*/*")), 100), {}, DAMAGED),
        (lambda data: (data / "norm_stats.json").write_text("{}"), {}, DAMAGED),
        (without_failures, {}, "has a failure for the pairing cross-episode"),
        (None, {"base": "."}, "--base takes the `params` folder"),
        (None, {"batch_size": 6}, "--batch-size 6 is no multiple of the number of devices, 4"),
        (None, {"batch_size": 100}, "more than the export's 96 steps"),
        (None, {"fsdp": 3}, "--fsdp 3 is no divisor"),
        (None, {}, "give openpi's checkout with --openpi"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(
    toy_export, tmp_path, monkeypatch, damage, changes, why
):
    monkeypatch.setattr(jax, "device_count", lambda: 4)
    data, out = shutil.copytree(toy_export, tmp_path / "data"), tmp_path / "run"
    if damage:
        damage(data)
    fsdp = changes.pop("fsdp", 1)
    recipe = get_recipe("roboretry-fast", **changes)
    with pytest.raises(InputError, match=why):
        train(recipe, data, out, tmp_path, fsdp_devices=fsdp, workers=0, wandb=False)
    assert not out.exists()


def test_an_unknown_name_comes_back_with_the_known_ones():
    with pytest.raises(InputError, match="roboretry-fast, roboretry-fast-lora, pi0-fast"):
        get_recipe("pi0_fast")
    with pytest.raises(InputError, match="'cross-episode' or 'same-scene'"):
        get_recipe("pi0-fast", pairing="same")
