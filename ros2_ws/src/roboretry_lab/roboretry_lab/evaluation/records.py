"""A tuple's record: JSON that grows as conditions are added. See docs/evaluation.md.

Its parts are `FIRST`, `ALARMS` and the conditions. Each is run, or fails, on its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

VERSION = 2
BUDGET = 3
"""The paper's, which SR@3 is named after."""
FIRST = "first"
"""The `oracle` and `monitor` keys, which describe the shared first attempt."""
ALARMS = "alarms"
PLACEMENT = "placement"
"""On RLBench, where the shapes stood in the first attempt, for later runs to check against."""
CHANGED = "scene_changed"
"""By condition, the attempts whose scene differed from that. Absent if there are none."""
DRIVEN = "driven"
"""By condition, what assist did in each retry. Absent if it had no part in any."""

Record = dict[str, Any]

_BY_PART = ("outcomes", "failures", "faults")


def blank(task: str, seed: int) -> Record:
    parts: Record = {key: {} for key in _BY_PART}
    return {"version": VERSION, "task": task, "seed": seed, **parts, "errors": []}


def upgraded(record: Record) -> Record:
    """Version 1 had no `version`, `failures` or `faults`."""
    if "version" in record:
        return record
    why = "; ".join(record["errors"])
    faults = {name: why for name, outcomes in record["outcomes"].items() if "error" in outcomes}
    return {**record, "version": VERSION, "failures": {}, "faults": faults}


def parts(conditions: Sequence[str], alarms: bool) -> list[str]:
    return [FIRST, *conditions, *([ALARMS] if alarms else [])]


def lacking(record: Record, conditions: Sequence[str], alarms: bool) -> list[str]:
    """The parts that have not been run, or that ended in an error."""
    done = {*record["outcomes"]}
    done |= {part for part, key in [(FIRST, "oracle"), (ALARMS, ALARMS)] if key in record}
    return [part for part in parts(conditions, alarms) if part not in done - {*record["faults"]}]


def merged(record: Record, redone: Sequence[str], found: Record) -> Record:
    """The record with these parts run anew, in an order that does not tell which came when."""
    result = {**record, **found}
    for key in (*_BY_PART, CHANGED, DRIVEN):
        kept = {part: value for part, value in record.get(key, {}).items() if part not in redone}
        result[key] = dict(sorted({**kept, **found.get(key, {})}.items()))
    for key in (CHANGED, DRIVEN):
        if not result[key]:
            del result[key]
    result["errors"] = sorted(set(result["faults"].values()))
    return dict(sorted(result.items()))


def narrowed(record: Record, conditions: Sequence[str], alarms: bool) -> Record:
    """The record as if only these parts had ever been run."""
    asked = parts(conditions, alarms)
    result = merged(
        record, [part for key in _BY_PART for part in record[key] if part not in asked], {}
    )
    return {key: value for key, value in result.items() if alarms or key != ALARMS}
