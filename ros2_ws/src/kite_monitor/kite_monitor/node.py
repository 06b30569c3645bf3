"""The monitor node: gathers each attempt from the sensor topics, and diagnoses it when it ends."""

from __future__ import annotations

import time
from collections import deque

from roboretry_msgs.msg import Diagnosis

from kite_monitor.findings import Findings
from kite_monitor.monitor import Analysis, Monitor
from kite_monitor.vlm import VlmConfig
from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Outcome, make_slot
from roboretry_core.messages import ours
from roboretry_core.messages.assembler import Assembler
from roboretry_core.messages.standard import NS, Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from roboretry_core.ros.sensors import Sensors

_MAX_ACTIONS = 100_000
_DRAINED_S = 0.5
"""With no message of an attempt for this long, none is left in the subscriptions' queues."""


class MonitorNode:
    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._endpoint, self._profile, self._config = endpoint, given.profile, given.ros
        self._monitor = Monitor(given.settings, given.profile)
        self._has_vlm = given.settings.section("vlm", VlmConfig).source is not None
        self._assembler = Assembler(given.profile)
        self._actions: deque[Message] = deque(maxlen=_MAX_ACTIONS)
        self._attempt_id = ""
        self._ended: ours.AttemptState | None = None
        self._newest = 0
        """The latest stamp seen since the attempt began."""
        self._heard_at = 0.0
        """When a message that may belong to the attempt last came."""
        self._warned: set[str] = set()
        self._diagnoses = endpoint.publisher(topics.DIAGNOSIS)
        endpoint.subscribe(topics.ATTEMPT, self._on_attempt)
        endpoint.subscribe(topics.EXECUTED_ACTION, self._on_action)
        Sensors(endpoint, [*self._assembler.topics, topics.CLOCK], self._on_sensor)

    def work(self) -> None:
        """Diagnose the attempt that has ended, once all that will come of it is here."""
        attempt = self._ended
        if attempt is None or attempt.end_ns is None:
            return
        end, gap = attempt.end_ns, round(self._config.max_gap_s * NS)
        actions = [action for action in self._actions if action.attempt_id == attempt.attempt_id]
        lost = [topics.EXECUTED_ACTION] * (len(actions) < attempt.steps)
        patience = _DRAINED_S if self._newest > end + gap else self._config.silence_s
        if self._endpoint.clock - self._heard_at < patience and (
            lost or self._assembler.missing(end)
        ):
            return
        self._ended, self._attempt_id = None, ""
        diagnosis = Diagnosis(header=writers.header(end), attempt_id=attempt.attempt_id)
        try:
            if silent := lost + self._assembler.missing(end, gap):
                raise RoboretryError(f"no data up to the attempt's end for {', '.join(silent)}")
            self._diagnose(attempt, end, actions, diagnosis)
        except RoboretryError as error:
            diagnosis.outcome = Outcome.ERROR.value
            diagnosis.reason = f"the monitor could not judge: {error}"
        self._assembler.forget(end + 1)
        self._diagnoses.publish(diagnosis)

    def _diagnose(
        self, attempt: ours.AttemptState, end: int, actions: list[Message], diagnosis: Message
    ) -> None:
        for action in actions:
            self._assembler.add(topics.EXECUTED_ACTION, action, ours.stamp_of(action))
        episode = self._assembler.episode(attempt.instruction, attempt.start_ns, end)
        verdict = None if attempt.outcome is Outcome.UNKNOWN else attempt.outcome
        analysis: Findings | Analysis = self._monitor.measure(episode, verdict)
        warnings: tuple[str, ...] = ()
        if self._has_vlm and not analysis.failure and analysis.outcome is not Outcome.SUCCESS:
            analysis = self._monitor.analyze(episode, verdict)  # Slow, so only as a last resort.
            warnings = analysis.warnings
        failure = analysis.failure
        slot = make_slot(episode, failure, self._profile.horizon) if failure else None
        diagnosis.outcome, diagnosis.hints = analysis.outcome.value, list(analysis.hints)
        diagnosis.failure = writers.failure(failure)
        diagnosis.slot = [writers.slot(slot, attempt.attempt_id)] if slot else []
        for line in (*self._assembler.notes.lines, *warnings):
            if line not in self._warned:
                self._warned.add(line)
                self._endpoint.warn(line)

    def _on_attempt(self, message: Message) -> None:
        state = ours.read_attempt_state(message)
        if state.end_ns is None:
            self._attempt_id, self._ended, self._newest = state.attempt_id, None, 0
            self._assembler.forget(state.start_ns)
            coming = (it for it in self._actions if ours.stamp_of(it) >= state.start_ns)
            self._actions = deque(coming, _MAX_ACTIONS)
        elif state.attempt_id == self._attempt_id:
            self._ended = state if state.outcome in (Outcome.FAILURE, Outcome.UNKNOWN) else None
            self._heard_at = self._endpoint.clock

    def _on_action(self, message: Message) -> None:
        self._actions.append(message)
        self._heard_at = self._endpoint.clock

    def _on_sensor(self, topic: str, message: Message) -> None:
        if topic != topics.CLOCK:
            self._assembler.add(topic, message, time.time_ns())
        stamp = ours.stamp_of(message)
        self._newest = max(self._newest, stamp)
        if self._ended is None or 0 < stamp <= (self._ended.end_ns or 0):
            self._heard_at = self._endpoint.clock


def main() -> None:
    with process("monitor") as endpoint:
        endpoint.serve(MonitorNode(endpoint, Arguments()).work)


if __name__ == "__main__":
    main()
