"""Makes ROS and the interface packages importable, for this command and those that it starts."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from roboretry.interfaces.building import PACKAGES, on_wheels
from roboretry.interfaces.cache import cached, search_paths
from roboretry_core.errors import RoboretryError, install_line

ALWAYS = ("roboretry_msgs", "tf2_msgs")
_SOURCED = Path(sys.prefix, "ros.sh")
"""`make setup` leaves this when it builds against a ROS install."""
_RESTARTED = "ROBORETRY_RESTARTED_FOR"


def lacking(packages: tuple[str, ...]) -> list[str]:
    """Those that are ours to build. An installed package is never replaced."""
    if on_wheels() and os.environ.get("ROS_DISTRO"):
        raise RoboretryError(
            "ROS is sourced, but this environment has the ROS wheels; use a shell with nothing "
            "sourced, or an environment without the ros extra (in a checkout: make clean setup)"
        )
    if not find_spec("rclpy"):
        raise RoboretryError(f"ROS 2 is missing; source an install, or run: {install_line('ros')}")
    return [it for it in dict.fromkeys(packages) if it in PACKAGES and not find_spec(it)]


def require_ros(*more: str) -> None:
    """For a command, before it does anything: it may start the command again.

    `more` names interface packages beyond `ALWAYS`. The loader reads its search path only as a
    process starts, hence the restart.
    """
    again = [sys.executable, *sys.orig_argv[1:]]
    if _SOURCED.exists() and not find_spec(ALWAYS[0]):
        _restart("the workspace", ["sh", "-c", '. "$0" && exec "$@"', str(_SOURCED), *again], {})
    if missing := lacking((*ALWAYS, *more)):
        _restart(", ".join(missing), again, search_paths(map(cached, missing)))


def _restart(wanted: str, command: list[str], paths: dict[str, str]) -> None:
    if os.environ.get(_RESTARTED) == wanted:
        raise RoboretryError(f"Python does not find what was built for {wanted}")
    changes = {
        name: os.pathsep.join(filter(None, [os.environ.get(name), more]))
        for name, more in paths.items()
    }
    sys.stdout.flush()
    os.execvpe(command[0], command, {**os.environ, **changes, _RESTARTED: wanted})
