"""`roboretry eval`: runs the tuples, keeps each as it ends, and sums them up."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from roboretry.output import output_folder, stderr
from roboretry.output.staging import Outputs
from roboretry.retry.policy_check import read_record
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra, unknown
from roboretry_lab.evaluation import alarms_figures
from roboretry_lab.evaluation.choosing import choose_method, choose_tasks
from roboretry_lab.evaluation.conditions import CONDITIONS, EARLY, expand
from roboretry_lab.evaluation.environments import anchored
from roboretry_lab.evaluation.folder import Folder, write_json
from roboretry_lab.evaluation.person import invite
from roboretry_lab.evaluation.plots import draw_plots
from roboretry_lab.evaluation.protocol import run_tuple
from roboretry_lab.evaluation.records import ALARMS, CHANGED, VERSION, Record, lacking, narrowed
from roboretry_lab.evaluation.speed import speed
from roboretry_lab.evaluation.statistics import summarise
from roboretry_lab.evaluation.tables import markdown
from roboretry_lab.parallel.workers import finish_jobs
from sim_bridge.backends import MUJOCO, check_world
from sim_bridge.task_names import ALL_TASKS

_SUMMARY = Outputs(
    "evaluation",
    (r"plots/(success|contrasts|tasks|unsolved)\.png", r"eval\.(md|json)"),
    known_by=("eval.json", "tuples", "conditions"),
)


def evaluate(
    tasks: Sequence[str] | None,
    seeds: range,
    conditions: Sequence[str] | None,
    settings: Settings,
    out: Path | None,
    workers: int,
    scheduler: str | None = None,
    alarms: bool = True,
    bank: Path | None = None,
    env: str | None = None,
) -> dict[str, Any]:
    """The summary, also written to `out`. What that folder holds already is not run again."""
    env = env and anchored(env)
    tasks = choose_tasks(tasks, settings, env)
    scenes = [(task, seed) for task in tasks for seed in seeds]
    person = conditions is not None and any(
        CONDITIONS[it].needs_person for it in expand(conditions)
    )
    if person and scheduler is not None:
        raise InputError("the condition person needs a bank on this host, so no --scheduler")
    if bank and not person:
        raise InputError("--bank is for the condition person")
    meeting = None
    if not env:
        with needs_extra("sim"):
            from roboretry_lab.parallel.per_process import meet_for_tasks
        if scheduler is None:
            check_world(settings)
        meeting = meet_for_tasks(settings, tasks)
    server = meeting.record if meeting else None
    method, skipped = choose_method(conditions, settings, alarms, server, env)
    described, asked = method.describe(), (method.conditions, method.alarms is not None)
    if scheduler is not None:
        from roboretry.parallel.cluster import connect

        with connect(scheduler):
            pass  # A wrong address is refused before anything is written.
    folder = Folder(output_folder(out, "eval"))
    with folder.locked():
        _SUMMARY.check(folder.path)
        folder.speeds()  # A damaged file is refused now, not after hours.
        folder.claim(described, method.conditions, skipped)
        if meeting:
            meeting.save(folder.path)
        if person:
            method = replace(method, person_bank=invite(bank or folder.path / "person.db"))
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


def _summary(
    records: Iterable[Record],
    conditions: Sequence[str],
    described: Mapping[str, Any],
    skipped: Mapping[str, str],
) -> dict[str, Any]:
    places = {task: place for place, task in enumerate(ALL_TASKS)}
    ordered = sorted(
        records, key=lambda r: (places.get(r["task"], len(places)), r["task"], r["seed"])
    )
    backend = described.get("backend", MUJOCO)
    summary = summarise(ordered, conditions, labelled=backend == MUJOCO)
    if watched := [record for record in ordered if ALARMS in record and not record["errors"]]:
        summary["monitor"] |= alarms_figures.summarise(watched)
    asks = any(CONDITIONS[name].needs_vlm for name in conditions)
    vlm = described["vlm"]["model"] if asks else None
    whole = [record for record in ordered if not record["errors"]]
    return {
        **summary,
        "incomplete": 0,
        "not_measured": dict(skipped),
        "vlm": vlm,
        "backend": backend,
        "scene_changed": sum(CHANGED in record for record in whole),
        "invalid_actions": sum(map(_had_invalid_action, whole)),
    }


def _had_invalid_action(record: Record) -> bool:
    return any("reason" in failure for each in record["failures"].values() for failure in each)


def _publish(summary: Mapping[str, Any], folder: Folder, out: Path) -> dict[str, Any]:
    published = {"version": VERSION, "folder": str(out), **summary}
    published["policy"] = read_record(folder.path)
    with _SUMMARY.staged(out) as stage:
        write_json(stage / "eval.json", published)
        (stage / "eval.md").write_text(markdown(published, folder.speeds()), encoding="utf-8")
        draw_plots(published, stage / "plots")
    return published
