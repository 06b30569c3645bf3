"""The manager among a user's own nodes, which run in real time and know nothing of clearances."""

import resource
from contextlib import contextmanager

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import Alarm, Verdict
from roboretry_msgs.srv import Reset
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from roboretry_core import topics
from roboretry_core.messages.standard import NS
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import STATUS_PREFIX, kept
from support.graph import lone_node, read_bag

pytestmark = pytest.mark.slow

SETTINGS = "ros.reply_s=3", "ros.liveness_s=120"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with among_own_nodes(tmp_path_factory.mktemp("own")) as node:
        yield node


@contextmanager
def among_own_nodes(folder, *flags):
    """The probe plays all three other nodes, for a robot with only a clock and /tf."""
    (folder / "robot.yaml").write_text("name: mine")
    given = f"--out={folder}", f"--profile={folder / 'robot.yaml'}", *flags
    with lone_node("roboretry.manager.node", folder, *SETTINGS, arguments=given) as node:
        node.details = [
            writers.status(STATUS_PREFIX + name, DiagnosticStatus.OK, "ready", {})
            for name in ("bridge", "policy", "monitor")
        ]
        reset = Reset.Response(start=writers.time(NS), instruction="wait")
        node.node.create_service(Reset, topics.RESET, lambda *_: reset)
        node.out = {it: node.publisher(it) for it in (topics.ALARM, topics.VERDICT)}
        kinds = {topics.SCORES: DiagnosticArray, topics.CLOCK: Clock, topics.TF: TFMessage}
        for topic, kind in kinds.items():
            node.out[topic] = node.node.create_publisher(kind, topic, kept())
        node.listen(topics.ATTEMPT)
        node.client = ActionClient(node.node, RunTask, topics.RUN_TASK)
        node.until(node.client.server_is_ready)
        yield node


def start(node):
    """The future of a goal's result, and its attempt's id."""
    heard = node.heard[topics.ATTEMPT]
    before = {it.attempt_id for it in heard}
    handle = node.result(node.client.send_goal_async(RunTask.Goal(task="wait", budget=1)))
    (attempt_id,) = node.until(lambda: {it.attempt_id for it in heard} - before)
    return handle.get_result_async(), attempt_id


def succeed(node, attempt_id, stamp):
    node.out[topics.CLOCK].publish(Clock(clock=writers.time(stamp)))
    link = TransformStamped(header=writers.header(stamp, "base_link"), child_frame_id="tool")
    node.out[topics.TF].publish(TFMessage(transforms=[link]))
    verdict = Verdict(header=writers.header(stamp), attempt_id=attempt_id, outcome="success")
    node.out[topics.VERDICT].publish(verdict)


def test_scores_that_keep_coming_do_not_hide_a_stuck_attempt(own):
    ended, attempt_id = start(own)
    status = writers.status("stall", DiagnosticStatus.OK, "", {}, attempt_id)
    scores = DiagnosticArray(header=writers.header(NS), status=[status])
    timer = own.node.create_timer(0.1, lambda: own.out[topics.SCORES].publish(scores))
    result = own.result(ended).result
    timer.cancel()
    assert result.outcome == "error"
    assert "in vain for the bridge's next step" in result.reason
    assert read_bag(result.bag)[topics.SCORES]


def test_the_shipped_calibration_holds_no_arm_of_a_policy_that_it_does_not_know(own):
    ended, attempt_id = start(own)
    common = {"header": writers.header(2 * NS), "attempt_id": attempt_id}
    own.out[topics.ALARM].publish(Alarm(**common, signal="stall", calibrated=True))
    result = own.result(ended).result
    bag = read_bag(result.bag)
    assert (len(bag[topics.ALARM]), bag[topics.CLEARANCE]) == (1, [])


def test_the_bridges_verdict_ends_the_attempt_with_no_scores(own):
    ended, attempt_id = start(own)
    succeed(own, attempt_id, 2 * NS)
    result = own.result(ended).result
    assert (result.outcome, result.reason) == ("success", "")


def test_a_disk_that_fills_just_after_the_verdict_ends_the_attempt_once(tmp_path):
    with among_own_nodes(tmp_path, "--lockstep") as own:
        ended, attempt_id = start(own)
        room = (tmp_path / "bag" / "bag.mcap").stat().st_size + 20_000
        psutil.Process(own.pid).rlimit(resource.RLIMIT_FSIZE, (room, room))
        succeed(own, attempt_id, NS)
        own.out[topics.VERDICT].wait_for_all_acked()
        status = writers.status("stall", DiagnosticStatus.OK, "x" * 40_000, {}, attempt_id)
        own.out[topics.SCORES].publish(DiagnosticArray(header=writers.header(NS), status=[status]))
        result = own.result(ended).result
    assert "cannot write" in result.reason
    assert [it.outcome for it in read_bag(result.bag)[topics.ATTEMPT]] == ["", "error"]
