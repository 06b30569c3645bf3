"""How soon the rehearsal's arms hold when a part of the graph dies, and whether they ever pause."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roboretry.launching import supervisor
from roboretry.launching.graphs import Process, handed, isolated
from roboretry.output import stderr
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.profile import load_profile

PROFILE = "ros2_control"
MAX_HOLD_MS = MAX_QUEUED_MS = 200
MAX_PAUSE_MS = 20
"""One period of the command stream."""
LATENCY_S = 0.15
"""What the scripted policy takes for a chunk."""
CAUSES = {
    "policy": "the policy node has sent no pulse",
    "manager": "the manager node has sent no pulse",
    "joints": "the right arm's joints are stale",
}
BRIDGE = "robot"


def measure_holds(rounds: int = 5) -> dict[str, Any]:
    """With the default settings, in real time. The result is JSON values."""
    settings, runs = Settings.load(), dict[str, list[dict[str, Any]]]()
    for fault in (*CAUSES, BRIDGE):
        stderr.print(
            f"breaking {'the bridge' if fault == BRIDGE else f'the {fault}'} {rounds} times"
        )
        runs[fault] = [drill(settings, fault, chunks=4) for _ in range(rounds)]
    return summary(runs)


def drill(settings: Settings, fault: str, chunks: int, speed: float = 1.0) -> dict[str, Any]:
    """A new graph, in which `fault` comes after this many chunks."""
    profile = load_profile(PROFILE).model_copy(update={"embedded_detector": False})
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as errors:
        given = (
            *handed(settings, profile, folder),
            *(f"--fault={fault}", f"--chunks={chunks}", f"--speed={speed}"),
            f"--latency={LATENCY_S}",
        )
        process = Process("roboretry_lab", "drill", "roboretry_lab.bench.drill", given)
        child = supervisor.start(process, isolated(0), subprocess.PIPE, errors.fileno())
        try:
            printed, _ = child.communicate()
        finally:
            supervisor.stop([child])
        last = log.read_text(errors="replace").strip().rpartition("\n")[2]
    result = {"error": last} if child.returncode else dict(json.loads(printed))
    if "error" in result:
        raise RoboretryError(f"the benchmark of holds broke: {result['error']}")
    return result


def summary(runs: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    holds = {
        fault: {
            "hold_ms": [max(it["last_command_ms"]) for it in runs[fault]],
            "rest_ms": [it["rest_ms"] for it in runs[fault]],
            "right_cause": all(cause in it["reason"] for it in runs[fault]),
        }
        for fault, cause in CAUSES.items()
    }
    bridge = {key: [it[key] for it in runs[BRIDGE]] for key in ("queued_ms", "rest_ms")}
    pauses = [pause for each in runs.values() for it in each for pause in it["pauses_ms"]]
    return {**holds, "bridge": bridge, "pauses_ms": pauses}


def hold_checks(holds: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """Each figure in words, and whether it meets its target."""
    for fault in CAUSES:
        found, lost = holds[fault], "one arm's joints" if fault == "joints" else f"the {fault}"
        yield (
            f"without {lost}, both arms are told to hold within {max(found['hold_ms']):.0f} ms "
            f"(worst of {len(found['hold_ms'])}; target {MAX_HOLD_MS})"
            + ("" if found["right_cause"] else ", but for another cause"),
            max(found["hold_ms"]) < MAX_HOLD_MS and found["right_cause"],
        )
    queued_ms, rest_ms = (max(holds["bridge"][key]) for key in ("queued_ms", "rest_ms"))
    yield (
        f"a killed bridge leaves {queued_ms:.0f} ms of motion queued, and the arms rest within "
        f"{rest_ms:.0f} ms (target {MAX_QUEUED_MS})",
        max(queued_ms, rest_ms) <= MAX_QUEUED_MS,
    )
    pauses = holds["pauses_ms"]
    yield (
        f"with a policy that takes {1000 * LATENCY_S:.0f} ms, the longest of {len(pauses)} pauses "
        f"between chunks is {max(pauses):.0f} ms (target {MAX_PAUSE_MS})",
        max(pauses) <= MAX_PAUSE_MS,
    )
