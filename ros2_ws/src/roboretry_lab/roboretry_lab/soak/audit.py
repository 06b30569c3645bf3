"""Judges a soak from its folder alone, with none of the code that the soak tests.

Lockstep repeats exactly. So an attempt that is not an `error` must equal, to the bit, the same
attempt of its scene's first goal, which had no fault.
"""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from roboretry_lab.soak.bags import Recorded, read_bag
from roboretry_lab.soak.faults import KILL_LAUNCHER

VERSION = 1
JOURNAL, BANK, KILLED_BANK = "journal.json", "bank.db", "killed.db"
MAX_GROWTH = 1.1
MIN_GOALS = 40
"""That a process must have lived through for its memory to be judged."""
_COMPARED = ("outcome", "reason", "steps", "actions", "diagnosis", "slots")

Goal = dict[str, Any]


class Audit:
    """Each check yields what is wrong, as sentences."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.journal = json.loads((folder / JOURNAL).read_bytes())
        self.bags: dict[str, list[Recorded]] = {}
        self._unread: list[str] = []
        for bag in sorted((folder / "run").glob("bag*"), key=lambda it: (len(it.name), it.name)):
            try:
                self.bags[bag.name] = read_bag(bag)
            except Exception as error:
                self._unread.append(f"{bag.name} does not open: {error!r}")

    def result(self) -> dict[str, Any]:
        checks = {
            "one_outcome": self._one_outcome(),
            "no_false_failure": self._no_false_failure(),
            "no_hang": filter(None, [self.journal["hung"]]),
            "no_process_left": self.journal["left"],
            "flat_memory": self._flat_memory(),
            "attempts_open": self._attempts_open(),
            "bank_opens": self._bank_opens(),
            "rejoins": self._rejoins(),
        }
        problems = {name: list(found) for name, found in checks.items()}
        return {
            "passed": not any(problems.values()),
            "attempts": len(self._attempts),
            "goals": len(self._goals),
            "outcomes": Counter(str(it.outcome) for it in self._attempts),
            "slots": sum(len(it.lenders) for it in self._attempts),
            "faults": self._faults(),
            "memory": self._memory(),
            "problems": problems,
        }

    @property
    def _goals(self) -> list[Goal]:
        return list(self.journal["goals"])

    @property
    def _attempts(self) -> list[Recorded]:
        return [it for attempts in self.bags.values() for it in attempts]

    def _of(self, goal: Goal) -> list[Recorded]:
        return [it for bag in goal["bags"] for it in self.bags.get(bag, [])]

    def _reference(self, goal: Goal) -> list[Recorded]:
        return self._of(next(it for it in self._goals if it["scene"] == goal["scene"]))

    def _one_outcome(self) -> Iterator[str]:
        told = [*self.journal["announced"].items()]
        told += [it for goal in self._goals for it in goal["result"].items()]
        counts = Counter(it.id for it in self._attempts)
        for name in sorted({*counts, *dict(told)}):
            if counts[name] != 1:
                yield f"attempt {name} is in {counts[name]} bags"
        for it in self._attempts:
            # A failure whose diagnosis broke is taken back. Nothing else may change an outcome.
            if len(it.ends) != 1 and it.ends != ("failure", "error"):
                yield f"attempt {it.id} has the outcomes {list(it.ends)}"
        recorded = {it.id: it.outcome for it in self._attempts}
        for name, outcome in told:
            if outcome and outcome != recorded.get(name, outcome):
                yield f"attempt {name} was told as {outcome} and recorded as {recorded[name]}"

    def _no_false_failure(self) -> Iterator[str]:
        for goal in self._goals:
            attempts, usual = self._of(goal), {it.index: it for it in self._reference(goal)}
            failed = {it.id for it in attempts if it.outcome == "failure"}
            broken = {"error", None, *["unknown"] * (goal["fault"] == KILL_LAUNCHER)}
            for it in attempts:
                name = f"attempt {it.id}, with {goal['fault'] or 'no fault'},"
                if not failed.issuperset(it.lenders):
                    yield f"{name} was given the slot of an attempt that was no failure"
                if it.outcome in broken:
                    yield from [f"{name} broke and made a slot"] * it.makes_slot
                    continue
                same = usual.get(it.index)
                unlike = [key for key in _COMPARED if getattr(it, key) != getattr(same, key, None)]
                if goal["fault"] in ("kill-manager", KILL_LAUNCHER) and not it.diagnosis:
                    unlike = [key for key in unlike if key != "diagnosis"]  # It came too late.
                if unlike:
                    yield f"{name} differs from its scene's first run in: {', '.join(unlike)}"
                if it.short:
                    yield f"{name} is a {it.outcome} without all of {', '.join(it.short)}"

    def _rejoins(self) -> Iterator[str]:
        for before, goal in zip(self._goals, self._goals[1:], strict=False):
            got, usual = ([it.outcome for it in read(goal)] for read in (self._of, self._reference))
            if goal["fault"] is None and got != usual:
                why = "; ".join(it.reason for it in self._of(goal) if it.outcome == "error")
                yield f"the goal after {before['fault']} gave {got}, not {usual}: {why}"

    def _attempts_open(self) -> Iterator[str]:
        yield from self._unread
        if not (file := self._folder / "report" / "results.json").exists():
            yield "analyze wrote no report"
            return
        analysed = json.loads(file.read_bytes())["attempts"]
        if len(analysed) != len(self._attempts):
            yield f"analyze found {len(analysed)} of the {len(self._attempts)} attempts"
            return
        for it, entry in zip(self._attempts, analysed, strict=True):
            whole = it.outcome == "error" or entry["frames"] == it.steps + 1
            if it.outcome != "unknown" and (entry["outcome"] != it.outcome or not whole):
                read = f"{entry['outcome']} with {entry['frames']} frames"
                yield f"analyze read the {it.outcome} {it.id} as {read}"

    def _bank_opens(self) -> Iterator[str]:
        """Equal attempts are one record, so any other attempt shows as a record too many."""
        failures = Counter(
            {(it.seed, it.index) for it in self._attempts if it.outcome == "failure"}
        )
        for name in (KILLED_BANK, BANK):
            uri = f"{(self._folder / name).resolve().as_uri()}?mode=ro"
            try:
                with closing(sqlite3.connect(uri, uri=True)) as db:
                    (health,) = db.execute("PRAGMA integrity_check").fetchone()
                    loose = db.execute("PRAGMA foreign_key_check").fetchall()
                    held = Counter(db.execute("SELECT seed, attempt FROM records"))
            except sqlite3.Error as error:
                yield f"{name} does not open: {error}"
                continue
            if health != "ok" or loose:
                yield f"{name} is damaged: {loose or health}"
            if extra := held - failures:
                yield f"{name} has records of no failure, by scene and attempt: {[*extra]}"
            if name == BANK and (lacking := failures - held):
                yield f"{name} lacks failures, by scene and attempt: {[*lacking]}"

    def _flat_memory(self) -> Iterator[str]:
        for name, it in self._memory().items():
            if it["ratio"] > MAX_GROWTH:
                yield f"the {name} grew from {it['early_mb']:.0f} to {it['late_mb']:.0f} MB"

    def _memory(self) -> dict[str, dict[str, float]]:
        """In each one's last life, the median of the last quarter against that of the second."""
        lives: dict[str, tuple[int, list[float]]] = {}
        for goal in self._goals:
            for name, (pid, size) in goal.get("memory", {}).items():
                if name not in lives or lives[name][0] != pid:
                    lives[name] = pid, []
                lives[name][1].append(size / 1e6)
        found = {}
        for name, (_, sizes) in sorted(lives.items()):
            if len(sizes) >= MIN_GOALS:
                quarter = len(sizes) // 4
                early, late = median(sizes[quarter : 2 * quarter]), median(sizes[-quarter:])
                found[name] = {"goals": len(sizes), "early_mb": early, "late_mb": late}
                found[name]["ratio"] = late / early
        return found

    def _faults(self) -> dict[str, dict[str, Any]]:
        found = {}
        for fault in sorted({goal["fault"] for goal in self._goals} - {None}):
            goals = [it for it in self._goals if it["fault"] == fault]
            last = [attempts[-1] for goal in goals if (attempts := self._of(goal))]
            found[fault] = {
                "count": len(goals),
                "errors": sum(it.outcome == "error" for it in last),
                "longest_s": max(it.get("ended_s", 0) for it in goals),
                "reasons": sorted({it.reason for it in last if it.outcome == "error"}),
            }
        return found
