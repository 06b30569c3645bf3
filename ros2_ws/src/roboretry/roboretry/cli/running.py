"""How `sim` and `robot` run their graph, and end."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NoReturn

import typer

from roboretry.cli.options import print_json

if TYPE_CHECKING:
    from roboretry.launching.graphs import Graph


def run_and_exit(
    defined: AbstractContextManager[Graph], run: Callable[[Graph], int], as_json: bool
) -> NoReturn:
    """`run` gives the exit status."""
    from roboretry.output import stderr
    from roboretry.report.folder import REPORT
    from roboretry_policy.remote.connection import ServerFault

    try:
        with defined as graph:
            status = run(graph)
    except ServerFault as fault:
        if as_json:
            nothing = dict.fromkeys(("bag", "report", "policy"))
            print_json({"outcome": "error", "error": str(fault), **nothing, "attempts": []})
        raise
    if status > 128 and graph.out and graph.recorded and not (graph.out / REPORT).exists():
        stderr.print(f"Stopped. For a report of what ran: roboretry analyze {graph.out}")
    raise typer.Exit(status)
