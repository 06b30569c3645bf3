"""Sends the retry manager goals, and gets a result for each, even if the manager dies."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path

from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import AttemptResult, RunState

from roboretry.manager.bag_repair import repair_bags
from roboretry.output.bags import next_bag
from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import CANCELLED, Outcome
from roboretry_core.messages.standard import Message
from roboretry_core.ros.config import RosConfig
from roboretry_core.ros.endpoint import Endpoint, kept
from roboretry_core.ros.peers import Peers


class Cancelled(Exception):
    """Leaves a wait."""


class Goals:
    def __init__(self, endpoint: Endpoint, config: RosConfig, out: Path) -> None:
        self._endpoint, self._config, self._out = endpoint, config, out
        self._peers = Peers(endpoint, config, ["manager"])
        self._client = ActionClient(endpoint.node, RunTask, topics.RUN_TASK)
        self.run = RunState()
        """What the manager has said of the last goal."""
        endpoint.node.create_subscription(RunState, topics.RUN, self._on_run, kept(1))

    def send(self, goal: Message, cancelled: Callable[[], bool]) -> Message:
        """If the manager is lost, the result is `error`, with what its bag and feedback hold."""
        finished: list[Message] = []
        self.run, bag = RunState(), next_bag(self._out)
        try:
            return self._result(goal, cancelled, finished)
        except Cancelled:
            return RunTask.Result(outcome=Outcome.UNKNOWN.value, reason=CANCELLED)
        except RoboretryError as error:
            self._peers.doubt()
            result = RunTask.Result(outcome=Outcome.ERROR.value, reason=str(error))
        for lost in repair_bags(self._out, self._endpoint.warn):
            ended = AttemptResult(attempt_id=lost.attempt_id, index=lost.index, reason=lost.reason)
            ended.outcome, ended.slot_count = Outcome.ERROR.value, lost.slot_count
            finished.append(ended)
        result.attempts, result.bag = finished, str(bag) if bag.exists() else ""
        return result

    def _result(
        self, goal: Message, cancelled: Callable[[], bool], finished: list[Message]
    ) -> Message:
        peers, client, config = self._peers, self._client, self._config

        def check() -> None:
            if cancelled():
                raise Cancelled

        peers.wait_ready(check)
        peers.wait(lambda: "" if client.server_is_ready() else topics.RUN_TASK, config.reply_s)
        sent = client.send_goal_async(goal, lambda it: finished.append(it.feedback.attempt))
        peers.wait(lambda: "" if sent.done() else "the manager's answer", config.reply_s)
        if not sent.result().accepted:
            raise RoboretryError("the manager is busy with another goal")
        ended = sent.result().get_result_async()
        peers.wait(lambda: "" if ended.done() or cancelled() else "the result", math.inf)
        if not ended.done():
            sent.result().cancel_goal_async()
            peers.wait(lambda: "" if ended.done() else "the goal's end", config.reply_s)
        return ended.result().result

    def _on_run(self, message: Message) -> None:
        if message.activity != message.ENDED:
            self.run = message
