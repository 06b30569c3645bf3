"""A graph as actions of ROS 2's `launch`. Only the launch files import this."""

from __future__ import annotations

import atexit
import shlex
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch_ros.actions import Node

from launch import LaunchDescription
from roboretry.launching.arguments import refuse_misleading, refuse_unknown
from roboretry.launching.graphs import Graph, Process
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError, unknown

_SETTINGS = {
    "config": ("", "YAML that overrides the defaults"),
    "set": ("", "section.key=value assignments, with spaces between them"),
}


def describe(
    arguments: Mapping[str, tuple[str | None, str]],
    define: Callable[[Settings, Mapping[str, str]], AbstractContextManager[Graph]],
    *,
    moves_arms: bool = False,
) -> Any:
    """`arguments` gives each launch argument's default and description."""

    def start(context: Any) -> list[Any]:
        values, known = context.launch_configurations, [*arguments, *_SETTINGS]
        if moves_arms:
            refuse_misleading(values, known)
        if _is_outermost(description, context):
            refuse_unknown(context.argv, known)
        file = Path(values["config"]) if values["config"] else None
        held = ExitStack()
        atexit.register(held.close)
        graph = held.enter_context(define(Settings.load(file, shlex.split(values["set"])), values))
        if moves_arms:  # `launch` would start a node again however it had ended, and without end.
            graph = replace(graph, nodes=tuple(replace(it, once=True) for it in graph.nodes))
        actions = [LogInfo(msg=f"ROS_DOMAIN_ID={graph.environment['ROS_DOMAIN_ID']}")]
        actions += [_action(node, graph) for node in graph.nodes]
        return actions + ([_action(graph.client, graph)] if graph.client else [])

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in {**arguments, **_SETTINGS}.items()
    ]
    description = LaunchDescription([*declared, OpaqueFunction(function=start)])
    return description


def _is_outermost(description: Any, context: Any) -> bool:
    """Otherwise the command line is that of a file which includes ours.

    `ros2 launch` starts with one event, whose description includes the file that was named.
    """
    root = getattr(context.locals.event, "launch_description", None)
    return root is description or any(
        it.launch_description_source.try_get_launch_description_without_context() is description
        for it in (root.entities if root else ())
        if isinstance(it, IncludeLaunchDescription)
    )


def path(values: Mapping[str, str], name: str) -> Path | None:
    return Path(values[name]).expanduser() if values[name] else None


def switch(values: Mapping[str, str], name: str) -> bool:
    if (word := values[name].lower()) not in ("true", "false"):
        raise unknown(f"{name} value", values[name], ("true", "false"))
    return word == "true"


def _action(process: Process, graph: Graph) -> Any:
    def on_exit(event: Any, context: Any) -> Any:
        def fail(_: Any) -> None:
            """Raising is the only way to make `ros2 launch` exit with status 1."""
            if process is graph.client or not graph.ends_itself:
                raise RoboretryError(f"{process.executable} exited with status {event.returncode}")

        if context.is_shutdown or (graph.restarts_node(process) and event.returncode < 0):
            return None
        if process is not graph.client:
            return TimerAction(period=graph.grace_s, actions=[OpaqueFunction(function=fail)])
        return OpaqueFunction(function=fail) if event.returncode else Shutdown(reason="finished")

    return Node(
        package=process.package,
        executable=process.executable,
        arguments=list(process.arguments),
        additional_env=dict(graph.environment),
        output="screen",
        sigterm_timeout="20",
        on_exit=on_exit,
        respawn=graph.restarts_node(process),
    )
