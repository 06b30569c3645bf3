"""Slow work between trials, as `roboretry` commands that give way to the robot's own processes."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from roboretry_core.text import BRIEF, one_line

_NICENESS = 5


class Finished(NamedTuple):
    result: dict[str, Any] | None
    """What it printed with --json, or None if it failed."""
    said: str
    """Its stderr."""

    @property
    def fault(self) -> str:
        last = (self.said.strip().splitlines() or ["its process was killed"])[-1]
        return one_line(last.removeprefix("roboretry: "), BRIEF)


class Command:
    def __init__(self, *arguments: object, gives_way: bool = True) -> None:
        with ExitStack() as files:
            self._out = files.enter_context(tempfile.TemporaryFile())
            self._err = files.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                [sys.executable, "-m", "roboretry", *map(str, arguments), "--json"],
                stdin=subprocess.DEVNULL,
                stdout=self._out,
                stderr=self._err,
            )
            self._files = files.pop_all()
        with suppress(ProcessLookupError):
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS * gives_way
            os.setpriority(os.PRIO_PROCESS, self._process.pid, niceness)

    def poll(self) -> Finished | None:
        """Once it has given a result, it is spent."""
        if (status := self._process.poll()) is None:
            return None
        with self._files:
            self._out.seek(0)
            self._err.seek(0)
            said = self._err.read().decode(errors="replace")
            return Finished(None if status else json.load(self._out), said)

    def abandon(self) -> None:
        with self._files:
            self._process.terminate()
            self._process.wait()
