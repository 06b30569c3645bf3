"""The policy node: answers each of the bridge's requests with a chunk."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from rclpy.qos import DurabilityPolicy
from roboretry_msgs.msg import ActionChunk, Verdict

from roboretry_core import topics
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import FailureSlot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.messages import ours
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.roles import colour_only
from roboretry_core.messages.standard import NS, Message, nanoseconds
from roboretry_core.messages.ticks import Ticks
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from roboretry_core.ros.sensors import FreshSensors, Sensors
from roboretry_core.sensing import Snapshot
from roboretry_policy.asking import Asking, Wish
from roboretry_policy.loading import open_policy

T = TypeVar("T")

_TIDY_S = 0.5
_WAITING = 4
"""Attempts whose slots and requests are kept. A node that was away hears of many at once."""


class _NewestSensors(FreshSensors):
    def _subscribe(self, topic: str, kind: Any, qos: Any) -> Any:
        """A simulator that keeps its past sends each instant once, and then waits for us.

        ros2_control's joint states are kept too, but never wait, so a backlog is taken at once.
        """
        if qos.durability != DurabilityPolicy.TRANSIENT_LOCAL:
            return super()._subscribe(topic, kind, qos)
        return self._node.create_subscription(kind, topic, partial(self._drain, topic), qos)


class PolicyNode:
    """Topics arrive in any order, so slots and requests wait under their attempt's id.

    In lockstep it answers from the request's own instant, and otherwise from the newest one.
    """

    def __init__(
        self, endpoint: Endpoint, policy: Policy, given: Arguments, more_topics: Iterable[str] = ()
    ) -> None:
        """`more_topics` are sensors that a subclass hears in `_on_sensor`."""
        self._endpoint, self._policy = endpoint, policy
        self._profile, self._config, self._lockstep = given.profile, given.ros, given.lockstep
        self._gap = round(given.ros.max_gap_s * NS)
        self._buffer = MessageBuffer(colour_only(given.profile))
        self._ticks = Ticks(given.profile.rate_hz)
        self._attempt: ours.AttemptState | None = None
        self._slots: dict[str, tuple[FailureSlot, ...]] = {}
        self._wishes: dict[str, Wish] = {}
        self._asking: Asking | None = None
        self._chunks = endpoint.publisher(topics.ACTION_CHUNK)
        self._verdicts = endpoint.publisher(topics.VERDICT)
        self._wake = endpoint.node.create_guard_condition(lambda: None)
        endpoint.subscribe(topics.ATTEMPT, self._on_attempt)
        endpoint.subscribe(topics.SLOTS, self._on_slots)
        endpoint.subscribe(topics.CHUNK_REQUEST, self._on_request)
        if any(arm.gripper is None for arm in given.profile.arms.values()):
            endpoint.subscribe(topics.EXECUTED_ACTION, self._on_action)
        heard = {*self._buffer.topics, *more_topics}
        if given.lockstep:
            Sensors(endpoint, heard, self._on_tick)
        else:
            _NewestSensors(endpoint, heard, self._on_sensor)
            endpoint.node.create_timer(_TIDY_S, self._tidy)

    def work(self) -> None:
        """Answer the running attempt's last request. Any other's answer or fault is dropped."""
        if self._asking and not self._asking.answer.done():
            return
        asked, self._asking, attempt = self._asking, None, self._attempt
        if attempt is None or attempt.attempt_id not in self._wishes.keys() & self._slots.keys():
            return
        wish = self._wishes[attempt.attempt_id]
        try:
            if asked and asked.wish is wish:
                if (actions := asked.answer.result()) is not None:
                    self._answer(attempt, wish, asked.stamp, actions)
                    return
                wish.since = self._endpoint.clock
            self._ask(attempt, wish)
        except RoboretryError as error:
            verdict = Verdict(header=writers.header(wish.stamp), attempt_id=attempt.attempt_id)
            verdict.outcome, verdict.reason = Verdict.ERROR, f"the policy could not act: {error}"
            self._verdicts.publish(verdict)
            del self._wishes[attempt.attempt_id]

    def close(self) -> None:
        if self._asking:
            self._asking.abandon()

    def _ask(self, attempt: ours.AttemptState, wish: Wish) -> None:
        """Start a try, if the observation is here."""
        stamp = wish.stamp if self._lockstep else max(wish.stamp, self._newest())
        tolerance = min(stamp - wish.stamp, self._gap)
        if snapshot := self._buffer.snapshot(stamp, attempt.start_ns, tolerance):
            self._start(attempt, wish, stamp, snapshot)
        elif self._endpoint.clock - wish.since >= self._config.silence_s:
            missing = self._buffer.missing(stamp, tolerance)
            raise RoboretryError(f"no data for {', '.join(missing)}")

    def _start(self, attempt: ours.AttemptState, wish: Wish, stamp: int, seen: Snapshot) -> None:
        noise = NoiseKey(attempt.seed, attempt.index, wish.chunk)
        given = Observation.of(seen, attempt.instruction), self._slots[attempt.attempt_id], noise
        self._asking = Asking(self._policy, wish, stamp, given, self._wake.trigger)

    def _answer(self, attempt: ours.AttemptState, wish: Wish, stamp: int, actions: Floats) -> None:
        chunk = ActionChunk(
            header=writers.header(stamp, self._profile.base_frame),
            attempt_id=attempt.attempt_id,
            chunk=wish.chunk,
            space=self._profile.action_space,
            arms=list(self._profile.arms),
            period_s=1 / self._profile.rate_hz,
            steps=len(actions),
            actions=writers.floats(actions),
        )
        self._chunks.publish(chunk)
        del self._wishes[attempt.attempt_id]
        self._buffer.forget(wish.stamp)

    def _newest(self) -> int:
        """The last instant for which every joint that has reported at all is known."""
        timeline, arms = self._buffer.timelines()[-1], self._profile.arms.values()
        clocks = (timeline.joint(*source).times for arm in arms for source in arm.sources)
        return min((int(times[-1]) for times in clocks if len(times)), default=0)

    def _tidy(self) -> None:
        """Keep only what a look could still use, also in the minutes between attempts."""
        self._buffer.forget(self._newest() - self._gap)

    def _on_attempt(self, message: Message) -> None:
        state = ours.read_attempt_state(message)
        if state.end_ns is None:
            self._attempt = state
            if self._lockstep:
                self._buffer.forget()
                for early in self._ticks.begin(state.start_ns):
                    self._on_sensor(*early)
        elif self._attempt and self._attempt.attempt_id == state.attempt_id:
            self._attempt = None

    def _on_slots(self, message: Message) -> None:
        _keep(self._slots, message.attempt_id, ours.read_slots(message))

    def _on_request(self, message: Message) -> None:
        stamp = nanoseconds(message.header.stamp)
        _keep(self._wishes, message.attempt_id, Wish(message.chunk, stamp, self._endpoint.clock))

    def _on_action(self, message: Message) -> None:
        """A gripper that reports no position is taken to be where it was last sent."""
        self._on_sensor(topics.EXECUTED_ACTION, message)

    def _on_tick(self, topic: str, message: Message) -> None:
        if topic == topics.TF_STATIC or self._ticks.admits(topic, message):
            self._on_sensor(topic, message)

    def _on_sensor(self, topic: str, message: Message) -> None:
        if topic in self._buffer.topics:
            self._buffer.add(topic, message, time.time_ns())


def _keep(waiting: dict[str, T], attempt_id: str, what: T) -> None:
    waiting[attempt_id] = what
    if len(waiting) > _WAITING:
        del waiting[next(iter(waiting))]


def main(kind: type[PolicyNode] = PolicyNode) -> None:
    with process("policy") as endpoint:
        given = Arguments()
        with endpoint.abrupt():  # Python's own exit would crash in the middle of JAX's compilation.
            policy = open_policy(given.settings, given.profile)
        with closing(kind(endpoint, policy, given)) as node:
            endpoint.serve(node.work)


if __name__ == "__main__":
    main()
