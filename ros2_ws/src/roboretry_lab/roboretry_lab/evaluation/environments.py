"""A user's own environment and policy, as `eval --env` names them."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

from roboretry.gym import Setup
from roboretry.gym.world import GymWorld
from roboretry_core.errors import InputError

GYM = "gym"
"""The back end's name."""


def anchored(spec: str) -> str:
    """`FILE.py:FUNCTION` or `MODULE:FUNCTION` as the former, so that it holds in any folder."""
    place, _, name = spec.strip().rpartition(":")
    if not (place and name.isidentifier()):
        raise InputError(f"--env must read FILE.py:FUNCTION or MODULE:FUNCTION, not {spec!r:.100}")
    try:
        found = None if place.endswith(".py") else find_spec(place)
    except (ImportError, ValueError):
        found = None
    file = Path(found.origin if found and found.origin else place).expanduser()
    if not file.is_file():
        raise InputError(f"--env names {place}, which is no file and no module")
    return f"{file.resolve()}:{name}"


def file_of(spec: str) -> Path:
    return Path(spec.rpartition(":")[0])


@lru_cache(maxsize=1)
def gym_world(spec: str, task: str) -> GymWorld:
    """This process's. `spec` is `anchored`."""
    setup = _function(spec)(task)
    if not isinstance(setup, Setup):
        raise InputError(f"{spec} must give a roboretry.gym.Setup, not {type(setup).__name__}")
    return GymWorld(setup)


@cache
def _function(spec: str) -> Callable[[str], object]:
    """A script finds the modules beside it, as it would if Python ran it."""
    file, name = file_of(spec), spec.rpartition(":")[2]
    if not file.with_name("__init__.py").exists():
        sys.path.insert(0, str(file.parent))
    source = spec_from_file_location(f"roboretry_env_{file.stem}", file)
    assert source is not None
    assert source.loader is not None
    module = sys.modules[source.name] = module_from_spec(source)
    source.loader.exec_module(module)
    found: Callable[[str], object] | None = getattr(module, name, None)
    if not callable(found):
        raise InputError(f"{file} has no function {name}")
    return found
