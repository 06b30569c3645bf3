"""`roboretry console`."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import Assignments, ConfigFile
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra

_PRIVATE = "Open this address, and keep it private. Ctrl-C ends the console."


def console(
    bank: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Describe this bank's failures instead.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="The robot. Default: whatever cameras are found."),
    ] = None,
    terminal: Annotated[
        bool, typer.Option("--terminal", help="Prompts in this terminal, in place of the page.")
    ] = False,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --bank: only this task's failures.")
    ] = None,
    by: Annotated[
        str, typer.Option(metavar="NAME", help="With --bank: stored with your descriptions.")
    ] = "",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="On 127.0.0.1. Default: console.port.")
    ] = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Open a local page from which to run a robot, or to describe a bank's failures."""
    if bank is None and (task or by):
        raise InputError("--task and --by are for describing failures, so they need --bank")
    if terminal and (bank or port is not None):
        raise InputError("--terminal opens no page, so it takes no --bank or --port")
    if terminal and not sys.stdin.isatty():
        raise InputError("--terminal needs a terminal to read keys from")
    chosen = [] if port is None else [f"console.port={port}"]
    settings = Settings.load(config, [*(assignments or ()), *chosen])
    if bank is None:
        raise typer.Exit(_live(settings, profile, terminal=terminal, any_port=port is None))
    _annotate(bank, settings, profile, task, by, any_port=port is None)


def _live(settings: Settings, profile: str | None, *, terminal: bool, any_port: bool) -> int:
    from roboretry.interfaces import require_ros
    from roboretry.launching import supervisor
    from roboretry.launching.console import console_graph
    from roboretry.output import stderr

    require_ros()
    with console_graph(settings, profile, terminal=terminal, any_port=any_port) as graph:
        stderr.print(f"Following ROS_DOMAIN_ID={graph.environment['ROS_DOMAIN_ID']}")
        stderr.print(
            "Ctrl-C here ends these prompts, and stops no robot." if terminal else _PRIVATE
        )
        return supervisor.run(graph)


def _annotate(
    bank: Path,
    settings: Settings,
    profile: str | None,
    task: str | None,
    by: str,
    *,
    any_port: bool,
) -> None:
    with needs_extra("console"):
        from roboretry.console.annotating import annotation_app
        from roboretry.console.annotator import Annotator
        from roboretry.console.server import serving
    from roboretry.console.config import ConsoleConfig
    from roboretry.output import stderr
    from roboretry_core.profile import load_profile

    port = settings.section("console", ConsoleConfig).port
    robot = load_profile(profile) if profile else None
    opener = partial(Annotator, bank, settings, profile=robot, task=task, by=by)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with annotation_app(opener) as app, serving(app, port, or_any=any_port) as url:
        stderr.print(_PRIVATE)
        print(url, flush=True)
        signal.pause()
