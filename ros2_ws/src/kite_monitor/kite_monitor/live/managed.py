"""The monitor under a retry manager."""

from __future__ import annotations

from kite_monitor.live.events import Blinded
from kite_monitor.live.lane import Tell
from kite_monitor.live.lockstep_order import LockstepOrder
from kite_monitor.live.session import COMMANDS, Session, WatchedAttempt
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.messages.ours import AttemptState
from roboretry_core.messages.standard import Message
from roboretry_core.messages.ticks import Ticks
from roboretry_core.profile import Profile


class Managed(Session):
    """Attempts begin and end when a retry manager says so."""

    def on_state(self, state: AttemptState, now: float) -> None:
        attempt = self._watched
        if state.end_ns is None:
            self._closing, self._newest = None, 0
            self._latest.clear()
            self._begin(WatchedAttempt(state.attempt_id, state.instruction, state.start_ns))
        elif attempt and attempt.id == state.attempt_id:
            if attempt.end is None:
                self._end(attempt, state.end_ns, now)
            attempt.steps = state.steps
            attempt.verdict = None if state.outcome is Outcome.UNKNOWN else state.outcome
            if state.outcome in (Outcome.SUCCESS, Outcome.ERROR):
                self._closing = None


class Replayed(Managed):
    """A bag's stamps were corrected as it was read, and its messages come at no steady pace."""

    def __init__(self, settings: Settings, profile: Profile, tell: Tell) -> None:
        super().__init__(settings, profile, tell)
        self._stamps = None


class InLockstep(Managed):
    """Scores each instant once it is whole, however its messages came. The bridge waits."""

    def __init__(self, settings: Settings, profile: Profile, tell: Tell) -> None:
        super().__init__(settings, profile, tell)
        self._order: LockstepOrder | None = None
        # A simulator's every sample is true, and each instant needs its own.
        self._stamps = self._screen = None
        self._ticks = Ticks(profile.rate_hz)

    def hear(self, topic: str, message: Message, received: int, now: float) -> None:
        if topic in (*COMMANDS, topics.TF_STATIC) or self._ticks.admits(topic, message):
            super().hear(topic, message, received, now)

    def on_state(self, state: AttemptState, now: float) -> None:
        if state.end_ns is not None:
            super().on_state(state, now)
            return
        self._buffer.forget()  # An earlier clock may have run past this attempt's start.
        self._early.clear()
        super().on_state(state, now)
        for topic, message in self._ticks.begin(state.start_ns):
            super().hear(topic, message, state.start_ns, now)

    def poll(self, now: float) -> None:
        super().poll(now)
        attempt = self._watched
        if attempt and attempt.end is None and (faults := self.faults(now)):
            attempt.end = self._newest
            self._tell(Blinded(attempt.id, self._newest, "; ".join(faults)))

    def faults(self, now: float) -> list[str]:
        if self._order is None or now - self._heard_at < self._config.silence_s:
            return []
        return [f"no data for {topic}" for topic in self._order.overdue()]

    def _begin(self, attempt: WatchedAttempt) -> None:
        self._order = LockstepOrder(self._profile, attempt.start)
        super()._begin(attempt)

    def _watch(self, attempt: WatchedAttempt, topic: str, message: Message) -> None:
        assert self._order is not None
        self._order.add(topic, message)
        for stamp, messages in self._order.whole():
            for each in messages:
                self._converter.add(*each)
            self._report(attempt, stamp)
