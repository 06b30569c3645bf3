"""An evaluation's summary, as PNG files."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from roboretry_core.failure import Category
from roboretry_lab.evaluation.tables import Summary, first_attempts

_ATTEMPTS = {"first attempt": "#b8bec6", "second": "#1f6fb2", "third": "#7db8e8"}
_ROW_IN = 0.3


def draw_plots(summary: Summary, folder: Path) -> None:
    """A plot with nothing to show is left out."""
    folder.mkdir(exist_ok=True)
    plots: dict[str, Callable[[Summary], Figure | None]] = {
        "success": _success,
        "contrasts": _contrasts,
        "tasks": _tasks,
        "unsolved": _unsolved,
    }
    for name, plot in plots.items():
        file = folder / f"{name}.png"
        if summary["conditions"] and (figure := plot(summary)):
            figure.savefig(file, dpi=110)


def _figure(rows: int, width_in: float = 8, margin_in: float = 1.6) -> Figure:
    return Figure((width_in, margin_in + _ROW_IN * rows), layout="constrained")


def _label_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)


def _success(summary: Summary) -> Figure:
    conditions = summary["conditions"]
    rates = np.array([[0, *each["sr"]] for each in conditions.values()])
    figure = _figure(len(conditions))
    axes, rows = figure.subplots(), range(len(conditions))
    for k, (label, colour) in enumerate(_ATTEMPTS.items()):
        axes.barh(rows, rates[:, k + 1] - rates[:, k], left=rates[:, k], color=colour, label=label)
    for row, each in enumerate(conditions.values()):
        share = "" if each["recovered"] is None else f", {each['recovered']:.0%} recovered"
        axes.text(1.01, row, f"{each['sr'][-1]:.2f}{share}", va="center", fontsize=9)
    _label_rows(axes, list(conditions))
    axes.set(xlim=(0, 1), xlabel="Share of scenes solved, averaged over tasks")
    axes.set_title(f"Success within three attempts ({summary['tuples']} tuples)")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _contrasts(summary: Summary) -> Figure | None:
    conditions = summary["conditions"]
    gains = {name: each["delta_vs_blind"] for name, each in conditions.items() if name != "blind"}
    panels = {
        "Condition minus blind": gains if "blind" in conditions else {},
        "monitor minus condition": summary["monitor_minus"],
    }
    if not (panels := {title: deltas for title, deltas in panels.items() if deltas}):
        return None
    figure = _figure(len(conditions), 9, 1.2)
    grid = figure.subplots(1, len(panels), sharey=True, sharex=True, squeeze=False)
    for axes, (title, deltas) in zip(grid[0], panels.items(), strict=True):
        axes.axvline(0, color="black", linewidth=0.8)
        for row, name in enumerate(conditions):
            if delta := deltas.get(name):
                colour = "#1f6fb2" if delta["low"] > 0 or delta["high"] < 0 else "#8a9099"
                axes.hlines(row, delta["low"], delta["high"], colors=colour, linewidth=2)
                axes.plot(delta["mean"], row, "o", color=colour)
        _label_rows(axes, list(conditions))
        axes.grid(axis="y", color="#eceef0")
        axes.set(title=title, xlabel="SR@3, 95% interval (grey: includes 0)", axisbelow=True)
    return figure


def _tasks(summary: Summary) -> Figure:
    conditions = summary["conditions"]
    firsts = first_attempts(conditions)
    lines = [(tasks, 0) for tasks in firsts.values()]
    lines += [(each["tasks"], -1) for each in conditions.values()]
    tasks = list(lines[0][0])
    rates = np.array([[figures[task]["sr"][k] for task in tasks] for figures, k in lines])
    figure = _figure(len(lines), max(6, 2.5 + 0.55 * len(tasks)), 1.9)
    axes = figure.subplots()
    axes.imshow(rates, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(rates):
        colour = "white" if value > 0.6 else "black"
        axes.text(column, row, f"{100 * value:.0f}", ha="center", va="center", color=colour)
    axes.axhline(len(firsts) - 0.5, color="white", linewidth=4)
    axes.set_xticks(range(len(tasks)), tasks, rotation=40, ha="right", rotation_mode="anchor")
    _label_rows(axes, [*firsts, *conditions])
    axes.set_title("SR@1, then each condition's SR@3 (%)")
    return figure


def _unsolved(summary: Summary) -> Figure | None:
    if not (groups := summary["monitor"]["unsolved"]):
        return None
    tasks = list(summary["conditions"]["monitor"]["tasks"])
    counts = {(each["task"], each["category"]): each["count"] for each in groups}
    figure = _figure(len(tasks), margin_in=1.9)
    axes, left = figure.subplots(), np.zeros(len(tasks))
    for place, category in enumerate([*(each.value for each in Category), None]):
        widths = np.array([counts.get((task, category), 0) for task in tasks])
        if widths.any():
            colour, label = colormaps["tab10"](place), category or "not kept"
            axes.barh(range(len(tasks)), widths, left=left, color=colour, label=label)
            left = left + widths
    _label_rows(axes, tasks)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Scenes", title="What monitor leaves unsolved, by the oracle's last label")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
