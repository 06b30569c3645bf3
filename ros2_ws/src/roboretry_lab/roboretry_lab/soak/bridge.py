"""The bridge node, with cameras and a clock that fail on the soak's orders."""

from __future__ import annotations

from pathlib import Path
from types import SimpleNamespace

from roboretry_core.messages.standard import NS
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from roboretry_core.sensing import Snapshot
from roboretry_lab.soak import faults
from roboretry_lab.soak.faults import Orders
from sim_bridge.backends import open_world
from sim_bridge.node import BridgeNode
from sim_bridge.ros_drivers import Drivers

_FORWARD = 3600 * NS
_DEAD = SimpleNamespace(publish=lambda _: None)


class _FrailDrivers(Drivers):
    silent = ""

    def publish(self, snapshot: Snapshot, stamp: int) -> None:
        working = self._publishers
        self._publishers = working | {self.silent: _DEAD}
        super().publish(snapshot, stamp)
        self._publishers = working


class _FrailBridge(BridgeNode):
    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._frail = _FrailDrivers(endpoint, given.profile)
        super().__init__(endpoint, open_world(given.settings, given.profile), self._frail, given)
        self._folder, self._orders, self._steps = Path(given.more["orders"]), Orders(), 0

    def work(self) -> None:
        orders = Orders.read(self._folder)
        if orders.goal != self._orders.goal:
            self._steps, self._frail.silent = 0, ""
        self._orders = orders
        if not (orders.held and self._steps >= orders.step):
            super().work()

    def _sense(self) -> None:
        if self._running and self._running.steps:
            self._steps += 1
            if self._steps == self._orders.step:
                self._fail()
        super()._sense()

    def _fail(self) -> None:
        if self._orders.fault == faults.SILENCE:
            self._frail.silent = self._orders.camera
        elif self._orders.fault == faults.CLOCK_FORWARD:
            self._start += _FORWARD
        elif self._orders.fault == faults.CLOCK_BACK:
            self._start -= self._now - NS  # So later attempts get stamps that were used before.


def main() -> None:
    with process("bridge") as endpoint:
        given = Arguments("length", "orders")
        endpoint.serve(_FrailBridge(endpoint, given).work)


if __name__ == "__main__":
    main()
