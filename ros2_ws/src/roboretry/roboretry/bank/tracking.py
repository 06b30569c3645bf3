"""Progress for a pass over a bank, which is usually too quick to need any."""

from collections.abc import Iterable
from typing import TypeVar

from roboretry.output import progress

T = TypeVar("T")
_LONG_PASS = 500
"""Records."""


def tracked(items: Iterable[T], work: str, total: int) -> Iterable[T]:
    return items if total < _LONG_PASS else progress(items, work, total)
