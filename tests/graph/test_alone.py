"""`roboretry monitor`, with the test as its robot, operator and viewer, and a VLM that hangs."""

import os
import pty
import signal
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from ruamel.yaml import YAML
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from roboretry.launching.domain import own_domain
from roboretry_core import topics
from roboretry_core.messages import images, ours
from roboretry_core.messages.standard import message_class
from roboretry_core.profile import load_profile
from roboretry_core.ros.endpoint import kept
from support.graph import Command, probe
from support.recordings import NS, START, scripted_episode, sensor_messages, store
from vlm.stand_in import serving

pytestmark = pytest.mark.slow

EPISODE = scripted_episode(50)
WRIST = "/wrist/color/image_raw"
PICTURES = topics.LIVE_IMAGE, topics.KEYFRAME, topics.BEV


def send(robot, sent):
    for topic, message, _ in sent:
        robot.out[topic].publish(bytes(store().serialize_cdr(message, message.__msgtype__)))


def health(robot, part):
    beats = [it for beat in robot.heard[topics.DIAGNOSTICS] for it in beat.status]
    return [DiagnosticStatus(), *(it for it in beats if it.name == f"roboretry/monitor/{part}")][-1]


def count(robot, what):
    return sum(int(it.value) for it in health(robot, "load").values if it.key == what)


def attempt(robot, number, typed):
    """Each instant waits for the scores of the one before, so no machine is too slow."""
    sent = sensor_messages(EPISODE, START + number * 6 * NS)
    send(robot, sent[:9])
    robot.until(lambda: count(robot, "taken /joint_states") > number * 51)
    name = robot.result(robot.start.call_async(Trigger.Request())).message
    for step in range(1, 51):
        send(robot, instant := sent[9 * step : 9 * step + 9])
        robot.until(
            lambda stamp=instant[0].log_ns: (
                stamp in map(ours.stamp_of, robot.heard[topics.SCORES][-1:])
            )
        )
    assert robot.result(robot.end.call_async(Trigger.Request())).success
    os.write(robot.keyboard, typed)
    return robot.until(
        lambda: [it for it in robot.heard[topics.DIAGNOSIS] if it.attempt_id == name]
    )[0]


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    folder, (keyboard, terminal) = tmp_path_factory.mktemp("alone"), pty.openpty()
    profile = load_profile().model_copy(update={"name": "mine"})
    (folder / "mine.yaml").write_text(profile.model_dump_json())
    with serving() as vlm, own_domain(None) as domain, probe(domain) as node:
        vlm.answer = lambda _: vlm.closing.wait() and None
        changes = f"vlm.source={vlm.url}", "verdict.source=operator", "ros.max_gap_s=6"
        arguments = "monitor", "--profile=mine.yaml", "--marked", *(f"--set={it}" for it in changes)
        with Command(folder, *arguments, stdin=terminal, ROS_DOMAIN_ID=str(domain)) as command:
            node.command, node.keyboard = command, keyboard
            node.listen(topics.ALARM, topics.DIAGNOSIS)
            kinds = dict.fromkeys(PICTURES, Image) | {topics.EXPLANATION: String}
            kinds |= dict.fromkeys((topics.SCORES, topics.DIAGNOSTICS), DiagnosticArray)
            for topic, kind in kinds.items():
                node.watch(topic, kind)
            node.out = {
                topic: node.node.create_publisher(message_class(kind), topic, kept())
                for topic, kind in {
                    it.topic: it.message.__msgtype__ for it in sensor_messages(EPISODE)
                }.items()
            }
            node.start = node.node.create_client(Trigger, topics.START_ATTEMPT)
            node.end = node.node.create_client(Trigger, topics.END_ATTEMPT)
            node.until(lambda: all(it.get_subscription_count() for it in node.out.values()))
            node.until(lambda: node.start.service_is_ready() and node.end.service_is_ready())
            beats = len(node.heard[topics.DIAGNOSTICS])  # It may learn of us later than we of it.
            node.until(lambda: len(node.heard[topics.DIAGNOSTICS]) > beats + 1)
            node.first = attempt(node, 0, b"n\n")
            node.until(lambda: vlm.requests)
            node.second = attempt(node, 1, b"y\n")
            node.questions = len(vlm.requests)
            yield node
    os.close(keyboard)
    os.close(terminal)


def test_alarms_and_diagnoses_go_on_while_the_vlm_hangs(robot):
    assert robot.questions == 1
    alarms = robot.heard[topics.ALARM]
    assert [(it.attempt_id, it.signal, it.arm, it.calibrated) for it in alarms] == [
        (name, "empty_grasp", "arm", False) for name in "12"
    ]
    assert ours.stamp_of(alarms[1]) - ours.stamp_of(alarms[0]) == 6 * NS
    assert robot.first.slot
    assert "attempt 2: ALARM" in robot.command.stdout


def test_the_operator_gives_each_verdict_at_the_terminal(robot):
    assert [(it.outcome, it.reason) for it in (robot.first, robot.second)] == [
        ("failure", "by the operator"),
        ("success", "by the operator"),
    ]


def test_it_commands_nothing(robot):
    node, monitor = robot.node, ("monitor", "/roboretry")
    published = {name for name, _ in node.get_publisher_names_and_types_by_node(*monitor)}
    news = {topics.ALARM, topics.DIAGNOSIS, topics.SCORES, topics.EXPLANATION, topics.DIAGNOSTICS}
    assert published - {"/rosout", "/parameter_events", topics.PULSE + "monitor"} == {
        *news,
        *PICTURES,
        *(topics.TASK, topics.FAILURE_VIEW),
    }
    assert not node.get_client_names_and_types_by_node(*monitor)


def test_a_viewer_gets_scores_pictures_and_words(robot):
    alarm = robot.heard[topics.ALARM][0]
    (scores,) = [it for it in robot.heard[topics.SCORES] if it.header == alarm.header]
    (fired,) = [it for it in scores.status if it.level == DiagnosticStatus.ERROR]
    assert (fired.name, fired.values[0].value) == ("empty_grasp", str(alarm.score))
    live = [images.rgb(it) for it in robot.heard[topics.LIVE_IMAGE]]
    assert {bool(np.array_equal(it[-2, 0], (190, 30, 45))) for it in live} == {False, True}
    assert images.rgb(robot.heard[topics.KEYFRAME][0]).shape == (384, 512, 3)
    assert robot.first.failure[0].description in robot.heard[topics.EXPLANATION][-1].data
    assert "novelty" in [it.key for it in health(robot, "signals").values]


def test_the_rviz_config_shows_the_pictures_that_are_published():
    config = YAML(typ="safe").load(Path(__file__).parents[2] / "config/monitor.rviz")
    displays = config["Visualization Manager"]["Displays"]
    assert [it["Topic"]["Value"] for it in displays if "Topic" in it] == list(PICTURES)


def test_frames_that_it_cannot_take_in_time_are_shed_and_it_says_so(robot):
    (monitor,) = robot.command.children().values()
    frame = next(it for it in sensor_messages(EPISODE, START + 12 * NS) if it.topic == WRIST)
    before = 2 * 51
    monitor.suspend()
    send(robot, [frame] * 40)
    monitor.resume()
    robot.until(
        lambda: count(robot, f"taken {WRIST}") + count(robot, f"shed {WRIST}") == before + 40
    )
    assert count(robot, f"shed {WRIST}") > 0
    assert health(robot, "load").level == DiagnosticStatus.WARN
    assert "overloaded" in robot.command.stderr


def test_silent_sensors_are_an_error_in_the_diagnostics(robot):
    robot.until(lambda: WRIST in health(robot, "sensors").message)
    assert health(robot, "sensors").level == DiagnosticStatus.ERROR
    assert len(robot.heard[topics.ALARM]) == 2


def test_ctrl_c_does_not_wait_for_the_vlm(robot):
    (monitor,) = robot.command.children().values()
    robot.command.ctrl_c()
    assert robot.command.wait() == 128 + signal.SIGINT
    assert not monitor.is_running()
    assert "Traceback" not in robot.command.stderr
