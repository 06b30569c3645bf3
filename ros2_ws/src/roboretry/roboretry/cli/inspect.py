"""`roboretry inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli import reading
from roboretry.cli.options import Assignments, ConfigFile, Json, print_json


def inspect(
    path: Annotated[Path, typer.Argument(help="A bag, dataset, video or run, or their folder.")],
    profile: reading.ProfileName = None,
    cameras: reading.Cameras = None,
    joints: reading.Joints = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """List a recording's topics, and which would be used."""
    from roboretry_core.config import Settings
    from roboretry_core.recordings.listing import list_recordings

    settings = Settings.load(config, assignments or ())
    listing = list_recordings(path, settings, reading.selection(profile, cameras, joints))
    if as_json:
        print_json(listing.as_json())
    else:
        print(listing)
