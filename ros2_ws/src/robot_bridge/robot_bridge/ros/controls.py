"""The bridge's side of the operator's controls, and the service that may restore the scene."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from roboretry_msgs.msg import BridgeState, SafetyState
from std_srvs.srv import Trigger

from roboretry_core import topics
from roboretry_core.messages.standard import Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Endpoint, kept
from roboretry_core.text import BRIEF, one_line
from robot_bridge.config import SceneConfig
from robot_bridge.cycle import Cycle, Phase
from robot_bridge.gate import Gate, Refused, State


class OperatorControls:
    """A dry run calls no scene service, which might itself move something."""

    def __init__(
        self, endpoint: Endpoint, config: SceneConfig, gate: Gate, cycle: Cycle, notice: str
    ) -> None:
        self._notice = notice
        self._endpoint, self._config, self._gate, self._cycle = endpoint, config, gate, cycle
        node = endpoint.node
        self._states = node.create_publisher(SafetyState, topics.SAFETY, kept(1))
        self._doings = node.create_publisher(BridgeState, topics.BRIDGE, kept(1))
        self._shown: dict[str, object] = {}
        self._shown_beside: dict[str, object] = {}
        self.stopped_attempt = ""
        self._restorer: Any = None
        if config.service and not gate.dry_run:
            self._restorer = node.create_client(Trigger, config.service)
        self._call: Any = None
        self._deadline: float | None = None
        acts: dict[str, Callable[[], None]] = {
            topics.ARM: cycle.arm,
            topics.DISARM: cycle.disarm,
            topics.RELEASE: partial(cycle.release, then_home=False),
            topics.RELEASE_AND_HOME: partial(cycle.release, then_home=True),
            topics.STOP: partial(gate.stop, "stopped by the operator"),
            topics.CLEAR_STOP: gate.clear,
            topics.EXPECT_RESET: cycle.expect,
            topics.CONFIRM_RESET: self._confirm,
        }
        for name, act in acts.items():
            node.create_service(Trigger, name, partial(self._on_call, act))

    def work(self, *, last: bool = False) -> None:
        if self._restorer and not last:
            self._restore()
        gate, cycle = self._gate, self._cycle
        awaiting = SafetyState.NOTHING
        if cycle.phase is Phase.UNARMED and gate.state is State.DISARMED:
            awaiting = SafetyState.ARM
        elif cycle.loaded and gate.state is State.ARMED:
            awaiting = SafetyState.RELEASE
        elif cycle.phase is Phase.SCENE and not self._restorer:
            awaiting = SafetyState.SCENE
        fields = {
            "attempt_id": "" if cycle.phase is Phase.IDLE else cycle.attempt_id,
            "state": int(gate.state),
            "reason": self._notice if awaiting == SafetyState.ARM else gate.reason,
            "dry_run": gate.dry_run,
            "awaiting": awaiting,
        }
        beside = {
            "activity": BridgeState.OFF if last else self._activity(),
            "loaded": list(cycle.loaded),
            "stopped_attempt": self.stopped_attempt,
        }
        if (fields, beside) != (self._shown, self._shown_beside):
            safety = SafetyState(header=writers.header(gate.joints.clock), **fields)
            if fields != self._shown:
                self._states.publish(safety)
            self._doings.publish(BridgeState(sender=self._endpoint.life, safety=safety, **beside))
            self._shown, self._shown_beside = fields, beside

    def _activity(self) -> str:
        cycle = self._cycle
        if cycle.at_home:
            return str(BridgeState.AT_HOME)
        if cycle.loaded or cycle.phase is Phase.UNARMED:
            return str(BridgeState.WAITING)
        named = {Phase.IDLE: BridgeState.IDLE, Phase.HOMING: BridgeState.HOMING}
        return str(named.get(cycle.phase, BridgeState.RUNNING))

    def _on_call(self, act: Callable[[], None], _: Message, response: Message) -> Message:
        try:
            act()
        except Refused as refusal:
            response.message = str(refusal)
        else:
            response.success = True
            self._cycle.step()
        return response

    def _confirm(self) -> None:
        if self._restorer:
            raise Refused(f"the service {self._config.service} restores the scene")
        self._cycle.confirm()

    def _restore(self) -> None:
        """One call for each time that the arms come home. A late answer confirms nothing."""
        cycle, config, now = self._cycle, self._config, self._endpoint.clock
        if cycle.phase is not Phase.SCENE or not self._gate.watch():
            if self._call is not None and not self._call.done():
                self._restorer.remove_pending_request(self._call)
            self._call = self._deadline = None
        elif self._deadline is None:
            self._deadline = now + config.service_s
        elif self._call is not None and self._call.done():
            if (reply := self._call.result()).success:
                cycle.confirm()
            else:
                said = one_line(reply.message, BRIEF) or "it gave no reason"
                cycle.abandon(f"the service {config.service} did not restore the scene: {said}")
        elif now > self._deadline:
            cycle.abandon(f"no answer from the service {config.service} in {config.service_s:g} s")
        elif self._call is None and self._restorer.service_is_ready():
            self._call = self._restorer.call_async(Trigger.Request())
