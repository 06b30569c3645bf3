"""The rehearsal node: simulated arms and cameras behind a profile's topics, on its own clock."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from contextlib import closing
from functools import partial

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from roboretry_core import topics
from roboretry_core.config import validate
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.standard import NS, Message
from roboretry_core.profile import Aloha2Driver
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import Arguments, Endpoint, process
from sim_bridge.config import SimConfig
from sim_bridge.rehearsal import options
from sim_bridge.rehearsal.casting import Cast, cast
from sim_bridge.rehearsal.options import Options
from sim_bridge.rehearsal.rejections import Rejections
from sim_bridge.rehearsal.rig import TICK_NS, TICK_S, Rig, State
from sim_bridge.rehearsal.ros.arms import Stagehand, StandIn
from sim_bridge.rehearsal.ros.film import Film
from sim_bridge.rehearsal.ros.frames import Frames
from sim_bridge.rehearsal.xs_sdk import SLEEP_RAD

_START_NS = 10 * NS
"""Zero would mean "no stamp"."""
_CALLBACKS = 4
"""Turns that commands get between two ticks, however late the second is."""
_TICKS_PER_LOOK = 50


class RehearsalNode:
    """A late tick is never made up for: on a busy machine the clock just runs slower."""

    def __init__(self, endpoint: Endpoint, cast: Cast, rig: Rig, chosen: Options) -> None:
        self._endpoint, self._rig, node = endpoint, rig, endpoint.node
        self._period_s = TICK_S / chosen.speed
        self._ticks_per_shot = max(round(1 / chosen.camera_hz / TICK_S), 1)
        self._due, self._next_shot = 0.0, 0
        self.rejections = Rejections(endpoint.warn)
        stagehand = Stagehand(node, self.rejections, lambda: self._now)
        self._arms = {
            name: stagehand.stand_in(arm, rig.servos[name])
            for name, arm in cast.profile.arms.items()
        }
        qos = {topic: arm.qos for arm in self._arms.values() for topic, _ in arm.reports}
        self._joints = {it: node.create_publisher(JointState, it, qos[it]) for it in qos}
        self._clock = node.create_publisher(Clock, topics.CLOCK, 10)
        self._frames = Frames(node, cast, self._now)
        self._film = Film(node, cast, rig.scene, chosen.camera_size)
        node.create_service(Trigger, options.RESTORE_SCENE, self._on_restore)
        node.create_service(Trigger, options.CHECK_SUCCESS, self._on_check)
        node.create_service(Trigger, options.REJECTIONS, self._on_rejections)
        for name, part in cast.arms.items():
            service = options.MUTE_JOINTS.format(arm=part.place)
            node.create_service(SetBool, service, partial(_on_mute, self._arms[name]))
            service = options.BREAK_DRIVER.format(arm=part.place)
            node.create_service(SetBool, service, partial(_on_break, self._arms[name]))

    def work(self) -> None:
        """Take commands until the next tick is due, and then take that tick."""
        for _ in range(_CALLBACKS - 1):
            self._endpoint.spin(max(self._due - time.monotonic(), 0))
        while (left_s := self._due - time.monotonic()) > 0:
            self._endpoint.spin(left_s)
        self._due = max(self._due + self._period_s, time.monotonic() + self._period_s / 2)
        if self._rig.ticks % _TICKS_PER_LOOK == 0:
            self._require_no_robot()
        for arm in self._arms.values():
            for update in arm.updates:
                update()
        self._rig.step()
        self._report()
        self._shoot()

    def close(self) -> None:
        self._film.close()

    @property
    def _now(self) -> int:
        return _START_NS + self._rig.ticks * TICK_NS

    def _report(self) -> None:
        self._clock.publish(Clock(clock=writers.time(self._now)))
        heard = {name: arm for name, arm in self._arms.items() if not arm.muted}
        self._frames.publish({name: self._rig.servos[name].tool for name in heard}, self._now)
        states: dict[str, State] = defaultdict(dict)
        for arm in heard.values():
            for topic, report in arm.reports:
                states[topic] |= report()
        for topic, state in states.items():
            position, velocity = map(list, zip(*state.values(), strict=True))
            header = writers.header(self._now)
            self._joints[topic].publish(
                JointState(header=header, name=list(state), position=position, velocity=velocity)
            )

    def _shoot(self) -> None:
        """While the cameras are behind, each tick waits a little for them, and no more."""
        if self._rig.ticks >= self._next_shot and self._film.ready(within_s=2 * TICK_S):
            self._film.shoot(self._rig.data.qpos, self._now)
            self._next_shot = self._rig.ticks + self._ticks_per_shot

    def _require_no_robot(self) -> None:
        for topic in self._joints:
            if self._endpoint.node.count_publishers(topic) > 1:
                raise RoboretryError(
                    f"something else publishes {topic}; commands meant for a rehearsal would "
                    "reach a robot on the same ROS domain, so use another domain"
                )

    def _on_restore(self, _: Message, response: Message) -> Message:
        self._rig.restore()
        response.success, response.message = True, self._rig.briefing.instruction
        return response

    def _on_check(self, _: Message, response: Message) -> Message:
        response.success = bool(self._rig.succeeded)
        return response

    def _on_rejections(self, _: Message, response: Message) -> Message:
        counts = self.rejections.counts
        response.success, response.message = not counts, json.dumps(counts)
        return response


def _on_mute(arm: StandIn, request: Message, response: Message) -> Message:
    arm.muted, response.success = request.data, True
    return response


def _on_break(arm: StandIn, request: Message, response: Message) -> Message:
    if arm.set_broken:
        arm.set_broken(request.data)
        response.success = True
    return response


def main() -> None:
    with process("rehearsal") as endpoint:
        given = Arguments(**{key: str(value) for key, value in Options()})
        chosen = validate(Options, given.more, "rehearsal")
        parts = cast(given.profile, chosen.task)
        rig = Rig(parts, chosen.seed, given.settings.section("sim", SimConfig))
        for name, arm in parts.profile.arms.items():
            if isinstance(arm.driver, Aloha2Driver) and len(arm.joints) == len(SLEEP_RAD):
                rig.servos[name].rest_joints(SLEEP_RAD)
        with closing(RehearsalNode(endpoint, parts, rig, chosen)) as rehearsal:
            endpoint.serve(rehearsal.work, wait_s=0)


if __name__ == "__main__":
    main()
