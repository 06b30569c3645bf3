"""`roboretry rehearse`, as a user starts it."""

import json
import signal
import time

import numpy as np
import pytest
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from drivers.stage import PROFILES, SEED, rig_for
from roboretry_core.messages.buffer import MessageBuffer
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.roles import roles
from roboretry_core.ros.sensors import Sensors
from sim_bridge.cameras import Cameras
from sim_bridge.rehearsal import options
from support.cli import roboretry
from support.graph import Command, probe

pytestmark = pytest.mark.slow

PROFILE = PROFILES["ros2_control"]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    arguments = "rehearse", "--profile=ros2_control", f"--seed={SEED}", "--camera-hz=2"
    with Command(tmp_path_factory.mktemp("run"), *arguments, ROS_DOMAIN_ID="101") as command:
        with probe(command.domain) as node:
            yield command, node
        command.ctrl_c()
        assert command.wait() == 128 + signal.SIGINT
        assert "Traceback" not in command.stderr


def call(node, name, kind=Trigger, **fields):
    client = node.node.create_client(kind, name)
    node.until(client.service_is_ready)
    return node.result(client.call_async(kind.Request(**fields)))


def test_it_keeps_off_the_shells_domain_and_tells_the_instruction(graph):
    command, node = graph
    instruction = rig_for(PROFILE).briefing.instruction
    assert command.domain != 101
    assert instruction in command.stderr
    assert call(node, options.RESTORE_SCENE).message == instruction
    assert not call(node, options.CHECK_SUCCESS).success


def test_its_topics_assemble_into_what_the_simulator_would_sense(graph):
    _, node = graph
    buffer, rig, shots = MessageBuffer(PROFILE), rig_for(PROFILE), []

    def hear(topic, message):
        buffer.add(topic, message, time.monotonic_ns())
        if topic == PROFILE.cameras["front"].topic:
            shots.append(stamp_of(message))

    Sensors(node, roles(PROFILE), hear)
    node.watch("/robot_description", String)
    node.until(lambda: len(shots) > 2)
    snapshot = node.until(lambda: buffer.snapshot(shots[-2], 0))
    assert list(snapshot.frames) == list(PROFILE.cameras)
    cameras = Cameras(rig.scene.model)
    for name, frame in snapshot.frames.items():
        direct = cameras.capture(rig.scene, rig.data, name, 0)
        assert np.abs(frame.rgb.astype(int) - direct.rgb).mean() < 0.5
        assert np.median(np.abs(frame.depth - direct.depth)) < 0.001
        assert frame.intrinsics == direct.intrinsics
        np.testing.assert_allclose(frame.pose.position, direct.pose.position, atol=1e-6)
        assert (frame.pose.rotation.inv() * direct.pose.rotation).magnitude() < 1e-6
    (description,) = node.until(lambda: node.heard["/robot_description"])
    assert description.data == PROFILE.arms["left"].urdf.file.read_text()


def test_a_rejection_reaches_the_terminal_and_the_count(graph):
    command, node = graph
    assert call(node, options.REJECTIONS).success
    topic = "/left_arm_controller/joint_trajectory"
    publisher = node.node.create_publisher(JointTrajectory, topic, 1)

    def logged():
        publisher.publish(JointTrajectory(joint_names=PROFILE.arms["left"].joints))
        return f"{topic} rejected a command (empty_trajectory)" in command.stderr

    node.until(logged)
    answer = call(node, options.REJECTIONS)
    assert not answer.success
    assert list(json.loads(answer.message)) == ["empty_trajectory"]


def test_one_arms_joints_can_be_silenced_while_the_other_goes_on(graph):
    _, node = graph
    heard = []
    Sensors(node, ["/joint_states"], lambda _, message: heard.append(message.name))
    for muted in (True, False):
        call(node, options.MUTE_JOINTS.format(arm="left"), SetBool, data=muted)
        node.until(lambda muted=muted: heard and ("left_joint1" not in heard[-1]) == muted)
        assert "right_joint1" in heard[-1]


@pytest.mark.parametrize(
    ("argument", "named"), [("--speed=0", "speed"), ("--task=push_button", "--task handover")]
)
def test_bad_input_is_told_in_one_line(argument, named):
    result = roboretry("rehearse", "--profile=aloha2", argument)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert named in result.stderr
