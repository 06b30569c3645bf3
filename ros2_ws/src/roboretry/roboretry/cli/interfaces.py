"""`roboretry interfaces`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def interfaces(
    packages: Annotated[
        list[str] | None,
        typer.Argument(help="Driver message packages to build too, if they are not installed."),
    ] = None,
    prefix: Annotated[
        Path | None,
        typer.Option(metavar="DIR", hidden=True, help="Build just these, into this folder."),
    ] = None,
) -> None:
    """Build the ROS interfaces now, and print the shell lines that let your own programs use them.

    Other commands build what they lack by themselves.
    """
    from roboretry.interfaces.building import PACKAGES, build
    from roboretry.interfaces.cache import cached, search_paths
    from roboretry.interfaces.finding import ALWAYS, lacking
    from roboretry_core.errors import unknown

    for name in packages or ():
        if name not in PACKAGES:
            raise unknown("interface package", name, PACKAGES)
    if prefix:
        for name in packages or ():
            build(name, prefix.absolute())
    elif missing := lacking((*ALWAYS, *(packages or ()))):
        for name, value in search_paths(map(cached, missing)).items():
            print(f'export {name}="${{{name}:+${name}:}}"{shlex.quote(value)}')
