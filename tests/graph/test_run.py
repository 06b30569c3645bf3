"""Whole runs of `roboretry sim`, as a user starts them.

Two graphs are up at once throughout: one runs a task to its report, and one takes our goals.
"""

import json
import re
import signal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from mcap.reader import make_reader
from rclpy.action import ActionClient
from roboretry_msgs.action import RunTask
from roboretry_msgs.msg import Diagnosis, Verdict
from rosbags.rosbag2 import Reader, StoragePlugin, Writer

from roboretry.analysis import analyze
from roboretry.local import LocalCell
from roboretry.report.results import attempt_json
from roboretry.retry import RetryConfig, retry
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.profile import load_profile
from roboretry_core.recordings import Selection
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld
from support.graph import PATIENT, Command, probe, read_bag

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()
TASK, DEMO_SEED = (re.search(rf"DEMO_{it} = (\w+)", MAKEFILE)[1] for it in ("TASK", "SEED"))


class Local(NamedTuple):
    seed: int
    attempts: list
    actions: list


@pytest.fixture(scope="module")
def local():
    """The in-process loop, on the first scene from the demo's on whose first attempt fails."""
    settings, profile = Settings.load(), load_profile()
    world = MujocoWorld(settings.section("sim", SimConfig), profile)
    policy = EmbeddedPolicy(settings.section("policy", PolicyConfig))
    for seed in range(int(DEMO_SEED), int(DEMO_SEED) + 50):
        cell, attempts, actions = LocalCell(world, policy, profile, TASK, seed), [], []
        for attempt in retry(cell, settings.section("retry", RetryConfig).budget):
            attempts.append(attempt)
            actions.append(cell.episode.arms["arm"].actions.values)
        if attempts[0].outcome is Outcome.FAILURE:
            return Local(seed, attempts, actions)
    pytest.fail("no first attempt fails")


@pytest.fixture(scope="module")
def kept_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept up")
    with (
        Command(folder, "sim", "--keep-up", "--out=run", *PATIENT) as command,
        probe(command.domain) as node,
    ):
        node.command, node.folder = command, folder / "run"
        node.client = ActionClient(node.node, RunTask, topics.RUN_TASK)
        node.listen(topics.ATTEMPT, topics.EXECUTED_ACTION)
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
def run(tmp_path_factory, local, kept_up):
    folder = tmp_path_factory.mktemp("run")
    scene = f"--task={TASK}", f"--seed={local.seed}"
    with Command(folder, "sim", *scene, "--json", *PATIENT) as command:
        with probe(command.domain) as node:
            node.listen(topics.EXECUTED_ACTION)
            verdicts, diagnoses = node.publisher(topics.VERDICT), node.publisher(topics.DIAGNOSIS)
            node.until(lambda: node.heard[topics.EXECUTED_ACTION] or command.process.poll())
            command.started = command.children()
            verdicts.publish(Verdict(attempt_id="stale", outcome="success"))
            diagnoses.publish(Diagnosis(attempt_id="stale", outcome="error"))
            other = under_way(kept_up, local.seed + 1, budget=1)
            command.other = kept_up.result(other.get_result_async()).result
        assert command.wait() == 0, command.stderr
    command.bag = read_bag(command.json["bag"])
    return command


def as_json(attempt):
    return json.loads(json.dumps(attempt_json(attempt.outcome, attempt.failure)))


def test_the_demos_scene_fails_first_and_a_retry_with_its_slot_succeeds(run, local):
    first, *_, last = run.json["attempts"]
    assert local.seed == int(DEMO_SEED)
    assert (first["outcome"], last["outcome"]) == ("failure", "success")
    assert last["slots"] >= 1


def test_the_graph_repeats_the_in_process_loop_to_the_bit(run, local):
    assert run.json["outcome"] == local.attempts[-1].outcome.value
    assert run.json["attempts"] == [as_json(it) | {"slots": it.index} for it in local.attempts]
    states = ours.read_attempts(run.bag[topics.ATTEMPT])
    for state, actions in zip(states, local.actions, strict=True):
        executed = [
            it for it in run.bag[topics.EXECUTED_ACTION] if it.attempt_id == state.attempt_id
        ]
        np.testing.assert_array_equal([it.action for it in executed], actions)
    (sent,) = ours.read_slots(run.bag[topics.SLOTS][1])
    np.testing.assert_equal(vars(sent), vars(local.attempts[0].slot))


def test_a_run_shows_each_attempt_ends_with_its_report_and_leaves_no_process(run, local):
    assert f"attempt 1: failure at {local.attempts[0].failure.time_s:.1f} s" in run.stderr
    assert f"attempt 2: {local.attempts[1].outcome.value}" in run.stderr
    assert Path(run.json["report"]).read_text().count("<video") == len(local.attempts)
    assert len(run.started) == 5
    assert not any(child.is_running() for child in run.started.values())


def test_two_runs_at_once_never_hear_each_other_or_a_stale_id(run, kept_up, local):
    assert run.domain != kept_up.command.domain
    for bag, seed in ((run.bag, local.seed), (read_bag(run.other.bag), local.seed + 1)):
        states = ours.read_attempts(bag[topics.ATTEMPT])
        assert {state.seed for state in states} == {seed}
        heard = {message.attempt_id for topic in topics.TYPES for message in bag[topic]}
        assert heard == {state.attempt_id for state in states}
        instants = sum(state.steps + 1 for state in states)
        sensors = [topic for topic in bag if topic not in topics.TYPES]
        assert [len(bag[topic]) for topic in sensors] == [instants] * 9


def test_the_mcap_library_reads_the_whole_bag_with_its_definitions(run):
    with Path(run.json["bag"], "bag.mcap").open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        records = list(reader.iter_messages())
    assert len(records) == sum(map(len, run.bag.values()))
    assert all(schema.encoding == "ros2msg" and schema.data for schema, _, _ in records)
    assert len(run.bag[topics.DIAGNOSIS]) >= 1


def test_analyze_finds_the_live_failure_time_from_the_sensor_topics_alone(run, tmp_path):
    first = ours.read_attempts(run.bag[topics.ATTEMPT])[0]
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


def test_replay_agrees_with_the_live_run_and_with_analyze(run, tmp_path):
    with Command(tmp_path, "replay", run.json["bag"], "--json", *PATIENT) as replay:
        assert replay.wait() == 0, replay.stderr
    analysed = json.loads(Path(run.json["report"]).with_name("results.json").read_text())
    for others in (run.json, analysed):
        assert replay.json["attempts"] == [
            {key: attempt[key] for key in ("outcome", "failure")} for attempt in others["attempts"]
        ]


def test_a_goal_for_an_unknown_task_is_aborted_with_the_choices(kept_up):
    handle = kept_up.result(kept_up.client.send_goal_async(RunTask.Goal(task="juggle")))
    ended = kept_up.result(handle.get_result_async())
    assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_ABORTED, "error")
    assert TASK in ended.result.reason


def test_cancel_ends_the_attempt_as_unknown_and_a_second_goal_is_refused(kept_up, local):
    policy = kept_up.command.children()["roboretry_policy.node"]
    handle = under_way(kept_up, local.seed)
    policy.suspend()  # So that the attempt cannot end before the request arrives.
    try:
        assert not kept_up.result(kept_up.client.send_goal_async(RunTask.Goal(task=TASK))).accepted
        kept_up.result(handle.cancel_goal_async())
        ended = kept_up.result(handle.get_result_async())
    finally:
        policy.resume()
    assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_CANCELED, "unknown")
    (state,) = ours.read_attempts(read_bag(ended.result.bag)[topics.ATTEMPT])
    assert (state.outcome, state.reason) == (Outcome.UNKNOWN, "cancelled")


def test_ctrl_c_stops_every_process_and_leaves_a_whole_bag(run, kept_up, local):
    children, before = kept_up.command.children(), set(kept_up.folder.glob("bag*"))
    under_way(kept_up, local.seed)
    children["roboretry_policy.node"].suspend()
    kept_up.command.ctrl_c()
    assert kept_up.command.wait() == 128 + signal.SIGINT
    assert len(children) == 4
    assert not any(child.is_running() for child in children.values())
    assert "Traceback" not in kept_up.command.stderr
    (bag,) = set(kept_up.folder.glob("bag*")) - before
    (state,) = ours.read_attempts(read_bag(bag)[topics.ATTEMPT])
    assert state.outcome is Outcome.UNKNOWN


def test_a_killed_node_ends_the_run_in_error_with_the_cause(tmp_path, local):
    scene = f"--task={TASK}", f"--seed={local.seed}"
    with Command(tmp_path, "sim", *scene, "--json") as command, probe(command.domain) as node:
        node.listen(topics.CHUNK_REQUEST)
        node.until(lambda: node.heard[topics.CHUNK_REQUEST] or command.process.poll())
        children = command.children()
        children["roboretry_policy.node"].kill()
        assert command.wait() == 1
    assert command.json["attempts"] == [{"outcome": "error", "failure": None, "slots": 0}]
    assert "the policy node" in command.json["error"]
    assert not any(child.is_running() for child in children.values())
    (state,) = ours.read_attempts(read_bag(command.json["bag"])[topics.ATTEMPT])
    assert (state.outcome, state.reason) == (Outcome.ERROR, command.json["error"])
