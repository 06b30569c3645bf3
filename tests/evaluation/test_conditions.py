"""What each condition shows the policy, in the real simulator, with a policy that keeps notes."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from roboretry_core.config import Settings
from roboretry_core.failure import Category, Failure, FailureSlot
from roboretry_lab.evaluation import scene, vlm_agreement
from roboretry_lab.evaluation.conditions import CONDITIONS, EARLY, GROUPS
from roboretry_lab.evaluation.folder import Folder
from roboretry_lab.evaluation.method import Method
from roboretry_lab.evaluation.protocol import run_tuple
from roboretry_lab.evaluation.records import blank
from roboretry_lab.evaluation.slots import GENERIC_TEXT, content, mirrored, without_numbers
from roboretry_lab.parallel import per_process
from roboretry_lab.parallel.per_process import world_for
from roboretry_policy.config import BASELINES, PolicyConfig
from sim_bridge.config import SimConfig
from support.scripted import SEED, Scripted, shifted
from vlm.stand_in import error, serving

pytestmark = pytest.mark.usefixtures("no_plots")

TASK = "push_button"
SIM = Settings.load().section("sim", SimConfig)
RUN = ["--tasks", TASK, "--seeds", f"{SEED}:{SEED + 1}", "--workers", 1, "--no-alarms", "--json"]


class Notes(list):
    """Each attempt's weights, seed, index and slots. Attempts before `succeeds_at` miss."""

    succeeds_at, task = 1, TASK

    def policy(self, config):
        notes, name = self, config.weights.stem if config.weights else "policy"

        class Policy:
            def infer(self, observation, slots, noise):
                if noise.chunk == 0:
                    notes.append((name, noise.seed, noise.attempt, slots))
                right = name == "success-knn" or noise.attempt >= notes.succeeds_at
                offset_m = [0, 0, 0] if right else [0, 0.03 - 0.06 * (noise.seed != SEED), 0]
                expert = Scripted(world_for(notes.task, SIM), shifted("target", offset_m))
                return expert.infer(observation, slots, noise)

        return Policy()


@pytest.fixture
def notes(monkeypatch):
    notes = Notes()
    monkeypatch.setattr(per_process, "load_policy", notes.policy)
    return notes


@pytest.fixture
def weights(tmp_path):
    for name in ("policy", *BASELINES):
        (tmp_path / f"{name}.safetensors").write_text(name)
    return ["--set", f"policy.weights={tmp_path / 'policy.safetensors'}"]


def parts(slot):
    arrays = {"images": [*slot.images.values()], "states": slot.states, "actions": slot.actions}
    present = {name for name, array in arrays.items() if np.any(array)}
    return present | ({"text"} if slot.description or slot.advice or slot.correction else set())


def test_each_condition_shows_its_own_slot_and_nothing_is_run_twice(
    run_eval, notes, weights, tmp_path, monkeypatch
):
    shown, measured = {}, []
    measure = scene.measure

    def noting(name, show):
        return lambda slot: shown.setdefault(name, show(slot))

    for name, condition in CONDITIONS.items():
        monkeypatch.setitem(CONDITIONS, name, replace(condition, show=noting(name, condition.show)))
    monkeypatch.setattr(scene, "measure", lambda *given: measured.append(given) or measure(*given))
    with serving() as vlm:
        done = run_eval(*RUN, *weights, "--conditions", "all", "--vlm", vlm.url, "--out", tmp_path)
    summary, record = done.summary, Folder(tmp_path).load(TASK, SEED)
    assert [*summary["not_measured"]] == [EARLY]
    assert summary["vlm"] == "stand-in"
    assert {name: each["sr"] for name, each in summary["conditions"].items()} == {
        name: [name == "success-knn", 1, 1] for name in GROUPS["all"] if name != EARLY
    }

    ran = [(name, seed, index, *map(content, slots)) for name, seed, index, slots in notes]
    assert len(ran) == len(set(ran))
    assert len(measured) == 3  # The shared attempt with and without depth, and cross-episode's.
    for name, slot in shown.items():
        assert (CONDITIONS[name].baseline or "policy", SEED, 1, content(slot)) in ran
    assert {("policy", SEED, 1), ("no-slots", SEED, 1)} < set(ran)

    everything = {"images", "text", "states", "actions"}
    assert {name: parts(slot) for name, slot in shown.items() if parts(slot) != everything} == {
        "empty": set(),
        "no-text": everything - {"text"},
        "oracle-text-only": {"text"},
        "oracle-text-state": {"text", "states"},
    }
    oracle, monitor, wordy = shown["oracle"], shown["monitor"], shown["monitor-no-numbers"]
    for name in ("no-text", "generic-text", "mismatched-oracle", "vlm-fixed-frame"):
        assert np.array_equal(shown[name].images["wrist"], oracle.images["wrist"])
        assert np.array_equal(shown[name].states, oracle.states)
    generic = shown["generic-text"]
    assert (generic.description, generic.advice, generic.correction) == (GENERIC_TEXT, "", None)
    assert oracle.correction.translation_m[1] < 0
    assert "cm left" in shown["mismatched-oracle"].advice
    numbered = {name for name, slot in shown.items() if slot.correction}
    assert numbered == {"monitor", "monitor-no-depth", "oracle", "cross-episode"}
    assert shown["monitor-no-depth"].correction != monitor.correction

    assert re.search(r"\d cm right", monitor.advice)
    assert "right" in wordy.advice
    assert not re.search(r"\d|\bcm\b", wordy.description + wordy.advice)
    assert shown["monitor-words"].advice == monitor.advice != shown["monitor-reworded"].advice
    assert re.search(r"\d cm left", shown["monitor-mirrored"].advice)

    (free,), (fixed,) = (record["failures"][name] for name in ("vlm", "vlm-fixed-frame"))
    assert free["diagnosis"] == {
        "time_s": 1.5,
        "description": "It closed on air.",
        "advice": "Move left.",
    }
    assert fixed["diagnosis"]["time_s"] == record["oracle"]["time_s"]
    asked = sorted(("already settled" in it.text, "[KF" in it.text) for it in vlm.requests)
    assert asked == [(False, False), (False, True), (True, False)]
    assert not any(re.search(r"\bcm\b", it.text) for it in vlm.requests if "[KF" not in it.text)
    assert not any(re.search(r"too far|from there", it.text) for it in vlm.requests)


def test_a_folder_grows_by_what_is_missing_and_ends_as_if_run_at_once(run_eval, notes, tmp_path):
    grown, at_once = tmp_path / "grown", tmp_path / "at_once"
    both = ["--conditions", "blind,mismatched-oracle"]
    run_eval(*RUN, "--conditions", "blind", "--out", grown)
    notes.clear()
    summary = run_eval(*RUN, *both, "--out", grown).summary
    assert [(index, len(slots)) for _, seed, index, slots in notes if seed == SEED] == [
        (0, 0),
        (1, 1),
    ]
    notes.clear()
    assert run_eval(*RUN, *both, "--out", grown).summary == summary
    assert not notes
    assert len(Folder(grown).speeds()) == 2

    # Nor does the borrowed text depend on the other seeds.
    run_eval(*RUN, *both, "--seeds", f"{SEED - 1}:{SEED + 1}", "--out", at_once)
    assert Folder(at_once).load(TASK, SEED) == Folder(grown).load(TASK, SEED)
    with Folder(grown).locked():
        assert run_eval(*RUN, "--out", grown).refused("another evaluation is running")
    assert run_eval(*RUN, "--out", grown, "--set", "policy.temperature=2").refused("temperature")


def test_a_first_attempt_that_succeeded_is_not_run_again_for_a_new_condition(notes):
    notes.succeeds_at = 0
    method = Method(SIM, PolicyConfig(weights=None, temperature=1), ("blind",))
    record, first = run_tuple(method, {}, blank(TASK, SEED))
    record, second = run_tuple(replace(method, conditions=("empty",)), {}, record)
    assert record["outcomes"] == {"blind": ["success"], "empty": ["success"]}
    assert (len(notes), second.simulated_s) == (1, 0)
    assert first.simulated_s == world_for(TASK, SIM).history[-1].time_s


def test_the_monitor_keeps_every_failure_of_a_scene_that_it_never_solves(run_eval, notes, tmp_path):
    notes.succeeds_at = 3
    summary = run_eval(*RUN, "--conditions", "monitor", "--out", tmp_path).summary
    failures = Folder(tmp_path).load(TASK, SEED)["failures"]["monitor"]
    assert [len(slots) for *_, slots in notes] == [0, 1, 2]
    assert [bool(each["oracle"] and each["diagnosis"]) for each in failures] == [True] * 3
    (group,) = summary["monitor"]["unsolved"]
    assert (group["category"], group["seeds"]) == (failures[-1]["oracle"]["category"], [SEED])


def test_alarms_are_watched_on_the_shared_first_attempt(run_eval, notes, tmp_path):
    run = [*RUN, "--alarms", "--conditions", f"blind,{EARLY}", "--out", tmp_path]
    summary = run_eval(*run).summary
    assert sorted((index, len(slots)) for *_, index, slots in notes) == [(0, 0), (1, 0), (1, 1)]
    assert summary["monitor"]["alarms"]["failures"] == 1
    assert summary["conditions"][EARLY]["sr"][0] == 0
    assert run_eval("--summarise", tmp_path, "--json").summary == summary


def test_handover_has_its_own_robot(run_eval, notes, tmp_path):
    notes.task = "handover"
    run = [*RUN, "--tasks", "handover", "--conditions", "oracle-text-state", "--out", tmp_path]
    assert run_eval(*run).summary["tuples"] == 1
    (slot,) = notes[1][-1]
    assert (slot.states.shape, len(slot.images)) == ((10, 16), 3)


def test_a_dead_vlm_is_an_error_to_run_again_but_a_useless_one_gives_no_slot(
    run_eval, notes, tmp_path
):
    with serving() as vlm:
        run = [*RUN, "--conditions", "blind,vlm", "--vlm", vlm.url, "--out", tmp_path]
        vlm.script(error(400, "out of order"))
        done = run_eval(*run)
        assert (done.status, json.loads(done.out)["errors"]) == (1, 1)
        assert "out of order" in done.out
        assert run_eval(*RUN, "--conditions", "blind", "--out", tmp_path).summary["errors"] == 0
        vlm.script("I would rather not say.")
        summary = run_eval(*run).summary
    assert (summary["errors"], summary["conditions"]["vlm"]["no_slot"]) == (0, 1)
    assert not any(slots for *_, slots in notes)


def test_a_group_lists_what_cannot_run_as_not_measured(run_eval, notes, weights, tmp_path):
    notes.succeeds_at = 0
    (tmp_path / "no-slots.safetensors").unlink()
    done = run_eval(*RUN, *weights, "--conditions", "table2", "--out", tmp_path)
    ran = ["blind", "empty", "oracle-words", "oracle", "success-knn"]
    assert [*done.summary["conditions"]] == ran
    assert [*done.summary["not_measured"]] == ["no-slots", "vlm"]
    assert "Not measured: no-slots, vlm." in (tmp_path / "eval.md").read_text()
    assert run_eval("--summarise", tmp_path, "--json").summary == done.summary
    assert run_eval(*RUN, *weights, "--conditions", "no-slots").refused("roboretry train no-slots")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Aim 1.2 cm forward and 12 mm left from there.", "Aim forward and left from there."),
        ("Turn left by 25 degrees, then 3.5° more.", "Turn left, then more."),
        ("It raised the cup only 3.0 cm.", "It raised the cup."),
        ("Press the 2 maroon buttons, as in step 2.", "Press the 2 maroon buttons, as in step 2."),
    ],
)
def test_magnitudes_leave_the_words_and_directions_stay(text, left):
    slot = without_numbers(FailureSlot({}, text, text, np.zeros(0), np.zeros(0), 0))
    assert (slot.description, slot.advice) == (left, left)


def test_mirroring_turns_directions_and_leaves_names_and_heights():
    text = "With the left arm, aim 1.0 cm {}, 2.0 cm {} and 0.4 cm up, "
    text += "turn the wrist 9 degrees {}, and grasp the left tap."
    slot = FailureSlot({}, "", text.format("back", "left", "clockwise"), [], [], 0)
    assert mirrored(slot).advice == text.format("forward", "right", "anticlockwise")


def test_a_vlms_figures_count_a_missing_answer_as_wrong_and_give_chance():
    slip, miss = (
        Failure(*it, "", "") for it in [(2, Category.NO_ACTION), (6, Category.MISALIGNMENT)]
    )
    answer = vlm_agreement.Answer
    pairs = [(slip, answer(False, "no_action", 2.5)), (miss, None)]
    pairs += [(miss, answer(True, "misalignment", 1)), (miss, answer(True, "no_action", 1))]
    assert vlm_agreement.figures([*pairs, (None, answer(True, "no_action", 0))]) == {
        "balanced_accuracy": 0.625,
        "failures_caught": 0.25,
        "category_accuracy": 0.5,
        "commonest_category": 0.75,
        "within_1s": 0.25,
        "best_fixed_time": 0.75,
        "unusable": 1,
    }
