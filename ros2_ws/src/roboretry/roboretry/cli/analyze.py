"""`roboretry analyze`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli import reading
from roboretry.cli.bank import AddToBank
from roboretry.cli.options import Assignments, ConfigFile, Json, Out, Scheduler, print_json
from roboretry.cli.vlm_options import Ask, Vlm, VlmAdapter, VlmModel, vlm_assignments
from roboretry.parallel import processes


def analyze(
    path: Annotated[
        list[Path],
        typer.Argument(
            help="A dataset, a bag, a video, a run folder, or a folder of any of them. "
            "Each is a group, and groups are compared."
        ),
    ],
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="CAL", help="The task, as `roboretry calibrate` learned it."),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A spreadsheet of outcomes and notes. They win over ours."
        ),
    ] = None,
    instruction: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The task. Default: as recorded.")
    ] = None,
    plan: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP", help="A step of the task, for the VLM. Repeatable, in order."),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="default, or paper for KITE as published.")
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="auto, none, embedded, or a hub name or folder."),
    ] = None,
    depth: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The depth model: auto, none, or a hub name or folder."),
    ] = None,
    vlm: Vlm = None,
    vlm_model: VlmModel = None,
    vlm_adapter: VlmAdapter = None,
    ask: Ask = None,
    profile: reading.ProfileName = None,
    cameras: reading.Cameras = None,
    joints: reading.Joints = None,
    start: reading.Start = None,
    end: reading.End = None,
    episodes: reading.Episodes = None,
    bank: AddToBank = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes. Default: one for each core.")
    ] = None,
    scheduler: Scheduler = None,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Find which attempts failed and in what ways, compare groups, and write a report."""
    many = len(path) > 1 or (path[0].is_dir() and not (path[0] / "metadata.yaml").exists())
    if many and scheduler is None and (workers or processes.cores()) > 1:
        processes.prepare("roboretry.analysis.jobs")

    from roboretry import analysis
    from roboretry.output import stderr
    from roboretry.report.results import AttemptResult, attempt_line, overview_lines
    from roboretry_core.config import Settings
    from roboretry_core.text import one_line

    def tell_attempt(result: AttemptResult) -> None:
        noun, number = (
            ("attempt", result.number) if result.episode is None else ("episode", result.episode)
        )
        line = attempt_line(number, result.outcome, result.failure, noun)
        said = " [a model said]" if "model" in (result.decided_by, result.diagnosed_by) else ""
        said += " [labelled]" if result.decided_by == "person" else ""
        typer.echo(f"{one_line(result.recording)}: {line}{said}", err=as_json)

    flags = {"preset": preset, "detector": detector, "depth_model": depth}
    overrides = [
        f"monitor.{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in flags.items()
        if value is not None
    ]
    overrides += vlm_assignments(vlm, vlm_model, vlm_adapter)
    if calibration:
        overrides.append(
            f"alarms.calibration={json.dumps(str(calibration.resolve()), ensure_ascii=False)}"
        )
    results = analysis.analyze(
        path,
        out,
        Settings.load(config, [*(assignments or ()), *overrides]),
        selection=reading.selection(profile, cameras, joints, start, end, episodes),
        instruction=instruction,
        plan=plan,
        ask=ask,
        on_attempt=tell_attempt,
        bank=bank,
        labels=labels,
        workers=workers,
        scheduler=scheduler,
    )
    for line in results.remarks():
        stderr.print(line)
    for line in overview_lines(results):
        typer.echo(one_line(line), err=as_json)
    if bank:
        failed = f"{results.banked} of {len(results.attempts)} attempts failed"
        typer.echo(f"bank: {one_line(bank)} ({failed})", err=as_json)
    if as_json:
        print_json(results.as_json())
    else:
        typer.echo(f"report: {one_line(results.report)}")
