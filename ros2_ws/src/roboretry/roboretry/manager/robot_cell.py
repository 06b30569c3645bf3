"""The retry loop's `Cell` on real arms, where a reset waits for a person and no truth is known."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from std_srvs.srv import Trigger

from roboretry.manager.cell import RosCell
from roboretry.manager.connections import Wiring
from roboretry.manager.opening import changed_share
from roboretry.manager.recorder import Recorder
from roboretry.manager.robot_sensors import RobotSensors
from roboretry_core import topics
from roboretry_core.arrays import Image
from roboretry_core.errors import InputError
from roboretry_core.failure import FailureSlot, Outcome
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, Message
from roboretry_core.ros.verdicts import Answer

_OF_TIME = ("stall", "no_progress", "overdue")
"""Signals that arms which wait for their policy raise by themselves."""
_STARVED = NS // 2
_TAIL = NS // 5
"""Recorded after an attempt's end, so that every sensor has a sample there."""


class RobotCell(RosCell):
    def __init__(
        self,
        wiring: Wiring,
        goal: Message,
        recorder: Recorder,
        cancelled: Callable[[], bool],
        sensors: RobotSensors,
    ) -> None:
        self._sensors = sensors
        super().__init__(wiring, goal, recorder, cancelled)
        self._opening: Image | None = None
        self._checked: Answer | None = None
        """A success that the user's service found while the arms moved."""
        self._check_at: float = 0

    def hear(self, topic: str, message: Message) -> None:
        if topic == topics.ALARM and self._owns(topic, message) and self._excused(message):
            self._wiring.warn(f"{message.signal} does not count: the arms wait for the policy")
            self._recorder.write(topic, message)
        else:
            super().hear(topic, message)

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        if not self._goal.instruction.strip():
            raise InputError("a goal for real arms needs an instruction")
        self._checked = None
        try:
            return super().attempt(index, slots)
        finally:
            self._sensors.opening, self._sensors.until = None, 0

    def _reset(self) -> None:
        """No arm moves before every sensor is heard. A person may then take any time."""
        sensors, limit_s = self._sensors, self._config.silence_s
        self._wait_for(partial(sensors.silent, sensors.now), limit_s)
        sensors.opening = self._opening
        self._pass_on_consent()
        self._call_reset(math.inf)
        sensors.opening, start = None, self.state.start_ns
        sensors.record(self._recorder, start)
        self._check_at = start
        self._wait(lambda: sensors.view(start) is not None, sensors.main_topic, limit_s)
        view = sensors.view()
        assert view is not None
        if self._opening is None:
            self._opening = view
        elif (share := changed_share(self._opening, view)) > sensors.config.scene.changed_share:
            self._wiring.warn(f"this is a different scene: {share:.1%} of the main view changed")
            self.state = replace(self.state, scene_changed=True)

    def _pass_on_consent(self) -> None:
        """The question about the advice says that the arms move once it is answered."""
        waited_s, client = time.monotonic() - self._wiring.operator.answered_s, self._wiring.expect
        if waited_s < self._sensors.safety.still_s and client.service_is_ready():
            call = client.call_async(Trigger.Request())
            self._wait(call.done, f"the service {topics.EXPECT_RESET}")

    def _excused(self, alarm: Message) -> bool:
        acted = self._latest.get(topics.EXECUTED_ACTION)
        until = self.state.start_ns
        if acted:
            until = stamp_of(acted) + round(NS / self._sensors.profile.rate_hz)
        return alarm.signal in _OF_TIME and stamp_of(alarm) - until > _STARVED

    def _decided(self) -> Answer | None:
        return super()._decided() or self._checked

    def _steer(self) -> None:
        self._now = max(self._now, self._sensors.now)
        every_s, judge = self._sensors.config.check_every_s, self._wiring.judge
        polls = self._wiring.verdict_source == "service" and not self._wiring.retry.full_length
        if polls and every_s and judge and self._hold is None:
            if self._now >= self._check_at:
                self._check_at = math.inf
                judge.ask()
            if answer := judge.poll():
                self._check_at = self._now + every_s * NS
                self._checked = answer if answer.outcome is Outcome.SUCCESS else None
        super()._steer()

    def _judge(self, verdict: Message) -> Answer:
        """The bridge itself decides only that a target was out of reach."""
        self._sensors.until = stamp_of(verdict) + _TAIL
        if verdict.outcome == verdict.FAILURE and not self._decided():
            return Answer(Outcome.FAILURE, verdict.reason)
        return super()._judge(verdict)

    def _late(self, end: int) -> str:
        return self._sensors.silent(end)

    def _end(self, outcome: Outcome, reason: str) -> Outcome:
        if self._now and self._sensors.until:
            self._now = max(self._now, self._sensors.now)
        return super()._end(outcome, reason)

    def _send(self, topic: str, message: Message) -> None:
        """A run that ends before its first reset does leaves no bag."""
        if self._now:
            super()._send(topic, message)
        else:
            self._wiring.publishers[topic].publish(message)
