"""`roboretry soak` with every fault once, and then its audit, shown records that are wrong."""

import copy
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from rosbags.highlevel import AnyReader

from roboretry.output.bags import bag_writer
from roboretry_core import topics
from roboretry_lab.soak import faults
from roboretry_lab.soak.audit import MIN_GOALS, Audit
from support.graph import Command

pytestmark = pytest.mark.slow

# Each goal is two failures of eight steps, whatever the policy does.
SHORT = (
    "retry.budget=2",
    "retry.early=always",
    "alarms.signals=[graph.egg_timer:EggTimer]",
    "alarms.thresholds={egg_timer: 0.75}",
    "alarms.calibration=none",
)
CAUSES = {
    **{fault: f"the {node} node" for fault, node in (faults.KILLS | faults.FREEZES).items()},
    faults.SILENCE: "/image_raw",
    faults.CLOCK_BACK: "the clock jumped by -",
    faults.CLOCK_FORWARD: "the clock jumped by 3600",
    faults.DROP_POLICY: "the policy server",
    faults.FILL_DISK: "cannot write",
}
HARMLESS = ("freeze-manager", faults.DROP_VLM)


@pytest.fixture(scope="module")
def soak(tmp_path_factory):
    folder, tests = tmp_path_factory.mktemp("soak"), str(Path(__file__).parents[1])
    arguments = "--attempts=1", "--out=night", "--json", *(f"--set={it}" for it in SHORT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", tests, prepend=":")
        with Command(folder, "soak", *arguments) as command:
            command.status = command.process.wait(1200)
    assert command.stdout, command.stderr
    command.folder = folder / "night"
    command.audit = Audit(command.folder)
    return command


@pytest.fixture
def audit(soak):
    return copy.deepcopy(soak.audit)


def missed(audit):
    return {name for name, problems in audit.result()["problems"].items() if problems}


def goal_with(audit, fault, later=0):
    goals = audit.journal["goals"]
    return goals[[it["fault"] for it in goals].index(fault) + later]


def change(audit, goal, index, **changes):
    attempts = audit.bags[goal["bags"][0]]
    attempts[index] = replace(attempts[index], **changes)


def test_the_graph_comes_through_every_fault(soak):
    assert {name: it for name, it in soak.json["problems"].items() if it} == {}
    assert (soak.status, soak.json["passed"]) == (0, True)
    assert soak.json["faults"].keys() == {*faults.ROUND, faults.KILL_LAUNCHER}
    assert soak.json["slots"] > len(faults.ROUND)
    assert "Traceback" not in (soak.folder / "log.txt").read_text()


@pytest.mark.parametrize("fault", faults.ROUND)
def test_each_fault_is_an_error_that_names_its_cause_or_does_no_harm(soak, fault):
    found = soak.json["faults"][fault]
    assert found["errors"] == (fault not in HARMLESS)
    assert all(CAUSES[fault] in reason for reason in found["reasons"])


@pytest.mark.parametrize(
    ("fault", "index", "changes", "checks"),
    [
        ("kill-manager", -1, {"ends": ()}, {"one_outcome", "attempts_open"}),
        ("kill-bridge", -1, {"ends": ("success", "error")}, {"one_outcome"}),
        ("kill-bridge", -1, {"makes_slot": True}, {"no_false_failure"}),
        ("freeze-manager", 0, {"actions": "others"}, {"no_false_failure"}),
        ("freeze-manager", 0, {"diagnosis": ""}, {"no_false_failure"}),
        ("freeze-manager", 0, {"short": ("/wrist",)}, {"no_false_failure"}),
        ("freeze-manager", 1, {"slots": "stale"}, {"no_false_failure"}),
        ("freeze-manager", 1, {"lenders": ("an error",)}, {"no_false_failure"}),
        ("freeze-manager", 1, {"steps": 99}, {"no_false_failure", "attempts_open"}),
    ],
)
def test_the_audit_fails_a_wrong_attempt(audit, fault, index, changes, checks):
    change(audit, goal_with(audit, fault), index, **changes)
    assert missed(audit) == checks


def test_the_audit_fails_a_node_that_does_not_rejoin(audit):
    change(audit, goal_with(audit, "kill-policy", later=1), -1, ends=("error",))
    assert "rejoins" in missed(audit)


@pytest.mark.parametrize(
    ("entry", "check"),
    [
        ({"hung": "waited in vain"}, "no_hang"),
        ({"left": ["python -m kite_monitor.node"]}, "no_process_left"),
        ({"announced": {"never recorded": ""}}, "one_outcome"),
    ],
)
def test_the_audit_fails_a_bad_journal(audit, entry, check):
    audit.journal |= entry
    assert missed(audit) == {check}


@pytest.mark.parametrize(("leak", "checks"), [(0, set()), (10**6, {"flat_memory"})])
def test_the_audit_tells_a_leak_from_warming_up(audit, leak, checks):
    sizes = [10**7] * 5 + [10**8 + leak * goal for goal in range(MIN_GOALS)]
    first = audit.journal["goals"][0]
    audit.journal["goals"] += [first | {"memory": {"monitor": [1, size]}} for size in sizes]
    assert audit.result()["memory"].keys() == {"monitor"}
    assert missed(audit) == checks


def test_the_audit_finds_what_is_wrong_in_the_files_themselves(soak, tmp_path):
    folder = shutil.copytree(soak.folder, tmp_path / "night")
    (blamed,) = goal_with(soak.audit, faults.SILENCE)["bags"]
    shutil.rmtree(folder / "run" / blamed)
    with (
        AnyReader([soak.folder / "run" / blamed]) as reader,
        bag_writer(folder / "run" / blamed) as writer,
    ):
        types = reader.typestore
        copies = {
            it.topic: writer.add_connection(it.topic, it.msgtype, typestore=types)
            for it in reader.connections
        }
        for it, time, data in reader.messages():
            if (
                it.topic == topics.ATTEMPT
                and (state := reader.deserialize(data, it.msgtype)).outcome
            ):
                data = types.serialize_cdr(replace(state, outcome="failure"), it.msgtype)
            writer.write(copies[it.topic], time, data)
    (cut,) = goal_with(soak.audit, "kill-manager")["bags"]
    file = folder / "run" / cut / f"{cut}.mcap"
    file.write_bytes(file.read_bytes()[:-100])
    for file in folder.glob("killed.db*"):
        file.write_bytes(b"no bank" * 100)
    with closing(sqlite3.connect(folder / "bank.db")) as db, db:
        db.execute("INSERT INTO records (id, seed, attempt) VALUES ('an error', 1, 0)")
    problems = json.dumps(Audit(folder).result()["problems"])
    for words in (
        "was told as error and recorded as failure",
        "with silence-camera, differs from its scene's first run",
        "is a failure without all of",
        f"{cut} does not open",
        "killed.db does not open",
        "bank.db has records of no failure",
    ):
        assert words in problems
