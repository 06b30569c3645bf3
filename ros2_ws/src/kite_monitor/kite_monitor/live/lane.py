"""A thread beside the hot path."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

from kite_monitor.live.events import Event

Tell = Callable[[Event], None]


class _Job(NamedTuple):
    work: Callable[[], Iterable[Event]]
    excuse: Event | None


class Lane:
    """Runs one job and lets one wait, so that slow work can hold neither time nor much memory."""

    def __init__(self, tell: Tell, linger_s: float = 10) -> None:
        """At exit it gets `linger_s` to finish, since native code must not outlive Python."""
        atexit.register(self.settle, linger_s)
        self._tell = tell
        self._changed = threading.Condition()
        self._waiting: _Job | None = None
        self._working = False
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, work: Callable[[], Iterable[Event]], excuse: Event | None = None) -> None:
        """It displaces a job that waits. One that owes an answer has an `excuse` to tell then,
        and gives way only to another such."""
        with self._changed:
            if self._waiting and self._waiting.excuse:
                if excuse is None:
                    return
                self._tell(self._waiting.excuse)
            self._waiting = _Job(work, excuse)
            self._changed.notify_all()

    def settle(self, limit_s: float) -> None:
        """Wait until there is no more to do."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._working or self._waiting), limit_s)

    def _run(self) -> None:
        while True:
            try:
                for event in self._take().work():
                    self._tell(event)
            except Exception as error:
                self._tell(error)

    def _take(self) -> _Job:
        with self._changed:
            self._working = False
            self._changed.notify_all()
            while self._waiting is None:
                self._changed.wait()
            job, self._waiting, self._working = self._waiting, None, True
            return job
