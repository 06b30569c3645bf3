import numpy as np
import pytest
from scipy.stats import bootstrap

from evaluation.made_up import failure, record
from roboretry_lab.evaluation.statistics import paired_interval, summarise


def pair(task, blind, monitor, /, **more):
    return record(task, {"blind": blind, "monitor": monitor}, **more)


def test_rates_are_averaged_over_tasks_and_errors_are_counted_apart():
    records = [
        pair("a", "s", "s"),
        pair("a", "fff", "fs"),
        pair("a", "fff", "ffs"),
        pair("a", "fs", "fff"),
        pair("b", "s", "s"),
        pair("b", "fff", "fe", errors=["the policy died"]),
    ]
    summary = summarise(records, ["blind", "monitor"])
    monitor = summary["conditions"]["monitor"]
    assert (summary["tuples"], summary["errors"]) == (5, 1)
    assert summary["error_messages"] == {"the policy died": 1}
    assert [each["sr"] for each in monitor["tasks"].values()] == [[0.25, 0.5, 0.75], [1, 1, 1]]
    assert (monitor["sr"], monitor["lift"]) == ([0.625, 0.75, 0.875], 0.25)
    assert monitor["recovered"] == pytest.approx(2 / 3)
    assert (monitor["unsolved"], monitor["unsolved_vs_blind"]) == (1, 0.5)
    assert monitor["delta_vs_blind"]["mean"] == 0.125
    assert summary["conditions"]["blind"]["delta_vs_blind"] == {"mean": 0, "low": 0, "high": 0}


def test_contrasts_are_given_where_both_sides_ran():
    outcomes = {"monitor": "fs", "empty": "fff", "oracle": "ffs", "mismatched-oracle": "fff"}
    summary = summarise([record("a", outcomes)], list(outcomes))
    means = {name: each["mean"] for name, each in summary["monitor_minus"].items()}
    assert means == {"empty": 1, "oracle": 0, "mismatched-oracle": 1}
    assert summary["paper_contrasts"] == [
        {"condition": "oracle", "minus": "mismatched-oracle", "mean": 1, "low": 1, "high": 1}
    ]
    assert summary["conditions"]["monitor"]["delta_vs_blind"] is None


def test_agreement_counts_a_missing_answer_as_wrong_and_keeps_left_out_tasks_apart():
    true = failure(translation_m=[0, 0, 0.01], rotation_rad=[0, 0, 3.0])
    near = failure(1.9, arm="right", translation_m=[0.003, 0.004, 0.01], rotation_rad=[0, 0, -3.0])
    records = [
        pair("push_button", "fs", "fs", oracle=true, monitor=near),
        pair("push_button", "fs", "fs", oracle=true, monitor=None),
        pair("lamp_on", "fs", "fs", oracle=true, monitor=failure(3, "no_action", subgoal="lift")),
        pair("lamp_on", "s", "s"),
    ]
    told = summarise(records, ["monitor"])["monitor"]["told"]
    keys = "within_1s", "category_accuracy", "arm_accuracy", "target_accuracy", "subgoal_accuracy"
    assert [told["tuned"][key] for key in keys] == [0.5, 0.5, 0, 0.5, 0.5]
    assert [told["left_out"][key] for key in keys] == [0, 0, 1, 1, 0]
    assert (told["failures"], told["residuals"]) == (3, 1)
    assert told["median_residual_error_m"] == pytest.approx(0.005)
    assert told["median_rotation_error_rad"] == pytest.approx(2 * np.pi - 6)


def test_unsolved_scenes_are_sorted_by_cause():
    right = {"oracle": failure(), "diagnosis": failure()}
    wrong = {"oracle": failure(), "diagnosis": failure(target="lime cup")}
    froze = {"oracle": failure(category="no_action"), "diagnosis": None}
    trails = [right, right, right], [right, right, froze], [right, wrong, froze]
    records = [
        pair("a", "fs", "fff", seed=seed, failures={"monitor": trail})
        for seed, trail in enumerate(trails)
    ]
    groups = summarise([*records, pair("a", "fff", "fs")], ["monitor"])["monitor"]["unsolved"]
    assert [(each["category"], each["seeds"], each["misdiagnosed"]) for each in groups] == [
        ("no_action", [1, 2], 1),
        ("misalignment", [0], 0),
    ]


def test_the_interval_agrees_with_scipys_stratified_bootstrap():
    rng = np.random.default_rng(1)
    tasks = [rng.choice([-1.0, 0, 1], n, p=[0.1, 0.6, 0.3]) for n in (40, 25, 60)]
    theirs = bootstrap(
        tasks,
        lambda *each, axis: np.mean([task.mean(axis) for task in each], axis=0),
        method="percentile",
        random_state=rng,
    ).confidence_interval
    ours = paired_interval(tasks)
    assert [ours["low"], ours["high"]] == pytest.approx(list(theirs), abs=0.01)
