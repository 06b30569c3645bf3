"""What a goal needs on real arms alone, where a person restores the scene and no truth is known."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial

from std_srvs.srv import Trigger

from kite_monitor.alarms.signals.stall import Stall
from roboretry.manager.connections import Wiring
from roboretry.manager.opening import changed_share
from roboretry.manager.recorder import Recorder
from roboretry.manager.robot_sensors import RobotSensors
from roboretry_core import topics
from roboretry_core.arrays import Image
from roboretry_core.failure import Outcome
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, Message
from roboretry_core.ros.verdicts import Answer

_STARVED = NS // 2
_TAIL = NS // 5
"""Recorded after an attempt's end, so that every sensor has a sample there."""
_NEWS_S = 2.0
_EXPOSURE = NS // 10
"""A frame that is stamped this soon after the scene was restored may have been taken before."""
_SECOND_LOOK = NS
"""For how long later frames are looked at, before a scene is called different."""


Wait = Callable[[Callable[[], str], float], None]
"""Spins until its function names nothing as missing, for so many seconds at most."""


class RealArms:
    """For one goal. Times are nanoseconds on the sensors' clock."""

    def __init__(self, wiring: Wiring, sensors: RobotSensors, wait: Wait) -> None:
        self._wiring, self.sensors, self._wait = wiring, sensors, wait
        self._opening: Image | None = None
        self.checked: Answer | None = None
        """A success that the user's service found while the arms moved."""
        self._check_at: float = 0

    def prepare(self) -> None:
        """Before a reset. No arm moves until every sensor is heard."""
        sensors, wiring = self.sensors, self._wiring
        self.checked, self._check_at = None, 0
        self._wait(partial(sensors.silent, sensors.now), wiring.config.silence_s)
        sensors.opening = self._opening
        # The question about the advice says that the arms move once it is answered.
        waited_s = time.monotonic() - wiring.operator.answered_s
        if waited_s < sensors.safety.still_s and wiring.expect.service_is_ready():
            call = wiring.expect.call_async(Trigger.Request())
            self._wait(partial(_unanswered, call, topics.EXPECT_RESET), wiring.config.reply_s)

    def open(self, recorder: Recorder, restored: int) -> tuple[int, bool]:
        """When the attempt starts, and whether its scene differs from the first attempt's.

        It starts with a frame that shows the scene as it was left, and not a moment before.
        """
        sensors = self.sensors
        sensors.opening = None
        sensors.record(recorder, restored)
        stamp, view = self._look(restored + _EXPOSURE)
        if self._opening is None:
            self._opening = view
        while (share := changed_share(self._opening, view)) > sensors.config.scene.changed_share:
            if stamp > restored + _SECOND_LOOK:
                self._wiring.warn(f"this is a different scene: {share:.1%} of the view changed")
                break
            stamp, view = self._look(stamp + 1)
        return min(stamp, sensors.now), share > sensors.config.scene.changed_share

    def excuses(self, alarm: Message, start: int, last_action: Message | None) -> bool:
        """Whether it only says that the arms wait for the policy."""
        period = round(NS / self.sensors.profile.rate_hz)
        until = stamp_of(last_action) + period if last_action else start
        return alarm.signal == Stall.name and stamp_of(alarm) - until > _STARVED

    def check(self) -> None:
        """Now and then, ask the user's service whether the running attempt has succeeded."""
        wiring, now, every_s = self._wiring, self.sensors.now, self.sensors.config.check_every_s
        polls = wiring.verdict_source == "service" and not wiring.retry.full_length
        if polls and every_s and (judge := wiring.judge):
            if now >= self._check_at:
                self._check_at = math.inf
                judge.ask()
            if answer := judge.poll():
                self._check_at = now + every_s * NS
                self.checked = answer if answer.outcome is Outcome.SUCCESS else None

    def record_until(self, end: int) -> None:
        self.sensors.until = end + _TAIL

    def close(self) -> None:
        """After each attempt."""
        self.sensors.opening, self.sensors.until = None, 0

    def was_stopped(self, attempt_id: str) -> bool:
        """Whether a stop caused its error. The bridge says so just after its verdict."""
        deadline = time.monotonic() + _NEWS_S
        while self.sensors.stopped_attempt != attempt_id and time.monotonic() < deadline:
            self._wiring.spin()
        return self.sensors.stopped_attempt == attempt_id

    def disarm(self) -> None:
        """A bridge that is gone holds the arms anyway, so no answer is awaited."""
        if self._wiring.disarm.service_is_ready():
            self._wiring.disarm.call_async(Trigger.Request())

    def _look(self, since: int) -> tuple[int, Image]:
        self._wait(partial(self._unseen, since), self._wiring.config.silence_s)
        seen = self.sensors.view(since)
        assert seen is not None
        return seen

    def _unseen(self, since: int) -> str:
        return "" if self.sensors.view(since) else self.sensors.main_topic


def _unanswered(call: Message, service: str) -> str:
    return "" if call.done() else f"the service {service}"
