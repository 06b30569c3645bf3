"""`roboretry robot` beside a rehearsal that it takes for real arms, with the test as operator."""

import os
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
from roboretry_msgs.msg import Question, SafetyState
from roboretry_msgs.srv import MarkAttempt
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger

from roboretry.launching import supervisor
from roboretry.launching.rehearsal import rehearsal_graph
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, joint_positions, message_class
from roboretry_core.profile import load_profile
from roboretry_core.ros.endpoint import NEWEST
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.server import serving
from robot_bridge.drivers.wiring import wires
from sim_bridge.rehearsal.options import Options
from support.graph import PATIENT, Command, probe

LOOSE = (
    *(*PATIENT, "--set=ros.liveness_s=25"),  # An interrupted run waits this long for its manager.
    *("--set=safety.joints_s=120", "--set=safety.pulse_s=120", "--set=safety.max_age_s=60"),
    *("--set=safety.still_s=120", "--set=verdict.service_s=600", "--set=robot.scene.service_s=600"),
)
SWING_RAD, LIFT_M = 0.15, 0.05
SMALL = Options(speed=0.5, camera_hz=5, camera_size=64)


class Cell:
    """Its policy turns the first joints, or lifts the tools, and then stands still, half closed."""

    def __init__(self, name):
        self.profile, self.requests, self.joints = load_profile(name), [], {}
        self.processes, self.now_s = [], 0.0

    def infer(self, request):
        self.requests.append(request)
        rows, parts = self.profile.horizon, []
        first = request["noise"][2] == 0
        for arm in self.profile.arms.values():
            if self.profile.action_space == "tool_delta":
                part = [0, 0, first * LIFT_M / rows, 0, 0, 0, 0.5]
            else:
                part = [arm.home_rad[0] + SWING_RAD, *arm.home_rad[1:], 0.5]
            parts.append(np.tile(part, (rows, 1)))
        return {"actions": np.hstack(parts)}

    def join(self, node):
        self.node, self._clients = node, {}
        node.listen(topics.ATTEMPT, topics.EXECUTED_ACTION, topics.VERDICT)
        node.watch(topics.SAFETY, SafetyState)
        node.watch(topics.QUESTION, Question)
        node.watch(topics.RESET_OVERLAY, Image)
        self.wires = [it for arm in self.profile.arms.values() for it in wires(arm).values()]
        self.wires = [it for it in self.wires if "/msg/" in it.type]
        for name, kind, _ in self.wires:
            node.node.create_subscription(message_class(kind), name, node.heard[name].append, 1000)
        for topic in {arm.joint_topic for arm in self.profile.arms.values()}:
            self.joints[topic] = {}
            node.node.create_subscription(JointState, topic, partial(self._hear, topic), NEWEST)

    def _hear(self, topic, message):
        self.joints[topic] |= joint_positions(message)
        self.now_s = stamp_of(message) / NS

    @property
    def commands(self):
        return sum(len(self.node.heard[it.name]) for it in self.wires)

    @property
    def safety(self):
        return (self.node.heard[topics.SAFETY] or [SafetyState()])[-1]

    @property
    def from_home_rad(self):
        """Each arm's furthest joint."""
        return [
            max(abs(self.joints[arm.joint_topic][it] - at) for it, at in zip(*pairs, strict=True))
            for arm in self.profile.arms.values()
            for pairs in [(arm.joints, arm.home_rad)]
        ]

    def until(self, condition):
        def met():
            running = all(it.poll() is None for it in self.processes)
            found = condition()
            assert found or running, self.command.stderr
            return found

        return self.node.until(met)

    def wait(self, seconds):
        """On the rehearsal's clock."""
        end_s = self.now_s + seconds
        self.until(lambda: self.now_s >= end_s)

    def call(self, name, kind=Trigger, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        return self.node.result(self._clients[name].call_async(kind.Request(**fields)))

    def arm(self):
        """It is refused until every pulse and driver has been discovered."""
        self.until(lambda: self.safety.awaiting == SafetyState.ARM)
        self.until(lambda: self.call(topics.ARM).success)

    def go_home(self):
        """Once armed, letting go when asked."""
        self.until(lambda: self.safety.awaiting in (SafetyState.RELEASE, SafetyState.SCENE))
        if self.safety.awaiting == SafetyState.RELEASE:
            assert self.call(topics.RELEASE_AND_HOME).success
        self.until(lambda: self.safety.awaiting == SafetyState.SCENE)

    def confirm(self):
        self.go_home()
        assert self.call(topics.CONFIRM_RESET).success

    def executed(self, count):
        """Waits for that many actions of the attempt that the bridge is at, and gives its id."""
        heard = self.node.heard[topics.EXECUTED_ACTION]
        self.until(lambda: sum(it.attempt_id == self.safety.attempt_id for it in heard) >= count)
        return heard[-1].attempt_id

    def asked(self, kind):
        heard = self.node.heard[topics.QUESTION]
        return self.until(lambda: heard and heard[-1].kind == kind and heard[-1])

    def mark(self, attempt_id, outcome):
        self.asked(Question.MARK)
        said = {"attempt_id": attempt_id, "outcome": outcome}
        assert self.call(topics.MARK_ATTEMPT, MarkAttempt, **said).accepted


@contextmanager
def attended(folder, name, *arguments, scene=SMALL, stock=None):
    """`stock` is a policy to serve as openpi does, with no word of slots."""
    cell, said = Cell(name), Description(slots=2, warm=True, silent_fallback=False)
    served = (stock, {}) if stock else (cell.infer, said.metadata())
    with ExitStack() as stack:
        url = stack.enter_context(serving(*served))
        graph = stack.enter_context(rehearsal_graph(Settings.load(), cell.profile, scene))
        rehearsal = supervisor.start(graph.nodes[0], graph.environment)
        stack.callback(supervisor.stop, [rehearsal])
        domain = graph.environment["ROS_DOMAIN_ID"]
        cell.join(stack.enter_context(probe(domain)))
        cell.processes.append(rehearsal)
        given = f"--profile={name}", f"--policy={url}", "--out=run", *LOOSE, *arguments
        # As after the driver's messages were built into the user's cache.
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        others = os.pathsep.join([str(folder), *(it for it in prefixes if it != sys.prefix)])
        command = Command(folder, "robot", *given, ROS_DOMAIN_ID=domain, AMENT_PREFIX_PATH=others)
        cell.command = stack.enter_context(command)
        cell.processes.append(cell.command.process)
        cell.until(lambda: all(cell.joints.values()))
        yield cell
