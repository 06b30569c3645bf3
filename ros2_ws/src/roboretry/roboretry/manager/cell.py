"""The retry loop's `Cell`, played by the other three nodes, on a simulator or on real arms."""

from __future__ import annotations

import contextlib
import itertools
import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from roboretry_msgs.msg import Clearance, RunState, Slots
from roboretry_msgs.srv import Reset

from roboretry.console.advice import Account
from roboretry.manager.connections import HEARD, Wiring
from roboretry.manager.consent import answer_proposal
from roboretry.manager.goals import Cancelled
from roboretry.manager.inbox import SCORED, Inbox
from roboretry.manager.judging import judge_attempt
from roboretry.manager.questions import advice_message
from roboretry.manager.real_arms import RealArms
from roboretry.manager.recorder import Recorder
from roboretry.manager.robot_sensors import RobotSensors
from roboretry.retry.loop import Attempt
from roboretry_core import topics
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import CANCELLED, Failure, FailureSlot, Outcome, stopped_by
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS, Message, nanoseconds
from roboretry_core.ros import writers
from roboretry_core.ros.verdicts import Answer


class RosCell:
    """One goal. Feed it with `hear`. It spins the node when it waits, and records as it goes."""

    def __init__(
        self,
        wiring: Wiring,
        goal: Message,
        recorder: Recorder,
        sensors: RobotSensors | None,
        *,
        cancelled: Callable[[], bool],
        on_stopped: Callable[[], None],
    ) -> None:
        """`sensors` are those of real arms. `on_stopped` tells of an attempt that runs again."""
        self._wiring, self._config, self._goal = wiring, wiring.config, goal
        self._recorder, self._cancelled = recorder, cancelled
        self._on_stopped = on_stopped
        self.arms = RealArms(wiring, sensors, self._wait_for) if sensors else None
        self.budget: int = goal.budget or wiring.retry.budget
        self._run_id, self._serials = uuid.uuid4().hex, itertools.count()
        self._sources: dict[FailureSlot, str] = {}
        self._inbox = Inbox("", wiring.lockstep)
        self._stamps: dict[str, int] = {}
        self._now = 0
        self._restored = False
        """Whether the attempt got through its reset. On real arms, no other is recorded."""
        self._cleared = 0
        """The last instant that the bridge was let past."""
        self._hold: str | None = None
        """Why the bridge was told to hold."""
        self.state = self._fresh_state("", 0, 0)

    def hear(self, topic: str, message: Message) -> None:
        """Take a sensor's message, scores or one of `HEARD`. Any of another attempt is dropped."""
        if topic in HEARD or topic in SCORED:
            if not self._inbox.owns(topic, message):
                return
            if topic == topics.ALARM and self._excused(message):
                self._wiring.warn(f"{message.signal} does not count: the arms wait for the policy")
            else:
                self._inbox.latest[topic] = message
            if topic == topics.ASSIST and message.event == message.ORDINARY and self.arms:
                self._wiring.warn(message.words)
            self._inbox.count(topic)
        else:
            if not self._now or (stamp := ours.stamp_of(message)) < self.state.start_ns:
                return
            self._stamps[topic], self._now = stamp, max(self._now, stamp)
        self._recorder.write(topic, message)

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        """One that a stop cuts short is an error. It runs again if a person can clear the stop."""
        if self.arms and not self._goal.instruction.strip():
            raise InputError("a goal for real arms needs an instruction")
        while True:
            try:
                return self._attempt_once(index, slots)
            except RoboretryError:
                again = self._wiring.attended and not (self._recorder.fault or self._cancelled())
                stopped = again and self.arms and self.arms.was_stopped(self.state.attempt_id)
                self._wiring.peers.doubt()  # A node's death may be the cause.
                if not stopped:
                    raise
            self._on_stopped()

    def finish(self, outcome: str, reason: str) -> None:
        """The goal has ended so."""
        if self.arms:
            self.arms.disarm()
        self._announce(RunState.ENDED, outcome=outcome, reason=reason)

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        self._announce(RunState.DIAGNOSING)
        try:
            diagnosis = self._await_diagnosis()
        except Cancelled:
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
        with contextlib.suppress(Cancelled, RoboretryError):  # The next attempt meets it again.
            self._wait(operator.answered, "the operator's advice", math.inf)
        operator.withdraw()
        if (account := operator.account) is not asked and account.slot:
            self._sources[account.slot] = self.state.attempt_id
            self._send(topics.ADVICE, advice_message(self.state, account))
        return account.slot

    def _attempt_once(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        self.state = self._fresh_state(f"{self._run_id}-{next(self._serials)}", index, len(slots))
        self._inbox = Inbox(self.state.attempt_id, self._wiring.lockstep)
        self._hold, self._restored = None, False
        try:
            self._announce(RunState.STARTING)
            self._wiring.peers.wait_ready(self._check)
            self._start(slots)
            return self._await_verdict()
        except Cancelled:
            return self._end(Outcome.UNKNOWN, CANCELLED)
        except InputError:
            raise
        except RoboretryError as error:
            self._end(Outcome.ERROR, str(error))
            raise
        finally:
            if self.arms:
                self.arms.close()
                if self.state.outcome is not Outcome.FAILURE or index + 1 >= self.budget:
                    self.arms.disarm()

    def _announce(self, activity: str, **ending: str) -> None:
        state = self.state
        self._wiring.announce(
            run_id=state.run_id,
            instruction=state.instruction,
            activity=activity,
            attempt_id=state.attempt_id,
            index=state.index,
            budget=self.budget,
            **ending,
        )

    def _excused(self, alarm: Message) -> bool:
        acted = self._inbox.latest.get(topics.EXECUTED_ACTION)
        return self.arms is not None and self.arms.excuses(alarm, self.state.start_ns, acted)

    def _await_diagnosis(self) -> Message:
        limit_s = self._wiring.diagnosis_s
        self._wait(
            lambda: topics.DIAGNOSIS in self._inbox.latest, "the monitor's diagnosis", limit_s
        )
        diagnosis = self._inbox.latest[topics.DIAGNOSIS]
        if diagnosis.outcome == Outcome.ERROR.value:
            raise RoboretryError(diagnosis.reason)
        return diagnosis

    def _fresh_state(self, attempt_id: str, index: int, slot_count: int) -> ours.AttemptState:
        return ours.AttemptState(
            attempt_id=attempt_id,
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
        self._announce(RunState.RUNNING)

    def _reset(self) -> None:
        if self.arms:
            self.arms.prepare()
            self._call_reset(math.inf)  # A person may take any time.
            self._now, changed = self.arms.open(self._recorder, self._now)
            self.state = replace(self.state, start_ns=self._now, scene_changed=changed)
        else:
            self._call_reset(self._config.reply_s)
            for early in self._wiring.ticks.begin(self.state.start_ns):
                self.hear(*early)

    def _call_reset(self, limit_s: float) -> None:
        state, client = self.state, self._wiring.reset
        self._announce(RunState.RESETTING)
        self._wait(client.service_is_ready, f"the service {topics.RESET}")
        call = client.call_async(
            Reset.Request(attempt_id=state.attempt_id, task=state.task, seed=state.seed)
        )
        self._wait(call.done, "the bridge's reset", limit_s)
        reply = call.result()
        if reply.code != reply.OK:
            raise (InputError if reply.code == reply.BAD_REQUEST else RoboretryError)(reply.reason)
        self._now, self._restored = nanoseconds(reply.start), True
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
            return self._inbox.has_verdict() or self._inbox.counts.total() > seen or unheeded

        while not self._inbox.has_verdict():
            self._steer()
            self._wait(partial(moved_on, self._inbox.counts.total()), self._inbox.awaited())
        verdict = self._inbox.latest[topics.VERDICT]
        if verdict.outcome not in (verdict.SUCCESS, verdict.FAILURE, verdict.UNKNOWN):
            raise RoboretryError(verdict.reason or f"the verdict was {verdict.outcome!r}")
        unrecorded = partial(self._unrecorded, verdict)
        if self._wiring.lockstep:  # Nothing moves, so the outcome can wait for its whole record.
            self._wiring.peers.wait(unrecorded, self._config.silence_s)
        self.state = replace(self.state, end_ns=ours.stamp_of(verdict), steps=verdict.steps)
        self._announce(RunState.JUDGING)
        if self.arms:
            self.arms.record_until(ours.stamp_of(verdict))
        answer = self._decided() or judge_attempt(
            self._wiring, verdict, self._hold, self._wait, real=self.arms is not None
        )
        outcome = self._end(*answer)
        self._wiring.peers.wait(unrecorded, self._config.silence_s)
        if outcome is Outcome.UNKNOWN and self._wiring.verdict_source in ("vlm", "task"):
            diagnosis = self._await_diagnosis()
            outcome = self._end(Outcome(diagnosis.outcome), diagnosis.reason or "by the task model")
        with contextlib.suppress(Cancelled):  # Too late to change the verdict.
            self._check()
        return outcome

    def _unrecorded(self, verdict: Message) -> str:
        """The topics that have yet to reach the attempt's end."""
        wiring, end = self._wiring, ours.stamp_of(verdict)
        if wiring.lockstep:
            self._check_clock()
            late = [it for it in wiring.sensors if wiring.ticks.counts[it] <= verdict.steps]
            late += [topics.SCORES] * (self._inbox.watched() < end)
        else:
            late = [self._late(end)]
        late += [topics.EXECUTED_ACTION] * (
            self._inbox.counts[topics.EXECUTED_ACTION] < verdict.steps
        )
        return ", ".join(filter(None, late))

    def _check_clock(self) -> None:
        if self._wiring.ticks.jump:
            raise RoboretryError(self._wiring.ticks.jump)

    def _late(self, end: int) -> str:
        """The sensors that have not been heard up to this stamp."""
        if self.arms:
            return self.arms.sensors.silent(end)
        return ", ".join(it for it in self._wiring.sensors if self._stamps.get(it, 0) < end)

    def _decided(self) -> Answer | None:
        """A verdict that came while the attempt ran."""
        task = self._inbox.latest.get(topics.TASK)
        if task and not self._wiring.retry.full_length and task.status[0].message == "done":
            return Answer(Outcome.SUCCESS, "by the task model")
        return self._wiring.operator.marked or (self.arms.checked if self.arms else None)

    def _steer(self) -> None:
        """Hold on a verdict or an alarm that counts. Otherwise let a lockstep bridge step."""
        if self._hold is not None:
            return
        answer_proposal(self._wiring, self._inbox, self._wait, real=self.arms is not None)
        plan = self._inbox.latest.get(topics.ASSIST)
        assisted = plan is not None and plan.event != plan.ORDINARY  # No alarm is calibrated then.
        if self.arms:
            self._now = max(self._now, self.arms.sensors.now)
            self.arms.check()
        alarm, watched = self._inbox.latest.get(topics.ALARM), self._inbox.watched()
        word = Clearance(attempt_id=self.state.attempt_id)
        if decided := self._decided():
            self._hold = f"marked {decided.outcome.value} {decided.reason}"
            now = max(watched, self._cleared) if self._wiring.lockstep else self._now
            word.header, word.hold, word.reason = writers.header(now), True, self._hold
            self._send(topics.CLEARANCE, word)
        elif alarm and self._wiring.retry.stops_for(
            alarm.calibrated and self._wiring.calibration_fits and not assisted
        ):
            time_s = (ours.stamp_of(alarm) - self.state.start_ns) / NS
            self._hold = stopped_by(alarm.signal, time_s)
            word.header, word.hold, word.reason = alarm.header, True, self._hold
            self._send(topics.CLEARANCE, word)
        elif self._wiring.lockstep and watched > self._cleared:
            word.header, self._cleared = writers.header(watched), watched
            self._wiring.publishers[topics.CLEARANCE].publish(word)

    def _end(self, outcome: Outcome, reason: str) -> Outcome:
        """Tell every node, which holds the arms. A later call corrects any outcome but an error."""
        if self.state.outcome is Outcome.ERROR:
            return Outcome.ERROR
        self._wiring.operator.withdraw()
        if self._recorder.fault:
            outcome, reason = Outcome.ERROR, self._recorder.fault
        if self.arms and self._now and self.arms.sensors.until:
            self._now = max(self._now, self.arms.sensors.now)
        if self.state.end_ns is None:
            end, steps = (
                max(self._now, self.state.start_ns),
                self._inbox.counts[topics.EXECUTED_ACTION],
            )
            self.state = replace(self.state, end_ns=end, steps=steps)
        self.state = replace(self.state, outcome=outcome, reason=reason)
        self._send(topics.ATTEMPT, writers.attempt_state(self.state))
        return outcome

    def _send(self, topic: str, message: Message) -> None:
        """In lockstep no hold is urgent, so nothing is told that a crash could unsay."""
        if self._wiring.lockstep:
            self._recorder.write(topic, message)
        self._wiring.publishers[topic].publish(message)
        if not self._wiring.lockstep and (self._restored or not self.arms):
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
            raise Cancelled
