"""The graph that holds the operator's page or prompts alone. This imports no ROS."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roboretry.console.config import ConsoleConfig
from roboretry.launching.graphs import CONSOLE_NODE, Graph, Process, beside_robot, terminal_process
from roboretry_core.config import Settings
from roboretry_core.profile import load_profile


@contextmanager
def console_graph(settings: Settings, robot: str | None, *, terminal: bool) -> Iterator[Graph]:
    """The page or the prompts alone, on the user's own domain."""
    settings.section("console", ConsoleConfig)
    environment = beside_robot(settings)
    cameras = [camera.topic for camera in load_profile(robot).cameras.values()] if robot else []
    with tempfile.TemporaryDirectory() as folder:
        settings.save(file := Path(folder, "config.yaml"))
        page = Process(
            *CONSOLE_NODE, (f"--config={file}", "--show=page", f"--cameras={','.join(cameras)}")
        )
        process = terminal_process([f"--config={file}"]) if terminal else page
        yield Graph((process,), None, environment, 0)
