"""`roboretry bank`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from roboretry.cli.options import Json, Out, print_json
from roboretry_core.errors import InputError, unknown
from roboretry_core.text import one_line

if TYPE_CHECKING:
    from enum import Enum

    from roboretry.bank import Bank, Record

EnumT = TypeVar("EnumT", bound="Enum")

app = typer.Typer(help="List, exchange, plot and audit failure banks.", no_args_is_help=True)

AddToBank = Annotated[
    Path | None,
    typer.Option("--bank", metavar="FILE", help="Add the failed attempts to this failure bank."),
]
_File = Annotated[Path, typer.Argument(metavar="BANK", help="The bank's SQLite file.")]
_Task = Annotated[str | None, typer.Option(metavar="NAME", help="Only this task's records.")]
_SOURCES = "monitor, vlm, sim_oracle or person"
_Source = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"Only records described by {_SOURCES}.")
]
_Category = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only records described with this category.")
]


@app.command("list")
def list_records(
    file: _File,
    task: _Task = None,
    source: _Source = None,
    category: _Category = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show N records. Totals count them all.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show each record with its descriptions, then the totals."""
    from roboretry.bank import Bank, listing

    with Bank(file, create=False) as bank:
        records = _chosen(bank, task, source, category)
    if as_json:
        shown = list(map(listing.record_json, records[:limit]))
        print_json({"count": len(records), **listing.totals(records), "records": shown})
        return
    for record in records[:limit]:
        _echo(listing.record_lines(record))
    _echo(listing.summary_lines(records))


@app.command()
def export(
    file: _File,
    task: _Task = None,
    source: _Source = None,
    category: _Category = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Write a folder of JSON lines and PNGs, which `import` takes."""
    from roboretry.bank import Bank, exporting
    from roboretry.bank.tracking import tracked
    from roboretry.output import output_folder

    with Bank(file, create=False) as bank:
        records = _chosen(bank, task, source, category)
        folder = output_folder(out, "bank-export")
        exporting.export(bank, tracked(records, "exporting", len(records)), folder)
    counts = {"records": len(records), "descriptions": sum(len(it.descriptions) for it in records)}
    _tell({**counts, "folder": str(folder)}, as_json)


@app.command("import")
def import_records(
    file: Annotated[Path, typer.Argument(metavar="BANK", help="The bank to add to, or to make.")],
    origin: Annotated[Path, typer.Argument(metavar="FROM", help="An exported folder, or a bank.")],
    as_json: Json = False,
) -> None:
    """Add whatever is new in a folder or another bank. On any fault, add nothing."""
    from roboretry.bank.importing import import_into

    added = import_into(file, origin)
    if as_json:
        print_json(asdict(added))
        return
    bare = f", of which {added.without_slot} without a slot" if added.without_slot else ""
    _echo([f"new records: {added.records}", f"new descriptions: {added.descriptions}{bare}"])


@app.command()
def plot(
    file: _File,
    other: Annotated[Path | None, typer.Argument(help="A bank to show beside it.")] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"Whose descriptions: {_SOURCES}. Give it twice for one on each side.",
        ),
    ] = None,
    tasks: Annotated[str, typer.Option(metavar="A,B", help="Default: all.")] = "",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="For t-SNE.")] = 0,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Plot the categories' shares, each task's behavioural t-SNE and the audit."""
    from roboretry.bank import Source, plots
    from roboretry.output import stderr

    sources = [_member(Source, name) for name in source or ()] or [None]
    if len(sources) > 2:
        raise InputError("--source may be given twice at most, once for each side")
    sides = [plots.Side(file, sources[0])]
    if other or len(sources) == 2:
        sides.append(plots.Side(other or file, sources[-1]))
    result = plots.plot(sides, [it.strip() for it in tasks.split(",") if it.strip()], seed, out)
    for warning in result["warnings"]:
        stderr.print(f"warning: {warning}")
    files = {key: result[key] for key in ("categories", "tsne", "audit", "data") if result[key]}
    _tell(result if as_json else files, as_json)


@app.command()
def audit(file: _File, task: _Task = None, as_json: Json = False) -> None:
    """Compare the sources: how far apart their failure frames are, and whose advice has numbers."""
    from roboretry.bank import Bank
    from roboretry.bank.audit import audit

    with Bank(file, create=False) as bank:
        result = audit(_chosen(bank, task, None, None))
    if as_json:
        print_json(asdict(result))
    else:
        _echo(result.lines())


def _chosen(bank: Bank, task: str | None, source: str | None, category: str | None) -> list[Record]:
    from roboretry.bank import Source
    from roboretry_core.failure import Category

    if task is not None and task not in bank.tasks():
        raise unknown("task", task, map(one_line, bank.tasks()))
    chosen = bank.records(
        task, source=_member(Source, source), category=_member(Category, category)
    )
    return list(chosen)


def _member(kind: type[EnumT], name: str | None) -> EnumT | None:
    members = {member.value: member for member in kind}
    if name is not None and name not in members:
        raise unknown(kind.__name__.lower(), name, members)
    return members.get(name)


def _tell(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        _echo(one_line(f"{key}: {value}") for key, value in result.items())


def _echo(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))
