"""`roboretry eval`: runs the tuples, keeps each as it ends, and sums them up."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import calibration_file
from kite_monitor.config import AUTO
from kite_monitor.vlm import VlmConfig
from roboretry.evaluation import alarms_figures
from roboretry.evaluation.conditions import CONDITIONS, EARLY, Condition, choose, expand
from roboretry.evaluation.folder import Folder, write_json
from roboretry.evaluation.method import Method
from roboretry.evaluation.plots import draw_plots
from roboretry.evaluation.protocol import run_tuple
from roboretry.evaluation.records import ALARMS, VERSION, Record, lacking, narrowed
from roboretry.evaluation.sources import load_vlm
from roboretry.evaluation.speed import speed
from roboretry.evaluation.statistics import summarise
from roboretry.evaluation.tables import markdown
from roboretry.output import output_folder, stderr
from roboretry.shipped import misfit
from roboretry.workers import finish_jobs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, unknown
from roboretry_policy.config import PolicyConfig
from sim_bridge.config import SimConfig
from sim_bridge.tasks import PAPER_TASKS, TASKS, get_task


def evaluate(
    tasks: Sequence[str] | None,
    seeds: range,
    conditions: Sequence[str],
    settings: Settings,
    out: Path | None,
    workers: int,
    scheduler: str | None = None,
    alarms: bool = True,
) -> dict[str, Any]:
    """The summary, also written to `out`. What that folder holds already is not run again."""
    scenes = [(task, seed) for task in choose_tasks(tasks) for seed in seeds]
    method, skipped = choose_method(conditions, settings, alarms)
    described, asked = method.describe(), (method.conditions, method.alarms is not None)
    if scheduler is not None:
        from roboretry.cluster import connect

        with connect(scheduler):
            pass  # A wrong address is refused before anything is written.
    folder = Folder(output_folder(out, "eval"))
    with folder.locked():
        folder.speeds()  # A damaged file is refused now, not after hours.
        folder.claim(described, method.conditions, skipped)
        for name, why in skipped.items():
            stderr.print(f"warning: {name} is not measured: {why}")
        missing = [record for scene in scenes if lacking(record := folder.load(*scene), *asked)]
        work = partial(run_tuple, method, described)
        began, timings = time.perf_counter(), []
        with closing(finish_jobs(work, missing, workers, "evaluating", scheduler)) as finished:
            for _, (record, timing) in finished:
                folder.save(record)
                timings.append(timing)
        if timings:
            folder.add_speed(speed(timings, time.perf_counter() - began))
        records = (narrowed(folder.load(*scene), *asked) for scene in scenes)
        summary = _summary(records, method.conditions, described, skipped)
        return _publish(summary, folder, folder.path)


def summarise_folder(
    path: Path,
    tasks: Sequence[str] | None = None,
    seeds: range | None = None,
    conditions: Sequence[str] | None = None,
    out: Path | None = None,
    alarms: bool = True,
) -> dict[str, Any]:
    """The summary of the tuples that a folder holds, whichever release or weights made them."""
    folder = Folder(path.resolve())
    described, scenes = folder.method(), folder.scenes()
    held = [name for name in CONDITIONS if name in described["conditions"]]
    skipped = {k: why for k, why in described.get("not_measured", {}).items() if k in CONDITIONS}
    if conditions is not None:
        if absent := [name for name in conditions if name in CONDITIONS and name not in held]:
            raise unknown("condition in this folder", absent[0], held)
        wanted = expand(conditions)
        skipped = {name: skipped.get(name, "it was not run") for name in wanted if name not in held}
        held = [name for name in wanted if name in held]
    known = list(dict.fromkeys(task for task, _ in scenes))
    for task in tasks or ():
        if task not in known:
            raise unknown("task in this folder", task, known)
    alarms = alarms and ALARMS in described and bool({"monitor", EARLY} & {*held})
    records = [
        narrowed(folder.load(task, seed), held, alarms)
        for task, seed in scenes
        if task in (tasks or known) and (seeds is None or seed in seeds)
    ]
    whole = [record for record in records if record["errors"] or not lacking(record, held, False)]
    if not whole or not held:
        raise InputError(f"{path} holds no such tuple with all of: {', '.join(held) or 'those'}")
    described = {key: value for key, value in described.items() if alarms or key != ALARMS}
    summary = _summary(whole, held, described, skipped)
    summary["incomplete"] = len(records) - len(whole)
    return _publish(summary, folder, output_folder(out or path, "eval"))


def choose_tasks(names: Sequence[str] | None) -> list[str]:
    return [get_task(name).name for name in (PAPER_TASKS if names is None else names or [""])]


def choose_method(
    names: Sequence[str], settings: Settings, alarms: bool
) -> tuple[Method, dict[str, str]]:
    """The method, and why each member of a group that it leaves out cannot run."""
    sim, policy = settings.section("sim", SimConfig), settings.section("policy", PolicyConfig)
    vlm = settings.section("vlm", VlmConfig)
    if policy.weights:  # A cluster's workers start in other folders.
        policy = policy.model_copy(update={"weights": policy.weights.absolute()})

    def obstacle(condition: Condition) -> str | None:
        if condition.needs_vlm and vlm.source is None:
            return "it needs a vision-language model; pass --vlm"
        if condition is CONDITIONS[EARLY] and not alarms:
            return "it needs alarms; leave out --no-alarms"
        try:
            if condition.baseline:
                policy.baseline(condition.baseline)
        except InputError as error:
            return str(error)
        return None

    conditions, skipped = choose(names, obstacle)
    asks = any(CONDITIONS[name].needs_vlm for name in conditions)
    if asks and vlm.is_server:
        vlm = vlm.model_copy(update={"model": load_vlm(vlm).name})
    elif vlm.source and not asks:
        stderr.print("warning: none of these conditions asks the VLM")
    watches = alarms and {"monitor", EARLY} & {*conditions}
    watcher = _watcher(settings) if watches else None
    return Method(sim, policy, tuple(conditions), vlm if asks else None, watcher), skipped


def _watcher(settings: Settings) -> AlarmsConfig:
    config = settings.section("alarms", AlarmsConfig)
    if why := misfit(settings):
        stderr.print(f"warning: false alarms may pass their rate: {why}")
    if config.calibration != AUTO and (file := calibration_file(config)):
        return config.model_copy(update={"calibration": str(file.absolute())})
    return config


def _summary(
    records: Iterable[Record],
    conditions: Sequence[str],
    described: Mapping[str, Any],
    skipped: Mapping[str, str],
) -> dict[str, Any]:
    places = {task: place for place, task in enumerate(TASKS)}
    ordered = sorted(
        records, key=lambda r: (places.get(r["task"], len(places)), r["task"], r["seed"])
    )
    summary = summarise(ordered, conditions)
    if watched := [record for record in ordered if ALARMS in record and not record["errors"]]:
        summary["monitor"] |= alarms_figures.summarise(watched)
    asks = any(CONDITIONS[name].needs_vlm for name in conditions)
    vlm = described["vlm"]["model"] if asks else None
    return {**summary, "incomplete": 0, "not_measured": dict(skipped), "vlm": vlm}


def _publish(summary: Mapping[str, Any], folder: Folder, out: Path) -> dict[str, Any]:
    published = {"version": VERSION, "folder": str(out), **summary}
    write_json(out / "eval.json", published)
    (out / "eval.md").write_text(markdown(published, folder.speeds()), encoding="utf-8")
    draw_plots(published, out / "plots")
    return published
