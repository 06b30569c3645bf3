"""Runs a graph's processes where `ros2 launch` is not to be had: `launch` is not on PyPI."""

from __future__ import annotations

import math
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping

from roboretry import output
from roboretry.launching.graphs import Graph, Process
from roboretry.manager.bag_repair import repair_bags
from roboretry_core.errors import RoboretryError

_STOP_S = 20
_RESTARTS, _WITHIN_S = 3, 60
"""A node that dies more often than this is not started again."""

Child = subprocess.Popen[bytes]


def start(
    process: Process,
    environment: Mapping[str, str],
    stdout: int | None = None,
    stderr: int | None = None,
) -> Child:
    """In a session of its own, so that the terminal's Ctrl-C comes to the launcher alone."""
    command = [sys.executable, "-m", process.module, *process.arguments]
    return subprocess.Popen(
        command,
        env={**os.environ, **environment, "PYTHONSAFEPATH": "1"},
        stdin=None if process.listens else subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )


def stop(children: list[Child]) -> None:
    """Each in turn. One that does not end in time is killed."""
    for child in children:
        child.terminate()
        child.send_signal(signal.SIGCONT)
        try:
            child.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def run(graph: Graph, mover: Process | None = None) -> int:
    """The client's exit status, or 128 plus the signal that stopped the run. No child is left.

    `mover` commands real arms. It is the first to be told to stop, and never outlasts the process
    that reads the operator's stop key. With one, the client has any time to write its report, until
    a further signal comes.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    children: dict[Process, Child] = {}
    deaths: dict[Process, list[float]] = defaultdict(list)

    def restarted(node: Process) -> bool:
        """If it was killed, or if it crashed where an operator decides what follows."""
        status = children[node].poll() or 0
        return graph.restarts_node(node) and (status < 0 or (mover is not None and status == 1))

    try:
        for process in (*graph.nodes, graph.client):
            if process:
                children[process] = start(process, graph.environment)
        deadline = math.inf
        while not signals:
            for node in filter(restarted, graph.nodes):
                _note_death(node, children[node].returncode, deaths[node])
                children[node] = start(node, graph.environment)
            dead = [it for it in graph.nodes if children[it].poll() is not None]
            if graph.client and (status := children[graph.client].poll()) is not None:
                if status < 0:
                    raise RoboretryError(_obituary(graph.client, status))
                return 2 if any(children[it].returncode == 2 for it in dead) else status
            for deaf in (it for it in dead if mover and it.listens):
                raise RoboretryError(_obituary(deaf, children[deaf].returncode))
            if len(dead) == len(children) and children[dead[0]].returncode > 0:
                return children[dead[0]].returncode  # It has said why, and was the last.
            # One that was killed just now is restarted in the next round.
            dead = [it for it in dead if not restarted(it)]
            if dead and not graph.ends_itself:
                deadline = min(deadline, time.monotonic() + graph.grace_s)
                if time.monotonic() > deadline:
                    raise RoboretryError(_obituary(dead[0], children[dead[0]].returncode))
            time.sleep(0.02 if mover else 0.05)
        return 128 + signals[0]
    finally:
        if mover in children:
            _wind_down(graph, children, mover, signals)
        stop(list(reversed(children.values())))
        if graph.out:
            repair_bags(graph.out, lambda text: output.stderr.print(f"warning: {text}"))


def _wind_down(
    graph: Graph, children: Mapping[Process, Child], mover: Process, signals: list[int]
) -> None:
    """The console is left running, so that it can show how the run ended."""
    told, client = len(signals), children.get(graph.client) if graph.client else None
    for first in filter(None, (children[mover], client)):
        first.terminate()
    ending = [it for it in graph.nodes if it in children and not it.listens]
    stop([children[it] for it in reversed(ending)])
    while client and client.poll() is None:
        if signal.SIGINT in signals[told:]:
            os.killpg(client.pid, signal.SIGKILL)
        time.sleep(0.05)


def _note_death(node: Process, status: int, deaths: list[float]) -> None:
    now = time.monotonic()
    deaths[:] = [*(it for it in deaths if now - it < _WITHIN_S), now]
    if len(deaths) > _RESTARTS:
        raise RoboretryError(f"{_obituary(node, status)}, {len(deaths)} times in {_WITHIN_S} s")
    output.stderr.print(f"warning: {_obituary(node, status)}, and is started again")


def _obituary(process: Process, status: int) -> str:
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited ({status})"
    return f"the {process.executable} process {how}"
