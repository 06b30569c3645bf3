"""`roboretry calibrate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from roboretry.cli import reading
from roboretry.cli.options import Assignments, ConfigFile, Json, Out, Workers, names, print_json
from roboretry_core.errors import InputError, needs_extra


def calibrate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Successes: datasets, bags, videos, run folders or folders of them."),
    ] = None,
    rate: Annotated[
        float, typer.Option("--rate", help="The share of successes that may raise an alarm.")
    ] = 0.05,
    instruction: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The task. Default: as recorded.")
    ] = None,
    profile: reading.ProfileName = None,
    cameras: reading.Cameras = None,
    joints: reading.Joints = None,
    episodes: reading.Episodes = None,
    recorded_by: Annotated[
        Literal["person", "policy"] | None,
        typer.Option(help="Who moved the robot. Default: a person in a dataset, else the policy."),
    ] = None,
    sim: Annotated[
        int | None,
        typer.Option(
            metavar="SCENES", min=1, max=10_000, help="Instead, simulate so many scenes a task."
        ),
    ] = None,
    tasks: Annotated[
        str | None, typer.Option(metavar="A,B", help="For --sim. Default: all.")
    ] = None,
    workers: Workers = 2,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Learn a task's steps, its end and its alarms' thresholds from its successes."""
    from roboretry import calibration
    from roboretry.output import stderr
    from roboretry_core.config import Settings
    from roboretry_core.text import one_line

    settings = Settings.load(config, assignments or ())
    calibration.OUTPUTS.check(out)
    if sim is None:
        if not paths or tasks is not None:
            raise InputError("give successful recordings, or --sim SCENES with any --tasks")
        selection = reading.selection(profile, cameras, joints, episodes=episodes)
        result = calibration.from_recordings(
            paths, rate, settings, selection, instruction, out, recorded_by
        )
    elif paths or instruction or profile or cameras or joints or episodes or recorded_by:
        raise InputError(
            "--sim takes no recordings, --instruction, --profile, --camera, --joints, --episodes "
            "or --recorded-by"
        )
    else:
        with needs_extra("sim"):
            from roboretry_lab.evaluation.alarms_calibration import from_simulator
        chosen = None if tasks is None else names(tasks)
        result = from_simulator(chosen, sim, rate, settings, workers, out)
    for warning in result["warnings"]:
        stderr.print(f"warning: {one_line(warning)}")
    if as_json:
        print_json(result)
    else:
        typer.echo("\n".join(map(one_line, _lines(result))))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    rate = (
        f"false alarms on about {100 * result['false_alarm_rate']:.2g}% or fewer of such attempts"
    )
    yield f"{result['successes']} successes; {rate}"
    for task in result["tasks"]:
        yield f"{task['task'] or '(no instruction)'} ({task['successes']} successes)"
        yield from (f"- step {at}: {name}" for at, name in enumerate(task["steps"], 1))
        if checks := task["checks"]:
            yield f"- seen to be done: {checks['done']:.0%} of left-out successes"
            used = (f"{name}: {it or 'switched off'}" for name, it in task["features"].items())
            yield f"- features: {'; '.join(used)}"
        for it in task["places"]:
            found = f"to {100 * it['error_m']:.1f} cm, by {it['seen_by']}"
            yield f"- place of the {it['name']} ({it['arm']}): {found}"
        levels = (f"{name} {value:.3g}" for name, value in task["thresholds"].items())
        yield f"- thresholds: {', '.join(levels)}"
        if task["unreachable"]:
            yield f"- no attempt this long could reach: {', '.join(task['unreachable'])}"
        if task["demonstrations"]:
            yield (
                "- taken as a person's demonstrations: the rate does not hold for a policy, and "
                "its alarms stop nothing (--recorded-by policy, if they are its own)"
            )
    if result["uncalibrated"]:
        yield f"not calibrated, for lack of inputs: {', '.join(result['uncalibrated'])}"
    yield f"report: {result['report']}"
    yield f"use it with: --calibration {result['calibration']}"
