"""`eval`, `collect` and `sim` from end to end, on the stand-in and with a policy on a server."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import numpy as np
import pytest

from roboretry.bank import Bank, Source
from roboretry.bank.footage import FootageBank
from roboretry.bank.records import Description
from roboretry.cli import main
from roboretry_core import topics
from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Failure
from roboretry_core.tensors import load_tensors, save_tensors
from roboretry_lab.evaluation.folder import Folder
from roboretry_lab.parallel.per_process import rlbench_world
from roboretry_lab.training import demonstrations
from support import graph
from support.coppelia import toy
from support.graph import read_attempts
from support.stand_in_rlbench import PATIENT, SMALL, policy
from vlm.stand_in import serving

pytestmark = pytest.mark.usefixtures("no_plots", "quirks")

FIRST = 1_000_000
SETTINGS = (*SMALL[1:], PATIENT, "remote.reply_s=600", "remote.connect_s=600")
ON_RLBENCH = ["--backend", "rlbench", *(f"--set={it}" for it in SETTINGS), "--json"]
EVAL = [*ON_RLBENCH, "--tasks", "lamp_on", "--workers", 1]
ADVICE = '{"time_s": 0.3, "description": "It missed.", "advice": "Aim at the ball."}'


def learns_from_words(seed, attempt, slots):
    """Seed 0 succeeds at once, and seed 1 starts with an action that RLBench refuses."""
    if seed == 0 or any(slot.advice for slot in slots):
        return "ball"
    return "through" if seed == 1 else "beside"


@pytest.fixture
def collect(monkeypatch, capsys, tmp_path):
    def run(*arguments):
        line = ["collect", *ON_RLBENCH, "--out", tmp_path, "--workers", 1, *arguments]
        monkeypatch.setattr("sys.argv", ["roboretry", *map(str, line)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return (stopped.value.code, err) if stopped.value.code else json.loads(out)

    return run


def test_table_2_gives_the_rows_that_it_can_and_names_the_rest(run_eval, tmp_path):
    with policy(learns_from_words) as url, serving() as vlm:
        vlm.script(ADVICE)
        run = [*EVAL, "--policy", url, "--seeds", "0:3", "--conditions", "table2", "--vlm", vlm.url]
        summary = run_eval(*run, "--out", tmp_path).summary
        assert run_eval(*run, "--out", tmp_path, "--set=world.rlbench.arm_mode=planning").refused(
            "other sim"
        )
    rates = {name: each["sr"] for name, each in summary["conditions"].items()}
    assert rates == {"blind": [1 / 3] * 3, "empty": [1 / 3] * 3, "vlm": [1 / 3, 1, 1]}
    assert [*summary["not_measured"]] == ["no-slots", "oracle-words", "oracle", "success-knn"]
    assert summary["conditions"]["empty"]["no_slot"] == summary["errors"] == 0
    assert (summary["backend"], summary["policy"]["slots"]) == ("rlbench", "sent")
    assert (summary["invalid_actions"], summary["scene_changed"]) == (1, 0)
    refused = Folder(tmp_path).load("lamp_on", 1)
    assert refused["outcomes"]["blind"] == ["failure"] * 3
    assert "out of reach" in refused["failures"]["blind"][0]["reason"]
    assert run_eval("--summarise", tmp_path, "--json").summary == summary
    assert "On RLBench, with no sim oracle" in (tmp_path / "eval.md").read_text()


def test_the_condition_person_waits_for_words_that_reach_the_policy(run_eval, tmp_path):
    file, said = tmp_path / "person.db", Failure(0.3, Category.MISALIGNMENT, "Wide.", "Go left.")
    Bank(file).close()
    over = Event()

    def describe():
        with closing(FootageBank(file)) as bank:
            while not len(bank) and not over.wait(0.05):
                pass
            for record in bank.records():
                bank.describe(record, Description(Source.PERSON, said), bank.png)

    with policy(learns_from_words) as url, ThreadPoolExecutor(1) as person:
        person.submit(describe)
        run = [*EVAL, "--policy", url, "--seeds", "2:3", "--out", tmp_path / "out", "--bank", file]
        try:
            assert run_eval(*run).refused("--bank is for the condition person")
            summary = run_eval(*run, "--conditions", "blind,person").summary
        finally:
            over.set()
    assert [each["sr"] for each in summary["conditions"].values()] == [[0, 0, 0], [0, 1, 1]]


def test_a_later_run_is_held_to_the_first_ones_scene_and_first_failure(run_eval, quirks, tmp_path):
    lucky = []

    def aim(seed, attempt, slots):
        """A lucky first attempt needs only one chunk."""
        return lucky.pop() if lucky and not attempt else "beside"

    with policy(aim) as url:
        run = [*EVAL, "--policy", url, "--seeds", "0:1", "--out", tmp_path, "--conditions"]
        assert run_eval(*run, "blind").summary["scene_changed"] == 0
        rlbench_world.cache_clear()
        quirks(drifting_resets=list(range(1, 99)))
        lucky += ["ball"] * 2
        summary = run_eval(*run, "blind,monitor").summary
        assert [each["sr"] for each in summary["conditions"].values()] == [[0, 0, 0]] * 2
        assert (summary["scene_changed"], summary["monitor"]["unsolved"], lucky) == (1, None, [])
        assert Folder(tmp_path).load("lamp_on", 0)["scene_changed"] == {"monitor": [0, 1, 2]}
        lucky += ["ball"] * 5
        assert "no failure to retry from" in run_eval(*run, "empty").out


@pytest.mark.slow
def test_dask_workers_each_have_a_simulator_and_agree_with_one_process(run_eval, tmp_path):
    with policy(learns_from_words) as url:
        run = [*EVAL, "--policy", url, "--seeds", "0:3", "--conditions", "blind,empty"]
        alone = run_eval(*run, "--out", tmp_path / "1").summary
        spread = run_eval(*run, "--workers", 2, "--out", tmp_path / "2").summary
    assert (spread["tuples"], spread) == (3, alone | {"folder": spread["folder"]})


def test_a_crash_is_an_error_of_its_tuple_that_a_repeat_makes_good(run_eval, quirks, tmp_path):
    with policy(learns_from_words) as url:
        run = [*EVAL, "--policy", url, "--seeds", "0:1", "--conditions", "blind", "--out", tmp_path]
        quirks(die="step")
        done = run_eval(*run)
        assert (done.status, "signal 11" in done.out) == (1, True)
        quirks()
        assert run_eval(*run).summary["conditions"]["blind"]["sr"] == [1, 1, 1]


def test_what_cannot_run_is_refused_by_name_and_nothing_is_written(run_eval, tmp_path):
    run = [*EVAL, "--seeds", "0:1", "--out", tmp_path / "out"]
    assert run_eval(*run).refused("--policy")
    assert run_eval(*run, "--tasks", "handover").refused("unknown RLBench task 'handover'")
    with policy(learns_from_words, slots=0) as url:
        run += ["--policy", url]
        for name, why in {"oracle": "no sim oracle", "empty": "takes no slots"}.items():
            done = run_eval(*run, "--conditions", name)
            assert done.refused(f"the condition {name} cannot run")
            assert why in done.err
        assert not (tmp_path / "out").exists()
        summary = run_eval(*run).summary
    assert ([*summary["conditions"]], [*summary["not_measured"]]) == (["blind"], ["monitor"])


def test_demonstrations_keep_their_variation_their_images_and_resume(collect, quirks, tmp_path):
    quirks(no_path_to_the_left=True)
    run = ["demos", "--tasks", "open_drawer,lamp_on", "--scenes", 5]
    assert collect(*run)["scenes"] == 6
    files = {file: file.stat().st_mtime_ns for file in demonstrations.files(tmp_path)}
    shown = [demonstrations.load(file) for file in files]
    assert sorted(it.variation for it in shown if it.task == "open_drawer") == ["0", "1", "2"]
    assert any(it.seed > 2 * FIRST for it in shown)
    for it in shown:
        assert it.instruction == f"{it.task.replace('_', ' ')} {it.variation}"
        assert it.states[-1, :3] == pytest.approx(toy.place(np.random.RandomState(it.seed))[0])
        assert it.states[1:, :3] == pytest.approx((it.states[:, :3] + it.actions[:, :3])[:-1])
        assert it.actions[-3:, 6].tolist() == [1, 0, 0]
        assert it.actions[-1] == pytest.approx(np.zeros(7))
        assert it.images["front"].shape == (len(it.states), 48, 48, 3)
        assert (it.images["wrist"][0] == [255, 0, 0]).all(axis=-1).any()
    assert collect(*run)["scenes"] == 6
    assert {file: file.stat().st_mtime_ns for file in demonstrations.files(tmp_path)} == files

    file = next(iter(files))
    tensors, notes = load_tensors(file, demonstrations.KIND)
    save_tensors(file, demonstrations.KIND, tensors | {"states": tensors["states"][1:]}, notes)
    with pytest.raises(InputError, match="is damaged"):
        demonstrations.load(file)


def test_failures_go_into_the_bank_once_with_their_descriptions(collect, tmp_path):
    asked = []

    def aim(seed, attempt, slots):
        asked.append(seed)
        return ["ball", "through", "beside"][seed - FIRST]

    with policy(aim) as url, serving() as vlm:
        run = ["failures", "--tasks", "open_drawer", "--scenes", 3, "--policy", url]
        run += ["--vlm", vlm.url, "--same-scene", "--footage"]
        assert collect(*run)["failures"] == 2
        asked.clear()
        assert (collect(*run)["failures"], asked) == (2, [])
    with closing(FootageBank(tmp_path / "bank.sqlite")) as bank:
        records = list(bank.records(robot="rlbench_panda"))
        assert [(it.seed - FIRST, it.variation) for it in records] == [(1, "2"), (2, "0")]
        assert len(bank.footage(records[1].id)) == 20
        slot = bank.slot(records[1].description(Source.VLM))
    assert (slot.states.shape, slot.actions.shape) == ((10, 8), (10, 7))
    assert [demonstrations.load(it).seed - FIRST for it in demonstrations.files(tmp_path)] == [1, 2]


def test_a_served_policys_failures_on_mujoco_have_the_sim_oracles_label(collect, tmp_path):
    with policy(lambda *_: "beside") as url:
        run = ["failures", "--backend=mujoco", "--tasks=push_button", "--scenes=1", "--policy", url]
        assert collect(*run)["failures"] == 1
    with Bank(tmp_path / "bank.sqlite") as bank:
        (record,) = bank.records(source=Source.ORACLE, robot="sim_arm")
    assert record.seed == FIRST


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["frames"], "valid choices: demos, episodes, failures"),
        (["failures"], "--policy"),
        (["demos", "--policy", "ws://127.0.0.1:1"], "--policy is for failures"),
        (["demos", "--same-scene"], "for failures on RLBench"),
        (["demos", "--backend", "mujoco", "--tasks", "lamp_on"], "--tasks needs"),
    ],
)
def test_collect_refuses_what_it_cannot_do(collect, tmp_path, arguments, message):
    status, said = collect(*arguments)
    assert (status, message in said, list(tmp_path.iterdir())) == (2, True, []), said


@pytest.mark.slow
def test_the_four_nodes_retry_a_refused_action_and_mark_a_changed_scene(quirks, tmp_path):
    quirks(drifting_resets=[2, 3, 4])
    with policy(lambda seed, attempt, slots: "ball" if attempt else "through") as url:
        run = [*ON_RLBENCH, *graph.PATIENT, "--task=open_drawer", "--seed=4", "--bank=bank.db"]
        with graph.Command(tmp_path, "sim", *run, "--policy", url) as command:
            assert command.wait() == 0, command.stderr
    assert [it["outcome"] for it in command.json["attempts"]] == ["failure", "success"]
    failed, retried = read_attempts(graph.read_bag(command.json["bag"])[topics.ATTEMPT])
    assert "RLBench refused an action" in failed.reason
    assert (failed.scene_changed, retried.scene_changed) == (False, True)
    with Bank(tmp_path / "bank.db") as bank:
        assert [(it.robot, it.variation) for it in bank.records()] == [("rlbench_panda", "1")]
