"""Real processes over real DDS, and a node of the test's own to talk to them."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from rosbags.highlevel import AnyReader

from kite_monitor.alarms import AlarmsConfig, Watcher
from roboretry.launching import supervisor
from roboretry.launching.domain import own_domain, watching
from roboretry.launching.graphs import Process, isolated
from roboretry.report.results import attempt_json
from roboretry.retry.loop import RetryConfig, retry
from roboretry.retry.shipped_calibration import fitted
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.messages import ours
from roboretry_core.ros.endpoint import Endpoint, kept

DEADLINE_S = 600
PATIENT = ("--set=ros.liveness_s=120", "--set=ros.silence_s=120", "--set=ros.reply_s=600")


class Probe(Endpoint):
    def __init__(self, domain):
        with mock.patch.dict(os.environ, ROS_DOMAIN_ID=str(domain)):
            super().__init__("probe")
        self.heard = defaultdict(list)

    def listen(self, *topics):
        for topic in topics:
            self.subscribe(topic, self.heard[topic].append)

    def watch(self, topic, kind):
        """A topic with a standard type."""
        self.node.create_subscription(kind, topic, self.heard[topic].append, kept())

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not (value := condition()):
            assert time.monotonic() < deadline
            self.spin()
        return value

    def result(self, future):
        self.until(future.done)
        return future.result()


@contextmanager
def probe(domain):
    node = Probe(domain)
    try:
        yield node
    finally:
        node.close()


@contextmanager
def awaited_domain():
    """One that no run holds, and that other tests keep off, as if a console waited there."""
    with ExitStack() as marked:
        with own_domain(None) as domain:
            marked.enter_context(watching(domain))
        yield domain


@contextmanager
def lone_node(module, folder, *assignments, arguments=()):
    """One node in its own process and domain, and a probe beside it."""
    Settings.load(None, assignments).save(folder / "config.yaml")
    process = Process("", "", module, (f"--config={folder / 'config.yaml'}", *arguments))
    with own_domain(None) as domain:
        child = supervisor.start(process, isolated(domain))
        try:
            with probe(domain) as node:
                node.pid = child.pid
                yield node
        finally:
            supervisor.stop([child])


class Command:
    """`roboretry`, run from `folder` as a terminal's foreground job."""

    def __init__(self, folder, *arguments, stdin=subprocess.DEVNULL, **environment):
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [Path(sys.executable).with_name("roboretry"), *map(str, arguments)],
                cwd=folder,
                env={**os.environ, **environment},
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.wait()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def domain(self):
        deadline = time.monotonic() + DEADLINE_S
        while not (found := re.search(r"ROS_DOMAIN_ID=(\d+)\n", self.stderr)):
            assert self.process.poll() is None, self.stderr
            assert time.monotonic() < deadline
            time.sleep(0.1)
        return int(found[1])

    def children(self):
        """By the module that each runs."""
        found = psutil.Process(self.process.pid).children()
        return {child.cmdline()[2]: child for child in found}

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def wait(self):
        return self.process.wait(DEADLINE_S)


def listens_on_shared_memory(process):
    """For topics and services. Fast DDS locks each port that it reads, and those ones are odd."""
    ports = (re.search(r"_port(\d+)_el$", it.path) for it in process.open_files())
    return any(int(it[1]) >= 7400 and int(it[1]) % 2 for it in ports if it)


def in_process(settings, task, seed):
    """The same loop in a `LocalCell`: each attempt, with its executed actions and its alarm."""
    from roboretry.retry.local_cell import LocalCell
    from roboretry_lab.parallel.per_process import load_policy, world_for
    from roboretry_policy.config import PolicyConfig
    from sim_bridge.config import SimConfig

    world = world_for(task, settings.section("sim", SimConfig))
    policy = load_policy(settings.section("policy", PolicyConfig))
    config = settings.section("retry", RetryConfig)
    cell = LocalCell(world, policy, world.profile, task, seed)
    cell.watcher = Watcher(fitted(settings).section("alarms", AlarmsConfig), world.profile)
    cell.stops_for = config.stops_for
    for attempt in retry(cell, config.budget):
        actions = np.hstack([arm.actions.values for arm in cell.episode.arms.values()])
        yield attempt, actions, cell.alarm


def assert_same_run(result, bag, local):
    """`result` is what `sim --json` printed, and `local` what `in_process` gave."""
    expected = [
        attempt_json(it.outcome, it.failure) | {"slots": len(it.slots)} for it, _, _ in local
    ]
    printed = [{key: it[key] for key in it.keys() - {"reason"}} for it in result["attempts"]]
    assert printed == json.loads(json.dumps(expected))
    states = read_attempts(bag[topics.ATTEMPT])
    for state, (attempt, actions, alarm) in zip(states, local, strict=True):
        executed, alarms, (slots,) = (
            [it for it in bag[topic] if it.attempt_id == state.attempt_id]
            for topic in (topics.EXECUTED_ACTION, topics.ALARM, topics.SLOTS)
        )
        np.testing.assert_array_equal([it.action for it in executed], actions)
        np.testing.assert_equal([*map(vars, ours.read_slots(slots))], [*map(vars, attempt.slots)])
        assert [(ours.stamp_of(it) - state.start_ns, it.signal, it.score) for it in alarms] == [
            (round(it.time_s * 1e9), it.signal, it.score) for it in [alarm] if it
        ]


def read_attempts(messages):
    """Each attempt's last state, in order of appearance. One that a crash cut off has no end."""
    return list({it.attempt_id: ours.read_attempt_state(it) for it in messages}.values())


def read_bag(path):
    """Every message by topic, decoded with nothing but the bag's own definitions."""
    messages = defaultdict(list)
    with AnyReader([Path(path)]) as reader:
        for connection, _, data in reader.messages():
            messages[connection.topic].append(reader.deserialize(data, connection.msgtype))
    return messages
