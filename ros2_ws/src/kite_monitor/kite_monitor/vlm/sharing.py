"""Lets the processes of one run share a model's replies, so that each question is asked once."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from roboretry_core.sensing import Episode

FOLDER_VARIABLE = "ROBORETRY_VLM_REPLIES"
"""Set by a run's launcher for its own processes, which all have the same settings."""


class Answered(NamedTuple):
    """What the process that asked first sent, and what it got."""

    prompt: str
    captions: list[str]
    text: str
    cut_off: bool


def name_attempt(episode: Episode) -> str | None:
    """The same live and from the bag, though the keyframes may differ. None if none is shared."""
    if not os.environ.get(FOLDER_VARIABLE):
        return None
    name = hashlib.sha256(episode.instruction.encode(errors="replace"))
    footage = next(iter(episode.cameras.values()))
    count = len(footage.times)
    for frame in footage.read(sorted({0, count // 2, count - 1})):
        name.update(frame.rgb.tobytes())
    return name.hexdigest()


def once(attempt: str | None, question: object, ask: Callable[[], Answered]) -> Answered:
    """Calls `ask`, unless a process of this run has had `question` answered for this attempt."""
    if attempt is None:
        return ask()
    name = hashlib.sha256(json.dumps([attempt, question]).encode()).hexdigest()
    with Path(os.environ[FOLDER_VARIABLE], name).open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Waits for a process that is asking the same now.
        file.seek(0)
        with suppress(ValueError):  # It is empty, or its writer was killed.
            return Answered(*json.load(file))
        answered = ask()
        file.truncate(0)
        json.dump(answered, file)
        return answered
