"""The benchmark's robot: publishes its sensors in real time, and times the monitor's alarms."""

from __future__ import annotations

import hashlib
import json
import math
import os
import threading
import time
from bisect import bisect_left
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from roboretry_core import topics
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, Message
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import STATUS_PREFIX, Arguments, Endpoint, kept, process
from roboretry_core.ros.peers import Peers
from roboretry_lab.bench import rig

WIDTH, HEIGHT = 640, 480
_ATTEMPT_S, _OPEN_S = 0.6, 0.15
"""In each attempt the gripper is open for a while, and then shut on nothing."""
_QUIET_S = 1.5
"""Enough for the monitor to take what is queued, and to publish its counts."""
_ROUNDING = NS // 1000
"""The watcher takes a sample that is this much early."""
_RIVALS = 4
"""Under overload, busy threads on the monitor's core, beside twice the frames."""


class Robot:
    """Each message is stamped with the wall clock as it is published.

    As on a robot, the arm and the cameras have drivers of their own, and so buffers of their own.
    """

    def __init__(self, endpoint: Endpoint, cameras: Endpoint, given: Arguments) -> None:
        self._endpoint, node = endpoint, endpoint.node
        self._peers = Peers(endpoint, given.ros, ["monitor"])
        arm = {rig.JOINT_TOPIC: JointState, topics.TF: TFMessage}
        self._out = {topic: node.create_publisher(kind, topic, 100) for topic, kind in arm.items()}
        self._out |= {it: cameras.node.create_publisher(Image, it, 10) for it in rig.CAMERA_TOPICS}
        self._stamps: dict[str, list[int]] = {topic: [] for topic in arm}
        self._images = [
            writers.image(writers.header(0), it, "rgb8") for it in rig.pictures(WIDTH, HEIGHT)
        ]
        self._start = node.create_client(Trigger, topics.START_ATTEMPT)
        self._end = node.create_client(Trigger, topics.END_ATTEMPT)
        self._latencies: dict[str, float] = {}
        self._diagnoses: list[str] = []
        self._load: dict[str, int] = {}
        self._warned = False
        endpoint.subscribe(topics.ALARM, self._on_alarm)
        endpoint.subscribe(topics.DIAGNOSIS, lambda it: self._diagnoses.append(it.outcome))
        node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._on_health, kept())
        self._peers.wait_ready()
        self._peers.wait(self._unmatched, given.ros.startup_s)
        self._pause()

    def run(self, seconds: float, crowded_core: int | None = None) -> dict[str, Any]:
        """Publish for this long. With `crowded_core`, overload the monitor that runs on it."""
        before, self._warned, done = Counter(self._load), False, threading.Event()
        self._latencies, self._diagnoses = {}, []
        camera_hz = rig.CAMERA_HZ * (1 if crowded_core is None else 2)
        with ThreadPoolExecutor(1 + _RIVALS) as pool:
            try:
                for core in [] if crowded_core is None else [crowded_core] * _RIVALS:
                    pool.submit(_crowd, core, done)
                sending = pool.submit(self._publish, seconds, camera_hz, done)
                self._peers.wait(lambda: "" if sending.done() else "the robot", math.inf)
            finally:
                done.set()
        sent, took_s, attempts = sending.result()
        self._pause()
        counts = Counter(self._load) - before
        return {
            "seconds": took_s,
            "sent": dict(sent),
            "taken": {topic: counts[f"taken {topic}"] for topic in sent},
            "shed": sum(counts[f"shed {topic}"] for topic in sent),
            "warned": self._warned,
            "attempts": attempts,
            "diagnosed": sum(outcome != "error" for outcome in self._diagnoses),
            "latencies_s": list(self._latencies.values()),
        }

    def _publish(
        self, seconds: float, camera_hz: float, done: threading.Event
    ) -> tuple[Counter[str], float, int]:
        sent: Counter[str] = Counter()
        began, attempts = time.monotonic(), 0
        for due_s, topic in rig.schedule(seconds, camera_hz):
            if done.wait(max(began + due_s - time.monotonic(), 0)):
                break
            if due_s >= (attempts + 1) * _ATTEMPT_S:
                attempts += 1
                ending = self._end.call_async(Trigger.Request())
                ending.add_done_callback(lambda _: self._start.call_async(Trigger.Request()))
            with suppress(RuntimeError):  # A starved DDS may refuse one, which counts as dropped.
                self._out[topic].publish(self._message(topic, due_s, sent[topic]))
            sent[topic] += 1
        self._end.call_async(Trigger.Request())
        return sent, time.monotonic() - began, attempts

    def _message(self, topic: str, time_s: float, count: int) -> Message:
        header = writers.header(stamp := time.time_ns(), rig.PROFILE.base_frame)
        self._stamps.get(topic, []).append(stamp)
        if topic == rig.JOINT_TOPIC:
            positions = rig.positions(time_s, float(time_s % _ATTEMPT_S < _OPEN_S))
            return JointState(header=header, name=rig.NAMES, position=positions)
        if topic == topics.TF:
            link = TransformStamped(header=header, child_frame_id="tool")
            shift = link.transform.translation
            shift.x, shift.y, shift.z = rig.tool(time_s)
            return TFMessage(transforms=[link])
        image = self._images[count % len(self._images)]
        image.header = header
        return image

    def _unmatched(self) -> str:
        unheard = [topic for topic, it in self._out.items() if not it.get_subscription_count()]
        ready = self._start.service_is_ready() and self._end.service_is_ready()
        return ", ".join(unheard) if ready else topics.START_ATTEMPT

    def _pause(self) -> None:
        until = self._endpoint.clock + _QUIET_S
        self._peers.wait(lambda: "" if self._endpoint.clock > until else "a pause", math.inf)

    def _on_alarm(self, alarm: Message) -> None:
        """It is decided once the joints and the tool's pose have both reached its instant."""
        now, instant = time.time_ns(), stamp_of(alarm) - _ROUNDING
        firsts = (it[min(bisect_left(it, instant), len(it) - 1)] for it in self._stamps.values())
        self._latencies.setdefault(alarm.attempt_id, (now - max(firsts)) / NS)

    def _on_health(self, message: Message) -> None:
        for status in message.status:
            if status.name == f"{STATUS_PREFIX}monitor/load":
                self._load = {it.key: int(it.value) for it in status.values}
                self._warned |= status.level == DiagnosticStatus.WARN


def _crowd(core: int, done: threading.Event) -> None:
    os.sched_setaffinity(threading.get_native_id(), {core})
    block = bytes(2**24)
    while not done.is_set():
        hashlib.sha256(block)  # Lets go of the interpreter.


def main() -> None:
    with process("load") as endpoint, closing(Endpoint("cameras")) as cameras:
        given = Arguments("seconds", "overload", "core")
        robot = Robot(endpoint, cameras, given)
        usual = robot.run(float(given.more["seconds"]))
        overload = robot.run(float(given.more["overload"]), int(given.more["core"]))
        print(json.dumps({"usual": usual, "overload": overload}))


if __name__ == "__main__":
    main()
