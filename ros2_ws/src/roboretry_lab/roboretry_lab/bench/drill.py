"""Breaks one part of a rehearsal while its arms move, and watches the drivers' own topics.

This is the process behind `roboretry_lab.bench.holds`. It prints one JSON object.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import SafetyState
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from roboretry.launching import supervisor
from roboretry.launching.graphs import Graph
from roboretry.launching.robot import Job, robot_graph
from roboretry.manager.unattended import Unattended
from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, Message, joint_positions, nanoseconds
from roboretry_core.ros.endpoint import HISTORY, Arguments, Endpoint, kept
from roboretry_core.ros.peers import Peers
from roboretry_core.sensing import ACTION_WIDTH, STATE_WIDTH
from roboretry_policy.loading import with_policy
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import serving
from robot_bridge.drivers.wiring import wires
from sim_bridge.rehearsal.options import MUTE_JOINTS, Options

_TURNS_M = 0.4, 0.55
_OPENING = 0.5
_STILL_RAD = 0.005
_AFTER = NS // 2
"""How long the arms are watched after their last command, on the sensors' clock."""


def _sway(latency_s: float, horizon: int, request: Mapping[str, Any]) -> dict[str, Any]:
    """Each tool goes forward and back, with its gripper half closed."""
    time.sleep(latency_s)
    forward_m = np.reshape(request["state"], (-1, STATE_WIDTH))[:, 0]
    row = np.zeros((len(forward_m), ACTION_WIDTH))
    row[:, 0], row[:, -1] = (_TURNS_M[request["noise"][2] % 2] - forward_m) / horizon, _OPENING
    return {"actions": np.tile(row.ravel(), (horizon, 1))}


class Drill:
    """Wall times are seconds on the monotonic clock, at which this process heard a message."""

    def __init__(self, endpoint: Endpoint, given: Arguments) -> None:
        self._endpoint, self._given, node = endpoint, given, endpoint.node
        self._commands: dict[str, list[tuple[float, Message]]] = {}
        self._joints: list[tuple[float, Message]] = []
        self._executed: list[Message] = []
        self._safety = SafetyState()
        for name, arm in given.profile.arms.items():
            note = partial(_note, self._commands.setdefault(name, []))
            node.create_subscription(JointTrajectory, wires(arm)["joints"].name, note, HISTORY)
        node.create_subscription(JointState, arm.joint_topic, partial(_note, self._joints), HISTORY)
        node.create_subscription(SafetyState, topics.SAFETY, self._on_safety, kept(1))
        endpoint.subscribe(topics.EXECUTED_ACTION, self._executed.append)
        self._mute = node.create_client(SetBool, MUTE_JOINTS.format(arm=name))
        self._goals = ActionClient(node, RunTask, topics.RUN_TASK)
        self._peers = Peers(endpoint, given.ros, ["rehearsal"])

    def run(self, fault: str, children: Mapping[str, supervisor.Child]) -> dict[str, Any]:
        chunks = int(self._given.more["chunks"])
        operator = Unattended(self._endpoint, self._given.ros)
        self._until(self._goals.server_is_ready, "the manager")
        self._goals.send_goal_async(RunTask.Goal(instruction="sway"))
        self._until(self._mute.service_is_ready, "the rehearsal")
        self._until(lambda: bool(self._executed and self._executed[-1].chunk >= chunks), "motion")
        operator.leave()
        run_up = self._executed[:]
        wait_until = time.monotonic() + random.uniform(0.2, 0.4)  # At any phase of the pulse.
        self._until(lambda: time.monotonic() > wait_until, "the moment")
        broken_s = time.monotonic()
        if fault == "joints":
            self._mute.call_async(SetBool.Request(data=True))
        else:
            children[fault].kill()
        if fault != "robot":
            self._until(lambda: self._safety.state == SafetyState.STOPPED, "a stop")
        stopped_s = time.monotonic()
        self._until(partial(self._settled, stopped_s), "the arms' rest")
        lasts = [heard[-1] for heard in self._commands.values()]
        return {
            "reason": self._safety.reason,
            "last_command_ms": [1000 * (heard_s - broken_s) for heard_s, _ in lasts],
            "queued_ms": max(nanoseconds(it.points[-1].time_from_start) for _, it in lasts) / 1e6,
            "rest_ms": 1000 * self._rest_s(broken_s),
            "openings": self._openings(),
            "pauses_ms": self._pauses_ms(run_up),
        }

    def _settled(self, since_s: float) -> bool:
        since_s = max(since_s, *(heard[-1][0] for heard in self._commands.values()))
        stamps = [stamp_of(it) for heard_s, it in self._joints if heard_s > since_s]
        return bool(stamps) and stamps[-1] - stamps[0] >= _AFTER

    def _rest_s(self, broken_s: float) -> float:
        """How long joints that still report went on moving, on the sensors' clock."""
        after = [it for heard_s, it in self._joints if heard_s > broken_s]
        final = joint_positions(after[-1])
        moving = [
            stamp_of(it)
            for it in after
            if any(abs(joint_positions(it)[name] - at) > _STILL_RAD for name, at in final.items())
        ]
        return (max(moving) - stamp_of(after[0])) / NS if moving else 0.0

    def _openings(self) -> list[float]:
        final, arms = joint_positions(self._joints[-1][1]), self._given.profile.arms.values()
        grippers = [arm.gripper for arm in arms if arm.gripper and arm.gripper.joint in final]
        return [it.opening(final[it.joint]) for it in grippers]

    def _pauses_ms(self, executed: list[Message]) -> list[float]:
        """By how much each chunk's first action began later than the last one's ended."""
        period = NS / self._given.profile.rate_hz
        pairs = pairwise(executed)
        return [(stamp_of(b) - stamp_of(a) - period) / 1e6 for a, b in pairs if a.chunk != b.chunk]

    def _on_safety(self, state: Message) -> None:
        self._safety = state

    def _until(self, done: Callable[[], bool], awaited: str) -> None:
        self._peers.wait(lambda: "" if done() else awaited, self._given.ros.startup_s)


def _note(heard: list[tuple[float, Message]], message: Message) -> None:
    heard.append((time.monotonic(), message))


def _drill(given: Arguments, graph: Graph, stack: ExitStack) -> dict[str, Any]:
    children: dict[str, supervisor.Child] = {}
    stack.callback(lambda: supervisor.stop([*reversed(children.values())]))
    for node in graph.nodes:
        if not node.listens:
            children[node.executable] = supervisor.start(
                node, graph.environment, subprocess.DEVNULL
            )
    os.environ["ROS_DOMAIN_ID"] = graph.environment["ROS_DOMAIN_ID"]
    endpoint = Endpoint("drill")
    stack.callback(endpoint.close)
    return Drill(endpoint, given).run(given.more["fault"], children)


def main() -> None:
    given = Arguments("fault", "chunks", "latency", "speed")
    infer = partial(_sway, float(given.more["latency"]), given.profile.horizon)
    said = Description(slots=2, warm=True, silent_fallback=False)
    scene = Options(speed=float(given.more["speed"]), camera_size=64)
    with ExitStack() as stack:
        settings = with_policy(given.settings, stack.enter_context(serving(infer, said.metadata())))
        out = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        job = Job(rehearsal=scene, keep_up=True, budget_s=600, out=out)
        graph = stack.enter_context(robot_graph(settings, given.profile, job))
        try:
            result = _drill(given, graph, stack)
        except RoboretryError as error:
            result = {"error": str(error)}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
