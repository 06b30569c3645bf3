"""The graph that holds the operator's page or prompts alone. This imports no ROS."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roboretry.console.config import ConsoleConfig
from roboretry.launching.domain import watching
from roboretry.launching.graphs import Graph, beside_robot, console_process
from roboretry_core.config import Settings
from roboretry_core.profile import load_profile


@contextmanager
def console_graph(
    settings: Settings, robot: str | None, *, terminal: bool, any_port: bool
) -> Iterator[Graph]:
    """The page or the prompts alone, on the user's own domain."""
    settings.section("console", ConsoleConfig)
    environment = beside_robot(settings)
    profile, domain = load_profile(robot) if robot else None, int(environment["ROS_DOMAIN_ID"])
    with tempfile.TemporaryDirectory() as folder, watching(domain):
        settings.save(file := Path(folder, "config.yaml"))
        arguments = f"--config={file}", f"--port={'any' if any_port else 'given'}"
        process = console_process(arguments, "terminal" if terminal else "page", profile)
        yield Graph((process,), None, environment, 0)
