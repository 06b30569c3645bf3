"""Success rates, and the task-stratified paired bootstrap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_lab.evaluation.agreement import agreement, unsolved
from roboretry_lab.evaluation.conditions import PAPER_CONTRASTS
from roboretry_lab.evaluation.records import BUDGET, DRIVEN, Record

RESAMPLES = 5000

Solved = Mapping[str, Floats]
"""By task, [tuples, 3]: 1 where success came within the first one, two or three attempts."""


def summarise(
    records: Sequence[Record], conditions: Sequence[str], labelled: bool = True
) -> dict[str, Any]:
    """A tuple with an error under any condition is counted apart, so that the rest stay paired.

    `labelled` says that the simulator has a sim oracle.
    """
    whole = [record for record in records if not record["errors"]]
    solved = {name: _solved(whole, name) for name in (conditions if whole else ())}
    others = [name for name in solved if name != "monitor"] if "monitor" in solved else []
    errors = Counter(error for record in records for error in record["errors"])
    return {
        "tuples": len(whole),
        "errors": len(records) - len(whole),
        "error_messages": dict(errors.most_common(10)),
        "conditions": {
            name: {
                **_rates(solved[name], solved.get("blind")),
                "no_slot": _no_slot(whole, name),
                **_driven(whole, name),
            }
            for name in solved
        },
        "monitor_minus": {name: _contrast(solved["monitor"], solved[name]) for name in others},
        "paper_contrasts": [
            {"condition": one, "minus": other, **_contrast(solved[one], solved[other])}
            for one, other in PAPER_CONTRASTS
            if one in solved and other in solved
        ],
        "monitor": {
            **agreement(whole),
            "unsolved": unsolved(whole) if "monitor" in solved and labelled else None,
        },
    }


def paired_interval(differences: Sequence[Floats]) -> dict[str, float]:
    """The mean over tasks of each task's mean difference, with its 95% bootstrap interval."""
    rng = np.random.default_rng(0)
    # Drawing how often each distinct value recurs is resampling, in memory that does not grow.
    means = []
    for task in differences:
        values, counts = np.unique(task, return_counts=True)
        means.append(rng.multinomial(len(task), counts / len(task), RESAMPLES) @ values / len(task))
    low, high = np.quantile(np.mean(means, axis=0), [0.025, 0.975])
    figures = {"mean": np.mean([task.mean() for task in differences]), "low": low, "high": high}
    # Tasks that cancel must give zero, and not a rounding error that reads as above it.
    return {key: round(float(value), 12) + 0.0 for key, value in figures.items()}


def _solved(records: Sequence[Record], condition: str) -> Solved:
    rows: dict[str, list[list[bool]]] = {}
    for record in records:
        outcomes = record["outcomes"][condition]
        within = ["success" in outcomes[: k + 1] for k in range(BUDGET)]
        rows.setdefault(record["task"], []).append(within)
    return {task: np.array(each, float) for task, each in rows.items()}


def _contrast(one: Solved, other: Solved) -> dict[str, float]:
    return paired_interval([one[task][:, -1] - other[task][:, -1] for task in one])


def _rates(solved: Solved, blind: Solved | None) -> dict[str, Any]:
    def figures(tasks: Sequence[str]) -> dict[str, Any]:
        own = {task: solved[task] for task in tasks}
        first, second, third = np.mean([rows.mean(axis=0) for rows in own.values()], 0).tolist()
        left, blinds = _left(solved, tasks), _left(blind, tasks) if blind else 0
        return {
            "sr": [first, second, third],
            "lift": third - first,
            "recovered": (third - first) / (1 - first) if first < 1 else None,
            "unsolved": left,
            "unsolved_vs_blind": left / blinds if blinds else None,
            "delta_vs_blind": _contrast(own, blind) if blind else None,
        }

    by_task = {task: {**figures([task]), "tuples": len(rows)} for task, rows in solved.items()}
    return {**figures(list(solved)), "tasks": by_task}


def _left(solved: Solved, tasks: Sequence[str]) -> int:
    return sum(int((solved[task][:, -1] == 0).sum()) for task in tasks)


def _driven(records: Sequence[Record], condition: str) -> dict[str, Any]:
    """Of a condition that moves the arm: the share of its retries' moving steps that it chose."""
    retries: dict[str, list[Record]] = {}
    for record in records:
        if own := record.get(DRIVEN, {}).get(condition):
            retries.setdefault(record["task"], []).extend(own)

    def share(some: Sequence[Record]) -> float:
        return float(sum(it["driven"] for it in some) / max(sum(it["moving"] for it in some), 1))

    every = [it for each in retries.values() for it in each]
    idle = sum(not it["driven"] for it in every)
    by_task = {task: share(each) for task, each in retries.items()}
    figures = {"share": share(every), "retries": len(every), "ordinary": idle, "tasks": by_task}
    return {DRIVEN: figures} if every else {}


def _no_slot(records: Sequence[Record], condition: str) -> int:
    """Failures before a retry of which the condition's source gave no account."""
    return sum(
        "diagnosis" in failure and failure["diagnosis"] is None
        for record in records
        for failure in record.get("failures", {}).get(condition, [])[: BUDGET - 1]
    )
