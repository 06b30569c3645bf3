"""An evaluation's summary, for a terminal of 80 columns and as Markdown."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console

from roboretry_core.text import one_line
from roboretry_lab.evaluation import alarms_figures
from roboretry_lab.evaluation.agreement import NAMES
from roboretry_lab.evaluation.conditions import CONDITIONS, EARLY
from roboretry_lab.evaluation.table import Table, escaped, interval, rate
from sim_bridge.backends import RLBENCH

Summary = Mapping[str, Any]

_TASKS_ACROSS = 14
_UNSOLVED_ROWS = 20


def print_summary(summary: Summary, speeds: Sequence[Summary]) -> None:
    console = _console()
    for table in _tables(summary, speeds[-1:], narrow=True):
        table.print(console)
    problems = [f"{count} x {text}" for text, count in summary["error_messages"].items()]
    for line in [*_counts(summary), *problems]:
        console.print(one_line(line, 400))
    console.print(one_line(f"Saved in {summary['folder']}"), soft_wrap=True)


def markdown(summary: Summary, speeds: Sequence[Summary]) -> str:
    tables = [table.markdown() for table in _tables(summary, speeds, narrow=False)]
    return "\n\n".join(["# Evaluation", *map(escaped, _counts(summary)), *tables]) + "\n"


def print_scaling(scaling: Summary) -> None:
    console = _console()
    _speed([scaling["one"], scaling["two"]], "Both ran in warm workers.").print(console)
    same = "the same" if scaling["same_results"] else "DIFFERENT"
    console.print(f"Two workers give {scaling['ratio']:.2f} times one, with {same} results.")


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _counts(summary: Summary) -> Iterator[str]:
    yield f"{summary['tuples']} tuples; {summary['errors']} more had errors and are left out."
    if summary["incomplete"]:
        yield f"{summary['incomplete']} more lack some of these conditions; see --conditions."
    if summary["backend"] == RLBENCH:
        yield "On RLBench, with no sim oracle: the monitor and its alarms are not measured."
    if changed := summary["scene_changed"]:
        yield f"In {changed} tuples a restored scene differed from the first; they are counted."
    if invalid := summary["invalid_actions"]:
        yield f"In {invalid} tuples an attempt failed at an action that the simulator refused."
    if server := summary["policy"]:
        yield f"The policy server was {server.get('url')}; slots: {server.get('slots')}."
    if summary["vlm"]:
        yield f"The VLM was {summary['vlm']}."


def _tables(summary: Summary, speeds: Sequence[Summary], narrow: bool) -> Iterator[Table]:
    monitor = summary["monitor"]
    if summary["conditions"]:
        yield _overall(summary)
        yield from _contrasts(summary)
        yield from _by_task(summary["conditions"], narrow)
    if monitor["told"]["failures"]:
        yield _agreement(monitor["told"])
    if monitor["unsolved"]:
        yield _unsolved(monitor["unsolved"], _UNSOLVED_ROWS if narrow else None)
    yield from alarms_figures.tables(monitor)
    if speeds:
        note = (
            "The last three are for one worker: its tuples a minute, and its simulated seconds for "
            "each second of the clock and of a core. They leave out start-up and its first tuple."
        )
        yield _speed(speeds, note)


def _overall(summary: Summary) -> Table:
    conditions, skipped = summary["conditions"], summary["not_measured"]
    headers = ["condition", "SR@1", "SR@2", "SR@3", "lift", "recovered", "unsolved", "vs blind"]
    rows = [
        [
            name,
            *map(rate, [*each["sr"], each["lift"], each["recovered"]]),
            str(each["unsolved"]),
            rate(each["unsolved_vs_blind"], 2),
        ]
        for name, each in conditions.items()
    ]
    rows += [[name, *"-" * (len(headers) - 1)] for name in skipped]
    notes = ["`vs blind` is the unsolved as a share of blind retry's."] * ("blind" in conditions)
    notes += [f"Not measured: {', '.join(skipped)}."] if skipped else []
    if bare := [
        f"{name} {each['no_slot']}" for name, each in conditions.items() if each["no_slot"]
    ]:
        notes.append(f"Failures that gave no slot: {', '.join(bare)}.")
    for name, each in conditions.items():
        if driven := each.get("driven"):
            notes.append(
                f"{name} drove {driven['share']:.0%} of its retries' moving steps. "
                f"{driven['ordinary']} of its {driven['retries']} retries were ordinary ones."
            )
    return Table("Success within one, two and three attempts", headers, rows, " ".join(notes))


def _contrasts(summary: Summary) -> Iterator[Table]:
    conditions = summary["conditions"]
    columns = {
        "condition - blind": {
            name: each["delta_vs_blind"]
            for name, each in conditions.items()
            if name != "blind" and each["delta_vs_blind"]
        },
        "monitor - condition": summary["monitor_minus"],
    }
    if shown := {header: deltas for header, deltas in columns.items() if deltas}:
        rows = [
            [name, *(interval(each.get(name)) for each in shown.values())] for name in conditions
        ]
        yield Table("Paired differences in SR@3, with 95% intervals", ["condition", *shown], rows)
    if paper := summary["paper_contrasts"]:
        rows = [[f"{each['condition']} - {each['minus']}", interval(each)] for each in paper]
        yield Table("The paper's contrasts (its Table 9)", ["contrast", "SR@3 [95%]"], rows)


def first_attempts(conditions: Summary) -> dict[str, Summary]:
    """The tasks' figures under one condition for each set of weights, by a name for its SR@1."""
    firsts: dict[str, Summary] = {}
    for name in sorted(conditions, key=lambda name: name == EARLY):
        baseline = CONDITIONS[name].baseline
        firsts.setdefault(f"SR@1 {baseline}" if baseline else "SR@1", conditions[name]["tasks"])
    return firsts


def _by_task(conditions: Summary, narrow: bool) -> Iterator[Table]:
    """In a terminal, tasks whose names do not fit are numbered."""
    lines = [(name, tasks, 0) for name, tasks in first_attempts(conditions).items()]
    lines += [(name, each["tasks"], -1) for name, each in conditions.items()]
    tasks = list(lines[0][1])
    room = 80 - max(len("condition"), *(len(name) for name, _, _ in lines))
    numbered = narrow and sum(len(task) + 1 for task in tasks) > room
    across = _TASKS_ACROSS if numbered else len(tasks)
    for start in range(0, len(tasks), across):
        shown = tasks[start : start + across]
        headers = [str(start + i + 1) for i in range(len(shown))] if numbered else shown
        key = ", ".join(f"{number}={task}" for number, task in zip(headers, shown, strict=True))
        rows = [
            [name, *(f"{100 * figures[task]['sr'][k]:.0f}" for task in shown)]
            for name, figures, k in lines
        ]
        title = "By task, in per cent: SR@1, then each condition's SR@3"
        yield Table(title, ["condition", *headers], rows, key if numbered else "")


def _agreement(told: Summary) -> Table:
    def row(name: str, each: Summary) -> list[str]:
        shares = ["within_1s", "category_accuracy", *(f"{key}_accuracy" for key in NAMES)]
        shift, turn = each["median_residual_error_m"], each["median_rotation_error_rad"]
        errors = shift and 1000 * shift, turn and math.degrees(turn)
        figures = *(rate(each[key], 2) for key in shares), *(rate(error, 1) for error in errors)
        return [name, str(each["failures"]), *figures]

    groups = {"all": told}
    if told["left_out"]["failures"]:
        groups |= {"tuned tasks": told["tuned"], "left-out tasks": told["left_out"]}
    if len(told["tasks"]) > 1:
        groups |= told["tasks"]
    return Table(
        "The monitor, told of a failed first attempt, against the sim oracle",
        ["tasks", "n", "1 s", "category", *NAMES, "mm", "deg"],
        [row(name, each) for name, each in groups.items()],
        f"Always naming the commonest category gives {rate(told['majority_category_rate'], 2)}. "
        f"mm and deg are the residual's median error, over the {told['residuals']} translations "
        f"and {told['rotations']} rotations that both gave.",
    )


def _unsolved(groups: Sequence[Summary], most: int | None) -> Table:
    rows = [
        [
            each["task"],
            each["category"] or "not kept",
            str(each["count"]),
            str(each["misdiagnosed"]),
        ]
        for each in groups[:most]
    ]
    note = "Misdiagnosed: a slot was missing, or its time, category, arm, target or subgoal wrong."
    if rest := sum(each["count"] for each in groups[len(rows) :]):
        note += f" {rest} more scenes are in eval.md."
    headers = ["task", "last failure (oracle)", "scenes", "misdiagnosed"]
    return Table("What monitor leaves unsolved", headers, rows, note)


def _speed(speeds: Sequence[Summary], note: str) -> Table:
    rates = "tuples_per_worker_minute", "real_time_per_worker", "real_time_per_core"
    return Table(
        "Speed",
        ["workers", "tuples", "seconds", "a minute each", "x real time", "on one core"],
        [
            [
                *(rate(each.get(key), 0) for key in ("workers", "tuples")),
                *(rate(each.get(key), 1) for key in ("elapsed_s", *rates)),
            ]
            for each in speeds
        ],
        f"{note} Per worker is by the wall clock, per core by CPU time.",
    )
