"""Builds an interface package with CMake, against the ROS wheels or a sourced ROS."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from roboretry.output import stderr
from roboretry_core.errors import RoboretryError

SOURCES = Path(__file__).with_name("sources")
PACKAGES = {it.parent.name: it.parent for it in sorted(SOURCES.glob("overlay/*/package.xml"))}
"""The source folder of each package that we can build."""
PACKAGES["roboretry_msgs"] = SOURCES / "roboretry_msgs"

SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"
"""Where a package's Python goes, within the prefix."""
_LOG_LINES = 25


def on_wheels() -> bool:
    return importlib.util.find_spec("ros_wheels_bootstrapper") is not None


def build(package: str, prefix: Path) -> None:
    """Install the package under the prefix. Nothing else outlives the build."""
    _check_tools()
    stderr.print(f"Building the ROS interfaces {package}. That is done once.")
    with tempfile.TemporaryDirectory() as scratch:
        environment, quicker = {**os.environ, "MAKEFLAGS": ""}, []
        if on_wheels():
            quicker = [f"-DCMAKE_PROJECT_INCLUDE={Path(__file__).with_name('unity.cmake')}"]
            wheels = str(_localised_wheels(Path(scratch, "ros")))
            environment |= {"AMENT_PREFIX_PATH": wheels, "CMAKE_PREFIX_PATH": wheels}
        source, folder = Path(scratch, package), f"{scratch}/build"
        shutil.copytree(PACKAGES[package], source)
        options = (
            *("-Wno-dev", "-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}"),
            *(f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPYTHON_INSTALL_DIR={SITE}"),
        )
        for step in (
            ("-S", str(source), "-B", folder, *options, *quicker),
            ("--build", folder, "--parallel", str(len(os.sched_getaffinity(0)))),
            ("--install", folder),
        ):
            _cmake(package, step, environment)


def _check_tools() -> None:
    programs = {"cmake": "cmake", "make": "make", "c++": "g++"}
    missing = [debian for name, debian in programs.items() if not shutil.which(name)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python3-dev")
    if missing:
        raise RoboretryError(
            f"building the ROS interfaces needs more; run: sudo apt-get install {' '.join(missing)}"
        )


def _cmake(package: str, arguments: tuple[str, ...], environment: dict[str, str]) -> None:
    done = subprocess.run(
        ["cmake", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        tail = "\n".join(done.stdout.splitlines()[-_LOG_LINES:])
        raise RoboretryError(f"could not build {package}; CMake ended with:\n{tail}")


def _localised_wheels(view: Path) -> Path:
    """A view of the wheels in which CMake files name this machine's include folders.

    As published, they name those of the machine that built them.
    """
    wheels = Path(sysconfig.get_path("data"))
    shutil.copytree(wheels / "share", view / "share")
    for name in ("bin", "include", "lib"):
        (view / name).symlink_to(wheels / name)
    local = {
        r"/opt/python/cp[^;\"]*/numpy/_?core/include": np.get_include(),
        r"/opt/python/cp[^;\"]*/include/python[0-9.]+": sysconfig.get_path("include"),
    }
    for file in view.glob("share/*/cmake/*.cmake"):
        text = file.read_text(encoding="utf-8")
        for theirs, ours in local.items():
            text = ours.join(re.split(theirs, text))
        file.write_text(text, encoding="utf-8")
    return view
