"""The monitor beside a robot that runs in real time, with no retry manager."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import replace

from kite_monitor.alarms.signals.stall import Stall
from kite_monitor.live.events import Warned
from kite_monitor.live.lane import Tell
from kite_monitor.live.review import Case
from kite_monitor.live.session import Session, WatchedAttempt
from kite_monitor.live.stamps import Restamper
from kite_monitor.tracking import HandState
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Outcome
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, BadMessage, Message, joint_positions
from roboretry_core.profile import Profile
from roboretry_core.recordings.types import RecordingsConfig

_LEAD = NS // 4
"""An attempt starts this long before the motion that gave it away."""
_GLANCE = NS // 10
"""Once the arm is seen to move, that is not checked again for this long."""
_DISCOVERY_S = 5.0
"""How long a sensor that was never heard is not yet at fault."""


class Alone(Session):
    """Attempts are `marked` by `start` and `stop`, or else run from motion to rest or an alarm."""

    _stamps: Restamper

    def __init__(self, settings: Settings, profile: Profile, tell: Tell, *, marked: bool) -> None:
        super().__init__(settings, profile, tell, patient=True)
        self.shown = True
        self.instruction = ""
        """For the attempts that are still to start."""
        self.ask: Callable[[], None] | None = None
        """Asks for the verdict on an attempt that has ended, which `decide` then brings."""
        self._marked = marked
        self._asked: WatchedAttempt | None = None
        self._undecided: Case | None = None
        """Its data, cut at once so that the wait for the verdict thins none of it."""
        self._joint_topics = {it for it, role in self._buffer.topics.items() if role == "joints"}
        self._least_motion = settings.section("recordings", RecordingsConfig).joint_motion
        self._history = round(self._config.history_s * NS)
        self._numbers = itertools.count(1)
        self._anchors: dict[tuple[str, str], float] = {}
        self._moved = self._ended = self._trimmed = 0
        self._now = 0
        """The newest stamp of the joints or, with none, of a camera."""

    def hear(self, topic: str, message: Message, received: int, now: float) -> None:
        if topic in self._timeless or self._stamps.can_place(topic):
            super().hear(topic, message, received, now)
        else:
            self._heard[topic] = now

    def _take(self, topic: str, message: Message, now: float) -> None:
        super()._take(topic, message, now)
        if topic in (self._joint_topics or self._streams):
            self._now = max(self._now, stamp_of(message))
            due = not self._marked and self._now - self._moved >= _GLANCE
            if due and (not self._joint_topics or self._moves(topic, message)):
                self._moved = self._now
                if not self._running and self._now > self._ended:
                    self._open(max(self._now - _LEAD, self._ended + 1))

    def poll(self, now: float) -> None:
        super().poll(now)
        if not self._marked and self._running:
            silent = any(topic in self._joint_topics for topic in self._silent(now))
            if silent or self._has_come_to_rest():
                self.stop(now)
        self._trim()

    def start(self) -> str:
        """Returns the attempt's id."""
        if self._running:
            raise RoboretryError(f"attempt {self._running.id} has not ended")
        if not self._now:
            raise RoboretryError("no sensor data has come yet")
        return self._open(max(self._now, self._ended + 1))

    def stop(self, now: float) -> str:
        """Returns the attempt's id."""
        if (attempt := self._running) is None:
            raise RoboretryError("no attempt is running")
        if self._closing:
            self._close(self._closing)
        if self._asked:
            self.decide(Outcome.UNKNOWN, "the next attempt ended before a verdict came")
        self._ended = max(self._now, attempt.start)
        self._end(attempt, self._ended, now)
        attempt.lost = tuple(self._silent(now))
        if self.ask and not attempt.lost:
            self._asked = attempt
            self.ask()
        return attempt.id

    def decide(self, outcome: Outcome, reason: str) -> None:
        if self._asked is None:
            return
        if self._closing:
            self._close(self._closing)
        case, self._asked, self._undecided = self._undecided, None, None
        if case:
            verdict = None if outcome is Outcome.UNKNOWN else outcome
            self._hand_over(replace(case, verdict=verdict, reason=reason))

    def faults(self, now: float) -> list[str]:
        return [f"{topic} is silent" for topic in self._silent(now)]

    @property
    def _running(self) -> WatchedAttempt | None:
        return self._watched if self._watched and self._watched.end is None else None

    def _has_come_to_rest(self) -> bool:
        """Unless the task is done, rest may be a stall, which must have the time to be raised."""
        if self._now - self._moved <= self._config.rest_s * NS:
            return False
        stall = self.watcher.scores.get(Stall.name)
        return not (stall and 0 < stall.value <= stall.threshold) and not self._pauses_with_a_load()

    def _pauses_with_a_load(self) -> bool:
        """An attempt that began with the load in hand could not tell its loss from a miss."""
        now = self.watcher.latest
        if now is None or now.task.done or self.ask or self._now - self._moved > self._history // 2:
            return False
        return any(arm.hold.state is HandState.HOLDING for arm in now.arms.values())

    def _silent(self, now: float) -> list[str]:
        since = now - self._config.max_gap_s
        return [it for it in self._streams if self._heard.get(it, _DISCOVERY_S) < since]

    def _open(self, start: int) -> str:
        attempt = WatchedAttempt(str(next(self._numbers)), self.instruction, start)
        self._begin(attempt)
        return attempt.id

    def _moves(self, topic: str, message: Message) -> bool:
        moved = False
        with contextlib.suppress(BadMessage):  # The message buffer has counted it.
            for name, position in joint_positions(message).items():
                anchor = self._anchors.setdefault((topic, name), position)
                if abs(position - anchor) > self._least_motion:
                    self._anchors[topic, name], moved = position, True
        return moved

    def _watch(self, attempt: WatchedAttempt, topic: str, message: Message) -> None:
        if not self._stamps.in_doubt:  # A restarted simulator's arm would seem to leap.
            super()._watch(attempt, topic, message)

    def _reached(self) -> int:
        return self._now

    def _after_alarm(self, attempt: WatchedAttempt, now: float) -> None:
        stalled = attempt.alarm and attempt.alarm.signal == Stall.name
        # A policy that is slower than its demonstrations may be on its way to a success.
        guessed = self.watcher.follower and not (attempt.alarm and attempt.alarm.calibrated)
        if self._marked or guessed or (stalled and self._pauses_with_a_load()):
            super()._after_alarm(attempt, now)
        else:
            self.stop(now)

    def _owns(self, attempt: WatchedAttempt, command: Message) -> bool:
        """The user's policy cannot know our ids."""
        return attempt.spans(stamp_of(command))

    def _hand_over(self, case: Case) -> None:
        if self._asked and self._asked.id == case.attempt_id:
            self._undecided = case
        else:
            super()._hand_over(case)

    def _case(self, attempt: WatchedAttempt, end: int) -> Case:
        since = end - self._config.max_gap_s * NS
        alive = tuple(topic for topic in self._streams if self._latest.get(topic, 0) >= since)
        return replace(super()._case(attempt, end), alive=alive)

    def _kept_from(self, attempt: WatchedAttempt, end: int) -> int:
        return max(attempt.start, end - self._history)

    def _trim(self) -> None:
        """Forgetting takes time in proportion to what is kept, so it is done in strides."""
        held = [it for it in (self._closing, self._running) if it]
        needed = [self._kept_from(it, it.end or self._newest) for it in held]
        before = min(needed, default=self._newest - NS)
        if before - self._trimmed > (self._history // 4 if held else NS):
            self._trimmed = before
            self._forget(before)

    def _clock_jumped(self) -> None:
        """Nothing from before the jump can be joined to what follows."""
        self._tell(Warned("the sensors' clock jumped back; any running attempt is dropped"))
        if self._closing:
            self._close(self._closing)
        self._watched = None
        self._now = self._newest = self._moved = self._ended = self._trimmed = 0
        self._latest.clear()
        self._anchors.clear()
        super()._clock_jumped()
        self._forget(None)
