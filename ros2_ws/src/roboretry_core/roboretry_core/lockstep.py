"""One attempt, in which the world waits for each chunk."""

from __future__ import annotations

from collections import deque

from roboretry_core.arrays import Floats
from roboretry_core.failure import Outcome
from roboretry_core.interfaces import ActionFailedError, World
from roboretry_core.profile import Profile


class Lockstep:
    """Creating it resets the world. It is over once it has an `outcome`.

    With `full_length` it runs on to the time limit after a success, which then stands.
    """

    def __init__(
        self,
        world: World,
        profile: Profile,
        task: str,
        seed: int,
        retries: int,
        full_length: bool = False,
    ) -> None:
        self.briefing = world.reset(task, seed)
        self.chunk = 0
        """The number of the chunk that is awaited, or is being executed."""
        self.steps = 0
        self.succeeded_at: int | None = None
        """How many steps had been taken when the success check first passed."""
        self.outcome: Outcome | None = None
        self.reason = ""
        self._world, self._profile, self._retries = world, profile, retries
        self._full_length = full_length
        self._refusals = 0
        self._queue: deque[tuple[int, Floats]] = deque()

    @property
    def waiting(self) -> bool:
        return self.outcome is None and not self._queue

    def accept(self, actions: Floats) -> None:
        """Queue a chunk whole, or raise ValueError and queue none of it."""
        self._profile.check_chunk(actions)
        self._refusals = 0
        self._queue.extend(enumerate(actions))

    def replace(self, action: Floats) -> None:
        """Drop what is left of the chunk, and queue this one action as a chunk, unchecked."""
        self.chunk += bool(self._queue)
        self._queue = deque([(0, action)])

    def refuse(self, why: str) -> None:
        """Await another chunk in place of a bad one, or give up."""
        self.chunk += 1
        self._refusals += 1
        if self._refusals > self._retries:
            self.abort(f"the policy sent {self._refusals} bad chunk(s) in a row; the last: {why}")

    def abort(self, reason: str) -> None:
        """End now, as an error."""
        self.outcome, self.reason = Outcome.ERROR, reason
        self._queue.clear()

    def stop(self, reason: str = "") -> None:
        """End now, as a failure for this reason unless a success or another end came first."""
        if self.outcome is None:
            self.outcome = Outcome.SUCCESS if self.succeeded_at else Outcome.FAILURE
            self.reason = "" if self.succeeded_at else reason
        self._queue.clear()

    def step(self) -> tuple[int, int, Floats]:
        """Execute the next action. Returns its chunk, its row, and the action as executed."""
        chunk, (row, action) = self.chunk, self._queue.popleft()
        try:
            executed, lost = self._world.step(action), None
        except ActionFailedError as error:
            executed, lost = error.executed, str(error)
        self.steps += 1
        if self.succeeded_at is None and self._world.succeeded():
            self.succeeded_at = self.steps
        out_of_time = self.steps >= self.briefing.max_steps
        if lost is not None or out_of_time or (self.succeeded_at and not self._full_length):
            self.stop(lost or "")
        elif not self._queue:
            self.chunk += 1
        return chunk, row, executed
