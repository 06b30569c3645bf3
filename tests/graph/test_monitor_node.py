"""The monitor's process, with the test as its robot and manager."""

import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from roboretry_msgs.msg import AttemptState
from rosgraph_msgs.msg import Clock

from kite_monitor.diagnosis import measure
from roboretry_core import topics
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import message_class
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import kept
from support.graph import lone_node
from support.recordings import NS, START, scripted_episode, sensor_messages, store

EPISODE = scripted_episode()
WRIST = "/wrist/color/image_raw"
BEST_EFFORT = "/front/color/camera_info"


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitor")
    with lone_node("kite_monitor.node", folder, "ros.silence_s=120") as probe:
        probe.listen(topics.DIAGNOSIS)
        kinds = {it.topic: it.message.__msgtype__ for it in sensor_messages(EPISODE)}
        kinds |= {topics.CLOCK: "rosgraph_msgs/msg/Clock"}
        kinds |= {topics.ATTEMPT: topics.TYPES[topics.ATTEMPT]}
        lossy = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        probe.out = {
            topic: probe.node.create_publisher(
                message_class(kind), topic, lossy if topic == BEST_EFFORT else kept()
            )
            for topic, kind in kinds.items()
        }
        probe.until(lambda: all(it.get_subscription_count() for it in probe.out.values()))
        yield probe


def send(monitor, sent):
    for topic, message, _ in sent:
        monitor.out[topic].publish(bytes(store().serialize_cdr(message, message.__msgtype__)))


def diagnose(monitor, name, start, sent, then=None):
    end = start + round(EPISODE.duration_s * NS)
    state = AttemptState(attempt_id=name, start=writers.time(start), phase=AttemptState.RUNNING)
    state.instruction = EPISODE.instruction
    monitor.out[topics.ATTEMPT].publish(state)
    send(monitor, sent)
    state.header, state.phase = writers.header(end), AttemptState.ENDED
    state.outcome, state.steps = "failure", len(EPISODE.arms["arm"].actions.times)
    monitor.out[topics.ATTEMPT].publish(state)
    if then:
        monitor.out[topics.CLOCK].publish(Clock(clock=writers.time(end + then)))
    heard = monitor.heard[topics.DIAGNOSIS]
    return monitor.until(lambda: [it for it in heard if it.attempt_id == name])[0]


def test_it_hears_either_qos_and_drops_the_actions_of_another_attempt(monitor):
    stale = sensor_messages(scripted_episode(steps=20), START, "earlier")
    stale = [it for it in stale if it.topic == topics.EXECUTED_ACTION]
    diagnosis = diagnose(monitor, "a", START, stale + sensor_messages(EPISODE, START, "a"))
    expected = measure(EPISODE, Outcome.FAILURE).failure
    assert ours.read_failure(diagnosis.failure) == expected, diagnosis.reason
    slot = ours.read_slot(diagnosis.slot[0])
    own = EPISODE.arms["arm"].actions.values.tolist()
    assert all(action in own for action in slot.actions[: slot.valid_steps].tolist())


def test_a_camera_that_falls_silent_is_an_error_that_names_it(monitor):
    start = START + 100 * NS
    sent = sensor_messages(EPISODE, start, "b")
    sent = [it for it in sent if it.topic != WRIST or it.log_ns < start + NS]
    diagnosis = diagnose(monitor, "b", start, sent, then=2 * NS)
    assert diagnosis.outcome == "error"
    assert WRIST in diagnosis.reason
    assert not diagnosis.failure
    assert not diagnosis.slot
