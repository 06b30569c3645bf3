"""An evaluation's folder: its method, a file for each tuple, and the speed of each run."""

from __future__ import annotations

import fcntl
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from roboretry_core.errors import InputError
from roboretry_core.failure import Category, Correction
from roboretry_lab.evaluation.method import differences
from roboretry_lab.evaluation.records import VERSION, Record, blank, upgraded

_TUPLE_FILE = re.compile(r"([\w-]+)-(0|[1-9]\d*)\.json")


class _Shape(BaseModel):
    """What a file must hold for the summary to be made. It may hold more."""

    model_config = ConfigDict(allow_inf_nan=False)


class _Failure(_Shape):
    time_s: float
    category: Category
    correction: Correction | None


class _Failed(_Shape):
    oracle: _Failure | None


class _Driven(_Shape):
    moving: int
    driven: int


class _Tuple(_Shape):
    task: str = Field(pattern=r"^[\w-]+$")
    seed: int
    oracle: _Failure | None = None
    monitor: _Failure | None = None
    outcomes: dict[
        str, Annotated[list[Literal["success", "failure", "unknown", "error"]], Field(min_length=1)]
    ]
    failures: dict[str, list[_Failed]] = {}
    faults: dict[str, str] = {}
    errors: list[str]
    scene_changed: dict[str, list[int]] = {}
    driven: dict[str, list[_Driven]] = {}
    placement: list[Annotated[list[float], Field(min_length=7, max_length=7)]] = []


class _Method(_Shape):
    version: int
    conditions: list[str]
    not_measured: dict[str, str] = {}
    backend: str = ""


class _Speed(_Shape):
    runs: list[dict[str, float | None]]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._tuples = path / "tuples"
        self._method, self._speed = self._tuples / "method.json", path / "speed.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Two runs at once would each overwrite what the other adds to a tuple."""
        handle = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another evaluation is running in {self.path}") from None
            yield
        finally:
            os.close(handle)

    def method(self) -> dict[str, Any]:
        if not self._method.is_file():
            raise InputError(f"{self.path} holds no evaluation: it has no tuples/method.json")
        return _read(self._method, _Method, "restore it, or use another --out")

    def claim(
        self, described: Mapping[str, Any], conditions: Sequence[str], skipped: Mapping[str, str]
    ) -> None:
        """Add to the folder's method, or refuse one that disagrees with its tuples'."""
        earlier = self.method() if self.scenes() else {}
        if changed := differences(described, earlier):
            raise InputError(
                f"{self.path} holds an evaluation with other {changed}; use another --out, or "
                "--summarise to read it"
            )
        names = sorted({*earlier.get("conditions", ()), *conditions})
        skipped = {**earlier.get("not_measured", {}), **skipped}
        unmeasured = {name: why for name, why in skipped.items() if name not in names}
        self._tuples.mkdir(exist_ok=True)
        listed = {"version": VERSION, "conditions": names, "not_measured": unmeasured}
        write_json(self._method, {**earlier, **described, **listed})

    def scenes(self) -> list[tuple[str, int]]:
        found = (_TUPLE_FILE.fullmatch(file.name) for file in self._tuples.glob("*.json"))
        return sorted((match[1], int(match[2])) for match in found if match)

    def load(self, task: str, seed: int) -> Record:
        """A blank record if the tuple has not been run."""
        file = self._file(task, seed)
        if not file.exists():
            return blank(task, seed)
        return upgraded(_read(file, _Tuple, "delete it, and eval runs that tuple again"))

    def save(self, record: Record) -> None:
        write_json(self._file(record["task"], record["seed"]), record)

    def speeds(self) -> list[dict[str, Any]]:
        """One for each run that ran any tuple, oldest first."""
        return _read(self._speed, _Speed, "delete it")["runs"] if self._speed.exists() else []

    def add_speed(self, speed: Mapping[str, Any]) -> None:
        write_json(self._speed, {"version": VERSION, "runs": [*self.speeds(), speed]})

    def _file(self, task: str, seed: int) -> Path:
        return self._tuples / f"{task}-{seed}.json"


def write_json(file: Path, content: object) -> None:
    """Whole or not at all, even if the process is killed."""
    partial = file.with_suffix(".partial")
    partial.write_text(json.dumps(content, indent=1, allow_nan=False), encoding="utf-8")
    partial.replace(file)


def _read(file: Path, shape: type[_Shape], remedy: str) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(file.read_bytes())
        version = content.get("version", 1) if isinstance(content, dict) else 1
        if version not in range(1, VERSION + 1):
            raise InputError(
                f"{file} has format version {version!r:.20}; this release reads up to {VERSION}"
            )
        shape.model_validate(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged; {remedy}") from error
    return content
