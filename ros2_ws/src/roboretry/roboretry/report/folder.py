"""The files of a report."""

from __future__ import annotations

import re
from collections.abc import Sequence

from roboretry.output.staging import Outputs

REPORT, JSON, CSV = "report.html", "results.json", "attempts.csv"
KEYFRAMES, PAGES, LISTS = "keyframes", "pages", "episodes"
_NUMBERED = (
    rf"{KEYFRAMES}/attempt-\d+-\d+\.png",
    rf"{PAGES}/attempt-\d+\.html",
    rf"{LISTS}/[\w.-]+-(keep|check|drop)\.json",
)

OUTPUTS = Outputs("report", (*_NUMBERED, *map(re.escape, (CSV, JSON, REPORT))))


def page(serial: int) -> str:
    return f"{PAGES}/attempt-{serial:04}.html"


def keyframe(serial: int, index: int) -> str:
    return f"{KEYFRAMES}/attempt-{serial:04}-{index:06}.png"


def list_files(datasets: Sequence[str]) -> list[str]:
    """For each dataset, the start of its lists' names. They need no quotes in a shell."""
    stems = [re.sub(r"[^\w.-]+", "-", it, flags=re.ASCII).strip("-.")[-100:] for it in datasets]
    if len({it.lower() for it in stems if it}) < len(stems):
        stems = [f"{place}-{stem}".rstrip("-") for place, stem in enumerate(stems, 1)]
    return [f"{LISTS}/{stem}" for stem in stems]
