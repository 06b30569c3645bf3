"""Light work for Dask workers, which import this module by name."""

import os
import threading
import time
from pathlib import Path

import psutil

from roboretry_lab.evaluation.speed import Timing

_SEEN = []


def where(delay_s):
    time.sleep(delay_s)
    me = psutil.Process()
    sockets = [*me.net_connections(), *me.parent().net_connections()]
    return {
        "delay_s": delay_s,
        "pid": me.pid,
        "thread": threading.get_ident(),
        "cores": os.sched_getaffinity(0),
        "listening": {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN},
    }


def linger(file):
    Path(file).write_text(str(os.getpid()))
    time.sleep(120)


def pretend_tuple(method, described, record):
    cold, _SEEN[:] = not _SEEN, [True]
    time.sleep(0.05)
    return record, Timing(str(os.getpid()), cold, simulated_s=6, cpu_s=0.5, wall_s=1)
