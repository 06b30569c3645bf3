"""`roboretry sim`."""

from typing import Annotated

import typer

from roboretry.cli.bank import AddToBank
from roboretry.cli.options import Assignments, Assist, ConfigFile, Json, Out
from roboretry.cli.running import run_and_exit
from roboretry.cli.serve import PolicyUrl
from roboretry.cli.tasks import Backend
from roboretry.launching import DEFAULT_TASK


def sim(
    task: Annotated[
        str, typer.Option(metavar="NAME", help="The task. It picks the robot.")
    ] = DEFAULT_TASK,
    seed: Annotated[int, typer.Option(metavar="N", help="The scene.")] = 0,
    policy: PolicyUrl = None,
    backend: Backend = None,
    keep_up: Annotated[
        bool, typer.Option("--keep-up", help="Send no goal, and wait for yours until Ctrl-C.")
    ] = False,
    assist: Assist = False,
    out: Out = None,
    bank: AddToBank = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    json: Json = False,
) -> None:
    """Run the retry loop on the simulator, as four ROS 2 nodes, and write its report."""
    from roboretry.interfaces import require_ros
    from roboretry.launching import supervisor
    from roboretry.launching.graphs import Graph, sim_graph
    from roboretry.output import stderr
    from roboretry_core.config import Settings
    from roboretry_core.errors import InputError
    from roboretry_core.topics import RUN_TASK
    from roboretry_policy.loading import with_policy
    from sim_bridge.backends import with_backend

    if keep_up and json:
        raise InputError("--keep-up runs no task of its own, so --json would have nothing to print")
    assigned = [*(assignments or ()), *["assist.enabled=true"] * assist]
    settings = with_backend(with_policy(Settings.load(config, assigned), policy), backend)
    require_ros()

    def run(graph: Graph) -> int:
        doing = f"Send goals to {RUN_TASK}" if keep_up else f"Running {task}, seed {seed},"
        stderr.print(f"{doing} with ROS_DOMAIN_ID={graph.environment['ROS_DOMAIN_ID']}")
        return supervisor.run(graph)

    defined = sim_graph(settings, task, seed, out, keep_up=keep_up, as_json=json, bank=bank)
    run_and_exit(defined, run, json)
