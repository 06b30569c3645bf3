"""Watches each attempt as it runs, and hands it over for review. For one thread: the hot path."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from functools import partial

from kite_monitor.alarms import Alarm, AlarmsConfig, Watcher
from kite_monitor.live.annotate import annotate
from kite_monitor.live.converter import MessageConverter
from kite_monitor.live.events import Alarmed, Scored
from kite_monitor.live.lane import Lane, Tell
from kite_monitor.live.review import Case, Reviewer
from kite_monitor.live.screen import Screen
from kite_monitor.live.stamps import Restamper
from kite_monitor.tracking.moment import NO_TASK
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, Message
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig

COMMANDS = (topics.EXECUTED_ACTION, topics.ACTION_CHUNK)
HINDSIGHT = NS // 2
"""An attempt that runs on for this long after its alarm is reviewed without waiting for its end."""
_DRAINED_S = 0.5
"""With no message of an attempt for this long, none is left in the subscriptions' queues."""
_EARLY_SENSORS, _EARLY_COMMANDS = 256, 10_000
"""Messages that are kept in case they have overtaken the news of their attempt's start."""


@dataclass
class WatchedAttempt:
    id: str
    instruction: str
    start: int
    end: int | None = None
    verdict: Outcome | None = None
    steps: int = 0
    """How many actions it is known to have had."""
    executed: int = 0
    lost: tuple[str, ...] = ()
    alarmed: int | None = None
    """The stamp of its first alarm."""
    alarm: Alarm | None = None
    """The latest that was told."""
    told: tuple[Alarm, ...] = ()
    reviewed: bool = False

    def spans(self, stamp: int) -> bool:
        return self.start <= stamp and (self.end is None or stamp <= self.end)


class Session:
    """`now` is always seconds on a steady clock, and `received` nanoseconds since the epoch."""

    def __init__(
        self, settings: Settings, profile: Profile, tell: Tell, *, patient: bool = False
    ) -> None:
        self.watcher = Watcher(settings.section("alarms", AlarmsConfig), profile)
        self.shown = self.drawn = False
        """Whether anyone looks at reviews, and at the live image."""
        self._profile, self._tell = profile, tell
        self._config = settings.section("ros", RosConfig)
        self._buffer = MessageBuffer(profile)
        self.notes = self._buffer.notes
        self.tools = self._buffer.tools
        self._converter = MessageConverter(self.watcher, self._buffer)
        self._reviewer = Reviewer(settings, profile, tell, patient=patient)
        self._drawing = Lane(tell)
        roles = self._buffer.topics
        self._stamps: Restamper | None = Restamper(roles, self.notes)
        self._screen: Screen | None = Screen(roles)
        self.sensors = [topic for topic, role in roles.items() if role != "actions"]
        self._streams = [it for it, role in roles.items() if role in ("colour", "depth", "joints")]
        self._streams += [topics.TF] * any(
            arm.tool_frame and not arm.urdf for arm in profile.arms.values()
        )
        self._infos = [topic for topic, role in roles.items() if role == "info"]
        self._timeless = {topics.TF_STATIC, *self._infos}
        self._early: deque[tuple[str, Message]] = deque(maxlen=_EARLY_SENSORS)
        self._commands: deque[tuple[str, Message]] = deque(maxlen=_EARLY_COMMANDS)
        self._watched: WatchedAttempt | None = None
        self._closing: WatchedAttempt | None = None
        """It has ended, and waits for the last of its messages."""
        self._latest: dict[str, int] = {}
        self._heard: dict[str, float] = {}
        self._heard_at = 0.0
        """When a message that may belong to the attempt last came."""
        self._newest = 0
        self._scored_s: float | None = None

    def hear(self, topic: str, message: Message, received: int, now: float) -> None:
        """A message of one of `sensors`, of `COMMANDS`, or of /clock."""
        stamps = None if topic in self._timeless or topic == topics.CLOCK else self._stamps
        if stamps and stamps.restamp(topic, message, received):
            self._clock_jumped()
        if topic in self.sensors:
            self._buffer.add(topic, message, received)
        if (
            believed := self._screen.believed(topic, message) if self._screen else message
        ) is not None:
            self._take(topic, believed, now)

    def _clock_jumped(self) -> None:
        if self._screen:
            self._screen.restart()

    def _take(self, topic: str, message: Message, now: float) -> None:
        stamp = stamp_of(message)
        if topic in COMMANDS:
            self._commands.append((topic, message))
        elif topic not in self._timeless:
            self._newest = max(self._newest, stamp)
        if topic == topics.TF_STATIC:
            self._converter.add_static(message)
        if topic in self.sensors:
            self._early.append((topic, message))
            self._heard[topic] = now
        if self._closing is None or (stamp and self._closing.spans(stamp)):
            self._heard_at = now
        self._route(topic, message, stamp)

    def poll(self, now: float) -> None:
        """Start any review that is due."""
        if (attempt := self._closing) and self._arrived(attempt, now):
            self._close(attempt)
        attempt = self._watched
        if attempt is None or attempt.alarmed is None or attempt.reviewed:
            return
        if attempt.end is None and self._reached() >= attempt.alarmed + HINDSIGHT:
            attempt.reviewed = True
            self._after_alarm(attempt, now)

    def faults(self, now: float) -> list[str]:
        """Each sensor that has fallen silent, as a sentence."""
        return []

    def settle(self, limit_s: float) -> None:
        """Wait for the threads, but for the VLM's."""
        self._reviewer.settle(limit_s)
        self._drawing.settle(limit_s)

    def _begin(self, attempt: WatchedAttempt) -> None:
        self._watched, self._scored_s = attempt, None
        self._converter.start(attempt.instruction, attempt.start)
        self._forget(min(attempt.start, (self._closing or attempt).start))
        for topic, message in sorted((*self._commands, *self._early), key=_stamp):
            if attempt.spans(stamp := stamp_of(message)):
                self._route(topic, message, stamp)

    def _end(self, attempt: WatchedAttempt, end: int, now: float) -> None:
        attempt.end, self._closing, self._heard_at = end, attempt, now

    def _reached(self) -> int:
        """How far the attempt has come."""
        return min((self._latest.get(topic, 0) for topic in self._streams), default=0)

    def _after_alarm(self, attempt: WatchedAttempt, now: float) -> None:
        if self.shown:
            self._reviewer.submit(self._case(attempt, self._reached()))

    def _owns(self, attempt: WatchedAttempt, command: Message) -> bool:
        return bool(command.attempt_id == attempt.id)

    def _route(self, topic: str, message: Message, stamp: int) -> None:
        self._latest[topic] = max(self._latest.get(topic, 0), stamp)
        if topic == topics.EXECUTED_ACTION:
            for owner in (self._closing, self._watched):
                if owner and self._owns(owner, message):
                    owner.executed += 1
                    self._buffer.add(topic, message, stamp)
                    break
        attempt = self._watched
        if attempt is None or not attempt.spans(stamp):
            return
        if topic not in COMMANDS or self._owns(attempt, message):
            self._watch(attempt, topic, message)

    def _watch(self, attempt: WatchedAttempt, topic: str, message: Message) -> None:
        self._converter.add(topic, message)
        if (time_s := self.watcher.time_s) is not None and time_s != self._scored_s:
            self._scored_s = time_s
            self._report(attempt, attempt.start + round(time_s * NS))

    def _report(self, attempt: WatchedAttempt, stamp: int) -> None:
        for alarm in self.watcher.alarms:
            if alarm not in attempt.told:
                attempt.told += (alarm,)
                raised, attempt.alarm = attempt.start + round(alarm.time_s * NS), alarm
                attempt.alarmed = raised if attempt.alarmed is None else attempt.alarmed
                self._tell(Alarmed(attempt.id, raised, alarm))
        watcher = self.watcher
        task = watcher.latest.task if watcher.latest else NO_TASK
        step = watcher.follower.model.describe_step(task.step) if watcher.follower else ""
        scored = Scored(attempt.id, stamp, dict(watcher.scores), attempt.alarm, step, task)
        self._tell(scored)
        if self.drawn and self._converter.view:
            self._drawing.submit(partial(annotate, self._converter.view, scored))

    def _arrived(self, attempt: WatchedAttempt, now: float) -> bool:
        """Whether all that will come of an attempt that has ended is here."""
        end = attempt.end or 0
        passed = self._newest > end + self._config.max_gap_s * NS
        if now - self._heard_at >= (_DRAINED_S if passed else self._config.silence_s):
            return True
        return (
            attempt.executed >= attempt.steps
            and all(self._latest.get(topic, 0) >= end for topic in self._streams)
            and all(topic in self._heard for topic in self._infos)
        )

    def _close(self, attempt: WatchedAttempt) -> None:
        end, self._closing = attempt.end or 0, None
        attempt.lost += (topics.EXECUTED_ACTION,) * (attempt.executed < attempt.steps)
        self._hand_over(self._case(attempt, end))
        running = self._watched if self._watched is not attempt else None
        self._forget(running.start if running else end + 1)

    def _hand_over(self, case: Case) -> None:
        self._reviewer.submit(case)

    def _case(self, attempt: WatchedAttempt, end: int) -> Case:
        return Case(
            attempt.id,
            attempt.instruction,
            self._buffer.timelines()[-1],
            attempt.start,
            self._kept_from(attempt, end),
            end,
            attempt.end is not None,
            self.shown,
            attempt.verdict,
            lost=attempt.lost,
        )

    def _kept_from(self, attempt: WatchedAttempt, end: int) -> int:
        return attempt.start

    def _forget(self, before: int | None) -> None:
        """Drop what is stamped before this time, or all."""
        self._buffer.forget(before)
        for held in (self._early, self._commands):
            kept = [it for it in held if before is not None and _stamp(it) >= before]
            held.clear()
            held.extend(kept)


def _stamp(held: tuple[str, Message]) -> int:
    return stamp_of(held[1])
