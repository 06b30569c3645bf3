"""`roboretry robofac`: score, tune and export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roboretry.cli.options import Assignments, ConfigFile, Json, Out, names, print_json
from roboretry.cli.vlm_options import Vlm, VlmAdapter, VlmModel, vlm_assignments
from roboretry_core.errors import needs_extra

if TYPE_CHECKING:
    from roboretry_core.config import Settings
    from roboretry_core.profile import Profile

app = typer.Typer(help="Score or tune a VLM on the RoboFAC benchmark.", no_args_is_help=True)

Data = Annotated[Path, typer.Argument(help="A local copy of RoboFAC, or an export.")]
Robot = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME|FILE", help="The robot that the prefix describes."),
]
Limit = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Take a fixed random sample of N videos a split."),
]


@app.command()
def score(
    data: Data,
    vlm: Vlm = None,
    vlm_model: VlmModel = None,
    vlm_adapter: VlmAdapter = None,
    conditions: Annotated[
        str, typer.Option(metavar="A,B", help="What the model sees of a video.")
    ] = "plain,kite,no_bev,uniform",
    splits: Annotated[str, typer.Option(metavar="A,B", help="sim, real. Default: all.")] = "",
    profile: Robot = None,
    limit: Limit = None,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Score a model's answers. Give an earlier run's --out to resume it."""
    from roboretry_lab.robofac.score import score
    from roboretry_lab.robofac.table import print_scores

    results = score(
        data,
        out,
        _settings(config, assignments, vlm_assignments(vlm, vlm_model, vlm_adapter)),
        profile=_profile(profile),
        splits=names(splits),
        conditions=names(conditions) or [conditions],
        limit=limit,
    )
    _warn(results)
    (print_json if as_json else print_scores)(results)


@app.command()
def tune(
    data: Data,
    vlm: Vlm = None,
    profile: Robot = None,
    limit: Limit = None,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Train a QLoRA adapter for a transformers model, for use with --vlm-adapter."""
    from roboretry_lab.robofac.tune import tune

    settings = _settings(config, assignments, vlm_assignments(vlm, None, None))
    record = tune(data, out, settings, profile=_profile(profile), limit=limit)
    _warn(record)
    if as_json:
        print_json(record)
    else:
        losses = record["losses"]
        print(
            f"{len(losses)} steps; the loss began at {losses[0]:.3f} and ended at {losses[-1]:.3f}."
        )
        print(f"Adapter: {record['adapter']}")


@app.command()
def export(
    tasks: Annotated[str, typer.Option(metavar="A,B", help="Default: all.")] = "",
    test: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="N", help="Test scenes per task.")
    ] = 10,
    training: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="N", help="Training scenes per task.")
    ] = 10,
    out: Out = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Write simulated attempts in RoboFAC's layout, with the sim oracle's answers."""
    with needs_extra("sim"):
        from roboretry_lab.robofac.export import export

    settings = _settings(config, assignments, [])
    record = export(out, settings, tasks=names(tasks), test=test, training=training)
    if as_json:
        print_json(record)
    else:
        print(
            f"{record['test_videos']} test and {record['training_videos']} training videos, "
            f"{record['failures']} of them failures, with the sim oracle's answers: {record['out']}"
        )


def _settings(config: Path | None, assignments: list[str] | None, flags: list[str]) -> "Settings":
    """The paper's preset, unless the user chose one."""
    from roboretry_core.config import Settings, read_yaml

    monitor = read_yaml(config).get("monitor") if config else None
    preset = [] if isinstance(monitor, dict) and "preset" in monitor else ["monitor.preset=paper"]
    return Settings.load(config, [*preset, *(assignments or ()), *flags])


def _profile(name: str | None) -> "Profile | None":
    from roboretry_core.profile import load_profile

    return None if name is None else load_profile(name)


def _warn(results: dict[str, Any]) -> None:
    from roboretry.output import stderr

    warnings = results["warnings"]
    # The last ones sum up the run; a partial download may put thousands before them.
    if len(warnings) > 10:
        stderr.print(f"warning: {len(warnings) - 10} more are in the JSON file")
    for warning in warnings[-10:]:
        stderr.print(f"warning: {warning}")
