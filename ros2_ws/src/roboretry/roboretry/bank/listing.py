"""A bank's records for a terminal and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from roboretry.bank.records import Record, Source
from roboretry_core.text import one_line

_TEXT = 100
"""Characters of a description."""


def totals(records: Sequence[Record]) -> dict[str, dict[str, int]]:
    """Records by task, and by the sources that describe them."""
    sources = Counter(it.value for record in records for it in Source if record.description(it))
    return {"tasks": Counter(it.task for it in records if it.task), "sources": sources}


def record_json(record: Record) -> dict[str, object]:
    described = [
        {
            **each.as_json(),
            "frame": each.keyframe and each.keyframe.frame,
            "valid_steps": each.keyframe.valid_steps if each.keyframe else 0,
        }
        for each in record.descriptions
    ]
    return {**record.facts(), "descriptions": described}


def record_lines(record: Record) -> Iterator[str]:
    """A heading, then a line for each description."""
    facts = (
        record.task,
        record.variation,
        record.episode if record.seed is None else f"seed {record.seed}",
        None if record.attempt is None else f"attempt {record.attempt + 1}",
        record.instruction and f'"{one_line(record.instruction, _TEXT)}"',
    )
    yield f"{one_line(record.id)}  {one_line(', '.join(filter(None, facts)))}"
    for each in record.descriptions:
        said = each.failure
        notes = "".join(f" [{it}]" for it in (each.by, not each.has_slot and "no slot") if it)
        text = one_line(f"{one_line(said.description, _TEXT)}{notes}")
        yield f"  {each.source.value:10} {said.time_s:5.1f} s  {said.category.value:20}  {text}"
    if not record.descriptions:
        yield "  not described yet"


def summary_lines(records: Sequence[Record]) -> Iterator[str]:
    yield f"records: {len(records)}"
    for name, counts in totals(records).items():
        if counts:
            yield one_line(f"{name}: " + ", ".join(f"{key} {n}" for key, n in counts.items()))
