"""The manager's connections, which outlive any one goal."""

from __future__ import annotations

from collections.abc import Callable

from roboretry_msgs.msg import RunState
from roboretry_msgs.srv import Reset
from std_msgs.msg import String
from std_srvs.srv import Trigger

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.config import AUTO
from roboretry.manager.deadline import diagnosis_s
from roboretry.manager.questions import Operator
from roboretry.retry.loop import RetryConfig
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core import topics
from roboretry_core.messages.roles import roles
from roboretry_core.messages.standard import Message
from roboretry_core.messages.ticks import Ticks
from roboretry_core.ros.endpoint import Arguments, Endpoint, kept
from roboretry_core.ros.peers import Peers

_SENT = (topics.ATTEMPT, topics.SLOTS, topics.CLEARANCE, topics.ADVICE)
HEARD = tuple(topic for topic in topics.TYPES if topic not in _SENT)
"""Our topics that other nodes publish."""
WaitUntil = Callable[[Callable[[], bool], str, float], None]
"""Spins until its function is true, given what is awaited and for how many seconds at most."""


class Wiring:
    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self.config, self.warn, self.spin = given.ros, endpoint.warn, endpoint.spin
        self._endpoint, self.profile = endpoint, given.profile
        self.settings = given.settings
        """Its calibration can change between goals."""
        self.attended = given.more["operator"] == "present"
        streams = roles(given.profile).keys() - {topics.EXECUTED_ACTION, topics.TF_STATIC}
        self.sensors = sorted({topics.CLOCK, *streams})
        """What a simulator publishes at each step."""
        self.ticks = Ticks(given.profile.rate_hz)
        """Follows those in lockstep, and nothing in real time."""
        self.diagnosis_s = diagnosis_s(given.settings)
        self.retry = given.settings.section("retry", RetryConfig)
        self.lockstep, self.verdict_source = given.lockstep, given.verdict.source
        shipped = given.settings.section("alarms", AlarmsConfig).calibration == AUTO
        self.calibration_fits = given.lockstep or not shipped
        """Outside `sim` the policy may be anyone's, and the shipped calibration knows ours."""
        self.operator = Operator(endpoint, given)
        self.judge = self.operator.judge
        self.peers = Peers(endpoint, given.ros, ("bridge", "policy", "monitor"))
        self.reset = endpoint.node.create_client(Reset, topics.RESET)
        self.expect = endpoint.node.create_client(Trigger, topics.EXPECT_RESET)
        self.disarm = endpoint.node.create_client(Trigger, topics.DISARM)
        self.publishers = {it: endpoint.publisher(it) for it in (*_SENT, topics.ASSIST)}
        self._runs = endpoint.node.create_publisher(RunState, topics.RUN, kept(1))
        endpoint.node.create_subscription(String, topics.CALIBRATION, self._on_calibration, kept(1))

    def announce(self, **fields: object) -> None:
        """Tell the consoles what the goal has come to, in the fields of `RunState`."""
        arms = list(self.profile.arms)
        self._runs.publish(RunState(sender=self._endpoint.life, arms=arms, **fields))

    def _on_calibration(self, message: Message) -> None:
        self.settings = with_calibration(self.settings, message.data)
        self._endpoint.values["calibration"] = message.data
