"""The retry loop's `Cell`, played by the other three nodes."""

from __future__ import annotations

import contextlib
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from roboretry_msgs.msg import Slots
from roboretry_msgs.srv import Reset

from roboretry.graph.deadline import diagnosis_s
from roboretry.graph.recorder import Recorder
from roboretry_core import topics
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import Message, nanoseconds
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint
from roboretry_core.ros.peers import Peers

HEARD = tuple(topic for topic in topics.TYPES if topic not in (topics.ATTEMPT, topics.SLOTS))
"""Our topics that other nodes publish."""
CANCELLED = "cancelled"


class Wiring:
    """The manager's connections, which outlive any one goal."""

    def __init__(self, endpoint: Endpoint, given: Arguments, sensors: Sequence[str]) -> None:
        self.config, self.sensors = given.ros, sensors
        self.diagnosis_s = diagnosis_s(given.settings)
        self.peers = Peers(endpoint, given.ros, ("bridge", "policy", "monitor"))
        self.reset = endpoint.node.create_client(Reset, topics.RESET)
        self.publishers = {it: endpoint.publisher(it) for it in (topics.ATTEMPT, topics.SLOTS)}


class _Cancelled(Exception):
    pass


class RosCell:
    """One goal. Feed it with `hear`. It spins the node when it waits, and records as it goes."""

    def __init__(
        self, wiring: Wiring, goal: Message, recorder: Recorder, cancelled: Callable[[], bool]
    ) -> None:
        self._wiring, self._config, self._goal = wiring, wiring.config, goal
        self._recorder, self._cancelled = recorder, cancelled
        self._run_id = uuid.uuid4().hex
        self._sources: dict[FailureSlot, str] = {}
        self._latest: dict[str, Message] = {}
        self._counts: Counter[str] = Counter()
        self._stamps: dict[str, int] = {}
        self._now = 0
        self.state = self._fresh_state(0, 0)

    def hear(self, topic: str, message: Message) -> None:
        """Take a sensor's message or one of `HEARD`. Any of another attempt is dropped."""
        if topic in HEARD:
            if message.attempt_id != self.state.attempt_id:
                return
            self._latest[topic] = message
            self._counts[topic] += 1
        else:
            if not self._now or (stamp := ours.stamp_of(message)) < self.state.start_ns:
                return
            self._stamps[topic], self._now = stamp, max(self._now, stamp)
        self._recorder.write(topic, message)

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        self.state = self._fresh_state(index, len(slots))
        self._latest.clear()
        self._counts.clear()
        try:
            self._wiring.peers.wait_ready(self._check)
            self._start(slots)
            return self._await_verdict()
        except _Cancelled:
            return self._end(Outcome.UNKNOWN, CANCELLED)
        except InputError:
            raise
        except RoboretryError as error:
            self._end(Outcome.ERROR, str(error))
            raise

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        try:
            self._wait(
                lambda: topics.DIAGNOSIS in self._latest,
                "the monitor's diagnosis",
                self._wiring.diagnosis_s,
            )
            diagnosis = self._latest[topics.DIAGNOSIS]
            if diagnosis.outcome == Outcome.ERROR.value:
                raise RoboretryError(diagnosis.reason)
        except _Cancelled:
            return None, None
        except RoboretryError as error:
            self._end(Outcome.ERROR, str(error))
            raise
        slot = ours.read_slot(diagnosis.slot[0]) if diagnosis.slot else None
        if slot:
            self._sources[slot] = self.state.attempt_id
        return ours.read_failure(diagnosis.failure), slot

    def _fresh_state(self, index: int, slot_count: int) -> ours.AttemptState:
        return ours.AttemptState(
            attempt_id=f"{self._run_id}-{index}",
            run_id=self._run_id,
            index=index,
            task=self._goal.task,
            seed=self._goal.seed,
            instruction=self._goal.instruction,
            slot_count=slot_count,
            scene_changed=False,
            start_ns=self._now and self._now + 1,  # Holds no sensor data, should the reset fail.
        )

    def _start(self, slots: Sequence[FailureSlot]) -> None:
        state, client = self.state, self._wiring.reset
        self._wait(client.service_is_ready, f"the service {topics.RESET}")
        call = client.call_async(
            Reset.Request(attempt_id=state.attempt_id, task=state.task, seed=state.seed)
        )
        self._wait(call.done, "the bridge's reset")
        reply = call.result()
        if reply.code != reply.OK:
            raise (InputError if reply.code == reply.BAD_REQUEST else RoboretryError)(reply.reason)
        self._now = nanoseconds(reply.start)
        self.state = replace(
            state,
            start_ns=self._now,
            instruction=state.instruction or reply.instruction,
            scene_changed=reply.scene_changed,
        )
        context = Slots(header=writers.header(self._now), attempt_id=state.attempt_id)
        context.slots = [writers.slot(slot, self._sources[slot]) for slot in slots]
        self._send(topics.SLOTS, context)
        self._send(topics.ATTEMPT, writers.attempt_state(self.state))

    def _await_verdict(self) -> Outcome:
        def moved_on(seen: int) -> bool:
            return topics.VERDICT in self._latest or self._counts.total() > seen

        while topics.VERDICT not in self._latest:
            turns = self._counts[topics.CHUNK_REQUEST] > self._counts[topics.ACTION_CHUNK]
            awaited = "the policy's next chunk" if turns else "the bridge's next step"
            self._wait(partial(moved_on, self._counts.total()), awaited)
        verdict = self._latest[topics.VERDICT]
        if verdict.outcome not in (verdict.SUCCESS, verdict.FAILURE, verdict.UNKNOWN):
            raise RoboretryError(verdict.reason or f"the verdict was {verdict.outcome!r}")
        end = nanoseconds(verdict.header.stamp)
        self.state = replace(self.state, end_ns=end, steps=verdict.steps)
        outcome = self._end(Outcome(verdict.outcome), verdict.reason)

        def unrecorded() -> str:
            late = [topic for topic in self._wiring.sensors if self._stamps.get(topic, 0) < end]
            late += [topics.EXECUTED_ACTION] * (
                self._counts[topics.EXECUTED_ACTION] < verdict.steps
            )
            return ", ".join(late)

        self._wiring.peers.wait(unrecorded, self._config.silence_s)
        with contextlib.suppress(_Cancelled):  # Too late to change the verdict.
            self._check()
        return outcome

    def _end(self, outcome: Outcome, reason: str) -> Outcome:
        """Tell every node, which holds the arms. A later call corrects the outcome."""
        if self.state.end_ns is None:
            end, steps = max(self._now, self.state.start_ns), self._counts[topics.EXECUTED_ACTION]
            self.state = replace(self.state, end_ns=end, steps=steps)
        self.state = replace(self.state, outcome=outcome, reason=reason)
        self._send(topics.ATTEMPT, writers.attempt_state(self.state))
        return outcome

    def _send(self, topic: str, message: Message) -> None:
        self._wiring.publishers[topic].publish(message)
        self._recorder.write(topic, message)

    def _wait(self, done: Callable[[], bool], awaited: str, limit_s: float | None = None) -> None:
        def missing() -> str:
            self._check()
            return "" if done() else awaited

        self._wiring.peers.wait(missing, limit_s or self._config.reply_s)

    def _check(self) -> None:
        if self._recorder.fault:
            raise RoboretryError(self._recorder.fault)
        if self._cancelled():
            raise _Cancelled
