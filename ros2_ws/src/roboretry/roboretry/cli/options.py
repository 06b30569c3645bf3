"""Options and output that several verbs share."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from roboretry_core.errors import InputError

MAX_SEEDS = 100_000

Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Where to write. Default: a new folder in ./runs."),
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="YAML that overrides the defaults.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override one setting. Repeatable."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="A trusted Dask scheduler, whose workers replace --workers."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Assist = Annotated[
    bool, typer.Option("--assist", help="In a retry, drive the step that failed along a success.")
]
Workers = Annotated[int, typer.Option(min=1, max=256, help="Processes, each on one core.")]
TrainingFolder = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The training folder, read and written.")
]


def names(listed: str) -> list[str]:
    """Names separated by commas or spaces, once each."""
    return list(dict.fromkeys(listed.replace(",", " ").split()))


def seed_range(text: str) -> range:
    match = re.fullmatch(r"\s*(\d{1,9})\s*:\s*(\d{1,9})\s*", text)
    seeds = range(int(match[1]), int(match[2])) if match else range(0)
    if not 0 < len(seeds) <= MAX_SEEDS:
        raise InputError(
            f"--seeds takes FROM:TO, such as 0:40, with 1 to {MAX_SEEDS} seeds; got {text!r}"
        )
    return seeds


def print_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False))
