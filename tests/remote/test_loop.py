"""`roboretry sim --policy`, as a user starts it."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from roboretry.retry.policy_check import meet_policy, read_record
from roboretry.retry.shipped_calibration import misfit
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_policy.loading import EMBEDDED, identity, with_policy
from roboretry_policy.remote.config import KEY_VARIABLE
from sim_bridge.backends import with_backend
from support import policy_servers
from support.graph import DEADLINE_S, PATIENT, Command, assert_same_run, in_process, read_bag
from support.policy_servers import SIM_ARM, Stock, rising

MAKEFILE = (Path(__file__).parents[2] / "Makefile").read_text()
TASK = re.search(r"DEMO_TASK = (\w+)", MAKEFILE)[1]
SEED = int(re.search(r"DEMO_SEED = (\d+)", MAKEFILE)[1])
KEY = {KEY_VARIABLE: "hunter2-hunter2"}
WAITING = (*PATIENT, *(f"--set={it}" for it in policy_servers.PATIENT))


def calibration(run):
    return Settings.load(run / "config.yaml").tree["alarms"]["calibration"]


@pytest.mark.slow
def test_the_loop_through_serve_repeats_the_in_process_one_to_the_bit(tmp_path):
    (tmp_path / "server").mkdir()
    with Command(tmp_path / "server", "serve", "--port=0", "--json", **KEY) as server:
        local = list(in_process(Settings.load(), TASK, SEED))
        deadline = time.monotonic() + DEADLINE_S
        while not server.stdout.endswith("\n"):
            assert server.process.poll() is None, server.stderr
            assert time.monotonic() < deadline
            time.sleep(0.1)
        listening = psutil.Process(server.process.pid).net_connections()
        assert [it.laddr.ip for it in listening] == ["127.0.0.1"]
        given = f"--task={TASK}", f"--seed={SEED}", f"--policy={server.json['url']}"
        with Command(tmp_path, "sim", *given, "--json", *WAITING, **KEY) as run:
            assert run.wait() == 0, run.stderr
    assert (server.wait(), "Traceback" in server.stderr) == (0, False)
    assert local[1][0].slots
    assert_same_run(run.json, read_bag(run.json["bag"]), local)
    assert (run.json["policy"]["mapping"], run.json["policy"]["slots"]) == ("roboretry", "sent")
    assert calibration(Path(run.json["bag"]).parent) == "auto"
    written = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert not [file for file in written if KEY[KEY_VARIABLE].encode() in file.read_bytes()]


@pytest.mark.slow
def test_a_stock_server_that_dies_leaves_a_held_arm_an_error_and_status_1(tmp_path):
    with Stock() as server:
        server.script = [rising(), rising(), "CUDA is out of memory", server.die]
        given = f"--policy={server.url}", "--set=remote.connect_s=15", "--out=run"
        with Command(tmp_path, "sim", "--json", *WAITING, *given) as run:
            assert run.wait() == 1, run.stderr
    assert [it["outcome"] for it in (run.json, *run.json["attempts"])] == ["error", "error"]
    assert "the connection was lost; then no policy server answered" in run.json["error"]
    for told in (run.json["error"], "out of memory", "retries are blind", "uncalibrated"):
        assert told in run.stderr
    assert "Traceback" not in run.stderr
    executed = [it.action for it in read_bag(run.json["bag"])[topics.EXECUTED_ACTION]]
    np.testing.assert_allclose(executed, rising(), atol=1e-9)
    assert run.json["policy"] == read_record(tmp_path / "run")
    assert (run.json["policy"]["slots"], run.json["policy"]["server"]) == ("ignored", None)
    assert calibration(tmp_path / "run") == "none"


def test_with_no_server_or_a_misfit_nothing_starts(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{unheard.getsockname()[1]}"
        with Command(
            tmp_path, "sim", f"--policy={url}", "--set=remote.connect_s=0.1", "--json"
        ) as run:
            assert run.wait() == 1
    assert (run.json["outcome"], run.stderr) == ("error", f"roboretry: {run.json['error']}\n")
    with Stock() as server:
        given = f"--policy={server.url}", "--set=remote.mapping=aloha"
        with Command(tmp_path, "sim", *given, *WAITING) as run:
            assert (run.wait(), "2 arm(s)" in run.stderr) == (2, True)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("changes", "fits"),
    [
        ({}, True),
        ({"temperature": 0.5}, False),
        ({"weights": "0"}, False),
        ({"policy": "x"}, False),
    ],
)
def test_the_shipped_calibration_fits_only_a_server_with_the_shipped_policy(changes, fits):
    usual = Settings.load(None, policy_servers.PATIENT)
    said = EMBEDDED.model_copy(update={**identity(usual), "slots": 2, **changes})
    with Stock(metadata=said.metadata()) as server:
        settings = with_policy(usual, server.url)
        assert (misfit(settings) is None) == fits
        assert "another simulator" in misfit(with_backend(settings, "rlbench"))
        json.dumps(identity(settings))


def test_the_manager_outwaits_the_client():
    settings = Settings.load(None, ["remote.reply_s=100", "remote.connect_s=200"])
    with Stock() as server:
        ros = meet_policy(with_policy(settings, server.url), SIM_ARM).settings.tree["ros"]
    assert ros["reply_s"] > 3 * 100 + 2 * 200
    assert ros["startup_s"] > 200 + settings.tree["remote"]["warm_up_s"]


def test_the_embedded_policy_is_refused_on_rlbench():
    with pytest.raises(InputError, match="--policy"):
        meet_policy(with_backend(Settings.load(), "rlbench"), SIM_ARM)


def test_the_client_and_the_server_load_no_jax_ros_or_simulator():
    code = (
        "import sys, roboretry.cli, roboretry.retry.policy_check, roboretry_policy.remote.hosting; "
        "sys.exit(' '.join({'jax', 'rclpy', 'mujoco'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=DEADLINE_S)
