"""Whole runs of `roboretry sim`, as a user starts them.

Two graphs are up at once throughout: one runs a task to its report, and one takes our goals.
"""

import json
import re
import signal
from pathlib import Path

import psutil
import pytest
from action_msgs.msg import GoalStatus
from mcap.reader import make_reader
from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import Diagnosis, Verdict
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from std_srvs.srv import Trigger

from roboretry.analysis import analyze
from roboretry.manager.bag_repair import LOST
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.recordings import Selection
from support.graph import (
    PATIENT,
    Command,
    assert_same_run,
    in_process,
    listens_on_shared_memory,
    probe,
    read_attempts,
    read_bag,
)

pytestmark = pytest.mark.slow

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()
TASK = re.search(r"DEMO_TASK = (\w+)", MAKEFILE)[1]
SEED = int(re.search(r"DEMO_SEED = (\d+)", MAKEFILE)[1])
"""The one scene whose outcome these tests rely on: it fails, and a retry succeeds."""
JUDGED = ("--set=verdict.source=service", "--set=verdict.service_s=600", "--set=retry.early=never")


@pytest.fixture(scope="module")
def local():
    return list(in_process(Settings.load(), TASK, SEED))


@pytest.fixture(scope="module")
def kept_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept up")
    with (
        Command(folder, "sim", "--keep-up", "--out=run", *JUDGED, *PATIENT) as command,
        probe(command.domain) as node,
    ):
        node.command, node.folder = command, folder / "run"
        node.client = ActionClient(node.node, RunTask, topics.RUN_TASK)
        node.listen(topics.ATTEMPT, topics.EXECUTED_ACTION)
        refusal = Trigger.Response(success=False, message="the scale reads 0 g")
        node.node.create_service(Trigger, "/check_success", lambda *_: refusal)
        node.until(node.client.server_is_ready)
        yield node


def under_way(node, seed, **more):
    """Send a goal, and return its handle once the arm moves."""
    node.heard[topics.EXECUTED_ACTION].clear()
    handle = node.result(node.client.send_goal_async(RunTask.Goal(task=TASK, seed=seed, **more)))
    assert handle.accepted
    node.until(lambda: [it for it in node.heard[topics.EXECUTED_ACTION] if it.chunk == 0])
    return handle


@pytest.fixture(scope="module")
def run(tmp_path_factory, kept_up):
    folder = tmp_path_factory.mktemp("run")
    scene = f"--task={TASK}", f"--seed={SEED}"
    with Command(folder, "sim", *scene, "--json", *PATIENT) as command:
        with probe(command.domain) as node:
            node.listen(topics.EXECUTED_ACTION)
            verdicts, diagnoses = node.publisher(topics.VERDICT), node.publisher(topics.DIAGNOSIS)
            node.until(lambda: node.heard[topics.EXECUTED_ACTION] or command.process.poll())
            command.started = command.children()
            verdicts.publish(Verdict(attempt_id="stale", outcome="success"))
            diagnoses.publish(Diagnosis(attempt_id="stale", outcome="error"))
            other = under_way(kept_up, SEED + 1, budget=1)
            command.other = kept_up.result(other.get_result_async()).result
        assert command.wait() == 0, command.stderr
    command.bag = read_bag(command.json["bag"])
    return command


def test_the_demos_scene_fails_first_and_a_retry_with_its_slot_succeeds(run):
    first, *_, last = run.json["attempts"]
    assert (first["outcome"], last["outcome"]) == ("failure", "success")
    assert last["slots"] >= 1


def test_the_graph_repeats_the_in_process_loop_to_the_bit(run, local):
    assert run.json["outcome"] == local[-1][0].outcome.value
    assert_same_run(run.json, run.bag, local)


def test_a_run_shows_each_attempt_ends_with_its_report_and_leaves_no_process(run, local):
    assert f"attempt 1: failure at {local[0][0].failure.time_s:.1f} s" in run.stderr
    assert f"attempt 2: {local[1][0].outcome.value}" in run.stderr
    assert Path(run.json["report"]).read_text().count("<video") == len(local)
    assert len(run.started) == 5
    assert not any(child.is_running() for child in run.started.values())


def test_two_runs_at_once_never_hear_each_other_or_a_stale_id(run, kept_up):
    assert run.domain != kept_up.command.domain
    for bag, seed in ((run.bag, SEED), (read_bag(run.other.bag), SEED + 1)):
        states = read_attempts(bag[topics.ATTEMPT])
        assert {state.seed for state in states} == {seed}
        heard = {message.attempt_id for topic in topics.TYPES for message in bag[topic]}
        assert heard == {state.attempt_id for state in states}
        instants = sum(state.steps + 1 for state in states)
        sensors = [topic for topic in bag if topic not in topics.TYPES]
        assert [len(bag[topic]) for topic in sensors] == [instants] * 10  # With the scores.


def test_the_mcap_library_reads_the_whole_bag_with_its_definitions(run):
    with Path(run.json["bag"], "bag.mcap").open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        records = list(reader.iter_messages())
    assert len(records) == sum(map(len, run.bag.values()))
    assert all(schema.encoding == "ros2msg" and schema.data for schema, _, _ in records)
    assert len(run.bag[topics.DIAGNOSIS]) >= 1


def test_analyze_finds_the_live_failure_time_from_the_sensor_topics_alone(run, tmp_path):
    first = read_attempts(run.bag[topics.ATTEMPT])[0]
    stripped = Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP)
    with Reader(run.json["bag"]) as reader, stripped:
        for it in reader.connections:
            if it.topic not in topics.TYPES:
                copy = stripped.add_connection(
                    it.topic, it.msgtype, msgdef=it.msgdef.data, rihs01=it.digest
                )
                for _, time, data in reader.messages([it], stop=first.end_ns + 1):
                    stripped.write(copy, time, data)
    whole = Selection(start_s=0)
    results = analyze(
        tmp_path / "bag",
        tmp_path / "out",
        Settings.load(),
        selection=whole,
        instruction=first.instruction,
    )
    (found,) = results.attempts
    assert found.failure.time_s == run.json["attempts"][0]["failure"]["time_s"]


def test_the_report_agrees_with_the_live_run(run):
    analysed = json.loads(Path(run.json["report"]).with_name("results.json").read_text())
    for live, read in zip(run.json["attempts"], analysed["attempts"], strict=True):
        assert (live["outcome"], live["failure"]) == (read["outcome"], read["failure"])


def test_no_node_listens_on_a_port_that_a_freeze_could_lose(kept_up):
    assert listens_on_shared_memory(psutil.Process())  # The probe does, as a user's node would.
    nodes = kept_up.command.children().values()
    assert [*map(listens_on_shared_memory, nodes)] == [False] * 4


def test_a_goal_for_an_unknown_task_is_aborted_with_the_choices(kept_up):
    handle = kept_up.result(kept_up.client.send_goal_async(RunTask.Goal(task="juggle")))
    ended = kept_up.result(handle.get_result_async())
    assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_ABORTED, "error")
    assert TASK in ended.result.reason


def test_a_goal_for_the_other_robot_is_aborted_with_the_way_out(kept_up):
    handle = kept_up.result(kept_up.client.send_goal_async(RunTask.Goal(task="handover")))
    ended = kept_up.result(handle.get_result_async())
    assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_ABORTED, "error")
    assert "sim_dual" in ended.result.reason
    assert "--task handover" in ended.result.reason


def test_a_users_service_gives_the_verdict_in_the_simulators_place(run):
    (attempt,) = run.other.attempts
    assert attempt.outcome == "failure"
    assert attempt.reason == "by the service /check_success: the scale reads 0 g"
    assert attempt.failure


def test_cancel_ends_the_attempt_as_unknown_and_a_second_goal_is_refused(kept_up):
    policy = kept_up.command.children()["roboretry_policy.node"]
    handle = under_way(kept_up, SEED)
    policy.suspend()  # So that the attempt cannot end before the request arrives.
    try:
        assert not kept_up.result(kept_up.client.send_goal_async(RunTask.Goal(task=TASK))).accepted
        kept_up.result(handle.cancel_goal_async())
        ended = kept_up.result(handle.get_result_async())
    finally:
        policy.resume()
    assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_CANCELED, "unknown")
    (state,) = read_attempts(read_bag(ended.result.bag)[topics.ATTEMPT])
    assert (state.outcome, state.reason) == (Outcome.UNKNOWN, "cancelled")


def test_ctrl_c_stops_every_process_and_leaves_a_whole_bag(run, kept_up):
    children, before = kept_up.command.children(), set(kept_up.folder.glob("bag*"))
    under_way(kept_up, SEED)
    children["roboretry_policy.node"].suspend()
    kept_up.command.ctrl_c()
    assert kept_up.command.wait() == 128 + signal.SIGINT
    assert len(children) == 4
    assert not any(child.is_running() for child in children.values())
    assert "Traceback" not in kept_up.command.stderr
    (bag,) = set(kept_up.folder.glob("bag*")) - before
    (state,) = read_attempts(read_bag(bag)[topics.ATTEMPT])
    assert state.outcome is Outcome.UNKNOWN


def test_a_killed_manager_ends_the_run_in_error_with_a_whole_bag_and_a_report(tmp_path):
    scene = f"--task={TASK}", f"--seed={SEED}", "--set=ros.liveness_s=5"
    with Command(tmp_path, "sim", *scene, "--json") as command, probe(command.domain) as node:
        node.listen(topics.CHUNK_REQUEST)
        node.until(lambda: node.heard[topics.CHUNK_REQUEST] or command.process.poll())
        children = command.children()
        children["roboretry.manager.node"].kill()
        assert command.wait() == 1
    lost = {"outcome": "error", "failure": None, "slots": 0, "reason": LOST}
    assert command.json["attempts"] == [lost]
    assert "the manager node" in command.json["error"]
    assert not any(child.is_running() for child in children.values())
    (state,) = read_attempts(read_bag(command.json["bag"])[topics.ATTEMPT])
    assert (state.outcome, state.reason) == (Outcome.ERROR, LOST)
    assert LOST in Path(command.json["report"]).read_text()
