"""`roboretry bank`."""

from pathlib import Path
from typing import Annotated

import typer

AddToBank = Annotated[
    Path | None,
    typer.Option("--bank", metavar="FILE", help="Add the failed attempts to this failure bank."),
]
