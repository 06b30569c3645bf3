"""Options and output that several verbs share."""

import json
from pathlib import Path
from typing import Annotated

import typer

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
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Workers = Annotated[int, typer.Option(min=1, max=256, help="Processes, each on one core.")]
TrainingFolder = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The training folder, read and written.")
]


def names(listed: str) -> list[str]:
    """Names separated by commas or spaces, once each."""
    return list(dict.fromkeys(listed.replace(",", " ").split()))


def print_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False))
