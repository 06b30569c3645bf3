"""The robot's bridge node: real arms, behind the safety gate, in real time."""

from __future__ import annotations

import os
import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from roboretry_msgs.msg import ChunkRequest, ExecutedAction, Verdict
from roboretry_msgs.srv import Reset

from roboretry_core import topics
from roboretry_core.assistance import AssistEvent
from roboretry_core.errors import unknown
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.chunk_layout import check_layout
from roboretry_core.messages.standard import Message
from roboretry_core.profile import require_drivable
from roboretry_core.ros import dds, writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from robot_bridge import events
from robot_bridge.assembly import assemble, read_kinematics
from robot_bridge.config import RobotConfig, SafetyConfig
from robot_bridge.drivers import open_driver
from robot_bridge.gate import State
from robot_bridge.ros.controls import OperatorControls
from robot_bridge.ros.inputs import Inputs
from robot_bridge.ros.tools import ToolBroadcaster
from robot_bridge.ros.watchdog_feed import WatchdogFeed

_WATCH_S = 0.01
"""The longest wait between two looks at the watchdog."""
_BACKLOG = 16
"""Callbacks: more than one for each subscription that the watchdog depends on."""
_FAREWELL_S = 0.3
"""Time for DDS to deliver the last hold, and to repair its loss."""


class RobotNode:
    def __init__(self, endpoint: Endpoint, given: Arguments, *, dry_run: bool) -> None:
        self._endpoint, profile, settings = endpoint, given.profile, given.settings
        self._profile, node = profile, endpoint.node
        require_drivable(profile)
        drivers = {name: open_driver(node, profile, name) for name in profile.arms}
        inputs = Inputs(endpoint, profile)
        inputs.wait(float(given.more["patience"] or given.ros.silence_s))
        kinematics = read_kinematics(profile, inputs.descriptions)
        self._watchdog, self._gate, self._cycle = assemble(
            settings, profile, inputs.joints, drivers, kinematics, self._tell, dry_run=dry_run
        )
        self._tools = ToolBroadcaster(endpoint, profile, inputs.joints, kinematics)
        scene = settings.section("robot", RobotConfig).scene
        self._controls = OperatorControls(
            endpoint, scene, self._gate, self._cycle, given.more["notice"]
        )
        simulated = inputs.joints.topics if given.more["arms"] == "simulated" else []
        safety = settings.section("safety", SafetyConfig)
        WatchdogFeed(endpoint, safety, drivers, self._watchdog, simulated)
        sent = topics.CHUNK_REQUEST, topics.EXECUTED_ACTION, topics.VERDICT
        self._out = {topic: endpoint.publisher(topic) for topic in sent}
        self._restored: Any = None
        endpoint.subscribe(topics.ATTEMPT, self._on_attempt)
        endpoint.subscribe(topics.ACTION_CHUNK, self._on_chunk)
        endpoint.subscribe(topics.ASSIST, self._on_assist)
        endpoint.subscribe(topics.CLEARANCE, self._on_clearance)
        waiting = ReentrantCallbackGroup()
        node.create_service(Reset, topics.RESET, self._on_reset, callback_group=waiting)

    def work(self) -> None:
        if self._gate.state is State.ARMED and self._watchdog.fault():
            for _ in range(_BACKLOG):  # The news may only be queued, behind a stall of our own.
                self._endpoint.spin(0)
        if not self._endpoint.stopping:
            self._cycle.step()
            self._tools.publish()
            self._controls.work()

    def close(self) -> None:
        """Hold first. After an exception, the last heartbeat tells the manager the cause."""
        try:
            self._gate.stop("the bridge was shut down")
            if self._endpoint.stopping:
                self._cycle.step()
            self._controls.work(last=self._endpoint.stopping)
        finally:
            time.sleep(_FAREWELL_S)

    async def _on_reset(self, request: Message, response: Message) -> Message:
        self._cycle.reset(request.attempt_id)
        self._restored = Future(executor=self._endpoint.node.executor)
        restored: events.Restored = await self._restored
        response.start, response.reason = writers.time(restored.stamp), restored.fault
        response.code = response.FAULT if restored.fault else response.OK
        return response

    def _on_attempt(self, message: Message) -> None:
        if message.phase == message.RUNNING:
            self._cycle.begin(message.attempt_id, message.run_id)
        elif message.attempt_id == self._cycle.attempt_id:
            self._cycle.abandon("ended by the manager")
            if message.outcome in (Verdict.SUCCESS, Verdict.ERROR):  # No retry follows.
                self._gate.disarm()

    def _on_clearance(self, message: Message) -> None:
        if message.hold and (attempt := self._cycle.attempt(message.attempt_id)):
            attempt.end(Outcome.UNKNOWN, message.reason)

    def _on_assist(self, message: Message) -> None:
        if attempt := self._cycle.attempt(message.attempt_id):
            attempt.hear(AssistEvent(message.event))

    def _on_chunk(self, message: Message) -> None:
        attempt = self._cycle.attempt(message.attempt_id)
        if attempt is None or not attempt.awaits(message.chunk):
            return
        try:
            check_layout(message, self._profile)
            attempt.accept(ours.stamp_of(message), ours.read_action_chunk(message, self._profile))
        except ValueError as error:
            self._endpoint.warn(f"refused chunk {message.chunk}: {error}")
            attempt.refuse(str(error))

    def _tell(self, event: events.Event) -> None:
        if isinstance(event, events.Restored):
            self._restored.set_result(event)
            return
        header = writers.header(event.stamp, self._profile.base_frame)
        common = {"header": header, "attempt_id": self._cycle.attempt_id}
        if isinstance(event, events.Asked):
            self._out[topics.CHUNK_REQUEST].publish(ChunkRequest(**common, chunk=event.chunk))
        elif isinstance(event, events.Executed):
            executed = ExecutedAction(**common, chunk=event.chunk, step=event.step)
            executed.space, executed.arms = self._profile.action_space, list(self._profile.arms)
            executed.action = writers.floats(event.action)
            self._out[topics.EXECUTED_ACTION].publish(executed)
        else:
            verdict = Verdict(**common, outcome=event.outcome.value, reason=event.reason)
            verdict.steps = event.steps
            if self._gate.state is State.STOPPED and not self._endpoint.stopping:
                self._controls.stopped_attempt = verdict.attempt_id
            self._out[topics.VERDICT].publish(verdict)


def main() -> None:
    os.environ.update(dds.udp_only())  # It takes no pictures, and must never miss a stop.
    with process("bridge") as endpoint:
        given = Arguments("commands", patience="", notice="", arms="real")
        if (commands := given.more["commands"]) not in (ways := ("publish", "withhold")):
            raise unknown("--commands value", commands, ways)
        node = RobotNode(endpoint, given, dry_run=commands == "withhold")
        with endpoint.uninterrupted():  # No signal may land between two arms' commands.
            try:
                endpoint.serve(node.work, _WATCH_S)
            finally:
                node.close()


if __name__ == "__main__":
    main()
