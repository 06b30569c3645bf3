"""`roboretry robot`."""

import signal
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from roboretry.cli.bank import AddToBank
from roboretry.cli.options import Assignments, Assist, ConfigFile, Json, Out
from roboretry.cli.running import run_and_exit
from roboretry.cli.serve import PolicyUrl


def _flag(name: str, text: str) -> object:
    return typer.Option(name, help=text)


def robot(
    profile: Annotated[str, typer.Option(metavar="NAME|FILE", help="The robot.")],
    instruction: Annotated[str, typer.Option(metavar="TEXT", help="What the policy is told.")] = "",
    policy: PolicyUrl = None,
    dry_run: Annotated[bool, _flag("--dry-run", "Do everything but publish commands.")] = False,
    time_budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For each attempt. Default: 60.")
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Thresholds, so that an alarm holds.")
    ] = None,
    task: Annotated[
        str, typer.Option(metavar="NAME", help="Its name in the bank, or the rehearsal's scene.")
    ] = "",
    seed: Annotated[
        int, typer.Option(metavar="N", help="The policy's noise, and the rehearsal's scene.")
    ] = 0,
    rehearse: Annotated[
        bool, _flag("--rehearse", "Practise on simulated arms. No real one is reached.")
    ] = False,
    speed: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of a rehearsal. Under 1 is slow motion.")
    ] = None,
    unattended: Annotated[
        bool, _flag("--unattended", "Arm a rehearsal without asking, and ask nothing later.")
    ] = False,
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="End after so many. Default: you decide, or 1 with --json."
        ),
    ] = None,
    page: Annotated[
        bool | None,
        typer.Option("--page/--no-page", help="Open the console's page. Default: in a rehearsal."),
    ] = None,
    keep_up: Annotated[
        bool, _flag("--keep-up", "Send no goal, and wait for yours until Ctrl-C.")
    ] = False,
    assist: Assist = False,
    out: Out = None,
    bank: AddToBank = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    json: Json = False,
) -> None:
    """Run the retry loop on real arms. Nothing moves until you arm them."""
    from roboretry.interfaces import require_ros
    from roboretry.launching import supervisor
    from roboretry.launching.graphs import Graph
    from roboretry.launching.robot import Job, bridge_of, robot_graph
    from roboretry.output import stderr
    from roboretry_core.config import Settings, validate
    from roboretry_core.errors import InputError, install_line, needs_extra
    from roboretry_core.profile import load_profile, require_drivable
    from roboretry_policy.loading import with_policy
    from robot_bridge.drivers.wiring import message_packages
    from sim_bridge.rehearsal.options import Options

    if speed is not None and not rehearse:
        raise InputError("--speed slows only a rehearsal; real arms go by the profile's limits")
    assigned = [*(assignments or ()), *["assist.enabled=true"] * assist]
    settings = with_policy(Settings.load(config, assigned), policy)
    require_drivable(arms := load_profile(profile))
    scene = {"task": task, "seed": seed, "speed": 1.0 if speed is None else speed}
    if page is None and (page := rehearse and not unattended) and not find_spec("fastapi"):
        stderr.print(f"For the page, run: {install_line('console')}")
        page = False
    elif page:
        with needs_extra("console"):
            import_module("fastapi")
    job = Job(
        instruction=instruction,
        task=task,
        seed=seed,
        budget_s=time_budget,
        calibration=calibration,
        dry_run=dry_run,
        rehearsal=validate(Options, scene, "rehearsal") if rehearse else None,
        unattended=unattended,
        keep_up=keep_up,
        out=out,
        bank=bank,
        as_json=json,
        config=config,
        trials=trials,
        page=bool(page),
        exported_domain=True,
    )
    require_ros(*message_packages(arms))
    # Ctrl-Z would suspend this process alone, and leave moving arms with no Ctrl-C.
    signal.signal(signal.SIGTSTP, lambda *_: signal.raise_signal(signal.SIGINT))

    def run(graph: Graph) -> int:
        if not (unattended or page):
            domain = f"ROS_DOMAIN_ID={graph.environment['ROS_DOMAIN_ID']}"
            stderr.print(f"For the page: {domain} roboretry console --profile {profile}")
        return supervisor.run(graph, mover=bridge_of(graph))

    run_and_exit(robot_graph(settings, arms, job), run, json)
