"""Waiting on other nodes, without ever hanging."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import Message
from roboretry_core.ros.config import RosConfig
from roboretry_core.ros.endpoint import STATUS_PREFIX, Endpoint, kept


class Peers:
    """Follows the heartbeats of the named nodes.

    One that was restarted has lost its work, so it counts as dead until the next `wait_ready`.
    """

    def __init__(self, endpoint: Endpoint, config: RosConfig, names: Sequence[str]) -> None:
        self._endpoint, self._config, self._names = endpoint, config, names
        self._heard: dict[str, tuple[float, Message]] = {}
        self._lives: dict[str, str] = {}
        self._doubted: set[str] = set()
        endpoint.node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._hear, kept())

    def starting(self) -> list[str]:
        """The nodes that are not ready yet."""
        return [
            name
            for name in self._names
            if name in self._doubted
            or name not in self._heard
            or self._heard[name][1].level != DiagnosticStatus.OK
        ]

    def doubt(self) -> None:
        """After a fault. No node counts as ready until it has been heard again."""
        self._doubted = set(self._heard)
        self._heard = {name: (self._endpoint.clock, it) for name, (_, it) in self._heard.items()}

    def value(self, name: str, key: str) -> str | None:
        """One of the `Endpoint.values` in a node's last heartbeat."""
        values = self._heard[name][1].values if name in self._heard else ()
        return next((str(it.value) for it in values if it.key == key), None)

    def wait_ready(self, check: Callable[[], None] = lambda: None) -> None:
        def missing() -> str:
            check()
            return ", ".join(f"the {name} node's start" for name in self.starting())

        self._lives = {}
        self.wait(missing, self._config.startup_s)
        self._check()
        self._lives = {name: status.hardware_id for name, (_, status) in self._heard.items()}

    def wait(self, missing: Callable[[], str], limit_s: float) -> None:
        """Spin until `missing` names nothing. Raises if a peer dies or `limit_s` passes first."""
        deadline = self._endpoint.clock + limit_s
        while awaited := missing():
            self._check()
            if self._endpoint.clock > deadline:
                raise RoboretryError(f"waited {limit_s:g} s in vain for {awaited}")
            self._endpoint.spin()

    def _check(self) -> None:
        limit_s = self._config.liveness_s
        for name, (heard_at, status) in self._heard.items():
            if status.level == DiagnosticStatus.ERROR:
                raise RoboretryError(f"the {name} node stopped: {status.message}")
            if self._lives.get(name, status.hardware_id) != status.hardware_id:
                raise RoboretryError(f"the {name} node was restarted")
            if self._endpoint.clock - heard_at > limit_s:
                raise RoboretryError(f"the {name} node has been silent for {limit_s:g} s")

    def _hear(self, message: Message) -> None:
        for status in message.status:
            for name in self._names:
                if status.name == STATUS_PREFIX + name:
                    self._heard[name] = self._endpoint.clock, status
                    self._doubted.discard(name)
