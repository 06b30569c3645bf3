"""What a killed recorder leaves, and a node that keeps dying."""

import shutil
import signal
from dataclasses import replace

import pytest
from rosgraph_msgs.msg import Clock

from roboretry.launching import supervisor
from roboretry.launching.graphs import Graph, Process
from roboretry.manager.bag_repair import LOST, repair_bags
from roboretry.manager.recorder import Recorder
from roboretry_core import topics
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Outcome
from roboretry_core.messages import ours
from roboretry_core.messages.standard import NS
from roboretry_core.recordings.storage.files import BagFiles
from roboretry_core.ros import writers
from roboretry_core.ros.endpoint import _default_environment
from support.graph import read_attempts, read_bag

FIRST = ours.AttemptState("a", "run", 0, "task", 0, "wait", 0, False, NS)
FAILED = replace(FIRST, end_ns=2 * NS, outcome=Outcome.FAILURE)
SECOND = replace(FIRST, attempt_id="b", index=1, start_ns=3 * NS)


@pytest.fixture
def crashed(tmp_path):
    """A run folder with the bytes that a SIGKILL in the second attempt would leave."""
    _default_environment()
    recorder = Recorder(tmp_path / "live" / "bag")
    recorder.write(topics.ATTEMPT, writers.attempt_state(FIRST))
    recorder.write(topics.CLOCK, Clock(clock=writers.time(2 * NS)))
    for state in (FAILED, SECOND):
        recorder.write(topics.ATTEMPT, writers.attempt_state(state))
    yield shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    recorder.close()


def test_a_finished_attempt_is_on_the_disk_before_any_repair(crashed):
    bag = BagFiles([crashed / "bag" / "bag.mcap"])
    assert read_attempts(map(bag.decode, bag.scan({topics.ATTEMPT}))) == [FAILED, SECOND]
    assert len(list(bag.scan({topics.CLOCK}))) == 1
    bag.close()


def test_a_repair_ends_the_running_attempt_once_and_keeps_the_rest(crashed):
    lost = replace(SECOND, end_ns=3 * NS, outcome=Outcome.ERROR, reason=LOST)
    assert repair_bags(crashed, pytest.fail) == [lost]
    assert repair_bags(crashed, pytest.fail) == []
    bag = read_bag(crashed / "bag")
    assert read_attempts(bag[topics.ATTEMPT]) == [FAILED, lost]
    assert len(bag[topics.CLOCK]) == 1


def test_a_bag_that_is_being_written_is_left_alone(crashed):
    live = crashed.with_name("live")
    assert repair_bags(live, pytest.fail) == []
    assert [it.name for it in (live / "bag").iterdir()] == ["bag.mcap"]


def test_a_file_that_is_no_bag_is_kept_with_a_warning(crashed):
    file, warnings = crashed / "bag" / "bag.mcap", []
    file.write_bytes(b"something else")
    assert repair_bags(crashed, warnings.append) == []
    assert "stays without an index" in warnings[0]
    assert file.read_bytes() == b"something else"


@pytest.mark.parametrize(
    ("restarts", "lives", "words"), [(True, 4, "SIGKILL, 4 times in"), (False, 1, "SIGKILL$")]
)
def test_a_node_that_keeps_dying_ends_the_graph(tmp_path, monkeypatch, restarts, lives, words):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "doomed.py").write_text(
        "import signal, sys\n"
        "print(file=open(sys.argv[1], 'a'), flush=True)\n"
        "signal.raise_signal(signal.SIGKILL)\n"
    )
    node = Process("", "doomed", "doomed", (str(tmp_path / "lives"),))
    graph = Graph((node,), None, {"PYTHONPATH": str(tmp_path)}, 0, restarts=restarts)
    with pytest.raises(RoboretryError, match=f"the doomed process was killed by {words}"):
        supervisor.run(graph)
    assert (tmp_path / "lives").read_text() == "\n" * lives
