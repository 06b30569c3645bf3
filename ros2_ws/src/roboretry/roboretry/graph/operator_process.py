"""The operator's process, for the graphs that start one. This imports no ROS."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from roboretry.console.config import ConsoleConfig
from roboretry.graph.definition import Graph, Process, beside_robot
from roboretry_core.config import Settings
from roboretry_core.profile import load_profile

_DESK = "roboretry", "operator", "roboretry.graph.operator_desk"


def terminal_process(arguments: Sequence[str]) -> Process:
    """The prompts. No other process of its graph may read the terminal."""
    return Process(*_DESK, tuple(arguments), listens=True)


@contextmanager
def console_graph(settings: Settings, robot: str | None, *, terminal: bool) -> Iterator[Graph]:
    """The page or the prompts alone, on the user's own domain."""
    settings.section("console", ConsoleConfig)
    environment = beside_robot(settings)
    cameras = [camera.topic for camera in load_profile(robot).cameras.values()] if robot else []
    with tempfile.TemporaryDirectory() as folder:
        settings.save(file := Path(folder, "config.yaml"))
        page = Process(
            *_DESK, (f"--config={file}", "--show=page", f"--cameras={','.join(cameras)}")
        )
        process = terminal_process([f"--config={file}"]) if terminal else page
        yield Graph((process,), None, environment, 0)
