"""One run of `analyze`, from its paths to its report."""

from __future__ import annotations

import itertools
import json
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import Calibration, calibration_file
from kite_monitor.config import AUTO, MonitorConfig
from kite_monitor.vlm import VlmConfig
from roboretry.analysis import planning
from roboretry.analysis.banking import add_to_bank
from roboretry.analysis.jobs import Job, Request
from roboretry.analysis.planning import Planned
from roboretry.analysis.running import Runner
from roboretry.analysis.store import Store
from roboretry.bank import Bank
from roboretry.output import output_folder
from roboretry.overview.attempts import Attempt
from roboretry.overview.labels import read_labels
from roboretry.overview.matching import match
from roboretry.overview.whole import overview_of
from roboretry.report import folder
from roboretry.report.results import AttemptResult, Results, result_of
from roboretry.report.writer import write_report
from roboretry_core.config import Section, Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.recordings import Selection
from roboretry_core.recordings.types import RecordingsConfig

_SECTIONS: dict[str, type[Section]] = {
    "monitor": MonitorConfig,
    "recordings": RecordingsConfig,
    "alarms": AlarmsConfig,
}


def analyze(
    path: Path | Sequence[Path],
    out: Path | None,
    settings: Settings,
    *,
    selection: Selection | None = None,
    instruction: str | None = None,
    plan: Sequence[str] | None = None,
    ask: str | None = None,
    on_attempt: Callable[[AttemptResult], object] = lambda _: None,
    bank: Path | None = None,
    variation: str | None = None,
    labels: Path | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
) -> Results:
    """Write the report into `out`, or into a new folder in ./runs. Each path is a group.

    `instruction` takes the place of any recorded one. Among several recordings, one that cannot be
    read becomes a warning; `InputError` is raised if none can be. The failed attempts are added to
    `bank`, which is made if need be, under `variation`, which no recording holds. `labels` is a
    spreadsheet of outcomes and notes. `workers` is a count of processes, or None for one a core,
    and the workers of a Dask `scheduler` take their place.
    """
    config = {
        name: settings.section(name, model).model_dump(mode="json")
        for name, model in _SECTIONS.items()
    }
    if settings.section("vlm", VlmConfig).source is None and ask:
        raise InputError("--ask needs a model to answer it: pass --vlm too")
    alarms = settings.section("alarms", AlarmsConfig)
    if alarms.calibration != AUTO and (file := calibration_file(alarms)):
        Calibration.load(file)  # A wrong file is then not blamed on each recording in turn.
    recordings = planning.find(
        [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    )
    groups = list(dict.fromkeys(it.chapter.group for it in recordings))
    sheet = read_labels(labels, groups) if labels else None
    steps = None if plan is None else tuple(plan)
    request = Request(settings, selection or Selection(), instruction, steps, ask, uuid.uuid4().hex)
    runner = Runner(request, workers, scheduler)
    with (
        _destination(out, recordings, labels) as (destination, store),
        folder.OUTPUTS.staged(destination) as stage,
        Bank(bank) if bank else nullcontext() as opened,
    ):
        planning.plan(recordings, request, store)
        jobs: dict[int, Job] = {}
        attempts = []
        for job, attempt in _attempts(recordings, runner):
            jobs[attempt.serial] = job
            attempts.append(attempt)
            if sheet is None:
                on_attempt(result_of(attempt, destination))
        warnings = [] if labels else _unused_labels(destination)
        if sheet is not None:
            attempts, warnings = match(sheet, attempts)
            attempts = _explained(attempts, jobs, runner, store)
            for attempt in attempts:
                on_attempt(result_of(attempt, destination))
        banked = (
            add_to_bank(opened, recordings, attempts, request, variation)
            if opened is not None
            else None
        )
        chapters, overview = [it.chapter for it in recordings], overview_of(attempts, groups)
        results = write_report(stage, destination, chapters, overview, config, warnings)
        store.prune()
        return replace(results, banked=banked)


def _attempts(recordings: Sequence[Planned], runner: Runner) -> Iterator[tuple[Job, Attempt]]:
    """Each chapter is told its warnings. It is an error if there is no attempt at all."""
    chapters = {it.source.path: it.chapter for it in recordings}
    jobs, serial = [job for it in recordings for job in it.jobs], 0
    places = {id(job): at for it in recordings for at, job in enumerate(it.jobs, 1)}
    for serial, (job, summary) in enumerate(runner.run(jobs), 1):
        chapter, parts = chapters[job.source.path], job.entry.parts(summary.number)
        number = summary.number if job.episode is None else places[id(job)]
        place = chapter.group, chapter.name, chapter.path, number
        yield job, Attempt(serial, *place, summary, parts)
    for job in jobs:
        chapter, ended = chapters[job.source.path], job.entry.ended()
        assert ended is not None
        chapter.warnings += ended.warnings
        chapter.choices += ended.choices
        if ended.error and job.episode is not None:
            chapter.warnings.append(f"episode {job.episode} is left out: {ended.error}")
        chapter.error = chapter.error or ended.error
    if not serial:
        first = recordings[0].chapter
        several = f"none of the {len(recordings)} recordings could be read; the first: "
        raise InputError(f"{several if len(recordings) > 1 else ''}{first.error}")


def _explained(
    attempts: Sequence[Attempt], jobs: Mapping[int, Job], runner: Runner, store: Store
) -> list[Attempt]:
    """Where only a person saw the failure, the monitor looks again for its moment and cause."""
    missed = defaultdict(list)
    for it in attempts:
        if it.labelled is Outcome.FAILURE and it.summary.outcome is not Outcome.FAILURE:
            missed[jobs[it.serial]].append(it)
    again = {planning.second_look(job, its, store): its for job, its in missed.items()}
    found = {
        it: replace(it, explained=summary, parts=job.entry.parts(summary.number))
        for job, summary in runner.run(list(again))
        for it in again[job]
        if it.summary.number == summary.number
    }
    return [found.get(it, it) for it in attempts]


@contextmanager
def _destination(
    out: Path | None, recordings: Sequence[Planned], labels: Path | None
) -> Iterator[tuple[Path, Store]]:
    """The output folder. One that was made for a report which never began is removed again."""
    runs = Path("runs").resolve()
    for source in (it.source for it in recordings) if out is None else ():
        # A lone file's folder is anyone's, unless a bag's metadata is beside it.
        place = source.path.resolve()
        if (place.parent / "metadata.yaml").is_file() and source.kind == "bag":
            place = place.parent
        if runs.is_relative_to(place):
            raise InputError(f"{runs} lies inside the recording; choose a folder with --out")
    existed = os.path.lexists(out) if out else False
    earlier = sorted(runs.glob("analyze-*")) if out is None else []
    destination = output_folder(out, "analyze")
    if labels and labels.resolve() == destination / folder.CSV:
        _keep_edits(destination)
    elif _has_edited_table(destination):
        raise InputError(
            f"{destination / folder.CSV} is not as an earlier report left it and would be lost; "
            "pass it with --labels, move it, or choose another --out"
        )
    store = Store(destination, [*earlier, *([labels.parent] if labels else [])])
    try:
        yield destination, store
    finally:
        store.remove_empty()
        if not existed and not any(destination.iterdir()):
            destination.rmdir()


def _has_edited_table(out: Path) -> bool:
    ours = (out / folder.JSON).is_file() and (out / folder.CSV).is_file()
    return ours and folder.OUTPUTS.is_edited(out, folder.CSV)


def _unused_labels(out: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = json.loads((out / folder.JSON).read_bytes())["attempts"]
        if count := sum(it["label"] is not None for it in earlier):
            return [f"the earlier report had {count} label(s); pass --labels again to keep them"]
    return []


def _keep_edits(out: Path) -> None:
    """The new table carries the labels on. A copy keeps whatever else the person added."""
    if not folder.OUTPUTS.is_edited(out, folder.CSV):
        return
    edited = (out / folder.CSV).read_bytes()
    for count in itertools.count(1):
        copy = out / f"attempts-edited-{count}.csv"
        if not os.path.lexists(copy):
            copy.write_bytes(edited)
        if copy.is_file() and copy.read_bytes() == edited:
            break
    folder.OUTPUTS.adopt(out, folder.CSV)
