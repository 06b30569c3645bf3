"""A run's answers on disk, one line each, so that an interrupted run goes on where it stopped."""

from __future__ import annotations

import fcntl
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError

from roboretry_core.errors import InputError

VERSION = 1
FILE = "answers.jsonl"


class Answer(BaseModel):
    key: str
    """Stands for the condition, the video and its size, and the question."""
    split: str
    video: str
    condition: str
    topic: str
    prompt: str
    images: tuple[str, ...]
    reply: str
    cut_off: bool
    reference: str


class _Header(BaseModel):
    version: int
    settings: dict[str, Any]


class Journal:
    def __init__(self, stream: BinaryIO, file: Path, settings: Mapping[str, Any]) -> None:
        self._stream = stream
        self.answers: dict[str, Answer] = {}
        header = _Header(version=VERSION, settings=json.loads(json.dumps(settings)))
        whole = 0
        stream.seek(0)
        for number, line in enumerate(stream, 1):
            if not line.endswith(b"\n") and (number > 1 or line.startswith(b'{"version"')):
                break  # Torn by a crash or a full disk.
            try:
                if number == 1:
                    _compare(_Header.model_validate_json(line), header, file)
                else:
                    answer = Answer.model_validate_json(line)
                    self.answers[answer.key] = answer
            except ValidationError:
                raise InputError(
                    f"line {number} of {file} is not one of ours; "
                    "delete that line, or choose another --out"
                ) from None
            whole += len(line)
        stream.truncate(whole)
        if not whole:
            self._write(header)

    def add(self, answer: Answer) -> None:
        self._write(answer)
        self.answers[answer.key] = answer

    def _write(self, record: BaseModel) -> None:
        self._stream.write(record.model_dump_json().encode() + b"\n")
        self._stream.flush()


@contextmanager
def open_journal(folder: Path, settings: Mapping[str, Any]) -> Iterator[Journal]:
    """`settings` is all that shapes an answer. It must match what the folder's answers had."""
    file = folder / FILE
    with file.open("a+b") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing to {folder}") from None
        yield Journal(stream, file, settings)


def _compare(before: _Header, now: _Header, file: Path) -> None:
    if before.version != VERSION:
        raise InputError(
            f"{file} has format version {before.version}; this release reads {VERSION}"
        )
    changes = [
        f"{key} was {before.settings.get(key)!r:.80} and is now {now.settings.get(key)!r:.80}"
        for key in sorted(before.settings | now.settings)
        if before.settings.get(key) != now.settings.get(key)
    ]
    if changes:
        raise InputError(
            f"{file.parent} holds answers from other settings ({'; '.join(changes)}); "
            "restore them, or choose another --out"
        )
