"""A run's folder: `roboretry-run.json`, and a checkpoint of openpi's for each step it keeps."""

from __future__ import annotations

from pathlib import Path

from roboretry_core.errors import InputError
from roboretry_policy.pi0.folders import Run


def check_resumes(run: Run, out: Path) -> None:
    """`out` must hold nothing, or this same run: openpi deletes old steps' folders from it."""
    if (out / Run.FILE).exists():
        then, now = (_facts(each) for each in (Run.read(out), run))
        changed = [f"{key} was {then[key]}" for key in now if then[key] != now[key]]
        if changed and _steps(out):
            raise InputError(
                f"{out} holds another run ({'; '.join(changed)}); choose another --out"
            )
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not empty and holds no run; choose another --out")


def find_checkpoint(path: Path) -> tuple[Run, Path]:
    """`path` is a run, for its last step, or one step's folder in a run."""
    path = path.resolve()
    if path.name.isdecimal() and (path / "params").is_dir():
        return Run.read(path.parent), path
    run = Run.read(path)
    if not (steps := _steps(path)):
        raise InputError(f"{path} has no checkpoint yet")
    return run, steps[-1]


def _steps(folder: Path) -> list[Path]:
    """A checkpoint has another name until it is whole."""
    steps = (each for each in folder.iterdir() if each.name.isdecimal())
    return sorted(steps, key=lambda each: int(each.name))


def _facts(run: Run) -> dict[str, object]:
    """All but the number of steps, which may grow."""
    return {"the data's digest": run.data, **run.recipe.model_dump(exclude={"steps"})}
