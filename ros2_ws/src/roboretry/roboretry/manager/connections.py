"""The manager's connections, which outlive any one goal."""

from __future__ import annotations

from roboretry_msgs.srv import Reset
from std_srvs.srv import Trigger

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.config import AUTO
from roboretry.manager.deadline import diagnosis_s
from roboretry.manager.questions import Operator
from roboretry.retry.loop import RetryConfig
from roboretry_core import topics
from roboretry_core.messages.assembler import roles
from roboretry_core.messages.ticks import Ticks
from roboretry_core.ros.endpoint import Arguments, Endpoint
from roboretry_core.ros.peers import Peers

_SENT = (topics.ATTEMPT, topics.SLOTS, topics.CLEARANCE, topics.ADVICE)
HEARD = tuple(topic for topic in topics.TYPES if topic not in _SENT)
"""Our topics that other nodes publish."""


class Wiring:
    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self.config, self.warn = given.ros, endpoint.warn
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
        self.publishers = {it: endpoint.publisher(it) for it in _SENT}
