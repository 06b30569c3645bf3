"""Gives each run a DDS domain of its own, so that no two on one machine hear each other."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from roboretry_core.errors import InputError, RoboretryError

# A domain's UDP ports start at 7400 + 250 * its number. DDS leaves the one at +2 unused, so holding
# it is our lock, which the system frees however we die. Participants take every other one from +10.
_LOCK, _PARTICIPANTS = 2, range(10, 74, 2)


@contextmanager
def own_domain(wanted: int | None) -> Iterator[int]:
    """Hold `wanted`, or else any domain with no participant, but never the shell's own."""
    usual = os.environ.get("ROS_DOMAIN_ID")
    free = (it for it in range(101, 0, -1) if str(it) != usual and _unused(it))
    for domain in free if wanted is None else [wanted]:
        if lock := _bind(domain, _LOCK):
            with lock:
                yield domain
            return
    if wanted is None:
        raise RoboretryError("every DDS domain on this machine is in use")
    raise InputError(f"ros.domain_id: another run is using domain {wanted}")


def is_held(domain: int) -> bool:
    """Whether a simulated run or a rehearsal on this machine has taken it."""
    if lock := _bind(domain, _LOCK):
        lock.close()
    return lock is None


def _unused(domain: int) -> bool:
    for offset in _PARTICIPANTS:
        if (probe := _bind(domain, offset)) is None:
            return False
        probe.close()
    return True


def _bind(domain: int, offset: int) -> socket.socket | None:
    held = socket.socket(type=socket.SOCK_DGRAM)
    try:
        held.bind(("127.0.0.1", 7400 + 250 * domain + offset))
    except OSError:
        held.close()
        return None
    return held
