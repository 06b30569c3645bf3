"""Stands in for the operator of a rehearsal that nobody watches."""

from __future__ import annotations

from roboretry_msgs.msg import SafetyState
from std_srvs.srv import Trigger

from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import Message
from roboretry_core.ros.config import RosConfig
from roboretry_core.ros.endpoint import Endpoint, kept

_AGAIN_S = 0.2


class Unattended:
    """It gives the simulated arms every consent that an attempt needs, and clears no stop."""

    def __init__(self, endpoint: Endpoint, config: RosConfig) -> None:
        self._endpoint, self._limit_s = endpoint, config.silence_s
        answers = {
            SafetyState.ARM: topics.ARM,
            SafetyState.RELEASE: topics.RELEASE_AND_HOME,
            SafetyState.SCENE: topics.CONFIRM_RESET,
        }
        self._answers = {
            awaited: endpoint.node.create_client(Trigger, name) for awaited, name in answers.items()
        }
        self._state, self._since = SafetyState(), 0.0
        self._refusal = "no answer"
        endpoint.node.create_subscription(SafetyState, topics.SAFETY, self._on_state, kept(1))
        self._timer = endpoint.node.create_timer(_AGAIN_S, self._act)

    def leave(self) -> None:
        self._timer.cancel()

    def _on_state(self, state: Message) -> None:
        self._state, self._since = state, self._endpoint.clock

    def _act(self) -> None:
        state = self._state
        if state.state == state.STOPPED and state.attempt_id:
            raise RoboretryError(state.reason)
        if (client := self._answers.get(state.awaiting)) is None:
            return
        if self._endpoint.clock - self._since > self._limit_s:
            raise RoboretryError(f"the arms could not be armed: {self._refusal}")
        if client.service_is_ready():
            client.call_async(Trigger.Request()).add_done_callback(self._on_answer)

    def _on_answer(self, call: Message) -> None:
        self._refusal = call.result().message
