"""`roboretry analyze`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli import reading
from roboretry.cli.bank import AddToBank
from roboretry.cli.options import Assignments, ConfigFile, Json, Out, print_json
from roboretry.cli.vlm_options import Ask, Vlm, VlmAdapter, VlmModel, vlm_assignments


def analyze(
    path: Annotated[
        Path, typer.Argument(help="A bag, a video, a run folder, or a folder of any of them.")
    ],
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
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Find which attempts failed, when and why, and write a report. Needs no ROS."""
    from roboretry import analysis
    from roboretry.output import stderr
    from roboretry.report.results import AttemptResult, attempt_line
    from roboretry_core.config import Settings
    from roboretry_core.text import one_line

    def tell_attempt(result: AttemptResult) -> None:
        line = attempt_line(result.number, result.outcome, result.failure)
        said = " [a model said]" if "model" in (result.decided_by, result.diagnosed_by) else ""
        typer.echo(f"{one_line(result.recording)}: {line}{said}", err=as_json)

    flags = {"preset": preset, "detector": detector, "depth_model": depth}
    overrides = [
        f"monitor.{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in flags.items()
        if value is not None
    ]
    overrides += vlm_assignments(vlm, vlm_model, vlm_adapter)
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
    )
    for warning in results.warnings:
        stderr.print(f"warning: {warning}")
    if bank:
        failed = f"{results.banked} of {len(results.attempts)} attempts failed"
        typer.echo(f"bank: {one_line(bank)} ({failed})", err=as_json)
    if as_json:
        print_json(results.as_json())
    else:
        typer.echo(f"report: {one_line(results.report)}")
