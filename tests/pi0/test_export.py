"""The export, as LeRobot's reader and openpi's loader see it."""

import importlib.util
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from openpi.shared import normalize
from openpi.training.data_loader import create_torch_dataset

from pi0 import toy
from roboretry.bank import Bank, Source
from roboretry_core.errors import InputError
from roboretry_lab.training import demonstrations
from roboretry_lab.training.export import export
from roboretry_policy.pi0.configs import train_config
from roboretry_policy.pi0.folders import Export, Run, load_slot
from roboretry_policy.pi0.pairing import WithSlots
from roboretry_policy.pi0.recipes import get_recipe
from support.cli import roboretry

SEED = toy.FIRST_SEED


def fail(bank, side="left", **facts):
    said = {Source.MONITOR: toy.failure(side), Source.PERSON: toy.failure(side, "Ça a raté")}
    bank.add(toy.attempt(), said, **{"task": toy.TASK, "robot": toy.ROBOT} | facts)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def test_this_environment_has_neither_ros_nor_mujoco_and_the_command_works():
    assert not any(map(importlib.util.find_spec, ("rclpy", "mujoco")))
    assert "pi0" in roboretry("--help").stdout


def test_openpis_loader_reads_back_every_pixel_number_and_word(stand_ins, tmp_path, out):
    rng, shown = np.random.default_rng(0), []
    for index, (steps, words) in enumerate([(3, "take the café's lid"), (14, 'say "go"')]):
        images = {name: rng.integers(256, size=(steps, 3, 5, 3), dtype="u1") for name in toy.IMAGES}
        own = {"states": rng.normal(size=(steps, 8)), "actions": rng.normal(size=(steps, 7))}
        plain = toy.demonstration("left", SEED + index)
        shown.append(replace(plain, images=images, instruction=words, **own))
        demonstrations.save(tmp_path, shown[-1])
    written = export(tmp_path, None, list(Source), None, out)
    run = Run(robot=written.robot, recipe=get_recipe("pi0-fast"), data=written.digest)
    config = train_config(run, out, tmp_path / "run")
    data = config.data.create(config.assets_dirs, config.model)
    dataset = create_torch_dataset(data, config.model.action_horizon, config.model)
    steps = [(each, step) for each in shown for step in range(len(each.states))]
    assert len(dataset) == len(steps)
    for index, (each, step) in enumerate(steps):
        item = data.repack_transforms.inputs[0](dataset[index])
        assert (item["prompt"], item["slots"]) == (each.instruction, [])
        for camera, frames in each.images.items():
            np.testing.assert_array_equal(item["image"][camera], frames[step], strict=True)
        ahead = np.minimum(np.arange(step, step + 10), len(each.actions) - 1)
        np.testing.assert_array_equal(item["state"], each.states[step].astype("f4"))
        np.testing.assert_array_equal(item["actions"], each.actions[ahead].astype("f4"))
    actions = np.concatenate([each.actions for each in shown])
    quantiles = np.quantile(actions, 0.99, axis=0)
    np.testing.assert_allclose(normalize.load(out)["actions"].q99, quantiles, rtol=1e-6)


def test_a_slot_comes_back_as_the_bank_gave_it(toy_export):
    loaded, slot = load_slot(toy_export, 0), toy.slot("left")
    for part in ("description", "advice", "valid_steps", "states", "actions", "images"):
        np.testing.assert_equal(getattr(loaded, part), getattr(slot, part))


def test_evaluation_scenes_and_other_robots_are_left_out_and_counted(tmp_path, out, capsys):
    for seed in (3, SEED, SEED + 1):
        demonstrations.save(tmp_path, toy.demonstration("left", seed))
    demonstrations.save(tmp_path, replace(toy.demonstration("left", SEED + 2), robot="sim_dual"))
    with Bank(tmp_path / "bank.sqlite") as bank:
        fail(bank, seed=3)
        fail(bank, seed=SEED)
        fail(bank, seed=SEED + 1, robot="sim_dual")
        fail(bank, seed=SEED + 2, horizon=5)
    written = export(tmp_path, bank.path, [Source.PERSON], None, out)
    assert [scene.seed for scene in written.episodes] == [SEED, SEED + 1]
    assert [(failed.seed, failed.slots) for failed in written.failures] == [(SEED, (0,))]
    assert load_slot(out, 0).description == "Ça a raté"
    assert capsys.readouterr().err.count("left out: 1 ") == 5
    assert Export.read(out) == written


def test_a_bad_demonstration_is_named_and_nothing_is_written(tmp_path, out):
    with pytest.raises(InputError, match="roboretry collect episodes"):
        export(tmp_path, None, [], None, out)
    demonstrations.save(tmp_path, toy.demonstration("left", SEED))
    with pytest.raises(InputError, match="valid choices: sim_arm"):
        export(tmp_path, None, [], "sim-arm", out)
    bad = toy.demonstration("left", SEED + 1)
    bad.actions[3, 0] = np.nan
    with pytest.raises(InputError, match=demonstrations.save(tmp_path, bad).name):
        export(tmp_path, None, [], None, out)
    assert not list(out.iterdir())


def test_an_export_is_never_replaced(toy_export):
    with pytest.raises(InputError, match="is not empty"):
        export(toy_export.parent, None, [], None, toy_export)


@pytest.mark.parametrize("pairing", ["same-scene", "cross-episode"])
def test_slots_come_from_the_scene_or_from_the_tasks_others_and_in_thirds(tmp_path, out, pairing):
    with Bank(tmp_path / "bank.sqlite") as bank:
        for task in ("lift", "reach"):
            for seed in range(SEED, SEED + 3):
                demonstrations.save(tmp_path, toy.demonstration("left", seed, task))
                for attempt in range(2):
                    fail(bank, task=task, seed=seed, attempt=attempt)
    written = export(tmp_path, bank.path, list(Source), None, out)
    owner = {number: failed for failed in written.failures for number in failed.slots}
    pairs = WithSlots(out, get_recipe("roboretry-fast", pairing=pairing))
    draws = [pairs.draw(4, step=0) for _ in range(900)]
    assert (written.episodes[4].task, written.episodes[4].seed) == ("reach", SEED + 1)
    counts = Counter(map(len, draws))
    assert all(260 < counts[count] < 340 for count in range(3))
    seeds = {SEED + 1} if pairing == "same-scene" else {SEED, SEED + 2}
    wanted = {n for n, failed in owner.items() if failed.task == "reach" and failed.seed in seeds}
    assert {number for draw in draws for number in draw} == wanted
    for first, second in (map(owner.get, draw) for draw in draws if len(draw) == 2):
        assert first != second
        assert first.attempt <= second.attempt


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (lambda text: text[:-20], "not valid JSON"),
        (lambda text: "[]", "valid dictionary"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "format version 2"),
        (lambda text: text.replace('"horizon": 10', '"horizon": "ten"'), "robot.horizon"),
    ],
)
def test_a_damaged_manifest_is_named(toy_export, tmp_path, edit, why):
    (tmp_path / Export.FILE).write_text(edit((toy_export / Export.FILE).read_text()))
    with pytest.raises(InputError, match=why):
        Export.read(tmp_path)
