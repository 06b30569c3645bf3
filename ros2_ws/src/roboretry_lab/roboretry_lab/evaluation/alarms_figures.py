"""The alarms against the sim oracle, from stored records alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from kite_monitor.alarms.calibration import Calibration
from kite_monitor.alarms.trace import Trace
from roboretry_lab.evaluation.alarms_baselines import BASELINES, MONITOR
from roboretry_lab.evaluation.table import Table, rate
from sim_bridge.task_names import LEFT_OUT

NEW_USER_SUCCESSES, NEW_USER_RATE = 20, 0.05
_DRAWS = 100
_LEAST_HELD_OUT = 5
_HEADLINE = ("balanced_accuracy", "false_alarm_rate", "time_saved")
_SPREAD = (
    *_HEADLINE,
    "detection_rate",
    "within_1s",
    "category_accuracy",
    "median_residual_error_m",
)

Record = Mapping[str, Any]
Figures = dict[str, Any]


def summarise(records: Sequence[Record]) -> Figures:
    """What `eval` adds to its "monitor". Attempts are pooled, so each counts the same."""
    attempts = [{**it["alarms"], "task": it["task"]} for it in records if "alarms" in it]
    names = dict.fromkeys(it["task"] for it in attempts)
    tasks = {name: [it for it in attempts if it["task"] == name] for name in names}
    raised = [it["alarms"][MONITOR] for it in attempts if it["alarms"][MONITOR]]
    overall = _as_run(attempts)
    stopped = [it for it in attempts if it.get("oracle") and "stopped" in it]
    blind = {
        **overall,
        "signals": dict(Counter(it["signal"] for it in raised).most_common()),
        "uncalibrated": sum(not it["calibrated"] for it in raised),
        "baselines": {name: _baseline(attempts, name) for name in BASELINES},
        "tuned": _as_run([it for it in attempts if it["task"] not in LEFT_OUT]),
        "left_out": _as_run([it for it in attempts if it["task"] in LEFT_OUT]),
        "tasks": {task: _as_run(its) for task, its in tasks.items()},
        "recalibrated": {task: _recalibrated(tasks[task]) for task in tasks if task in LEFT_OUT},
        "stopped_early": _diagnosis(stopped, [it["stopped"] for it in stopped]),
    }
    return {**{key: overall[key] for key in _HEADLINE}, "alarms": blind}


def _as_run(attempts: Sequence[Record]) -> Figures:
    return _figures(attempts, [_time(it["alarms"][MONITOR]) for it in attempts])


def _baseline(attempts: Sequence[Record], name: str) -> Figures:
    alarms = [it["alarms"][name] for it in attempts]
    figures = _detection(attempts, [_time(alarm) for alarm in alarms])
    return {**figures, "uncalibrated": sum(not it["calibrated"] for it in alarms if it)}


def _time(alarm: Record | None) -> float | None:
    return alarm["time_s"] if alarm else None


def _figures(attempts: Sequence[Record], alarms_s: Sequence[float | None]) -> Figures:
    failed = [(it, at) for it, at in zip(attempts, alarms_s, strict=True) if it.get("oracle")]
    said = [it["unalarmed" if at is None else "alarmed"] for it, at in failed]
    return {**_detection(attempts, alarms_s), **_diagnosis([it for it, _ in failed], said)}


def _detection(attempts: Sequence[Record], alarms_s: Sequence[float | None]) -> Figures:
    """An alarm at any time in a successful attempt is false, even after the success."""
    pairs = list(zip(attempts, alarms_s, strict=True))
    good = [(it["succeeded_s"], at) for it, at in pairs if it["succeeded_s"] is not None]
    bad = [(it["duration_s"], at) for it, at in pairs if it["succeeded_s"] is None]
    false = sum(at is not None for _, at in good)
    false_rate = _share(false, len(good))
    caught = _share(sum(at is not None for _, at in bad), len(bad))
    both = None if caught is None or false_rate is None else (caught + 1 - false_rate) / 2
    saved_s = sum(length - at for length, at in bad if at is not None)
    return {
        "successes": len(good),
        "failures": len(bad),
        "balanced_accuracy": both,
        "detection_rate": caught,
        "false_alarm_rate": false_rate,
        "false_alarm_interval": [*map(float, binomtest(false, len(good)).proportion_ci())]
        if good
        else None,
        "successes_cut_short": sum(at is not None and at < done for done, at in good),
        "time_saved": _share(saved_s, sum(length for length, _ in bad)),
    }


def _diagnosis(failed: Sequence[Record], said: Sequence[Record | None]) -> Figures:
    """A failure of which the monitor said nothing counts as wrong."""
    pairs = [(it["oracle"], ours) for it, ours in zip(failed, said, strict=True) if ours]
    misses = [
        float(np.linalg.norm(np.subtract(true["residual_m"], ours["residual_m"])))
        for true, ours in pairs
        if true["residual_m"] and ours["residual_m"]
    ]
    categories = Counter(it["oracle"]["category"] for it in failed)
    timely = sum(abs(true["time_s"] - ours["time_s"]) < 1.001 for true, ours in pairs)
    right = sum(true["category"] == ours["category"] for true, ours in pairs)
    return {
        "within_1s": _share(timely, len(failed)),
        "category_accuracy": _share(right, len(failed)),
        "majority_category_rate": _share(max(categories.values(), default=0), len(failed)),
        "median_residual_error_m": float(np.median(misses)) if misses else None,
        "residuals": len(misses),
    }


def _recalibrated(attempts: Sequence[Record]) -> Figures | None:
    """Calibrates again and again on a few of a task's successes, and tests on all the rest."""
    good = [at for at, it in enumerate(attempts) if it["succeeded_s"] is not None]
    if len(good) < NEW_USER_SUCCESSES + _LEAST_HELD_OUT:
        return None
    traces = [Trace.model_validate(it["traces"][MONITOR]) for it in attempts]
    rng, draws = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        drawn = rng.choice(good, NEW_USER_SUCCESSES, replace=False).tolist()
        calibration = Calibration.fit([traces[at] for at in drawn], NEW_USER_RATE)
        rest = [at for at in range(len(attempts)) if at not in drawn]
        alarms = [calibration.alarm(traces[at]) for at in rest]
        draws.append(
            _figures([attempts[at] for at in rest], [it[0] if it else None for it in alarms])
        )
    spread = {key: _spread([draw[key] for draw in draws]) for key in _SPREAD}
    return {"draws": _DRAWS, **{key: draws[0][key] for key in ("successes", "failures")}, **spread}


def _spread(values: Sequence[Any]) -> dict[str, float] | None:
    if None in values:
        return None
    low, high = np.quantile(values, [0.05, 0.95]).tolist()
    return {"mean": float(np.mean(values)), "low": low, "high": high}


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def tables(monitor: Record) -> list[Table]:
    if not (blind := monitor.get("alarms")):
        return []
    parts = {MONITOR: blind}
    if _count(blind["left_out"]) and _count(blind["tuned"]):
        parts |= {"tuned tasks": blind["tuned"], "left-out tasks": blind["left_out"]}
    rivals = {name + "*" * bool(it["uncalibrated"]): it for name, it in blind["baselines"].items()}
    note = (
        f"{blind['successes']} successes and {blind['failures']} failures, all run to the time "
        "limit, with the monitor blind to the verdict. The interval is 95% (Clopper-Pearson)."
    )
    if blind["uncalibrated"]:
        note += f" {blind['uncalibrated']} of the monitor's alarms were uncalibrated."
    if any(it["uncalibrated"] for it in blind["baselines"].values()):
        note += " * Not calibrated."
    early = blind["stopped_early"]
    stopped = {} if early["within_1s"] is None else {"stopped at the alarm": early}
    found = [
        Table(
            "Alarms",
            ["", "Balanced", "Caught", "False alarms", "Time saved"],
            [_detection_row(*item) for item in (parts | rivals).items()],
            note,
        ),
        Table(
            "Diagnosis, blind to the verdict",
            ["", "Within 1 s", "Category", "Majority", "Residual error (m)"],
            [_diagnosis_row(*item) for item in (parts | stopped).items()],
        ),
    ]
    if blind["recalibrated"]:
        found.append(_recalibrated_table(blind["recalibrated"]))
    return found


def _count(figures: Record) -> int:
    return int(figures["successes"] + figures["failures"])


def _detection_row(name: str, it: Record) -> list[str]:
    false = rate(it["false_alarm_rate"])
    if it["false_alarm_interval"]:
        false += " [{:.3f}, {:.3f}]".format(*it["false_alarm_interval"])
    caught = rate(it["detection_rate"])
    return [name, rate(it["balanced_accuracy"]), caught, false, rate(it["time_saved"])]


def _diagnosis_row(name: str, it: Record) -> list[str]:
    keys = "within_1s", "category_accuracy", "majority_category_rate", "median_residual_error_m"
    return [name, *(rate(it[key]) for key in keys)]


def _recalibrated_table(tasks: Mapping[str, Record | None]) -> Table:
    def label(key: str) -> str:
        return "residual error (m)" if key.endswith("_m") else key.replace("_", " ")

    def cell(task: Record | None, key: str) -> str:
        if not task or not task[key]:
            return "-"
        mean, low, high = (task[key][it] for it in ("mean", "low", "high"))
        digits = 3 if key.endswith("_m") else 2
        return f"{mean:.3f} [{low:.{digits}f}, {high:.{digits}f}]"

    return Table(
        f"Left-out tasks, each calibrated on {NEW_USER_SUCCESSES} of its own successes",
        ["", *tasks],
        [[label(key), *(cell(it, key) for it in tasks.values())] for key in _SPREAD],
        f"The mean and the 5th and 95th percentiles of {_DRAWS} calibrations at "
        f"{NEW_USER_RATE:.0%}, each tested on the task's other attempts. A task needs "
        f"{NEW_USER_SUCCESSES + _LEAST_HELD_OUT} successes to be shown.",
    )
