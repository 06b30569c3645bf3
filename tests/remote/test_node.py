"""The policy node in real time, between a probe that plays the robot and a server."""

import itertools
import queue
import signal
from dataclasses import replace

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from roboretry_msgs.msg import ChunkRequest, Slots
from sensor_msgs.msg import Image, JointState

from console.rig import until
from roboretry.launching import supervisor
from roboretry.launching.domain import own_domain
from roboretry.launching.graphs import Process, isolated
from roboretry_core import topics
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import STATUS_PREFIX
from roboretry_policy.remote.messages import Description
from support.graph import lone_node
from support.policy_servers import DEADLINE_S, PATIENT, Stock, drop

PROFILE = """
name: slider
action_space: joint_position
arms: {arm: {joints: [slide], home_opening: 0.8}}
cameras: {top: {topic: /top}, side: {topic: /side}}
"""
TICK = NS // 100
ATTEMPTS = itertools.count()


def chunk(mark):
    return np.array([[mark, 1.0], [mark + 1, 1.0]])


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    """Its joint's position counts its ticks. No camera shares a stamp with it."""
    folder, replies = tmp_path_factory.mktemp("node"), queue.Queue()
    (folder / "robot.yaml").write_text(PROFILE)

    def reply(connection):
        step = replies.get(timeout=DEADLINE_S)
        return step(connection) if callable(step) else step

    with Stock(reply, metadata=Description(warm=True).metadata()) as server:
        settings = f"remote.url={server.url}", *PATIENT, f"ros.silence_s={DEADLINE_S}"
        given = (f"--profile={folder / 'robot.yaml'}",)
        with lone_node("roboretry_policy.node", folder, *settings, arguments=given) as node:
            node.replies, node.requests, node.ticks = replies, server.requests, 1000
            sent = topics.ATTEMPT, topics.SLOTS, topics.CHUNK_REQUEST
            node.out = {it: node.publisher(it) for it in sent}
            for topic, kind in {"/joint_states": JointState, "/top": Image, "/side": Image}.items():
                node.out[topic] = node.node.create_publisher(kind, topic, 10)
            node.listen(topics.ACTION_CHUNK, topics.VERDICT)
            node.watch(topics.DIAGNOSTICS, DiagnosticArray)
            node.node.create_timer(0.05, lambda: sense(node))
            yield node


def sense(node):
    node.ticks += 1
    now = node.ticks * TICK
    joints = JointState(header=writers.header(now), name=["slide"], position=[float(node.ticks)])
    node.out["/joint_states"].publish(joints)
    for lag, topic in enumerate(("/top", "/side"), 1):
        header = writers.header(now - lag * TICK // 3)
        picture = Image(header=header, height=1, width=1, step=3, encoding="rgb8", data=[1, 2, 3])
        node.out[topic].publish(picture)


def start(node):
    """An attempt, with its first request."""
    name, now = f"attempt-{next(ATTEMPTS)}", node.ticks * TICK
    state = ours.AttemptState(name, "run", 0, "slide", 0, name, 0, False, now)
    node.out[topics.SLOTS].publish(Slots(attempt_id=name))
    node.out[topics.ATTEMPT].publish(writers.attempt_state(state))
    request = ChunkRequest(header=writers.header(now), attempt_id=name)
    node.out[topics.CHUNK_REQUEST].publish(request)
    return state


def asked(node, state, count=1):
    def mine():
        return [it for it in node.requests if it["prompt"] == state.instruction][count - 1 :]

    return node.until(mine)[0]


def answers(node, state, topic=topics.ACTION_CHUNK):
    return [it for it in node.heard[topic] if it.attempt_id == state.attempt_id]


def beat(node, count):
    def beats():
        heard = node.heard[topics.DIAGNOSTICS]
        return sum(it.status[0].name == f"{STATUS_PREFIX}policy" for it in heard)

    enough = beats() + count
    node.until(lambda: beats() >= enough)


def test_a_chunk_carries_the_stamp_of_the_joints_that_the_server_saw(robot):
    state = start(robot)
    ticks, opening = asked(robot, state)["state"]
    beat(robot, 2)
    robot.replies.put(chunk(1))
    (sent,) = robot.until(lambda: answers(robot, state))
    assert ours.stamp_of(sent) == ticks * TICK > state.start_ns
    assert (sent.space, list(sent.actions), opening) == ("joint_position", [1, 1, 2, 1], 0.8)


def test_after_a_fault_it_looks_again(robot):
    state = start(robot)
    first = asked(robot, state)["state"][0]
    robot.until(lambda: robot.ticks > first + 20)
    beat(robot, 2)
    robot.replies.put(drop)
    second = asked(robot, state, 2)["state"][0]
    robot.replies.put(chunk(2))
    (sent,) = robot.until(lambda: answers(robot, state))
    assert ours.stamp_of(sent) == second * TICK > first * TICK


def test_an_answer_that_comes_after_its_attempt_is_not_the_next_ones(robot):
    old = start(robot)
    asked(robot, old)
    ended = replace(old, end_ns=robot.ticks * TICK, outcome=ours.Outcome.FAILURE)
    robot.out[topics.ATTEMPT].publish(writers.attempt_state(ended))
    new = start(robot)
    assert robot.out[topics.ATTEMPT].wait_for_all_acked()
    beat(robot, 4)
    robot.replies.put(chunk(3))
    asked(robot, new)
    robot.replies.put(chunk(4))
    (sent,) = robot.until(lambda: answers(robot, new))
    assert (sent.actions[0], answers(robot, old)) == (4, [])


def test_lasting_bad_chunks_give_an_error_and_no_chunk(robot):
    state = start(robot)
    for _ in range(3):
        robot.replies.put(chunk(np.nan))
    (verdict,) = robot.until(lambda: answers(robot, state, topics.VERDICT))
    assert (verdict.outcome, "NaN" in verdict.reason, answers(robot, state)) == ("error", True, [])


def test_ctrl_c_while_jax_loads_ends_the_node_cleanly(capfd):
    with own_domain(None) as domain:
        child = supervisor.start(Process("", "", "roboretry_policy.node", ()), isolated(domain))
        try:
            until(
                lambda: any("jaxlib" in it.path for it in psutil.Process(child.pid).memory_maps())
            )
            child.send_signal(signal.SIGINT)
            assert child.wait(DEADLINE_S) == 0
        finally:
            supervisor.stop([child])
    assert capfd.readouterr().err == ""
