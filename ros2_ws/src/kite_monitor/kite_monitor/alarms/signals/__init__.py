"""The built-in signals, and how config names one."""

from __future__ import annotations

import inspect
import math
import pkgutil
from collections.abc import Sequence

from kite_monitor.alarms.signals.base import Signal
from kite_monitor.alarms.signals.circling import NoProgress
from kite_monitor.alarms.signals.commands import ChunkDisagreement, Tracking
from kite_monitor.alarms.signals.gripper import Drop, EmptyGrasp
from kite_monitor.alarms.signals.look_alike import WrongTarget
from kite_monitor.alarms.signals.novelty import Novelty
from kite_monitor.alarms.signals.stall import Stall
from kite_monitor.alarms.signals.task import OffCourse, Overdue, Unfinished
from roboretry_core.errors import InputError, unknown

BUILT_IN: dict[str, type[Signal]] = {
    kind.name: kind
    for kind in (
        *(EmptyGrasp, Drop, Stall, Tracking),
        *(NoProgress, Overdue, OffCourse, Unfinished, WrongTarget, ChunkDisagreement, Novelty),
    )
}


def find_signals(names: Sequence[str]) -> dict[str, type[Signal]]:
    """The classes that `alarms.signals` lists, by their own names."""
    found: dict[str, type[Signal]] = {}
    for listed in names:
        kind = BUILT_IN.get(listed) or _import(listed)
        if found.setdefault(kind.name, kind) is not kind:
            raise InputError(f"alarms.signals: two signals are named {kind.name!r}")
    return found


def _import(listed: str) -> type[Signal]:
    if ":" not in listed:
        raise unknown("signal", listed, [*BUILT_IN, "package.module:Class"])
    try:
        kind = pkgutil.resolve_name(listed)
    except Exception as error:  # A user's module may raise anything.
        raise InputError(f"alarms.signals: cannot import {listed!r}: {error}") from error
    if not (inspect.isclass(kind) and issubclass(kind, Signal)) or inspect.isabstract(kind):
        raise InputError(f"alarms.signals: {listed!r} must subclass Signal and define score")
    texts = [getattr(kind, key, None) for key in ("name", "description")]
    numbers = [getattr(kind, key, None) for key in ("threshold", "spread")]
    numbers += [] if kind.usual is None else [kind.usual]
    if not all(isinstance(text, str) and text for text in texts) or not all(
        isinstance(number, int | float) and 0 < number < math.inf for number in numbers
    ):
        raise InputError(
            f"alarms.signals: {listed!r} needs a name, a description and a threshold above 0"
        )
    return kind
