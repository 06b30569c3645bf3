"""`roboretry tasks`."""

from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from roboretry.cli.options import Assignments, ConfigFile, Json, names, print_json, seed_range
from roboretry.output import progress
from roboretry_core.config import Settings
from roboretry_core.errors import needs_extra

Backend = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The simulator: mujoco (default) or rlbench."),
]


def tasks(
    chosen: Annotated[str, typer.Option("--tasks", metavar="A,B", help="Default: all.")] = "",
    seeds: Annotated[
        str | None, typer.Option(metavar="FROM:TO", help="Try each expert on these scenes.")
    ] = None,
    backend: Backend = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """List the simulator's tasks and, with --seeds, how often their experts succeed."""
    tried = range(0) if seeds is None else seed_range(seeds)
    with needs_extra("sim"):
        from roboretry_lab.training.experts import entries
        from sim_bridge.backends import with_backend
    listed = entries(names(chosen), with_backend(Settings.load(config, assignments or ()), backend))
    found: dict[str, dict[str, Any]] = {}
    for task in progress(listed, "trying the experts", len(listed)) if tried else listed:
        failed = [seed for seed in tried if not task.solves(task.name, seed)]
        found[task.name] = {
            "robot": task.robot,
            "variations": list(task.variations),
            "time_limit_s": task.time_limit_s,
            "expert_success": 1 - len(failed) / len(tried) if tried else None,
            "failed_seeds": failed,
        }
    if as_json:
        print_json({"tasks": found})
        return
    headers = ["task", "robot", "variations", "seconds", *["expert"] * bool(tried)]
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, each in found.items():
        rate = [f"{each['expert_success']:.3f}"] if tried else []
        table.add_row(
            name, each["robot"], str(len(each["variations"])), str(each["time_limit_s"]), *rate
        )
    Console(markup=False, highlight=False).print(table)
