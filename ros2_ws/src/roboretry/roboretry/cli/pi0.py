"""`roboretry pi0`."""

from pathlib import Path
from typing import Annotated

import typer

from roboretry.bank import Source
from roboretry.cli.options import Json, Out, print_json
from roboretry.output import output_folder, stderr
from roboretry_policy.pi0 import needs_openpi
from roboretry_policy.pi0.recipes import RECIPES, get_recipe

app = typer.Typer(help="Train RoboRetry-FAST, in openpi's environment.", no_args_is_help=True)


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(help="A training folder that `collect` has filled.")],
    bank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The failures. Default: bank.sqlite in FOLDER, if any."),
    ] = None,
    source: Annotated[
        list[Source] | None,
        typer.Option(help="Whose descriptions become slots. Repeatable. Default: all."),
    ] = None,
    robot: Annotated[
        str | None,
        typer.Option(metavar="PROFILE", help="Default: the one with the most demonstrations."),
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Write demonstrations for LeRobot's reader, with their norm stats and the bank's slots."""
    with needs_openpi():
        from roboretry_lab.training import export as exporting
    if bank is None and (folder / "bank.sqlite").exists():
        bank = folder / "bank.sqlite"
    out = output_folder(out, "export")
    written = exporting.export(folder, bank, list(dict.fromkeys(source or Source)), robot, out)
    counts = {
        "episodes": len(written.episodes),
        "failures": len(written.failures),
        "slots": sum(len(failed.slots) for failed in written.failures),
    }
    stderr.print(f"{out} holds {', '.join(f'{n} {kind}' for kind, n in counts.items())}")
    if as_json:
        print_json({"folder": str(out), "robot": written.robot.name, **counts})


@app.command()
def train(
    config: Annotated[str, typer.Argument(help=f"One of: {', '.join(RECIPES)}.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="What `pi0 export` wrote.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder, new or to resume.")],
    pairing: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Where an example's slots come from: other scenes of its task (cross-episode, "
            "the default) or its own (same-scene).",
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="In all. Default: 10000.")] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, help="Over all devices. Default: 16.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: 42.")] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="PARAMS", help="Weights to start from. Default: pi0_fast_base."),
    ] = None,
    fsdp: Annotated[int, typer.Option(min=1, help="Devices that share one copy of the model.")] = 1,
    workers: Annotated[int, typer.Option(min=0, max=256, help="Processes that load data.")] = 2,
    checkout: Annotated[
        Path | None,
        typer.Option(
            "--openpi", metavar="DIR", help="openpi's checkout. Default: the installed one."
        ),
    ] = None,
    wandb: Annotated[bool, typer.Option("--wandb", help="Log to Weights & Biases.")] = False,
    as_json: Json = False,
) -> None:
    """Fine-tune with openpi's loop, on every GPU. An interrupted run resumes."""
    recipe = get_recipe(
        config, pairing=pairing, steps=steps, batch_size=batch_size, seed=seed, base=base
    )
    with needs_openpi():
        from roboretry_policy.pi0 import training
    data, out = data.resolve(), out.resolve()
    last = training.train(
        recipe, data, out, checkout, fsdp_devices=fsdp, workers=workers, wandb=wandb
    )
    stderr.print(f"checkpoint: {last}")
    if as_json:
        print_json({"run": str(out), "checkpoint": str(last)})
