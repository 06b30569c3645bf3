"""What the doctor found, for people and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from roboretry_core.text import one_line

VERSION = 1
_MAX_TEXT = 1500
_MAX_LISTED = 20


class Level(str, Enum):
    OK = "ok"
    OFF = "off"
    """A feature that the robot or the install does without."""
    WARNING = "warning"
    FAULT = "fault"


class Check(NamedTuple):
    level: Level
    kind: str
    """What was checked, in one word that scripts may rely on."""
    subject: str
    """A profile's key, a setting or a package."""
    text: str
    fix: str | None = None


def listed(names: Iterable[str]) -> str:
    shown = list(names)
    return ", ".join(shown[:_MAX_LISTED] + ["..."] * (len(shown) > _MAX_LISTED)) or "none"


def healthy(checks: Iterable[Check]) -> bool:
    return all(check.level is not Level.FAULT for check in checks)


def as_json(checks: Sequence[Check]) -> dict[str, object]:
    entries = [{**check._asdict(), "level": check.level.value} for check in checks]
    return {"version": VERSION, "ok": healthy(checks), "checks": entries}


def as_text(checks: Sequence[Check]) -> str:
    """The worst last, where a terminal shows it."""
    lines = []
    for check in sorted(checks, key=lambda check: list(Level).index(check.level)):
        lines.append(
            f"{check.level.value:8}{one_line(f'{check.subject}: {check.text}', _MAX_TEXT)}"
        )
        if check.fix:
            lines.append(f"{'':8}fix: {one_line(check.fix, _MAX_TEXT)}")
    counts = Counter(check.level for check in checks)
    return "\n".join([*lines, f"Faults: {counts[Level.FAULT]}. Warnings: {counts[Level.WARNING]}."])
