"""`roboretry replay`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli import reading
from roboretry.cli.options import Assignments, ConfigFile, Json


def replay(
    bag: Annotated[Path, typer.Argument(help="A ROS 2 or ROS 1 bag, or a run folder.")],
    instruction: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The task. Default: as recorded.")
    ] = None,
    profile: reading.ProfileName = None,
    cameras: reading.Cameras = None,
    joints: reading.Joints = None,
    start: reading.Start = None,
    end: reading.End = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    json: Json = False,
) -> None:
    """Play a bag to the live monitor node, and print what it finds."""
    from roboretry.interfaces import require_ros
    from roboretry.launching import supervisor
    from roboretry.launching.graphs import replay_graph
    from roboretry.replay.playlist import Request
    from roboretry_core.config import Settings

    settings = Settings.load(config, assignments or ())
    request = Request(str(bag), profile, cameras or (), joints or (), start, end, instruction)
    require_ros()
    with replay_graph(settings, request, as_json=json) as graph:
        raise typer.Exit(supervisor.run(graph))
