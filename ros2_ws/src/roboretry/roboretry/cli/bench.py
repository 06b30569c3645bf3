"""`roboretry bench`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Json, print_json


class Part(str, Enum):
    OFFLINE = "offline"
    LEARNING = "learning"
    LIVE = "live"
    HOLDS = "holds"


def bench(
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(help="Bags, videos or folders. Default: simulated attempts."),
    ] = None,
    only: Annotated[
        Part | None,
        typer.Option(help="One part alone. Default: offline and, with no recordings, live."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure keyframe scoring, analyze's growth, inference, the live monitor and arms' holds."""
    from roboretry_core.config import Settings
    from roboretry_lab.bench.run import checks, run_bench

    result = run_bench(recordings or (), Settings.load(), only.value if only else None)
    if as_json:
        print_json(result)
        return
    for line, met in checks(result):
        typer.echo(f"{'met   ' if met else 'MISSED'} {line}")
