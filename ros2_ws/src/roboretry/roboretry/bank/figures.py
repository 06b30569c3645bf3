"""Draws the category shares, behavioural maps and audit: the paper's figures 2, 4 and Table 8."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from roboretry.bank.audit import NEAR_FRAMES, Audit
from roboretry.bank.behaviour import MIN_POINTS, Group
from roboretry_core.arrays import Floats
from roboretry_core.errors import needs_extra
from roboretry_core.failure import Category
from roboretry_core.text import one_line

with needs_extra("plots"):
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.ticker import PercentFormatter
    from sklearn.neighbors import KernelDensity

_SIDES = (("#2f6db5", "o"), ("#c8423b", "^"))
_OKABE_ITO = "#0072b2 #e69f00 #009e73 #cc79a7 #d55e00 #56b4e9 #d9c81e #333333"
_COLOURS = dict(zip(Category, _OKABE_ITO.split(), strict=True))
_GAPS = {"earlier": "#e69f00", f"within {NEAR_FRAMES} frames": "#0072b2", "later": "#cc79a7"}
_COLUMNS = 4
_DPI = 150
_LABEL = 60
"""Characters."""


@rc_context({"text.parse_math": False})
def draw_categories(
    file: Path, names: Sequence[str], counts: Sequence[Mapping[Category, int]]
) -> None:
    figure = Figure((7.5, 3.2 + 0.9 * len(names)), layout="constrained")
    axes = figure.subplots()
    rows, height = np.arange(len(Category)), 0.8 / len(names)
    keys = []
    for side, (name, count) in enumerate(zip(names, counts, strict=True)):
        total, colour = sum(count.values()), _SIDES[side][0]
        shares = [count[category] / total for category in Category]
        bars = axes.barh(rows - 0.4 + (side + 0.5) * height, shares, height, color=colour)
        axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, fontsize=8)
        keys.append(Patch(color=colour, label=f"{one_line(name, _LABEL)}, n = {total}"))
    axes.set_yticks(rows, list(map(_words, Category)))
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel("Share of failures")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles=keys, loc="outside upper center", frameon=False)
    figure.savefig(file, dpi=_DPI)


@rc_context({"text.parse_math": False})
def draw_maps(file: Path, names: Sequence[str], maps: Sequence[tuple[Group, Floats]]) -> None:
    """Colour is the category; a marker's shape and the density's colour are the bank."""
    rows = math.ceil(len(maps) / _COLUMNS)
    columns = math.ceil(len(maps) / rows)
    side = 5.5 if len(maps) == 1 else 3.6
    figure = Figure((side * columns + 2.4, side * rows), layout="constrained")
    for number, (group, points) in enumerate(maps, 1):
        _draw_map(figure.add_subplot(rows, columns, number), group, points, len(names))
    shown = {it.description.failure.category for group, _ in maps for it in group.samples}
    keys = [
        Line2D([], [], color=colour, marker=marker, mfc="white", label=one_line(name, _LABEL // 2))
        for name, (colour, marker) in zip(names, _SIDES, strict=False)
    ]
    patches = [Patch(color=_COLOURS[it], label=_words(it)) for it in Category if it in shown]
    figure.legend(handles=[*keys, *patches], loc="outside right upper", frameon=False)
    figure.savefig(file, dpi=_DPI)


@rc_context({"text.parse_math": False})
def draw_audits(file: Path, audits: Mapping[str, Audit]) -> None:
    """A row for each bank, by its name."""
    figure = Figure((11, 0.5 + 2.6 * len(audits)), layout="constrained")
    grid = figure.subplots(len(audits), 2, squeeze=False)
    for (advice, gaps), (name, audit) in zip(grid, audits.items(), strict=True):
        shares = [it.advice_with_magnitude for it in audit.sources.values()]
        sources = [f"{source}, n = {it.records}" for source, it in audit.sources.items()]
        bars = advice.barh(sources, shares, 0.6, color=_SIDES[0][0])
        advice.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, fontsize=8)
        advice.set(title=one_line(name, _LABEL), xlabel="Advice with a metric magnitude")
        _draw_gaps(gaps, audit)
        for axes in (advice, gaps):
            axes.set_xlim(0, 1)
            axes.invert_yaxis()
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.spines[["top", "right"]].set_visible(False)
    keys = [Patch(color=colour, label=label) for label, colour in _GAPS.items()]
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False)
    figure.savefig(file, dpi=_DPI)


def _draw_gaps(axes: Axes, audit: Audit) -> None:
    for it in audit.pairs:
        name = f"{it.source} against {it.against}\nmedian gap {it.median_gap_frames:g}"
        shares = np.array([it.earlier, it.within_10_frames, it.later])
        axes.barh(name, shares, 0.6, shares.cumsum() - shares, color=list(_GAPS.values()))
    axes.set_xlabel("Gap between failure frames")
    if not audit.pairs:
        axes.set_yticks([])
        axes.text(0.5, 0.5, "No record has two sources", ha="center", transform=axes.transAxes)


def _draw_map(axes: Axes, group: Group, points: Floats, banks: int) -> None:
    points = (points - points.min(axis=0) - np.ptp(points, axis=0) / 2) / np.ptp(
        points, axis=0
    ).max()
    line = np.linspace(-0.65, 0.65, 80)
    grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    sides = np.array([it.side for it in group.samples])
    colours = np.array([_COLOURS[it.description.failure.category] for it in group.samples])
    size = float(np.clip(2500 / len(points), 6, 30))
    for side, (colour, marker) in enumerate(_SIDES):
        own = points[sides == side]
        if len(own) >= MIN_POINTS:
            density = np.exp(KernelDensity(bandwidth=0.06).fit(own).score_samples(grid))
            density = (density / density.max()).reshape(len(line), -1)
            axes.contourf(line, line, density, [0.2, 1], colors=colour, alpha=0.08)
            axes.contour(line, line, density, [0.2, 0.6], colors=colour, linewidths=0.7, alpha=0.6)
        if len(own):
            x, y = own.T
            axes.scatter(x, y, size, colours[sides == side], marker=marker, lw=0, zorder=3)
    counts = " and ".join(map(str, np.bincount(sides, minlength=banks)))
    axes.set_title(f"{one_line(group.title, _LABEL * 2 // 3)}\nn = {counts}", fontsize=10)
    axes.set(xticks=[], yticks=[], xlim=line[[0, -1]], ylim=line[[0, -1]], aspect="equal")


def _words(category: Category) -> str:
    return category.value.replace("_", " ")
