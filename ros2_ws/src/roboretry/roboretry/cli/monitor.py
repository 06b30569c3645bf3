"""`roboretry monitor`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile


def monitor(
    profile: Annotated[str, typer.Option(metavar="NAME|FILE", help="The robot.")],
    instruction: Annotated[str, typer.Option(metavar="TEXT", help="The task.")] = "",
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Thresholds, from roboretry calibrate.")
    ] = None,
    marked: Annotated[
        bool,
        typer.Option(
            "--marked", help="You mark each attempt by a service call. Default: motion does."
        ),
    ] = False,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Watch a running robot on your ROS domain, and raise alarms. It commands nothing."""
    from roboretry.interfaces import require_ros
    from roboretry.launching import supervisor
    from roboretry.launching.graphs import monitor_graph
    from roboretry.output import stderr
    from roboretry_core.config import Settings

    settings = Settings.load(config, assignments or ())
    require_ros()
    with monitor_graph(settings, profile, instruction, calibration, marked=marked) as graph:
        stderr.print(
            f"Watching until Ctrl-C, with ROS_DOMAIN_ID={graph.environment['ROS_DOMAIN_ID']}"
        )
        raise typer.Exit(supervisor.run(graph))
