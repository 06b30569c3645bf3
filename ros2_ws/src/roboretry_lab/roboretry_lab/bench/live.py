"""The live monitor node on one core: what it drops, how soon it alarms, and its memory."""

from __future__ import annotations

import json
import multiprocessing
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from roboretry.launching import supervisor
from roboretry.launching.domain import own_domain
from roboretry.launching.graphs import Process, isolated, monitor_graph
from roboretry.output import stderr
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_lab.bench import rig
from roboretry_lab.bench.long_watch import long_watch

MAX_DROPPED, MAX_LATENCY_MS, MAX_GROWTH = 0.01, 100, 1.1
_MIN_PACE = _MIN_ALARMED = 0.95
"""The robot must nearly keep its rates, and nearly every attempt must alarm, for a run to count."""
_WATCH_LIMIT_S = 3600
_EAGER = "alarms.thresholds={empty_grasp: 0.05}"
"""So that an attempt is short, and a minute holds a hundred alarms."""
_TOLERANT = "alarms.thresholds={no_progress: 1000000}"
"""So that the replay's attempts outlast the history that the monitor keeps."""


def measure_live(
    seconds: float = 60, overload_s: float = 6, watch_s: float = 3600
) -> dict[str, Any]:
    """The result is JSON values."""
    *others, core = sorted(os.sched_getaffinity(0))
    others = others or [core]
    with multiprocessing.get_context("spawn").Pool(1, _stand_back, [others]) as pool:
        replaying = pool.apply_async(long_watch, (Settings.load(None, [_TOLERANT]), watch_s))
        stderr.print(f"feeding the live monitor for {seconds:g} s, then overloading it")
        runs = _over_dds(seconds, overload_s, core, others)
        stderr.print(f"finishing the replay of {watch_s:g} s of data")
        memory = replaying.get(_WATCH_LIMIT_S)
    usual = _summary(runs["usual"])
    pace = min(seconds / usual["seconds"], 1)
    return {**usual, "pace": pace, "overload": _summary(runs["overload"]), "memory": memory}


def _stand_back(cores: list[int]) -> None:
    """The replay takes only what the robot leaves of its cores."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.sched_setaffinity(0, cores)
    os.nice(19)


def _over_dds(seconds: float, overload_s: float, core: int, others: list[int]) -> dict[str, Any]:
    """The monitor runs on `core`, and the robot on the `others`."""
    settings = Settings.load(None, [_EAGER])
    with tempfile.TemporaryDirectory() as folder, own_domain(None) as domain:
        profile, log, out = (Path(folder, name) for name in ("bench.yaml", "log", "out"))
        profile.write_text(rig.PROFILE.model_dump_json(), encoding="utf-8")
        rig.calibrate(calibration := Path(folder, "calibration.json"))
        arguments = f"--seconds={seconds}", f"--overload={overload_s}", f"--core={core}"
        load = Process("roboretry_lab", "load", "roboretry_lab.bench.load", arguments)
        children: list[supervisor.Child] = []
        with (
            monitor_graph(
                settings, str(profile), rig.INSTRUCTION, calibration, marked=True
            ) as graph,
            log.open("wb") as errors,
            out.open("wb") as results,
        ):
            try:
                for process, cores, stdout in (
                    (graph.nodes[0], [core], subprocess.DEVNULL),
                    (load, others, results.fileno()),
                ):
                    child = supervisor.start(process, isolated(domain), stdout, errors.fileno())
                    children.append(child)
                    os.sched_setaffinity(child.pid, cores)  # Before it has any other thread.
                status = children[-1].wait()
            finally:
                supervisor.stop(children)
        if status:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise RoboretryError(f"the live benchmark broke: {last}")
        return dict(json.loads(out.read_text()))


def _summary(run: dict[str, Any]) -> dict[str, Any]:
    def dropped(*topics: str) -> float:
        taken, sent = (sum(run[key][topic] for topic in topics) for key in ("taken", "sent"))
        return float(1 - taken / sent)

    latencies = 1000 * np.array(run["latencies_s"])
    return {
        **{key: run[key] for key in ("seconds", "shed", "warned", "attempts", "diagnosed")},
        "frames": sum(run["sent"][topic] for topic in rig.CAMERA_TOPICS),
        "frames_dropped": dropped(*rig.CAMERA_TOPICS),
        "joints_dropped": dropped(rig.JOINT_TOPIC),
        "alarms": len(latencies),
        **{
            key: float(np.percentile(latencies, rank, method="higher")) if len(latencies) else None
            for key, rank in (("median_ms", 50), ("p99_ms", 99))
        },
    }


def live_checks(live: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """Each figure in words, and whether it meets its target."""
    overload, memory = live["overload"], live["memory"]
    yield (
        f"the live monitor drops {live['frames_dropped']:.2%} of {live['frames']} frames and "
        f"{live['joints_dropped']:.2%} of joint states, sent at {live['pace']:.0%} of their rates "
        f"(target {MAX_DROPPED:.0%})",
        max(live["frames_dropped"], live["joints_dropped"]) < MAX_DROPPED
        and live["pace"] >= _MIN_PACE,
    )
    yield (
        f"{_delays(live)} (target {MAX_LATENCY_MS} ms)",
        live["alarms"] >= max(_MIN_ALARMED * live["attempts"], 1)
        and live["p99_ms"] < MAX_LATENCY_MS,
    )
    yield (
        f"overloaded, it drops {overload['frames_dropped']:.0%} of frames and "
        f"{overload['joints_dropped']:.0%} of joint states, and "
        f"{'says so' if overload['warned'] else 'gives no warning'}; {_delays(overload)}",
        overload["shed"] > 0 and overload["warned"] and overload["alarms"] > 0,
    )
    yield (
        f"after {memory['seconds']:g} s of replayed data its peak memory is "
        f"{memory['peaks_mb'][-1]:.0f} MB, {memory['memory_ratio']:.2f} times that after the first "
        f"quarter (target {MAX_GROWTH})",
        memory["memory_ratio"] <= MAX_GROWTH,
    )


def _delays(run: dict[str, Any]) -> str:
    if not run["alarms"]:
        return f"none of {run['attempts']} attempts raises an alarm"
    return (
        f"{run['alarms']} alarms in {run['attempts']} attempts come within {run['p99_ms']:.0f} ms "
        f"at the 99th percentile (median {run['median_ms']:.0f} ms)"
    )
