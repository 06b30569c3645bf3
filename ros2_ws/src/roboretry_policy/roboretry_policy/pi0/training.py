"""Runs openpi's own training script on a recipe."""

from __future__ import annotations

import importlib.util
import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

import jax
import openpi

from roboretry_core.errors import InputError
from roboretry_policy.pi0.configs import train_config
from roboretry_policy.pi0.folders import Export, Run, digest_of
from roboretry_policy.pi0.pairing import pair
from roboretry_policy.pi0.recipes import Recipe
from roboretry_policy.pi0.runs import check_resumes, find_checkpoint

_LOG = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    checkout: Path | None,
    *,
    fsdp_devices: int,
    workers: int,
    wandb: bool,
) -> Path:
    """The last checkpoint. `checkout` is openpi's; None is the one that it is installed from."""
    export = Export.read(data)
    run = Run(robot=export.robot, recipe=recipe, data=export.digest)
    check_resumes(run, out)
    _check_data(export, data)
    _check_flags(export, recipe, fsdp_devices)
    paired = sum(map(bool, pair(export, recipe.pairing)))
    if recipe.slots and not paired:
        raise InputError(
            f"no demonstration in {data} has a failure for the pairing {recipe.pairing}; "
            "docs/pi0.md says how to collect them"
        )
    script = _script(checkout or Path(openpi.__file__).parents[2])
    logging.basicConfig(level=logging.INFO, force=True)  # The script formats the first handler.
    if recipe.slots:
        _LOG.info("%d of %d demonstrations have failures to draw", paired, len(export.episodes))
    out.mkdir(parents=True, exist_ok=True)
    run.write(out)
    config = train_config(run, data, out, fsdp_devices=fsdp_devices, workers=workers, wandb=wandb)
    with redirect_stdout(sys.stderr):
        script.main(config)
    return find_checkpoint(out)[1]


def _check_data(export: Export, data: Path) -> None:
    """Now, since LeRobot would ask a model hub for what it misses, and a slot may be read late."""
    if digest_of(data) != export.digest:
        raise InputError(
            f"files in {data} are missing, cut short or changed; copy it again, or export again"
        )


def _check_flags(export: Export, recipe: Recipe, fsdp_devices: int) -> None:
    batch, devices = recipe.batch_size, jax.device_count()
    if batch % devices:
        raise InputError(f"--batch-size {batch} is no multiple of the number of devices, {devices}")
    if batch > export.steps:
        raise InputError(f"--batch-size {batch} is more than the export's {export.steps} steps")
    if devices % fsdp_devices:
        raise InputError(f"--fsdp {fsdp_devices} is no divisor of the number of devices, {devices}")
    if "://" not in recipe.base and not Path(recipe.base, "_METADATA").is_file():
        raise InputError(f"--base takes the `params` folder of a checkpoint, not {recipe.base}")


def _script(checkout: Path) -> ModuleType:
    file = checkout / "scripts" / "train.py"
    spec = importlib.util.spec_from_file_location("openpi_train", file)
    if not (file.is_file() and spec and spec.loader):
        raise InputError(f"{file} is missing; give openpi's checkout with --openpi")
    sys.modules[spec.name] = script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    return script
