"""What a dataset's format gives: columns and pictures as stored. `layout` finds what they mean."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.messages.notes import Notes
from roboretry_core.recordings.types import Source, Topic
from roboretry_core.sensing import Footage, Series

MAX_VALUES = 50_000_000
"""In one array of one episode."""
MAX_COLUMNS = 1000
POSE = ("x", "y", "z", "roll", "pitch", "yaw")
"""How `layout` knows a tool's pose: metres, and radians about fixed axes."""


@dataclass(frozen=True, eq=False)
class Signals:
    """One episode, less its pictures. Each series is [n], in the unit in which it is stored."""

    times: Floats
    """Of its steps, in seconds from the first."""
    state: Mapping[str, Series]
    actions: Mapping[str, Series]
    instruction: str = ""
    success: bool | None = None


class Dataset(ABC):
    """Whatever cannot be read raises `InputError`, with the cause."""

    owns_folder: ClassVar[bool] = True
    """Whether nothing else in its folder is a recording."""
    sure_of_failures: ClassVar[bool] = False
    """Whether `success` is a label even if it is false in every episode."""

    title: str
    """The format and its version, for a person."""
    robot: str = ""
    """The kind of robot, as the dataset or its format names it."""
    rate_hz: float
    numbers: Sequence[int]
    """Of its episodes, in order."""
    cameras: Sequence[str]
    topics: Sequence[Topic]
    """All that it stores. A camera's entry has the use `camera NAME`."""
    assumed: Sequence[str] = ()
    """What the files do not say, each as a sentence."""

    def __init__(self, source: Source, notes: Notes) -> None:
        self.path, self.notes = source.path, notes

    @staticmethod
    @abstractmethod
    def claim(path: Path) -> Sequence[Path]:
        """The files that make this file or folder a dataset of this format; none if it is not."""

    @abstractmethod
    def files(self, number: int) -> Sequence[Path]:
        """Those that hold this episode's columns and pictures."""

    @abstractmethod
    def signals(self, number: int) -> Signals: ...

    @abstractmethod
    def footage(self, number: int, camera: str, times: Floats) -> Footage:
        """`times` are those of the episode's `Signals`."""


def columns(names: Sequence[str], times: Floats, values: Any) -> dict[str, Series]:
    """An array [n, names] by column, less the values that are not finite."""
    table = np.asarray(values, float).reshape(len(times), len(names))
    found = {}
    for name, column in zip(names, table.T, strict=True):
        if (known := np.isfinite(column)).all():
            found[name] = Series(times, column)
        elif known.any():
            found[name] = Series(times[known], column[known])
    return found


def numbered(stem: str, width: int) -> list[str]:
    """Names for the columns of an array that gives none."""
    if width > MAX_COLUMNS:
        raise InputError(f"{stem} has {width} columns, over the limit of {MAX_COLUMNS}")
    return [stem] if width == 1 else [f"{stem}_{index}" for index in range(width)]


def inside(folder: Path, name: str) -> Path:
    """A file that a dataset names. Links are followed, since a download cache is made of them."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{name} lies outside the dataset")
    return folder / name


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Turns a missing, damaged or differently laid out file into an `InputError` that names it."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{file} is missing") from error
    except KeyError as error:
        raise InputError(f"{file} lacks {error.args[0]}") from error
    except (
        OSError,
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        raise InputError(f"cannot read {file}: {error}") from error


def read_json(file: Path) -> Any:
    with reading(file):
        return json.loads(file.read_bytes())


def by_number(files: Sequence[Path]) -> dict[int, Path]:
    """Episodes that have a file each: by the number in its name or, if that fails, by order."""
    found = {int(it[1]): file for file in files if (it := re.search(r"(\d+)\D*$", file.stem))}
    return found if len(found) == len(files) else dict(enumerate(files))
