"""Real processes that die, stop or meet a rival while the rehearsal's arms move."""

import os
import signal
import threading
from functools import partial

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from roboretry_msgs.msg import SafetyState
from std_msgs.msg import Empty
from std_srvs.srv import SetBool

from console.rig import until
from roboretry.launching.domain import own_domain
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.messages.standard import message_class
from roboretry_core.ros.endpoint import NEWEST, kept
from roboretry_lab.bench import holds
from robot.cell import LOOSE, attended
from sim_bridge.rehearsal.options import BREAK_DRIVER
from support.cli import roboretry
from support.graph import Command, listens_on_shared_memory, probe, read_attempts, read_bag

SPEED, SILENCE_S = 0.5, 5
ONCE = "--set=retry.budget=1"


@pytest.mark.parametrize("fault", [*holds.CAUSES, holds.BRIDGE])
@pytest.mark.slow
def test_a_part_that_dies_leaves_both_arms_still_and_gripping(fault):
    """The deadline under test is a long one here. The benchmark times the default ones."""
    tested = [f"safety.{'joints_s' if fault == 'joints' else 'pulse_s'}={SILENCE_S * SPEED}"]
    settings = Settings.load(None, [it.removeprefix("--set=") for it in LOOSE] + tested)
    run = holds.drill(settings, fault, chunks=1, speed=SPEED)
    if fault == holds.BRIDGE:
        assert 0 < run["queued_ms"] <= holds.MAX_QUEUED_MS
    else:
        assert holds.CAUSES[fault] in run["reason"]
        assert min(run["last_command_ms"]) > 500 * SILENCE_S  # Each arm was then sent a hold.
    assert run["openings"] == pytest.approx([0.5] * (1 if fault == "joints" else 2), abs=0.02)


def test_the_benchmark_misses_a_late_hold_a_wrong_cause_and_a_pause():
    run = {"last_command_ms": [150, 160], "queued_ms": 50, "rest_ms": 90, "pauses_ms": [0]}
    runs = {fault: [run | {"reason": cause}] for fault, cause in holds.CAUSES.items()}
    runs[holds.BRIDGE] = [run]
    assert [met for _, met in holds.hold_checks(holds.summary(runs))] == [True] * 5
    runs["policy"][0] |= {"last_command_ms": [150, 210], "pauses_ms": [100]}
    runs["joints"][0] |= {"reason": holds.CAUSES["policy"]}
    met = [met for _, met in holds.hold_checks(holds.summary(runs))]
    assert met == [False, True, False, True, False]


@pytest.mark.slow
def test_rivals_and_stops_latch_and_ctrl_c_holds_on_the_way_out(tmp_path):
    with attended(tmp_path, "realman", "--instruction=wave") as cell:
        node, (command, _, stop) = cell.node.node, cell.wires[:3]
        stops = [cell.node.heard[it.name] for it in cell.wires if it.type == stop.type]
        for count, (topic, kind, qos, words) in enumerate(
            [
                (command.name, message_class(command.type), 1, "/roboretry/probe can also command"),
                (topics.SAFETY, SafetyState, kept(1), "a second bridge"),
            ],
            start=1,
        ):
            cell.arm()
            rival = node.create_publisher(kind, topic, qos)
            cell.until(lambda: cell.safety.state == SafetyState.STOPPED)
            cell.until(lambda count=count: all(len(it) == count for it in stops))
            assert words.split()[-1] in cell.safety.reason  # Its name may not be known yet.
            assert "clear the stop first" in cell.call(topics.ARM).message
            assert cell.call(topics.CLEAR_STOP).success
            cell.until(lambda words=words: words in cell.call(topics.ARM).message)
            node.destroy_publisher(rival)
        cell.arm()
        cell.confirm()
        cell.executed(3)
        cell.command.ctrl_c()
        cell.node.until(lambda: all(len(it) == 3 for it in stops))
        assert cell.command.wait() == 130
    assert "Traceback" not in cell.command.stderr
    bag = read_bag(tmp_path / "run" / "bag")
    (state,) = read_attempts(bag[topics.ATTEMPT])
    assert state.outcome.value in ("error", "unknown")


@pytest.mark.slow
def test_a_terminal_that_closes_holds_both_arms_and_ends_every_process(tmp_path):
    with attended(tmp_path, "realman", "--instruction=wave") as cell:
        stops = [cell.node.heard[it.name] for it in cell.wires if it.type == cell.wires[2].type]
        cell.arm()
        cell.confirm()
        cell.executed(3)
        nodes = cell.command.children().values()
        assert [len(it) for it in stops] == [0, 0]
        os.killpg(cell.command.process.pid, signal.SIGHUP)
        cell.node.until(lambda: all(stops))
        assert cell.command.wait() == 128 + signal.SIGHUP
        assert not any(it.is_running() for it in nodes)


@pytest.mark.slow
def test_with_no_answer_about_the_advice_the_arms_keep_their_grip_and_wait(tmp_path):
    with attended(tmp_path, "realman", "--instruction=wave", "--set=console.advice_s=0.1") as cell:
        cell.until(lambda: cell.safety.reason.startswith("The policy at ws://"))
        cell.arm()
        cell.confirm()
        cell.mark(failed := cell.executed(3), "failure")
        cell.until(lambda: cell.safety.attempt_id not in ("", failed))
        cell.wait(1)
        assert (cell.safety.state, cell.safety.awaiting) == (SafetyState.DISARMED, SafetyState.ARM)
        assert min(cell.from_home_rad) > 0.05
        assert cell.node.heard[cell.wires[1].name][-1].position == pytest.approx(500, abs=1)

        broken = partial(cell.call, BREAK_DRIVER.format(arm="left"), SetBool)
        broken(data=True)
        cell.until(lambda: not any(cell.joints["/left_arm/joint_states"].values()))
        cell.wait(0.5)
        assert "no UDP feed" in cell.call(topics.ARM).message
        broken(data=False)
        cell.arm()
        cell.go_home()


def test_a_node_whose_work_hangs_sends_no_pulse_until_it_goes_on():
    free, pulses = threading.Event(), []
    free.set()
    with own_domain(None) as domain, probe(domain) as worker, probe(domain) as bridge:
        bridge.node.create_subscription(Empty, topics.PULSE + worker.name, pulses.append, NEWEST)
        bridge.watch(topics.DIAGNOSTICS, DiagnosticArray)

        def heartbeats(count):
            """The worker's alone. They come from the same thread as its pulses."""
            heard = bridge.heard[topics.DIAGNOSTICS]
            heard.clear()
            bridge.until(lambda: sum(it.status[0].message == "ready" for it in heard) >= count)

        worker.hung_s = 0.5
        thread = threading.Thread(target=worker.serve, args=[free.wait])
        thread.start()
        try:
            bridge.until(lambda: pulses)
            free.clear()
            heartbeats(6)
            pulses.clear()
            heartbeats(2)
            assert not pulses
            free.set()
            bridge.until(lambda: pulses)
        finally:
            worker.stopping = True
            free.set()
            thread.join()


def test_a_rehearsal_keeps_off_the_robots_configured_domain_and_ctrl_z_ends_a_run(tmp_path):
    given = "--profile=ros2_control", "--rehearse", "--unattended", "--set=ros.domain_id=7"
    with Command(tmp_path, "robot", *given) as command:
        assert command.domain != 7
        until(psutil.Process(command.process.pid).children)
        command.process.send_signal(signal.SIGTSTP)
        assert command.wait() == 130


@pytest.mark.slow
def test_a_dry_run_publishes_no_command_and_a_stop_is_no_failure(tmp_path):
    with attended(tmp_path, "aloha2", "--instruction=wave", "--dry-run", "--json", ONCE) as cell:
        asleep = cell.from_home_rad
        cell.arm()
        cell.confirm()
        cell.executed(20)
        assert cell.safety.dry_run
        nodes = cell.command.children()
        assert not listens_on_shared_memory(nodes["robot_bridge.node"])  # Nothing hides a stop.
        assert listens_on_shared_memory(nodes["kite_monitor.node"])
        assert cell.call(topics.STOP).success
        cell.until(lambda: cell.safety.attempt_id.endswith("-1"))
        assert cell.call(topics.CLEAR_STOP).success
        cell.arm()
        cell.confirm()
        cell.mark(cell.executed(1), "success")
        cell.node.until(lambda: cell.command.process.poll() is not None)
        assert (cell.commands, cell.from_home_rad) == (0, pytest.approx(asleep, abs=0.02))
    stopped = {"outcome": "error", "failure": None, "slots": 0, "reason": "stopped by the operator"}
    again = stopped | {"outcome": "success", "reason": "by the operator"}
    assert (cell.command.wait(), cell.command.json["attempts"]) == (0, [stopped, again])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--profile=sim_dual --instruction=x", "arms.left.limits"),
        ("--profile=aloha2", "needs an instruction"),
        ("--profile=ros2_control --instruction=x", "--policy"),
        ("--profile=aloha2 --instruction=x --unattended", "only a rehearsal"),
        ("--profile=aloha2 --instruction=x --time-budget=0", "robot.budget_s"),
        ("--profile=aloha2 --instruction=x --set=safety.home.speed_rad_s=20", "speed_rad_s"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(tmp_path, arguments, words):
    ran = roboretry("robot", *arguments.split(), f"--out={tmp_path / 'run'}")
    assert (ran.returncode, words in ran.stderr) == (2, True), ran.stderr
    assert not (tmp_path / "run").exists()
