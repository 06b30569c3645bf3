"""`roboretry eval`."""

import re
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile, Json, Out, Workers, print_json
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError, needs_extra

MAX_SEEDS = 100_000


def evaluate(
    tasks: Annotated[str | None, typer.Option(metavar="A,B", help="Default: all.")] = None,
    seeds: Annotated[str, typer.Option(metavar="FROM:TO", help="TO is excluded.")] = "0:40",
    conditions: Annotated[
        str, typer.Option(metavar="A,B", help="Of blind, monitor, monitor-no-depth and oracle.")
    ] = "blind,monitor",
    workers: Workers = 2,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Run the paired retry protocol. With the same --out, an interrupted run resumes."""
    settings = Settings.load(config, assignments or ())
    chosen_seeds, chosen_conditions = _seeds(seeds), _names(conditions)
    with needs_extra("sim"):
        from roboretry.evaluation import run, tables
        from sim_bridge.tasks import TASKS
    chosen_tasks = list(TASKS) if tasks is None else _names(tasks)
    summary = run.evaluate(chosen_tasks, chosen_seeds, chosen_conditions, settings, out, workers)
    if as_json:
        print_json(summary)
    else:
        tables.print_summary(summary)
    if not summary["tuples"]:
        raise RoboretryError(f"every tuple ended in an error; see {summary['folder']}/tuples")


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.strip(" ,").split(",")))


def _seeds(text: str) -> range:
    match = re.fullmatch(r"\s*(\d{1,9})\s*:\s*(\d{1,9})\s*", text)
    seeds = range(int(match[1]), int(match[2])) if match else range(0)
    if not 0 < len(seeds) <= MAX_SEEDS:
        raise InputError(
            f"--seeds takes FROM:TO, such as 0:40, with 1 to {MAX_SEEDS} seeds; got {text!r}"
        )
    return seeds
