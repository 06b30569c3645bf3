"""Built interface packages in the user's cache, one prefix for each package and toolchain."""

from __future__ import annotations

import fcntl
import hashlib
import importlib.metadata
import os
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from roboretry.interfaces.building import PACKAGES, SITE, build, on_wheels


def cached(package: str) -> Path:
    """The package's prefix. Of runs that start together, one builds it and the others wait."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "roboretry").absolute()
    prefix = root / f"{package}-{_digest(package)}"
    whole = prefix / "built"
    if not whole.exists():
        root.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not whole.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # What a killed build left.
                build(package, prefix)
                whole.touch()
    return prefix


def search_paths(prefixes: Iterable[Path]) -> dict[str, str]:
    """What to add to each environment variable, for a new process to find these prefixes."""
    prefixes = list(prefixes)
    folders = {"PYTHONPATH": SITE, "LD_LIBRARY_PATH": "lib", "AMENT_PREFIX_PATH": ""}
    return {
        name: os.pathsep.join(str(it / folder) for it in prefixes)
        for name, folder in folders.items()
    }


def _digest(package: str) -> str:
    """Of the sources, and of what the built libraries are bound to."""
    ros = importlib.metadata.version("ros-rclpy") if on_wheels() else os.environ.get("ROS_DISTRO")
    toolchain = sysconfig.get_config_var("SOABI"), np.__version__.partition(".")[0], ros
    digest = hashlib.sha256(repr(toolchain).encode())
    source = PACKAGES[package]
    for file in sorted([*source.glob("*"), *source.glob("*/*")]):
        if file.is_file():
            digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()[:16]
