"""Set before any test imports a library, and passed on to every process that a test starts."""

import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# Each process with the embedded policy would otherwise spend ten seconds compiling it.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".jax_cache"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.3")

_LONGEST_FIRST = ("soak", "robot", "training")


def pytest_collection_modifyitems(items):
    """So that no process is left with a long file once the others have finished."""
    rank = {folder: at for at, folder in enumerate(_LONGEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))
