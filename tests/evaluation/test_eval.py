"""The command with the shipped policy: in one process, and on a scheduler that loses a worker."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client

from evaluation import jobs
from roboretry_core.errors import InputError
from roboretry_lab.evaluation import method
from roboretry_lab.evaluation.folder import Folder
from roboretry_lab.parallel.workers import run_jobs
from roboretry_policy.config import SHIPPED
from support.scripted import SEED

pytestmark = pytest.mark.usefixtures("no_plots")


@contextmanager
def dask(*arguments):
    command = [Path(sys.executable).with_name("dask"), *map(str, arguments), "--no-dashboard"]
    command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def tuples(folder):
    return {file.name: file.read_text() for file in (folder / "tuples").glob("*-*.json")}


@pytest.mark.slow
def test_a_scheduler_that_loses_a_worker_gives_the_results_of_one_process(run_eval, tmp_path):
    weights, contact = tmp_path / "policy.safetensors", tmp_path / "scheduler.json"
    alone, spread = tmp_path / "alone", tmp_path / "spread"
    shutil.copy(SHIPPED, weights)
    # So hot a policy fails, whichever weights are shipped.
    run = ["--tasks", "push_button", "--seeds", f"{SEED}:{SEED + 2}", "--json"]
    run += ["--set", "policy.temperature=5", "--set", f"policy.weights={weights}"]
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", 0, "--scheduler-file", contact))
        client = stack.enter_context(Client(scheduler_file=contact, set_as_default=False))
        address = client.scheduler.address
        options = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
        doomed, _ = (stack.enter_context(dask("worker", address, *options)) for _ in range(2))
        client.wait_for_workers(2, timeout=120)
        doomed.send_signal(signal.SIGSTOP)  # So that it is sure to die with a tuple in hand.

        def lose_it_midway():
            deadline = time.monotonic() + 300
            while not (saved := len(tuples(spread))) and time.monotonic() < deadline:
                time.sleep(0.1)
            doomed.kill()
            return saved

        saved = stack.enter_context(ThreadPoolExecutor()).submit(lose_it_midway)
        summary = run_eval(*run, "--scheduler", address, "--out", spread).summary
        assert 0 < saved.result() < summary["tuples"] == 2
        assert len(client.nthreads()) == 1

        expected = run_eval(*run, "--workers", 1, "--out", alone).summary
        assert summary == expected | {"folder": str(spread)}
        assert tuples(spread) == tuples(alone)
        assert summary["monitor"]["failures"] > 0
        (speed,) = Folder(alone).speeds()
        assert speed["real_time_per_core"] == speed["simulated_s"] / speed["cpu_s"]

        # The worker goes on with the weights that it loaded, but a new command reads the new ones.
        weights.write_bytes(b"retrained")
        method._digest.cache_clear()
        stale = run_eval(*run, "--scheduler", address, "--out", tmp_path / "stale")
        assert stale.refused("has other weights")
        assert not tuples(tmp_path / "stale")

        # Only this process can import the tests.
        with pytest.raises(InputError, match="has other code"):
            list(run_jobs(jobs.where, [0], 1, "looking", address))
    assert run_eval(*run, "--out", alone).refused("with other weights")
    assert json.loads((alone / "eval.json").read_text()) == expected


def test_an_unreachable_scheduler_is_one_line(run_eval, tmp_path, monkeypatch):
    monkeypatch.setattr("roboretry.parallel.cluster.CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = run_eval("--scheduler", address, "--out", tmp_path / "out")
    assert done.refused(f"no Dask scheduler answers at '{address}'")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--conditions", "psychic"], "valid choices: blind, monitor"),
        (["--conditions", ","], "valid choices: blind, monitor"),
        (["--conditions", "all,vlm"], "pass --vlm"),
        (["--conditions", "monitor-early", "--no-alarms"], "it needs alarms"),
        (["--tasks", "juggle"], "valid choices: push_button"),
        (["--tasks", ""], "valid choices: push_button"),
        (["--seeds", "5:5"], "FROM:TO"),
        (["--scheduler", " "], "tcp://HOST:PORT"),
        (["--scheduler", "tcp://127.0.0.1:port"], "tcp://HOST:PORT"),
        (["--summarise", "nowhere"], "holds no evaluation"),
        (["--summarise", ".", "--set", "policy.temperature=2"], "runs nothing"),
        (["--scaling"], "takes no --out"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(run_eval, tmp_path, arguments, message):
    done = run_eval(*arguments, "--out", tmp_path / "out")
    assert done.refused(message), done
    assert not (tmp_path / "out").exists()
