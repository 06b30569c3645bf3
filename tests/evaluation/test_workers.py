import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security

from evaluation import jobs
from roboretry.parallel import cluster
from roboretry_lab.parallel.workers import run_jobs

pytestmark = pytest.mark.slow

INTERRUPTED = """
import sys
from evaluation import jobs
from roboretry_lab.parallel.workers import run_jobs
try:
    list(run_jobs(jobs.linger, sys.argv[1:], 2, "lingering"))
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_local_workers_have_one_thread_and_one_core_and_listen_on_loopback_alone():
    delays_s = [0.4, 0.03, 0.02, 0.01, 0.04, 0.05]
    seen = list(run_jobs(jobs.where, delays_s, 2, "looking"))
    assert [each["delay_s"] for each in seen] == delays_s
    workers = {(each["pid"], each["thread"], *each["cores"]) for each in seen}
    assert len(workers) == 2
    assert {core for _, _, core in workers} == set(sorted(os.sched_getaffinity(0))[:2])
    assert all(each["listening"] == {"127.0.0.1"} for each in seen)
    assert not any(psutil.pid_exists(pid) for pid, _, _ in workers)


def test_a_local_cluster_admits_no_client_but_its_own():
    with cluster.local(1) as own:
        assert own.submit(abs, -1).result() == 1
        assert all(address.startswith("tls://") for address in own.nthreads())
        plain = own.scheduler.address.replace("tls://", "tcp://")
        with pytest.raises(OSError, match=r"closed|Timed out"):
            Client(plain, timeout=1, set_as_default=False)
        with pytest.raises((OSError, RuntimeError)):
            Client(own.scheduler.address, security=Security.temporary(), timeout=1)


def test_ctrl_c_leaves_no_process_and_no_traceback(tmp_path):
    files = [tmp_path / "a", tmp_path / "b"]
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED, *files],
        cwd=Path(__file__).parents[1],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as command:
        while command.poll() is None and not any(file.exists() for file in files):
            time.sleep(0.1)
        children = psutil.Process(command.pid).children(recursive=True)
        os.killpg(command.pid, signal.SIGINT)
        assert (command.communicate(timeout=60)[1], command.returncode) == ("", 130)
    assert len(children) >= 2
    _, alive = psutil.wait_procs(children, timeout=2)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
