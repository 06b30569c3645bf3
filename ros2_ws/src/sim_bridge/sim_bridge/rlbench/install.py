"""How to get CoppeliaSim, PyRep and RLBench, and the environment that they need."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from roboretry_core.errors import RoboretryError
from sim_bridge.config import RlbenchConfig

_ARCHIVE = "CoppeliaSim_Edu_V4_1_0_Ubuntu20_04.tar.xz"
_STEPS = """\
RLBench is licensed for non-commercial, internal or academic research only, and CoppeliaSim Edu
for education only. If that covers your use, install them (on Linux, x86-64):
  export COPPELIASIM_ROOT="$HOME/CoppeliaSim"
  wget https://downloads.coppeliarobotics.com/V4_1_0/{archive}
  mkdir -p "$COPPELIASIM_ROOT"
  tar -xf {archive} -C "$COPPELIASIM_ROOT" --strip-components 1
  {python} -m pip install gymnasium \\
    git+https://github.com/stepjam/RLBench.git@02720bba4c73fe02eb75df946b8791b806028a9d
That brings PyRep too. Keep COPPELIASIM_ROOT set, and DISPLAY on an X server with OpenGL."""


def interpreter(config: RlbenchConfig) -> str:
    return str(config.python or sys.executable)


def not_installed(what: str, config: RlbenchConfig) -> RoboretryError:
    steps = _STEPS.format(archive=_ARCHIVE, python=shlex.quote(interpreter(config)))
    return RoboretryError(f"{what}.\n{steps}")


def environment(config: RlbenchConfig) -> dict[str, str]:
    """This process's, with what CoppeliaSim's libraries and a repeatable scene need."""
    given = os.environ.get("COPPELIASIM_ROOT", "").strip()
    if not given:
        raise not_installed("CoppeliaSim is not installed: COPPELIASIM_ROOT is not set", config)
    root = Path(given).expanduser().absolute()
    if not (root / "libcoppeliaSim.so").is_file():
        raise not_installed(f"COPPELIASIM_ROOT is {root}, which has no libcoppeliaSim.so", config)
    libraries = filter(None, [str(root), os.environ.get("LD_LIBRARY_PATH")])
    # These name our libraries, and a sourced ROS's, which were built for our interpreter.
    ours = ("PYTHONPATH", "PYTHONHOME") if config.python else ()
    return {
        **{name: value for name, value in os.environ.items() if name not in ours},
        "COPPELIASIM_ROOT": str(root),
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
        "QT_QPA_PLATFORM_PLUGIN_PATH": str(root),
        # push_buttons draws its distractors' colours from a set.
        "PYTHONHASHSEED": "0",
    }
