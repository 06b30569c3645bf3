"""`ros2 launch` accepts any argument. One that we ignored could turn a trial into a real run."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from roboretry_core.errors import InputError, unknown

_OF_LAUNCH = ("launch-prefix", "launch-prefix-filter")
"""`ros2 launch` adds these for options of its own."""
_REHEARSE = "robot.launch.py always runs on real arms; to rehearse: roboretry robot --rehearse"
_MISLEADING = {
    "rehearse": _REHEARSE,
    "sim": _REHEARSE,
    "dry": "did you mean dry_run?",
    "policy_url": "did you mean policy?",
}


def refuse_unknown(command_line: Iterable[str], known: Collection[str]) -> None:
    """For a launch file that the command line names itself. Each word reads name:=value."""
    for name in (word.partition(":=")[0] for word in command_line):
        if name not in known and name not in _OF_LAUNCH:
            raise unknown("launch argument", name, known)


def refuse_misleading(given: Iterable[str], known: Collection[str]) -> None:
    """For real arms. Any other name may be that of a launch file which includes ours."""
    for name in sorted(set(given) - set(known)):
        plain = name.lower().lstrip("-").replace("-", "_")
        near = get_close_matches(plain, known, n=1, cutoff=0.8)
        if why := _MISLEADING.get(plain) or (near and f"did you mean {near[0]}?"):
            raise InputError(f"unknown launch argument {name!r}; {why}")
