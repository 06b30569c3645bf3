"""Where commands write, and how they show progress."""

import itertools
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from roboretry_core.errors import InputError

T = TypeVar("T")

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
"""For people. Markup is off, so users' and models' text stays text."""


def output_folder(out: Path | None, verb: str) -> Path:
    """Create and return `out`, or a folder in ./runs that no other run has."""
    try:
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
            return out.resolve()
        Path("runs").mkdir(exist_ok=True)
        stem = f"{verb}-{time.strftime('%Y%m%d-%H%M%S')}"
        for count in itertools.count(1):
            folder = Path("runs", stem if count == 1 else f"{stem}-{count}")
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            break
        return folder.resolve()
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from error


def progress(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """A bar on a terminal; in a log, a line at every tenth."""
    if stderr.is_terminal:
        yield from track(items, description, total, console=stderr, transient=True)
        return
    for done, item in enumerate(items, 1):
        yield item
        if 10 * done // total > 10 * (done - 1) // total:
            stderr.print(f"{description}: {done}/{total}")
