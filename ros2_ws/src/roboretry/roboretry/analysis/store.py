"""Keeps each attempt's share of a report, so that a rerun does only what is new."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

import kite_monitor
import roboretry
import roboretry_core
from roboretry.output.staging import share
from roboretry.overview.attempts import Parts, Summary

FOLDER = ".report-parts"
_KEY = re.compile(r"[0-9a-f]{32}")
T = TypeVar("T")


@dataclass(frozen=True)
class _Kept:
    summary: Summary
    sizes: dict[str, int]
    """Of its files by name, so that one that was lost or cut short is made again."""
    final: bool


@dataclass(frozen=True)
class Ended:
    """How the reading of a recording, or of one episode, ended."""

    numbers: tuple[int, ...]
    warnings: tuple[str, ...]
    error: str | None = None
    choices: tuple[str, ...] = ()


_KEPT, _ENDED = TypeAdapter(_Kept), TypeAdapter(Ended)


@dataclass(frozen=True)
class Entry:
    """The folder of one job. Its name is a digest of all that decides what it holds."""

    folder: Path

    def parts(self, number: int) -> Parts:
        return Parts(self.folder / str(number))

    def keep(self, summary: Summary, files: Iterable[Path], *, final: bool) -> None:
        """One that is not `final`, as when a server was down, is tried again by the next run."""
        kept = _Kept(summary, {it.name: it.stat().st_size for it in files}, final)
        _write(self.parts(summary.number).file("json"), _KEPT, kept)

    def summary(self, number: int, *, final: bool = False) -> Summary | None:
        kept = _read(self.parts(number).file("json"), _KEPT)
        with suppress(OSError):
            if kept and (kept.final or not final):
                sizes = {name: (self.folder / name).stat().st_size for name in kept.sizes}
                return kept.summary if sizes == kept.sizes else None
        return None

    def end(self, ended: Ended) -> None:
        _write(self.folder / "ended.json", _ENDED, ended)

    def ended(self) -> Ended | None:
        return _read(self.folder / "ended.json", _ENDED)

    def is_whole(self) -> bool:
        ended = self.ended()
        return bool(
            ended and not ended.error and all(self.summary(it, final=True) for it in ended.numbers)
        )


class Store:
    """In a hidden folder of `out`. It also takes what the reports in `others` have done."""

    def __init__(self, out: Path, others: Sequence[Path] = ()) -> None:
        self._folder = out / FOLDER
        self._others = {it.name: it for other in others for it in (other / FOLDER).glob("*")}
        self._used: set[str] = set()

    def entry(self, *decides: object) -> Entry:
        key = digest(*decides)
        self._used.add(key)
        folder = self._folder / key
        if key in self._others and not folder.exists():
            with suppress(OSError):  # Whatever did not come is made again.
                shutil.copytree(self._others[key], folder, copy_function=share)
        return Entry(folder)

    def prune(self) -> None:
        """Remove what this run did not ask for."""
        for folder in self._folder.glob("*"):
            if _KEY.fullmatch(folder.name) and folder.name not in self._used:
                shutil.rmtree(folder, ignore_errors=True)

    def remove_empty(self) -> None:
        for folder in self._folder.glob("*"):
            if _KEY.fullmatch(folder.name) and not any(folder.glob("[0-9]*.json")):
                shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self._folder.rmdir()


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def stamps(files: Iterable[Path]) -> list[object]:
    """What changes when one of these files does. One that is missing has no size."""
    found: list[object] = []
    for file in files:
        found.append(str(file.resolve()))
        with suppress(OSError):
            found.append(((about := file.stat()).st_size, about.st_mtime_ns))
    return found


def code_stamp() -> str:
    """Changes with any upgrade, so that no report mixes the work of two releases."""
    folders = [Path(it.__path__[0]) for it in (kite_monitor, roboretry, roboretry_core)]
    files = (file for it in folders for kind in ("py", "html") for file in it.rglob(f"*.{kind}"))
    return digest(stamps(sorted(files)))


def _write(file: Path, adapter: TypeAdapter[T], value: T) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f"partial-{file.name}")
    # Python's own writer, since pydantic's refuses a file name that is not valid Unicode.
    partial.write_text(json.dumps(adapter.dump_python(value)))
    partial.replace(file)


def _read(file: Path, adapter: TypeAdapter[T]) -> T | None:
    try:
        return adapter.validate_python(json.loads(file.read_bytes()))
    except (OSError, ValueError, ValidationError):
        return None
