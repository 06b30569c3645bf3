"""Feeds the watchdog from the graph: peers' pulses, and who else could command the arms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from std_msgs.msg import Empty

from roboretry_core import topics
from roboretry_core.messages.standard import Message
from roboretry_core.ros.endpoint import NEWEST, Endpoint
from roboretry_core.text import one_line
from robot_bridge.config import SafetyConfig
from robot_bridge.drivers import Driver
from robot_bridge.watchdog import PEERS, Watchdog

_LOOK_S = 0.1
_ALONE = {
    topics.SAFETY: "bridge",
    topics.ATTEMPT: "manager",
    topics.ACTION_CHUNK: "policy node",
}
_REHEARSAL = "/roboretry/rehearsal"
_LINGERS = "one that was killed stays listed for about 20 s"


class WatchdogFeed:
    def __init__(
        self,
        endpoint: Endpoint,
        config: SafetyConfig,
        drivers: Mapping[str, Driver],
        watchdog: Watchdog,
        simulated: Sequence[str],
    ) -> None:
        """`simulated` are joint topics that only a rehearsal may publish."""
        self._simulated = simulated
        self._node, self._tolerated = endpoint.node, config.tolerated
        self._drivers, self._watchdog = drivers, watchdog
        self._own = Counter(topic for driver in drivers.values() for topic in driver.topics)
        for peer in PEERS:
            hear = partial(self._on_pulse, peer)
            self._node.create_subscription(Empty, topics.PULSE + peer, hear, NEWEST)
        self._node.create_timer(_LOOK_S, self.look)
        self.look()

    def look(self) -> None:
        self._watchdog.wiring = one_line(next(self._faults(), ""), 1000)

    def _on_pulse(self, peer: str, _: Message) -> None:
        self._watchdog.pulse(peer)

    def _faults(self) -> Iterator[str]:
        for topic, kind in _ALONE.items():
            if self._node.count_publishers(topic) > 1:
                yield f"a second {kind} is on this ROS domain ({_LINGERS})"
        for topic in self._simulated:
            if real := sorted(self._publishers(topic).keys() - {_REHEARSAL}):
                yield f"{', '.join(real)} publishes {topic}, and real arms need --policy"
        for topic, own in self._own.items():
            if self._node.count_publishers(topic) > own and (others := self._others(topic, own)):
                yield (
                    f"{', '.join(others)} can also command {topic}; stop it ({_LINGERS}), "
                    "or name it in safety.tolerated"
                )
        for name, driver in self._drivers.items():
            yield from (f"the {name} arm cannot be commanded: {why}" for why in driver.missing())

    def _others(self, topic: str, own: int) -> list[str]:
        names = self._publishers(topic) - Counter({self._node.get_fully_qualified_name(): own})
        return sorted(names.keys() - set(self._tolerated))

    def _publishers(self, topic: str) -> Counter[str]:
        return Counter(
            f"{it.node_namespace.rstrip('/')}/{it.node_name}"
            for it in self._node.get_publishers_info_by_topic(topic)
        )
