"""`roboretry eval`: runs the tuples, keeps each as it ends, and sums them up."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from roboretry.evaluation.conditions import CONDITIONS
from roboretry.evaluation.protocol import run_tuple
from roboretry.evaluation.statistics import summarise
from roboretry.output import output_folder
from roboretry.workers import run_jobs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_policy.config import SHIPPED, PolicyConfig
from roboretry_vision import detector
from sim_bridge.config import SimConfig
from sim_bridge.tasks import get_task

VERSION = 1


def evaluate(
    tasks: Sequence[str],
    seeds: range,
    conditions: Sequence[str],
    settings: Settings,
    out: Path | None,
    workers: int,
) -> dict[str, Any]:
    """The summary, also written as eval.json. Whole tuples in `out` are not run again."""
    scenes = [(get_task(task).name, seed) for task in tasks for seed in seeds]
    for name in conditions:
        if name not in CONDITIONS:
            raise unknown("condition", name, CONDITIONS)
    sim, policy = settings.section("sim", SimConfig), settings.section("policy", PolicyConfig)
    method = {
        "version": VERSION,
        "conditions": sorted(conditions),
        "sim": sim.model_dump(mode="json"),
        "temperature": policy.temperature,
        "weights": _digest([policy.weights or SHIPPED]),
        "code": _digest(_deciding_files()),
    }
    folder = output_folder(out, "eval")
    _claim(folder, method)

    def file(task: str, seed: int) -> Path:
        return folder / "tuples" / f"{task}-{seed}.json"

    missing = [
        scene
        for scene in scenes
        if not file(*scene).exists() or json.loads(file(*scene).read_bytes())["errors"]
    ]
    work = partial(run_tuple, sim, policy, sorted(conditions))
    for record in run_jobs(work, missing, workers, "evaluating"):
        _write(file(record["task"], record["seed"]), record)
    records = [json.loads(file(*scene).read_bytes()) for scene in scenes]
    summary = {"version": VERSION, "folder": str(folder), **summarise(records, conditions)}
    _write(folder / "eval.json", summary)
    return summary


def _deciding_files() -> list[Path]:
    """The simulator's, the policy's and the monitor's code, and the monitor's detector."""
    packages = "sim_bridge", "roboretry_policy", "roboretry_vision", "kite_monitor.diagnosis"
    folders = [Path(str(resources.files(package))) for package in packages]
    sources = [file for folder in folders for file in sorted(folder.rglob("*"))]
    return [detector.SHIPPED, *(file for file in sources if file.suffix in (".py", ".xml"))]


def _digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _claim(folder: Path, method: dict[str, Any]) -> None:
    """Tuples from different weights, settings or code must never be pooled."""
    file = folder / "tuples" / "method.json"
    if file.exists():
        earlier = json.loads(file.read_bytes())
        if changed := [key for key in method if earlier.get(key) != method[key]]:
            raise InputError(
                f"{folder} holds an evaluation with other {', '.join(changed)}; use another --out"
            )
    file.parent.mkdir(exist_ok=True)
    _write(file, method)


def _write(file: Path, content: object) -> None:
    partial_file = file.with_suffix(".partial")
    partial_file.write_text(json.dumps(content, indent=1, allow_nan=False), encoding="utf-8")
    partial_file.replace(file)
