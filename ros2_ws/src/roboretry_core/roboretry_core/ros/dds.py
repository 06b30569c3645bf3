"""The environment variables that set up Fast DDS. The user's own choices stay in force.

Each of our files has a lost message sent again promptly. A burst of images overruns the buffers on
a busy machine, and in lockstep nothing follows the lost one, so the whole graph waits for it.
"""

from __future__ import annotations

import os
from pathlib import Path

_HERE = Path(__file__).parent
_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}


def usual() -> dict[str, str]:
    """With shared memory, which cameras need in real time. It yields to any earlier choice."""
    return {} if _chosen() else _profiles("")


def udp_only() -> dict[str, str]:
    """For a process that must hear every peer again after it was frozen.

    Peers replace the shared-memory port of a listener that stalls for a second. As it wakes, it
    can end up on a port that one of them has just removed, and never hears that peer again.
    """
    ours = all(it.parent == _HERE for it in _chosen())
    return _profiles("-udp") if ours and not os.environ.get("FASTDDS_BUILTIN_TRANSPORTS") else {}


def _chosen() -> list[Path]:
    return [Path(file) for name in _VARIABLES.values() if (file := os.environ.get(name))]


def _profiles(variant: str) -> dict[str, str]:
    version = 2 if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else 3
    return {_VARIABLES[version]: str(_HERE / f"fastdds{version}{variant}.xml")}
