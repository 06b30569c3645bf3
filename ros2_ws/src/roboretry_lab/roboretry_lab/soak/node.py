"""The soak's place in the graph: it sends goals and listens, as a user's program would."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from std_msgs.msg import String

from roboretry.launching.graphs import isolated
from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import Message
from roboretry_core.ros.config import LAUNCHER
from roboretry_core.ros.endpoint import STATUS_PREFIX, Endpoint, kept
from roboretry_lab.soak.faults import NODES

_BEATS = 3
"""From a node that is back, by which time its peers have heard it too."""


class Hung(RoboretryError):
    """What had to come did not."""


class Client:
    """It takes this process into the domain."""

    def __init__(self, domain: int, limit_s: float) -> None:
        os.environ.update(isolated(domain))
        del os.environ[LAUNCHER]
        self._endpoint, self._limit_s = Endpoint("soak"), limit_s
        self.announced: dict[str, str] = {}
        """Each attempt's last outcome on the wire. It is empty until the attempt ends."""
        self.steps: Counter[str] = Counter()
        """Of the last goal's attempts."""
        self.explanations: list[str] = []
        self.lives: dict[str, str] = {}
        """Changes for a node once it is ready after a restart."""
        self._beats: Counter[str] = Counter()
        self._earlier: set[str] = set()
        self._reading: Any = None
        node = self._endpoint.node
        self._action = ActionClient(node, RunTask, topics.RUN_TASK)
        self._endpoint.subscribe(topics.ATTEMPT, self._on_attempt)
        self._endpoint.subscribe(topics.EXECUTED_ACTION, self._on_action)
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_beat, kept())

    def close(self) -> None:
        self._endpoint.close()

    def until(self, done: Callable[[], object], awaited: str) -> None:
        deadline = time.monotonic() + self._limit_s
        while not done():
            if time.monotonic() > deadline:
                raise Hung(f"waited {self._limit_s:g} s in vain for {awaited}")
            self._endpoint.spin()

    def await_nodes(self) -> None:
        self._beats.clear()
        for name in NODES:
            self.until(partial(self._is_back, name), f"the {name} node")
        self.until(self._action.server_is_ready, topics.RUN_TASK)

    def send(self, task: str, seed: int) -> Any:
        """The future of the goal's result."""
        self.steps, self._earlier = Counter(), set(self.announced)
        sent = self._action.send_goal_async(RunTask.Goal(task=task, seed=seed))
        self.until(sent.done, "the manager's answer")
        if not sent.result().accepted:
            raise Hung("the manager is still busy with the goal before")
        return sent.result().get_result_async()

    def read_explanations(self, wanted: bool) -> None:
        """Only while someone does is the VLM asked about every failure."""
        node = self._endpoint.node
        if wanted:
            self._reading = node.create_subscription(
                String, topics.EXPLANATION, lambda it: self.explanations.append(it.data), kept()
            )
            self.await_nodes()
        else:
            node.destroy_subscription(self._reading)
            self.explanations.clear()

    def _is_back(self, name: str) -> bool:
        return self._beats[name] >= _BEATS

    def _on_attempt(self, message: Message) -> None:
        self.announced[message.attempt_id] = message.outcome

    def _on_action(self, message: Message) -> None:
        if message.attempt_id not in self._earlier:
            self.steps[message.attempt_id] += 1

    def _on_beat(self, message: Message) -> None:
        for status in message.status:
            if (name := status.name.removeprefix(STATUS_PREFIX)) in NODES:
                if ready := status.level == DiagnosticStatus.OK:
                    self.lives[name] = status.hardware_id
                self._beats[name] = self._beats[name] + 1 if ready else 0
