"""`roboretry collect`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile, Json, TrainingFolder, Workers, print_json
from roboretry.output import output_folder, stderr
from roboretry_core.config import Settings
from roboretry_core.errors import needs_extra


def collect(
    kind: Annotated[
        str,
        typer.Argument(
            help="frames (for the detector), demos (the expert's), failures (the policy's own) "
            "or handovers (its failures with two arms)."
        ),
    ],
    scenes: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many in all.")] = 3000,
    out: TrainingFolder = Path("runs/training"),
    bank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where failures go. Default: bank.sqlite in --out."),
    ] = None,
    workers: Workers = 2,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Collect training data in the simulator. Scenes that the folder already has are kept."""
    settings = Settings.load(config, assignments or ())
    with needs_extra("sim"):
        from roboretry.training import collect as collecting
    folder = output_folder(out, "training")
    count = collecting.collect(kind, folder, scenes, settings, workers, bank and bank.resolve())
    stderr.print(f"{folder / kind} holds {count} scenes")
    if as_json:
        print_json({"folder": str(folder), "scenes": count})
