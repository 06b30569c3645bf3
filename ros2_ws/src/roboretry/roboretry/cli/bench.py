"""`roboretry bench`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Json, print_json


def bench(
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(help="Bags, videos or folders. Default: simulated attempts."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure keyframe scoring, how analyze grows with length, and the policy's inference."""
    from roboretry.bench.run import checks, run_bench
    from roboretry_core.config import Settings

    result = run_bench(recordings or (), Settings.load())
    if as_json:
        print_json(result)
        return
    for line, met in checks(result):
        typer.echo(f"{'met   ' if met else 'MISSED'} {line}")
