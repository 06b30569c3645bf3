"""`roboretry train`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile, Json, TrainingFolder, Workers, print_json
from roboretry.output import output_folder, stderr
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra

DEFAULT_STEPS = 12_000


def train(
    network: Annotated[
        str,
        typer.Argument(
            help="detector, text, policy, two-arms, a baseline (no-slots, cross-episode, "
            "success-knn), or all, which also collects the data and so rebuilds the shipped "
            "weights."
        ),
    ],
    steps: Annotated[
        int | None, typer.Option(min=1, help=f"Optimiser steps to add. Default: {DEFAULT_STEPS}.")
    ] = None,
    out: TrainingFolder = Path("runs/training"),
    bank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where slots come from. Default: bank.sqlite in --out."),
    ] = None,
    workers: Workers = 2,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Train on what `collect` gathered. An interrupted run resumes from its checkpoint."""
    settings = Settings.load(config, assignments or ())
    with needs_extra("sim"):
        from roboretry_lab.training import recipe
        from roboretry_lab.training import train as training
    if network != "all":
        weights = training.train(network, out.resolve(), steps or DEFAULT_STEPS, settings, bank)
    elif steps or bank:
        raise InputError("`train all` follows a fixed recipe, so it takes no --steps or --bank")
    else:
        weights = recipe.rebuild(output_folder(out, "training"), settings, workers)
    stderr.print(f"weights: {weights}")
    if as_json:
        print_json({"weights": str(weights)})
