"""The environment variables that set up Fast DDS. The user's own choices stay in force.

Each of our files has a lost message sent again promptly. A burst of images overruns the buffers on
a busy machine, and in lockstep nothing follows the lost one, so the whole graph waits for it.
"""

from __future__ import annotations

import os
from pathlib import Path

from roboretry_core.config import Settings

_HERE = Path(__file__).parent
_HOST = "-host"
_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}


def this_host() -> dict[str, str]:
    """Hear and be heard on this host alone, whatever a sourced ROS has set."""
    humble = os.environ.get("ROS_DISTRO") == "humble"
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        **({"ROS_LOCALHOST_ONLY": "1"} if humble else {}),
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


def reach(settings: Settings) -> dict[str, str]:
    """Beside a robot's drivers: this host alone, unless `safety.this_host_only` is false.

    Humble has only ROS_LOCALHOST_ONLY, under which Fast DDS drops the addresses of a program on
    this host that runs without it. There, a profile of ours keeps to this host instead, unless the
    shell, and so the drivers, have that variable on, or the user has set up DDS in another way.
    """
    if settings.tree["safety"]["this_host_only"] is False:
        return {}
    if (
        os.environ.get("ROS_DISTRO") != "humble"
        or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
        or "fastrtps" not in (os.environ.get("RMW_IMPLEMENTATION") or "fastrtps")
        or not _ours()
    ):
        return this_host()
    return this_host() | {"ROS_LOCALHOST_ONLY": "0"} | _profiles(_HOST)


def usual() -> dict[str, str]:
    """With shared memory, which cameras need in real time. It yields to any earlier choice."""
    return {} if _chosen() else _profiles("")


def udp_only() -> dict[str, str]:
    """For a process that must hear every peer again after it was frozen.

    Peers replace the shared-memory port of a listener that stalls for a second. As it wakes, it
    can end up on a port that one of them has just removed, and never hears that peer again.
    """
    if not _ours() or os.environ.get("FASTDDS_BUILTIN_TRANSPORTS"):
        return {}
    return _profiles(f"{_HOST}-udp" if any(_HOST in it.name for it in _chosen()) else "-udp")


def _ours() -> bool:
    return all(it.parent == _HERE for it in _chosen())


def _chosen() -> list[Path]:
    return [Path(file) for name in _VARIABLES.values() if (file := os.environ.get(name))]


def _profiles(variant: str) -> dict[str, str]:
    version = 2 if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else 3
    return {_VARIABLES[version]: str(_HERE / f"fastdds{version}{variant}.xml")}
