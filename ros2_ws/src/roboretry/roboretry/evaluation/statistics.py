"""Success rates, the task-stratified paired bootstrap, and the monitor against the sim oracle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats

RESAMPLES = 5000
_ATTEMPTS = (1, 2, 3)

Record = Mapping[str, Any]


def summarise(records: Sequence[Record], conditions: Sequence[str]) -> dict[str, Any]:
    """A tuple with an error under any condition is counted apart, so that the rest stay paired."""
    whole = [record for record in records if not record["errors"]]
    tasks = list(dict.fromkeys(record["task"] for record in whole))
    solved = {
        name: {task: _solved([r for r in whole if r["task"] == task], name) for task in tasks}
        for name in (conditions if whole else ())
    }
    return {
        "tuples": len(whole),
        "errors": len(records) - len(whole),
        "conditions": {name: _rates(solved[name], solved.get("blind")) for name in solved},
        "monitor": _agreement([record for record in whole if record["oracle"]]),
    }


def paired_interval(differences: Sequence[Floats]) -> dict[str, float]:
    """The mean over tasks of each task's mean difference, with its 95% bootstrap interval."""
    rng = np.random.default_rng(0)
    # Drawing how often each distinct value recurs is resampling, in memory that does not grow.
    means = []
    for task in differences:
        values, counts = np.unique(task, return_counts=True)
        means.append(rng.multinomial(len(task), counts / len(task), RESAMPLES) @ values / len(task))
    low, high = np.quantile(np.mean(means, axis=0), [0.025, 0.975]).tolist()
    return {"mean": float(np.mean([task.mean() for task in differences])), "low": low, "high": high}


def _solved(records: Sequence[Record], condition: str) -> Floats:
    """[tuples, 3]: 1 where success came within the first one, two or three attempts."""
    rows = [["success" in r["outcomes"][condition][:k] for k in _ATTEMPTS] for r in records]
    return np.array(rows, float)


def _rates(solved: Mapping[str, Floats], blind: Mapping[str, Floats] | None) -> dict[str, Any]:
    by_task = {task: rows.mean(axis=0) for task, rows in solved.items()}
    first, second, third = np.mean(list(by_task.values()), axis=0).tolist()
    gains = [solved[task][:, -1] - blind[task][:, -1] for task in solved] if blind else None
    return {
        "sr": [first, second, third],
        "lift": third - first,
        "recovered": (third - first) / (1 - first) if first < 1 else None,
        "delta_vs_blind": paired_interval(gains) if gains else None,
        "tasks": {task: {"sr": rates.tolist()} for task, rates in by_task.items()},
    }


def _agreement(failed: Sequence[Record]) -> dict[str, Any]:
    """Over failed first attempts, with the monitor told that they failed.

    The figures about alarms are None: this monitor explains an attempt after it ends.
    """
    pairs = [(record["oracle"], record["monitor"]) for record in failed if record["monitor"]]
    misses = [
        float(np.linalg.norm(np.subtract(true, measured)))
        for oracle, monitor in pairs
        if (true := _residual(oracle)) and (measured := _residual(monitor))
    ]
    categories = Counter(record["oracle"]["category"] for record in failed)

    def share(count: int) -> float | None:
        return count / len(failed) if failed else None

    return {
        "failures": len(failed),
        "within_1s": share(sum(abs(o["time_s"] - m["time_s"]) < 1.001 for o, m in pairs)),
        "category_accuracy": share(sum(o["category"] == m["category"] for o, m in pairs)),
        "majority_category_rate": share(max(categories.values(), default=0)),
        "median_residual_error_m": float(np.median(misses)) if misses else None,
        **dict.fromkeys(["balanced_accuracy", "false_alarm_rate", "time_saved"]),
    }


def _residual(failure: Record) -> Sequence[float] | None:
    return failure["correction"]["translation_m"] if failure["correction"] else None
