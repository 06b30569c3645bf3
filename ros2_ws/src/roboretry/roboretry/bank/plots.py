"""`bank plot`: chooses what to show of one bank or two, and writes the figures and their data."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from roboretry.bank import behaviour, figures
from roboretry.bank.audit import Audit, audit
from roboretry.bank.behaviour import MIN_POINTS, Group, Sample
from roboretry.bank.records import Record, Source
from roboretry.bank.store import Bank
from roboretry.output import output_folder, stderr
from roboretry.output.staging import Outputs
from roboretry_core.errors import InputError, unknown
from roboretry_core.failure import Category
from roboretry_core.text import one_line

VERSION = 1
MAX_MAPS = 24
_OUTPUTS = Outputs("plot", (r"(categories|audit|tsne)\.png", r"plots\.json"))


class Side(NamedTuple):
    path: Path
    source: Source | None
    """None takes each record's most trusted description."""


def plot(
    sides: Sequence[Side], tasks: Collection[str], seed: int, out: Path | None
) -> dict[str, Any]:
    """What `--json` prints. `tasks` may be empty, for all of them."""
    _OUTPUTS.check(out)
    samples, names = _samples(sides, tasks), _names(sides)
    counts = [
        Counter(it.description.failure.category for it in samples if it.side == side)
        for side in range(len(sides))
    ]
    groups, warnings = _mappable(behaviour.groups(samples, seed))
    if bare := sum(not it.description.has_slot for it in samples):
        warnings.insert(0, f"the t-SNE leaves out records with no states and actions: {bare}")
    folder = output_folder(out, "bank-plot")
    maps = []
    for number, group in enumerate(groups, 1):
        stderr.print(f"t-SNE {number}/{len(groups)}: {one_line(group.title)}")
        maps.append((group, behaviour.embed(group, seed)))
    banks = [
        {
            "name": name,
            "records": count.total(),
            "shares": {it.value: count[it] / count.total() for it in Category},
        }
        for name, count in zip(names, counts, strict=True)
    ]
    points = {
        group.title: [
            {"bank": it.side, "record": it.record, "xy": xy}
            for it, xy in zip(group.samples, places.tolist(), strict=True)
        ]
        for group, places in maps
    }
    stored = {"version": VERSION, "seed": seed, "banks": banks, "tsne": points}
    with _OUTPUTS.staged(folder) as stage:
        figures.draw_categories(stage / "categories.png", names, counts)
        figures.draw_audits(stage / "audit.png", _audits(sides, tasks))
        if maps:
            figures.draw_maps(stage / "tsne.png", names, maps)
        (stage / "plots.json").write_text(json.dumps(stored, allow_nan=False), encoding="utf-8")
    return {
        "categories": str(folder / "categories.png"),
        "tsne": str(folder / "tsne.png") if maps else None,
        "data": str(folder / "plots.json"),
        "audit": str(folder / "audit.png"),
        "banks": banks,
        "warnings": warnings,
    }


def _samples(sides: Sequence[Side], tasks: Collection[str]) -> list[Sample]:
    samples = []
    for side, (path, source) in enumerate(sides):
        with Bank(path, create=False) as bank:
            samples += [
                Sample(side, record.id, _task(record), said)
                for record in bank.records()
                if (said := record.description(source))
            ]
    known = sorted({it.task for it in samples})
    for task in tasks:
        if task not in known:
            raise unknown("task", task, map(one_line, known))
    samples = [it for it in samples if not tasks or it.task in tasks]
    for side, (path, source) in enumerate(sides):
        if all(it.side != side for it in samples):
            which = f"{' from ' + source.value if source else ''}{' of those tasks' * bool(tasks)}"
            raise InputError(f"{path} has no description{which}, so there is nothing to plot")
    return samples


def _task(record: Record) -> str:
    return record.task or record.instruction or "no task"


def _audits(sides: Sequence[Side], tasks: Collection[str]) -> dict[str, Audit]:
    """Of each bank once, with all its sources."""
    whole, audits = list(dict.fromkeys(Side(it.path, None) for it in sides)), {}
    for name, (path, _) in zip(_names(whole), whole, strict=True):
        with Bank(path, create=False) as bank:
            audits[name] = audit(it for it in bank.records() if not tasks or _task(it) in tasks)
    return audits


def _names(sides: Sequence[Side]) -> list[str]:
    """A file's name, or its path if two different files have the same one."""
    clash = len({it.path.name for it in sides}) < len({it.path for it in sides})
    return [
        f"{path if clash else path.name}{f' ({source.value})' if source else ''}"
        for path, source in sides
    ]


def _mappable(groups: Sequence[Group]) -> tuple[list[Group], list[str]]:
    """Those that get a map, and why the others get none."""
    fit = [it for it in groups if it.distinct >= MIN_POINTS]
    warnings = []
    if few := [f"{it.title} has {it.distinct}" for it in groups if it.distinct < MIN_POINTS]:
        needs = f"a t-SNE needs {MIN_POINTS} different failures of one task"
        warnings.append(one_line(f"{needs}; {', '.join(few)}", 1000))
    if len(fit) > MAX_MAPS:
        warnings.append(f"only the {MAX_MAPS} largest of {len(fit)} tasks are mapped; see --tasks")
        fit = sorted(fit, key=lambda it: -len(it.samples))[:MAX_MAPS]
    return fit, warnings
