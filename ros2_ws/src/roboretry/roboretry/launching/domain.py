"""Gives each run a DDS domain of its own, so that no two on one machine hear each other."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from roboretry_core.errors import InputError, RoboretryError

# A domain's UDP ports start at 7400 + 250 * its number. DDS leaves the one at +2 unused, so holding
# it is our lock, which the system frees however we die. Participants take every other one from +10.
_LOCK, _PARTICIPANTS = 2, range(10, 74, 2)
_CONSOLES = range(234, 250)
"""Each console holds one of these, and so keeps its domain from runs that it does not wait for."""
PRACTICE = 101
"""Only rehearsals come here unasked, so one that is started again finds its console waiting."""


@contextmanager
def own_domain(wanted: int | None, *, first: Sequence[int] = ()) -> Iterator[int]:
    """Hold `wanted`, or else one of `first` that has nothing but consoles, or else an empty one."""
    if wanted is not None:
        if not (lock := _bind(wanted, _LOCK)):
            raise InputError(f"ros.domain_id: another run is using domain {wanted}")
        with lock:
            yield wanted
        return
    others = [it for it in range(PRACTICE - 1, 0, -1) if not _is_the_shells(it)]
    for domains, usable in ((first, _only_consoles), (others, _empty)):
        for domain in filter(usable, domains):
            with _bind(domain, _LOCK) or nullcontext() as lock:
                if lock and usable(domain):  # Its last holder may have left something there.
                    yield domain
                    return
    raise RoboretryError("every DDS domain on this machine is in use")


def for_rehearsal(exported: int | None = None) -> list[int]:
    """The domains that it tries first. The shell's own is among them only as `exported`."""
    return ([] if exported is None else [exported]) + [PRACTICE] * (not _is_the_shells(PRACTICE))


@contextmanager
def watching(domain: int) -> Iterator[None]:
    """Mark one of the domain's participants as a console."""
    with next(filter(None, (_bind(domain, it) for it in _CONSOLES)), nullcontext()):
        yield


def is_held(domain: int) -> bool:
    """Whether a simulated run or a rehearsal on this machine has taken it."""
    return _taken(domain, _LOCK)


def _is_the_shells(domain: int) -> bool:
    return os.environ.get("ROS_DOMAIN_ID", "").strip() == str(domain)


def _empty(domain: int) -> bool:
    """A probe holds its port for a moment, so none is made past the first sign of an owner."""
    return not any(_taken(domain, it) for it in (*_CONSOLES, *_PARTICIPANTS))


def _only_consoles(domain: int) -> bool:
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
