"""A recording's warnings, with those that repeat told once."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roboretry.overview.attempts import Attempt

_TOLD_APART = 3


@dataclass
class Chapter:
    """One recording's part of the report."""

    name: str
    group: str
    path: Path
    is_dataset: bool
    warnings: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """What was picked or guessed in reading it."""
    error: str | None = None
    """Why it could not be read, or not to its end."""

    def notices(self, attempts: Sequence[Attempt]) -> list[str]:
        """Every warning about the recording and these of its attempts."""
        stopped = "not read to its end" if attempts else "not read"
        counts = Counter(warning for it in attempts for warning in set(it.diagnosis.warnings))
        own = (
            warning if 1 < counts[warning] == len(attempts) else f"{it.title}: {warning}"
            for it in attempts
            for warning in it.diagnosis.warnings
        )
        errors = [f"{stopped}: {self.error}"] * bool(self.error)
        return _folded([*errors, *self.warnings, *self.choices, *own])


def by_recordings(notices: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """From each recording's notices, those of each set of recordings, such as "a and 2 more"."""
    whose = defaultdict(list)
    for name, told in notices.items():
        for notice in told:
            whose[notice].append(name)
    joined = defaultdict(list)
    for notice, names in whose.items():
        several = f"{names[0]} and {len(names) - 1} more"
        joined[" and ".join(names) if len(names) < 3 else several].append(notice)
    return joined


def _folded(lines: Iterable[str]) -> list[str]:
    """Of many lines that differ only in their numbers, the first stands for all."""
    alike = defaultdict(list)
    for line in dict.fromkeys(lines):
        alike[re.sub(r"\d+", "", line)].append(line)
    return [
        line
        for it in alike.values()
        for line in (
            it if len(it) <= _TOLD_APART else [f"{it[0]} (and {len(it) - 1} more like it)"]
        )
    ]
