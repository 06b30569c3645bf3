"""The monitor against the sim oracle, when it is told that an attempt failed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_lab.evaluation.records import BUDGET, Record
from sim_bridge.task_names import LEFT_OUT

NAMES = ("arm", "target", "subgoal")
_HEADLINE = (
    *("failures", "within_1s", "category_accuracy"),
    *("majority_category_rate", "median_residual_error_m"),
)


def agreement(records: Sequence[Record]) -> dict[str, Any]:
    """Over failed first attempts. The figures about alarms are left for `alarms_figures`."""
    failed = [record for record in records if record["oracle"]]
    overall = _figures(failed)
    tasks = dict.fromkeys(record["task"] for record in failed)
    return {
        **{key: overall[key] for key in _HEADLINE},
        **dict.fromkeys(["balanced_accuracy", "false_alarm_rate", "time_saved"]),
        "told": {
            **overall,
            "tuned": _figures([record for record in failed if record["task"] not in LEFT_OUT]),
            "left_out": _figures([record for record in failed if record["task"] in LEFT_OUT]),
            "tasks": {task: _figures([r for r in failed if r["task"] == task]) for task in tasks},
        },
    }


def unsolved(records: Sequence[Record]) -> list[dict[str, Any]]:
    """What `monitor` never solved, by task and the oracle's category, the largest group first.

    `category` is the last attempt's, and None in version 1, which kept only the first's.
    """
    groups: dict[tuple[str, str | None], list[Record]] = {}
    for record in records:
        if "success" not in record["outcomes"]["monitor"]:
            last = _trail(record)[BUDGET - 1 :]
            category = last[0]["oracle"]["category"] if last else None
            groups.setdefault((record["task"], category), []).append(record)
    return [
        {
            "task": task,
            "category": category,
            "count": len(group),
            "misdiagnosed": sum(map(_misdiagnosed, group)),
            "first_categories": dict(Counter(record["oracle"]["category"] for record in group)),
            "seeds": [record["seed"] for record in group],
        }
        for (task, category), group in sorted(groups.items(), key=lambda item: -len(item[1]))
    ]


def _trail(record: Record) -> list[Record]:
    first = {"oracle": record["oracle"], "diagnosis": record["monitor"]}
    return list(record.get("failures", {}).get("monitor", [first]))


def _misdiagnosed(record: Record) -> bool:
    """Whether a slot was missing, or differed from the oracle in time, category or a name."""
    return not all(
        (found := each["diagnosis"])
        and _on_time(each["oracle"], found)
        and each["oracle"]["category"] == found["category"]
        and all(_field(each["oracle"], key) in (None, _field(found, key)) for key in NAMES)
        for each in _trail(record)[: BUDGET - 1]
    )


def _figures(failed: Sequence[Record]) -> dict[str, Any]:
    """Where the oracle has an answer and the monitor has none, the monitor is wrong."""
    pairs = [(record["oracle"], record["monitor"]) for record in failed]
    categories = Counter(true["category"] for true, _ in pairs)

    def both(key: str) -> list[tuple[Any, Any]]:
        return [
            (_field(true, key), _field(found, key)) for true, found in pairs if _field(true, key)
        ]

    shifts = [np.linalg.norm(np.subtract(a, b)) for a, b in both("translation_m") if b]
    turns = [
        (Rotation.from_rotvec(a).inv() * Rotation.from_rotvec(b)).magnitude()
        for a, b in both("rotation_rad")
        if b
    ]
    return {
        "failures": len(pairs),
        "within_1s": _share([bool(m) and _on_time(o, m) for o, m in pairs]),
        "category_accuracy": _share([bool(m) and o["category"] == m["category"] for o, m in pairs]),
        "majority_category_rate": max(categories.values()) / len(pairs) if pairs else None,
        **{f"{key}_accuracy": _share([a == b for a, b in both(key)]) for key in NAMES},
        "residuals": len(shifts),
        "median_residual_error_m": float(np.median(shifts)) if shifts else None,
        "rotations": len(turns),
        "median_rotation_error_rad": float(np.median(turns)) if turns else None,
    }


def _field(failure: Record | None, key: str) -> Any:
    return (failure["correction"] or {}).get(key) if failure else None


def _on_time(true: Record, found: Record) -> bool:
    return bool(abs(true["time_s"] - found["time_s"]) < 1.001)


def _share(right: Sequence[bool]) -> float | None:
    return sum(right) / len(right) if right else None
