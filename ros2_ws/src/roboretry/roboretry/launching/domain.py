"""Gives each run a DDS domain of its own, so that no two on one machine hear each other."""

from __future__ import annotations

import itertools
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from roboretry_core.errors import InputError, RoboretryError

# A domain's UDP ports start at 7400 + 250 * its number. DDS leaves the one at +2 unused, so holding
# it is our lock, which the system frees however we die. Participants take every other one from +10.
_LOCK, _PARTICIPANTS = 2, range(10, 74, 2)
_CONSOLES = range(234, 250)
"""Each console holds one of these. A domain with nothing else on it counts as empty, so that a run
which is started again comes back to the console that waits there."""


@contextmanager
def own_domain(wanted: int | None, *, first: int | None = None) -> Iterator[int]:
    """Hold `wanted`, or else an empty domain. The shell's own is taken only if it is `first`."""
    usual = os.environ.get("ROS_DOMAIN_ID", "").strip()
    others = (it for it in range(101, 0, -1) if str(it) != usual)
    free = filter(_unused, itertools.chain([] if first is None else [first], others))
    for domain in free if wanted is None else [wanted]:
        if lock := _bind(domain, _LOCK):
            with lock:
                yield domain
            return
    if wanted is None:
        raise RoboretryError("every DDS domain on this machine is in use")
    raise InputError(f"ros.domain_id: another run is using domain {wanted}")


@contextmanager
def watching(domain: int) -> Iterator[None]:
    """Mark one of the domain's participants as a console."""
    with next(filter(None, (_bind(domain, it) for it in _CONSOLES)), nullcontext()):
        yield


def is_held(domain: int) -> bool:
    """Whether a simulated run or a rehearsal on this machine has taken it."""
    return _taken(domain, _LOCK)


def _unused(domain: int) -> bool:
    participants, consoles = (
        sum(_taken(domain, it) for it in offsets) for offsets in (_PARTICIPANTS, _CONSOLES)
    )
    return participants <= consoles


def _taken(domain: int, offset: int) -> bool:
    if probe := _bind(domain, offset):
        probe.close()
    return probe is None


def _bind(domain: int, offset: int) -> socket.socket | None:
    held = socket.socket(type=socket.SOCK_DGRAM)
    try:
        held.bind(("127.0.0.1", 7400 + 250 * domain + offset))
    except (OSError, OverflowError):
        held.close()
        return None
    return held
