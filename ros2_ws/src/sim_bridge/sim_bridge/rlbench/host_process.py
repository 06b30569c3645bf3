"""Starts RLBench's process and asks it things. A crash or a hang becomes an error with a cause."""

from __future__ import annotations

import os
import subprocess
import tempfile
import weakref
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import IO, Any

from roboretry_core.errors import RoboretryError
from roboretry_core.text import BRIEF, one_line
from sim_bridge.config import RlbenchConfig
from sim_bridge.rlbench import host, install

_EXIT_S = 5


class HostProcess:
    """Creating it launches CoppeliaSim. After any error it is closed.

    The process also ends when this one does, however that ends, since its socket then closes.
    """

    def __init__(self, config: RlbenchConfig) -> None:
        environment = install.environment(config)
        self._reply_s = config.reply_s
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [install.interpreter(config), host.__file__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.close = weakref.finalize(self, _end, self._process, self._connection, self._log)
        options = config.model_dump(include={"arm_mode", "image_size", "headless"})
        if missing := self.ask("launch", **options).get("missing"):
            self.close()
            why = f"RLBench or PyRep cannot be imported: {one_line(missing, BRIEF)}"
            raise install.not_installed(why, config)

    @property
    def open(self) -> bool:
        return self.close.alive

    def ask(self, do: str, **arguments: Any) -> host.Message:
        """What the `Host` method of this name returns."""
        try:
            reply = self._exchange(do, arguments)
            if "fault" in reply:
                raise RoboretryError(f"RLBench could not {do}: {one_line(reply['fault'], BRIEF)}")
        except BaseException:  # After Ctrl-C too, or the next request would get this one's reply.
            self.close()
            raise
        return reply

    def _exchange(self, do: str, arguments: host.Message) -> host.Message:
        try:
            self._connection.send_bytes(host.pack({"do": do, **arguments}))
            if not self._connection.poll(self._reply_s):
                self._process.kill()
                raise RoboretryError(
                    f"CoppeliaSim did not {do} within {self._reply_s:g} s (world.rlbench.reply_s)"
                )
            return host.unpack(self._connection.recv_bytes())
        except (EOFError, OSError) as error:
            hint = "; it needs DISPLAY to name an X server with OpenGL" if do == "launch" else ""
            raise RoboretryError(
                f"CoppeliaSim died when asked to {do}{hint}. Its last words: {self._last_words()}"
            ) from error

    def _last_words(self) -> str:
        log = self._log.fileno()
        tail = os.pread(log, 2 * BRIEF, max(os.fstat(log).st_size - 2 * BRIEF, 0))
        return one_line(tail.decode(errors="replace")) or "none"


def _end(process: subprocess.Popen[bytes], connection: Connection, log: IO[bytes]) -> None:
    connection.close()
    log.close()
    try:
        process.wait(_EXIT_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
