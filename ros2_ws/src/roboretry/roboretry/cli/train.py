"""`roboretry train`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Json, TrainingFolder, print_json
from roboretry.output import stderr
from roboretry_core.errors import needs_extra


def train(
    network: Annotated[str, typer.Argument(help="detector or policy.")],
    steps: Annotated[int, typer.Option(min=1, help="Optimiser steps.")] = 12_000,
    out: TrainingFolder = Path("runs/training"),
    as_json: Json = False,
) -> None:
    """Train on what `collect` gathered. An interrupted run resumes from its checkpoint."""
    with needs_extra("sim"):
        from roboretry.training import train as training
    weights = training.train(network, out.resolve(), steps)
    stderr.print(f"weights: {weights}")
    if as_json:
        print_json({"weights": str(weights)})
