"""`roboretry soak`."""

import json
import signal
from typing import Annotated, Any

import typer

from roboretry.cli.options import Assignments, Json, Out, print_json
from roboretry.launching import DEFAULT_TASK

_DEADLINES = ("ros.liveness_s=5", "ros.silence_s=8", "remote.connect_s=5")
"""Most faults cost one of these in waiting. Silence has the longest, as it does by default, or a
bridge that froze between two images would pass for a dead camera."""


def soak(
    attempts: Annotated[
        int,
        typer.Option(metavar="N", min=1, max=10_000, help="At least these, and every fault once."),
    ] = 200,
    seed: Annotated[int, typer.Option(metavar="N", help="Picks scenes, faults and steps.")] = 0,
    task: Annotated[str, typer.Option(metavar="NAME", help="The task.")] = DEFAULT_TASK,
    out: Out = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Run the simulated graph through kills, freezes and other faults, and audit its records."""
    from roboretry.interfaces import require_ros
    from roboretry.launching.graphs import shared_config
    from roboretry.output import output_folder
    from roboretry_core.config import Settings
    from roboretry_core.errors import InputError, RoboretryError, needs_extra
    from roboretry_core.profile import load_profile

    settings = Settings.load(None, [*_DEADLINES, *(assignments or ())])
    if settings.tree["verdict"]["source"] != "simulator":
        raise InputError("a soak needs verdicts that repeat, so verdict.source must be simulator")
    require_ros()
    with needs_extra("sim"):
        from roboretry_lab.soak.audit import Audit
        from roboretry_lab.soak.run import Soak
        from sim_bridge.backends import profile_name

        profile = load_profile(profile_name(task, settings))
    shared_config(settings, profile)
    folder = output_folder(out, "soak")
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; choose another folder for this soak")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    Soak(settings, profile, task, seed, folder).run(attempts)
    result = {"folder": str(folder), **Audit(folder).result()}
    (folder / "audit.json").write_text(json.dumps(result, indent=1), encoding="utf-8")
    if as_json:
        print_json(result)
    else:
        _show(result)
    if not result["passed"]:
        raise RoboretryError(f"the audit failed; see {folder / 'audit.json'}")


def _show(result: dict[str, Any]) -> None:
    outcomes = ", ".join(f"{count} {name}" for name, count in sorted(result["outcomes"].items()))
    faults = sum(it["count"] for it in result["faults"].values())
    typer.echo(f"{result['attempts']} attempts ({outcomes}) through {faults} faults")
    for name, problems in result["problems"].items():
        if name == "flat_memory" and not result["memory"]:
            typer.echo(f"       {name}: too few attempts to tell")
        else:
            typer.echo(f"MISSED {name}: {problems[0]}" if problems else f"met    {name}")
