"""`roboretry eval`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.options import (
    Assignments,
    ConfigFile,
    Json,
    Out,
    Scheduler,
    names,
    print_json,
    seed_range,
)
from roboretry.cli.serve import PolicyUrl
from roboretry.cli.tasks import Backend
from roboretry.cli.vlm_options import Vlm, VlmAdapter, VlmModel, vlm_assignments
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError, needs_extra

_SEEDS = range(40)


def evaluate(
    tasks: Annotated[
        str | None, typer.Option(metavar="A,B", help="Default: the paper's twelve.")
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="FROM:TO", help="TO is excluded. Default: 0:40.")
    ] = None,
    conditions: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Such as blind, monitor, empty, oracle and cross-episode, or the groups all, "
            "table2, table3 and table11; see docs/evaluation.md. Default: blind,monitor.",
        ),
    ] = None,
    backend: Backend = None,
    policy: PolicyUrl = None,
    env: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:FUNCTION",
            help="Your own environment and policy: gives a roboretry.gym.Setup for a task's name.",
        ),
    ] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(metavar="CAL", help="From calibrate, or a folder with one for each task."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes. Default: 2, or with --env 1.")
    ] = None,
    scheduler: Scheduler = None,
    alarms: Annotated[
        bool, typer.Option(help="Also measure the monitor's alarms, if it is a condition.")
    ] = True,
    vlm: Vlm = None,
    vlm_model: VlmModel = None,
    vlm_adapter: VlmAdapter = None,
    bank: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where the condition person asks you. Default: person.db in --out."
        ),
    ] = None,
    summarise: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Run nothing; sum up the tuples that this folder holds."),
    ] = None,
    scaling: Annotated[
        bool, typer.Option("--scaling", help="Time two workers against one, and save nothing.")
    ] = False,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Run the paired retry protocol. With the same --out, only what is missing is run."""
    assigned = [*(assignments or ()), *vlm_assignments(vlm, vlm_model, vlm_adapter)]
    if env and (scaling or backend or policy or bank):
        raise InputError(
            "--env has its own world and policy, so it takes no --scaling, --backend, --policy "
            "or --bank"
        )
    chosen = config or assigned or env or calibration
    if summarise and (scaling or scheduler or chosen or backend or policy or bank):
        raise InputError(
            "--summarise runs nothing, so it takes no --scaling, --scheduler, --backend, --policy, "
            "--env, --calibration, --bank, --vlm or settings"
        )
    if scaling and (scheduler or out):
        raise InputError(
            "--scaling saves nothing and is local, so it takes no --out or --scheduler"
        )
    settings = Settings.load(config, assigned)
    chosen_tasks = None if tasks is None else names(tasks)
    chosen_seeds = None if seeds is None else seed_range(seeds)
    listed = None if conditions is None else names(conditions)
    with needs_extra("plots" if env else "sim"):
        from roboretry.retry.shipped_calibration import with_calibration
        from roboretry_lab.evaluation import run, tables
        from roboretry_lab.evaluation.folder import Folder
        from roboretry_policy.loading import is_remote, with_policy
        from sim_bridge.backends import rlbench_config, with_backend

    settings = with_policy(with_backend(settings, backend), policy)
    if calibration:
        settings = with_calibration(settings, str(calibration.resolve()))
    if scaling:
        if rlbench_config(settings) or is_remote(settings) or "person" in (listed or ()):
            raise InputError("--scaling times MuJoCo and the embedded policy, with no person")
        with needs_extra("sim"):
            from roboretry_lab.evaluation.scaling import SEEDS, measure_scaling
        timed = measure_scaling(settings, chosen_tasks, chosen_seeds or SEEDS, listed, alarms)
        (print_json if as_json else tables.print_scaling)(timed)
        return
    if summarise:
        summary = run.summarise_folder(summarise, chosen_tasks, chosen_seeds, listed, out, alarms)
    else:
        scenes = chosen_tasks, chosen_seeds or _SEEDS
        count = workers or (1 if env else 2)
        summary = run.evaluate(*scenes, listed, settings, out, count, scheduler, alarms, bank, env)
    folder = summarise or Path(summary["folder"])
    if as_json:
        print_json(summary)
    else:
        tables.print_summary(summary, Folder(folder).speeds())
    if not summary["tuples"]:
        raise RoboretryError(f"every tuple ended in an error; see {folder}/tuples")
