"""`roboretry collect`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roboretry.cli.options import (
    Assignments,
    ConfigFile,
    Json,
    TrainingFolder,
    Workers,
    names,
    print_json,
)
from roboretry.cli.serve import PolicyUrl
from roboretry.cli.tasks import Backend
from roboretry.cli.vlm_options import Vlm, VlmAdapter, VlmModel, vlm_assignments
from roboretry.output import output_folder, stderr
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra, unknown

_EMBEDDED_SCENES, _EMBEDDED_EPISODES = 3000, 325
_SCENES_PER_TASK = {"demos": 25, "episodes": 25, "failures": 100}
"""The paper trains on 25 demonstrations and 50 failures of each task."""


def collect(
    kind: Annotated[
        str,
        typer.Argument(
            help="frames (for the detector), demos (the expert's), failures (the policy's own), "
            "handovers (its failures with two arms) or episodes (the expert's, with images, for "
            "`pi0 export`). RLBench gives episodes, also called demos there, and failures."
        ),
    ],
    scenes: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=1_000_000,
            help="How many in all. Default: 3000, but for each task 25 episodes, or 100 "
            "tries by --policy.",
        ),
    ] = None,
    out: TrainingFolder = Path("runs/training"),
    bank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where failures go. Default: bank.sqlite in --out."),
    ] = None,
    backend: Backend = None,
    policy: PolicyUrl = None,
    tasks: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="With RLBench or --policy. Default: the paper's twelve."),
    ] = None,
    same_scene: Annotated[
        bool,
        typer.Option(
            "--same-scene",
            help="On RLBench, demonstrate each scene that fails, for same-scene pairing.",
        ),
    ] = False,
    footage: Annotated[
        bool, typer.Option("--footage", help="Bank every step of a failure, for `console --bank`.")
    ] = False,
    vlm: Vlm = None,
    vlm_model: VlmModel = None,
    vlm_adapter: VlmAdapter = None,
    workers: Workers = 2,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Collect training data in the simulator. Scenes that the folder already has are kept."""
    asked = vlm_assignments(vlm, vlm_model, vlm_adapter)
    with needs_extra("sim"):
        from roboretry_lab.training import collect as embedded
        from roboretry_policy.loading import is_remote, with_policy
        from sim_bridge.backends import rlbench_config, with_backend
    settings = Settings.load(config, [*(assignments or ()), *asked])
    settings = with_policy(with_backend(settings, backend), policy)
    rlbench, served = rlbench_config(settings), kind == "failures" and is_remote(settings)
    if same_scene and not (rlbench and kind == "failures"):
        raise InputError("--same-scene is for failures on RLBench")
    if (policy and kind != "failures") or ((asked or footage) and not served):
        raise InputError("--policy is for failures, and --vlm and --footage need it")
    if rlbench or served:
        chosen = None if tasks is None else names(tasks)
        result = _served(kind, chosen, scenes, out, bank, settings, workers, same_scene, footage)
    elif tasks is not None:
        raise InputError("--tasks needs --backend rlbench or --policy")
    else:
        folder = output_folder(out, "training")
        wanted = scenes or (_EMBEDDED_EPISODES if kind == "episodes" else _EMBEDDED_SCENES)
        count = embedded.collect(kind, folder, wanted, settings, workers, bank and bank.resolve())
        stderr.print(f"{folder / kind} holds {count} scenes")
        result = {"folder": str(folder), "scenes": count}
    if as_json:
        print_json(result)


def _served(
    kind: str,
    tasks: list[str] | None,
    count: int | None,
    out: Path,
    bank: Path | None,
    settings: Settings,
    workers: int,
    same_scene: bool,
    footage: bool,
) -> dict[str, Any]:
    """Data for a policy that is served, from either simulator."""
    from roboretry_lab.evaluation.choosing import choose_tasks
    from roboretry_lab.parallel.per_process import meet_for_tasks
    from roboretry_lab.training import collect_served, demonstrations
    from roboretry_lab.training.shards import bank_file
    from sim_bridge.backends import check_world, rlbench_config

    if kind not in _SCENES_PER_TASK:
        raise unknown("kind of data on RLBench", kind, _SCENES_PER_TASK)
    if bank and kind != "failures":
        raise InputError(f"--bank takes failures, not {kind}")
    tasks = choose_tasks(tasks, settings)
    scenes = collect_served.share_out(tasks, count or _SCENES_PER_TASK[kind] * len(tasks))
    check_world(settings)
    if kind != "failures" and (rlbench := rlbench_config(settings)):
        folder = output_folder(out, "training")
        collect_served.collect_demonstrations(folder, scenes, rlbench, workers)
        stderr.print(f"{folder / demonstrations.FOLDER} holds {len(scenes)} scenes")
        return {"folder": str(folder), "scenes": len(scenes)}
    meet_for_tasks(settings, tasks)
    folder = output_folder(out, "training")
    bank = bank.resolve() if bank else bank_file(folder)
    failures = collect_served.Failures(folder, bank, settings, same_scene, footage)
    failed = failures.collect(scenes, workers)
    stderr.print(f"{bank} holds the {failed} failure(s) of {len(scenes)} scenes")
    return {"folder": str(folder), "scenes": len(scenes), "failures": failed}
