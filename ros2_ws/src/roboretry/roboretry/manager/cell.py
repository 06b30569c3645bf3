"""The retry loop's `Cell`, played by the other three nodes."""

from __future__ import annotations

import contextlib
import math
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from diagnostic_msgs.msg import DiagnosticStatus
from roboretry_msgs.msg import Clearance, Slots
from roboretry_msgs.srv import Reset

from roboretry.console.advice import Account
from roboretry.manager.connections import HEARD, Wiring
from roboretry.manager.questions import advice_message
from roboretry.manager.recorder import Recorder
from roboretry.retry.loop import Attempt
from roboretry_core import topics
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS, Message, nanoseconds
from roboretry_core.ros import writers
from roboretry_core.ros.verdicts import Answer, Judge

CANCELLED = "cancelled"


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
        self._cleared = 0
        """The last instant that the bridge was let past."""
        self._hold: str | None = None
        """Why the bridge was told to hold."""
        self.state = self._fresh_state(0, 0)

    def hear(self, topic: str, message: Message) -> None:
        """Take a sensor's message, scores or one of `HEARD`. Any of another attempt is dropped."""
        if topic in HEARD or topic == topics.SCORES:
            if not self._owns(topic, message):
                return
            self._latest[topic] = message
            # In real time, scores go on while the attempt is stuck, so they are no progress.
            self._counts[topic] += topic != topics.SCORES or self._wiring.lockstep
        else:
            if not self._now or (stamp := ours.stamp_of(message)) < self.state.start_ns:
                return
            self._stamps[topic], self._now = stamp, max(self._now, stamp)
        self._recorder.write(topic, message)

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        self.state = self._fresh_state(index, len(slots))
        self._latest.clear()
        self._counts.clear()
        self._hold = None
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
            diagnosis = self._await_diagnosis()
        except _Cancelled:
            return None, None
        except RoboretryError as error:
            self._end(Outcome.ERROR, str(error))
            raise
        slot = ours.read_slot(diagnosis.slot[0]) if diagnosis.slot else None
        if slot:
            self._sources[slot] = self.state.attempt_id
        return ours.read_failure(diagnosis.failure), slot

    def review(self, failed: Attempt) -> FailureSlot | None:
        """The slot for the next attempt, which the operator may reword. The arms hold meanwhile."""
        operator, asked = self._wiring.operator, Account(failed.failure, failed.slot)
        if not operator.edits_advice:
            return failed.slot
        operator.ask_advice(asked)
        with contextlib.suppress(_Cancelled, RoboretryError):  # The next attempt meets it again.
            self._wait(operator.advised, "the operator's advice", math.inf)
        operator.withdraw()
        if (account := operator.account) is not asked and account.slot:
            self._sources[account.slot] = self.state.attempt_id
            self._send(topics.ADVICE, advice_message(self.state, account))
        return account.slot

    def _owns(self, topic: str, message: Message) -> bool:
        if topic == topics.SCORES:
            return all(it.hardware_id == self.state.attempt_id for it in message.status)
        return bool(message.attempt_id == self.state.attempt_id)

    def _await_diagnosis(self) -> Message:
        limit_s = self._wiring.diagnosis_s
        self._wait(lambda: topics.DIAGNOSIS in self._latest, "the monitor's diagnosis", limit_s)
        diagnosis = self._latest[topics.DIAGNOSIS]
        if diagnosis.outcome == Outcome.ERROR.value:
            raise RoboretryError(diagnosis.reason)
        return diagnosis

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
        self._reset()
        state = self.state
        context = Slots(header=writers.header(state.start_ns), attempt_id=state.attempt_id)
        context.slots = [writers.slot(slot, self._sources[slot]) for slot in slots]
        self._send(topics.SLOTS, context)
        self._check()  # No arm moves in an attempt that cannot be recorded.
        self._send(topics.ATTEMPT, writers.attempt_state(state))
        self._wiring.operator.begin(state)

    def _reset(self) -> None:
        self._call_reset(self._config.reply_s)
        for early in self._wiring.ticks.begin(self.state.start_ns):
            self.hear(*early)

    def _call_reset(self, limit_s: float) -> None:
        state, client = self.state, self._wiring.reset
        self._wait(client.service_is_ready, f"the service {topics.RESET}")
        call = client.call_async(
            Reset.Request(attempt_id=state.attempt_id, task=state.task, seed=state.seed)
        )
        self._wait(call.done, "the bridge's reset", limit_s)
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

    def _await_verdict(self) -> Outcome:
        def moved_on(seen: int) -> bool:
            self._check_clock()
            unheeded = self._hold is None and self._decided() is not None
            return topics.VERDICT in self._latest or self._counts.total() > seen or unheeded

        while topics.VERDICT not in self._latest:
            self._steer()
            self._wait(partial(moved_on, self._counts.total()), self._awaited())
        verdict = self._latest[topics.VERDICT]
        if verdict.outcome not in (verdict.SUCCESS, verdict.FAILURE, verdict.UNKNOWN):
            raise RoboretryError(verdict.reason or f"the verdict was {verdict.outcome!r}")
        unrecorded = partial(self._unrecorded, verdict)
        if self._wiring.lockstep:  # Nothing moves, so the outcome can wait for its whole record.
            self._wiring.peers.wait(unrecorded, self._config.silence_s)
        self.state = replace(self.state, end_ns=ours.stamp_of(verdict), steps=verdict.steps)
        outcome = self._end(*self._judge(verdict))
        self._wiring.peers.wait(unrecorded, self._config.silence_s)
        if outcome is Outcome.UNKNOWN and self._wiring.verdict_source == "vlm":
            diagnosis = self._await_diagnosis()
            outcome = self._end(Outcome(diagnosis.outcome), diagnosis.reason)
        with contextlib.suppress(_Cancelled):  # Too late to change the verdict.
            self._check()
        return outcome

    def _unrecorded(self, verdict: Message) -> str:
        """The topics that have yet to reach the attempt's end."""
        wiring, end = self._wiring, ours.stamp_of(verdict)
        if wiring.lockstep:
            self._check_clock()
            late = [it for it in wiring.sensors if wiring.ticks.counts[it] <= verdict.steps]
            late += [topics.SCORES] * (self._watched() < end)
        else:
            late = [self._late(end)]
        late += [topics.EXECUTED_ACTION] * (self._counts[topics.EXECUTED_ACTION] < verdict.steps)
        return ", ".join(filter(None, late))

    def _check_clock(self) -> None:
        if self._wiring.ticks.jump:
            raise RoboretryError(self._wiring.ticks.jump)

    def _late(self, end: int) -> str:
        """The sensors that have not been heard up to this stamp."""
        return ", ".join(it for it in self._wiring.sensors if self._stamps.get(it, 0) < end)

    def _decided(self) -> Answer | None:
        """A verdict that came while the attempt ran."""
        return self._wiring.operator.marked

    def _steer(self) -> None:
        """Hold on a verdict or an alarm that counts. Otherwise let a lockstep bridge step."""
        if self._hold is not None:
            return
        alarm, watched = self._latest.get(topics.ALARM), self._watched()
        word = Clearance(attempt_id=self.state.attempt_id)
        if decided := self._decided():
            self._hold = f"marked {decided.outcome.value} {decided.reason}"
            now = max(watched, self._cleared) if self._wiring.lockstep else self._now
            word.header, word.hold, word.reason = writers.header(now), True, self._hold
            self._send(topics.CLEARANCE, word)
        elif alarm and self._wiring.retry.stops_for(
            alarm.calibrated and self._wiring.calibration_fits
        ):
            time_s = (ours.stamp_of(alarm) - self.state.start_ns) / NS
            self._hold = f"stopped at {time_s:.1f} s by the alarm {alarm.signal}"
            word.header, word.hold, word.reason = alarm.header, True, self._hold
            self._send(topics.CLEARANCE, word)
        elif self._wiring.lockstep and watched > self._cleared:
            word.header, self._cleared = writers.header(watched), watched
            self._wiring.publishers[topics.CLEARANCE].publish(word)

    def _watched(self) -> int:
        """The last instant that the monitor has scored, once any alarm of it is here too."""
        if (scores := self._latest.get(topics.SCORES)) is None:
            return 0
        fired = {it.name for it in scores.status if it.level == DiagnosticStatus.ERROR}
        alarm = self._latest.get(topics.ALARM)
        return 0 if fired and not (alarm and alarm.signal in fired) else ours.stamp_of(scores)

    def _awaited(self) -> str:
        if self._counts[topics.CHUNK_REQUEST] > self._counts[topics.ACTION_CHUNK]:
            return "the policy's next chunk"
        if (
            self._wiring.lockstep
            and self._counts[topics.SCORES] <= self._counts[topics.EXECUTED_ACTION]
        ):
            return "the monitor's scores"
        return "the bridge's next step"

    def _judge(self, verdict: Message) -> Answer:
        """The outcome, from whoever is to give it. The arms hold meanwhile."""
        source, judge = self._wiring.verdict_source, self._wiring.judge
        if decided := self._decided():
            return decided
        if source == "simulator":
            return Answer(Outcome(verdict.outcome), verdict.reason)
        if verdict.reason == self._hold:
            return Answer(Outcome.FAILURE, verdict.reason)
        if judge is None:
            return Answer(Outcome.UNKNOWN, "" if source == "vlm" else "verdict.source is none")
        return self._ask(judge)

    def _ask(self, judge: Judge) -> Answer:
        answers: list[Answer] = []

        def answered() -> bool:
            answers.extend(filter(None, [judge.poll()]))
            return bool(answers)

        judge.ask()
        try:
            self._wait(answered, judge.name, math.inf)  # It keeps a deadline of its own.
        finally:
            judge.drop()
        return answers[0]

    def _end(self, outcome: Outcome, reason: str) -> Outcome:
        """Tell every node, which holds the arms. A later call corrects any outcome but an error."""
        if self.state.outcome is Outcome.ERROR:
            return Outcome.ERROR
        self._wiring.operator.withdraw()
        if self._recorder.fault:
            outcome, reason = Outcome.ERROR, self._recorder.fault
        if self.state.end_ns is None:
            end, steps = max(self._now, self.state.start_ns), self._counts[topics.EXECUTED_ACTION]
            self.state = replace(self.state, end_ns=end, steps=steps)
        self.state = replace(self.state, outcome=outcome, reason=reason)
        self._send(topics.ATTEMPT, writers.attempt_state(self.state))
        return outcome

    def _send(self, topic: str, message: Message) -> None:
        """In lockstep no hold is urgent, so nothing is told that a crash could unsay."""
        if self._wiring.lockstep:
            self._recorder.write(topic, message)
        self._wiring.publishers[topic].publish(message)
        if not self._wiring.lockstep:
            self._recorder.write(topic, message)

    def _wait(self, done: Callable[[], bool], awaited: str, limit_s: float | None = None) -> None:
        self._wait_for(lambda: "" if done() else awaited, limit_s or self._config.reply_s)

    def _wait_for(self, missing: Callable[[], str], limit_s: float) -> None:
        def checked() -> str:
            self._check()
            return missing()

        self._wiring.peers.wait(checked, limit_s)

    def _check(self) -> None:
        if self._recorder.fault:
            raise RoboretryError(self._recorder.fault)
        if self._cancelled():
            raise _Cancelled
