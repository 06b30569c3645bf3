"""The soak's own processes, and their children. It signals no others."""

from __future__ import annotations

import os
import select
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from roboretry.launching import supervisor
from roboretry_core.errors import RoboretryError

COMMAND = ("-c", "from roboretry.cli import main; main()")
"""`roboretry`, with this interpreter."""
LOG = "log.txt"
_NODES = {
    "roboretry_lab.soak.bridge": "bridge",
    "roboretry_policy.node": "policy",
    "kite_monitor.node": "monitor",
    "roboretry.manager.node": "manager",
}


class Processes:
    """Each is known by name: a node's, or the one that it was started under."""

    def __init__(self, folder: Path, limit_s: float) -> None:
        self._log, self._limit_s = folder / LOG, limit_s
        self.started: dict[str, supervisor.Child] = {}
        self._seen: set[psutil.Process] = set()

    def start(self, name: str, *arguments: object, stdout: int = subprocess.PIPE) -> None:
        if earlier := self.started.get(name):
            earlier.communicate()
        with self._log.open("ab") as log:
            self.started[name] = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                env={**os.environ, "OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                start_new_session=True,
            )

    def greeting(self, name: str) -> bytes:
        """The line with which it says that it is up."""
        pipe = self.started[name].stdout
        assert pipe is not None
        if select.select([pipe], [], [], self._limit_s)[0] and (line := pipe.readline()):
            return line
        raise RoboretryError(f"the {name} did not start; see {self._log}")

    def running(self) -> dict[str, psutil.Process]:
        found = {}
        for name, child in self.started.items():
            if child.poll() is None:
                found[name] = parent = psutil.Process(child.pid)
                self._seen.update(parent.children(recursive=True))
        for process in self.offspring():
            with suppress(psutil.NoSuchProcess):
                found |= {_NODES[it]: process for it in process.cmdline() if it in _NODES}
        return found

    def offspring(self) -> list[psutil.Process]:
        """Those that `running` has ever seen under ours, and that still live, as orphans too."""
        self._seen = set(filter(_lives, self._seen))
        return list(self._seen)

    def close(self) -> None:
        self.running()
        supervisor.stop([*reversed(self.started.values())])
        for process in self.offspring():
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def own_port() -> Iterator[int]:
    """On loopback. It stays bound while its server is down, so no stranger gets our requests."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def _lives(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
