import numpy as np
import pytest
from scipy.stats import bootstrap

from roboretry.evaluation.statistics import paired_interval, summarise


def record(task, blind, monitor, errors=()):
    words = {"s": "success", "f": "failure", "e": "error"}
    outcomes = {"blind": [words[c] for c in blind], "monitor": [words[c] for c in monitor]}
    return {"task": task, "outcomes": outcomes, "errors": errors, "oracle": None, "monitor": None}


def test_rates_are_averaged_over_tasks_and_errors_are_counted_apart():
    records = [
        record("a", "s", "s"),
        record("a", "fff", "fs"),
        record("a", "fff", "ffs"),
        record("a", "fs", "fff"),
        record("b", "s", "s"),
        record("b", "fff", "fe", errors=["the policy died"]),
    ]
    summary = summarise(records, ["blind", "monitor"])
    monitor = summary["conditions"]["monitor"]
    assert (summary["tuples"], summary["errors"]) == (5, 1)
    assert monitor["tasks"] == {"a": {"sr": [0.25, 0.5, 0.75]}, "b": {"sr": [1, 1, 1]}}
    assert monitor["sr"] == [0.625, 0.75, 0.875]
    assert monitor["recovered"] == pytest.approx(2 / 3)
    assert monitor["delta_vs_blind"]["mean"] == 0.125
    assert summary["conditions"]["blind"]["delta_vs_blind"] == {"mean": 0, "low": 0, "high": 0}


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
