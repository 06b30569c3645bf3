"""Inference beside a node's own thread, which so goes on hearing sensors and attempts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from roboretry_core.arrays import Floats
from roboretry_core.failure import FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_policy.remote.client import RemotePolicy
from roboretry_policy.remote.connection import ServerFault

_PARTING_S = 2.0


@dataclass(eq=False)
class Wish:
    """One request for a chunk, through all its tries."""

    chunk: int
    stamp: int
    """Nanoseconds on the sensors' clock. No observation may be older."""
    since: float
    """When the wait for an observation began, on the node's clock."""
    faults: list[ServerFault] = field(default_factory=list)


class Asking:
    """One try. Its `answer` is a chunk, or None if it should be made again on a newer look."""

    def __init__(
        self,
        policy: Policy,
        wish: Wish,
        stamp: int,
        given: tuple[Observation, Sequence[FailureSlot], NoiseKey],
        wake: Callable[[], None],
    ) -> None:
        self.wish, self.stamp = wish, stamp
        self.answer: Future[Floats | None] = Future()
        self._wake = wake
        # A daemon, so that a stalled server cannot keep the process from ending.
        self._thread = threading.Thread(target=self._run, args=(policy, *given), daemon=True)
        self._thread.start()

    def abandon(self) -> None:
        """Before the process ends, which JAX does not survive in the middle of a call."""
        self._wake = lambda: None
        self._thread.join(_PARTING_S)

    def _run(
        self, policy: Policy, seen: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> None:
        try:
            if isinstance(policy, RemotePolicy):
                self.answer.set_result(policy.ask(seen, slots, noise, self.wish.faults))
            else:
                self.answer.set_result(policy.infer(seen, slots, noise))
        except Exception as error:
            self.answer.set_exception(error)
        self._wake()
