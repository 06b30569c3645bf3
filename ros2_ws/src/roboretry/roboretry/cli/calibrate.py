"""`roboretry calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roboretry.cli import reading
from roboretry.cli.options import Assignments, ConfigFile, Json, Out, Workers, names, print_json
from roboretry_core.errors import InputError, needs_extra


def calibrate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Successful recordings: bags, videos, run folders or folders of them."),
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
    """Set the alarms' thresholds for a chosen false-alarm rate, from successes alone."""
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
        result = calibration.from_recordings(paths, rate, settings, selection, instruction, out)
    elif paths or instruction or profile or cameras or joints or episodes:
        raise InputError(
            "--sim takes no recordings, --instruction, --profile, --camera, --joints or --episodes"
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


def _lines(result: dict[str, Any]) -> list[str]:
    rate = 100 * result["false_alarm_rate"]
    lines = [f"{result['successes']} successes; false alarms on at most {rate:g}% of such attempts"]
    for task in result["tasks"]:
        levels = ", ".join(f"{name} {value:.3g}" for name, value in task["thresholds"].items())
        lines.append(f"{task['task'] or '(no instruction)'} ({task['successes']}): {levels}")
    if result["uncalibrated"]:
        lines.append(f"not calibrated, for lack of inputs: {', '.join(result['uncalibrated'])}")
    return [*lines, f"use it with: --set alarms.calibration={result['calibration']}"]
