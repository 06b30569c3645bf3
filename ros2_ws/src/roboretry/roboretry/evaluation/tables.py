"""An evaluation's summary, for the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def print_summary(summary: Mapping[str, Any]) -> None:
    console = Console(markup=False, highlight=False)
    overall = _table("condition", "SR@1", "SR@2", "SR@3", "recovered", "SR@3 - blind [95%]")
    tasks = {task: None for each in summary["conditions"].values() for task in each["tasks"]}
    by_task = _table("SR@1 > SR@3", *tasks)
    for name, figures in summary["conditions"].items():
        delta = figures["delta_vs_blind"]
        gain = "{mean:+.3f} [{low:+.3f}, {high:+.3f}]".format(**delta) if delta else ""
        rates = map(_rate, [*figures["sr"], figures["recovered"]])
        overall.add_row(name, *rates, "" if name == "blind" else gain)
        ends = [task["sr"][::2] for task in figures["tasks"].values()]
        by_task.add_row(name, *(" > ".join(map(_rate, pair)) for pair in ends))
    console.print(overall, "", by_task, "")

    monitor = summary["monitor"]
    lines = [f"{summary['tuples']} tuples; {summary['errors']} more had errors and are left out."]
    if monitor["failures"]:
        lines.append(
            f"Monitor against the sim oracle, on {monitor['failures']} failed first attempts: time "
            f"within 1 s {_rate(monitor['within_1s'])}, category "
            f"{_rate(monitor['category_accuracy'])} (the commonest alone: "
            f"{_rate(monitor['majority_category_rate'])})."
        )
    console.print(*lines, f"Saved in {summary['folder']}", sep="\n", soft_wrap=True)


def _table(*headers: str) -> Table:
    return Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _rate(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
