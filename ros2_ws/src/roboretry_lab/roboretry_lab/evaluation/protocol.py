"""Runs one tuple (a task and a seed) under every condition, from a shared first attempt."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from roboretry.assist import Assistant
from roboretry.retry.loop import Attempt, retry
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome
from roboretry_lab.evaluation import alarms
from roboretry_lab.evaluation.conditions import CONDITIONS, EARLY, Condition, Describer
from roboretry_lab.evaluation.method import Method, differences
from roboretry_lab.evaluation.records import (
    ALARMS,
    BUDGET,
    CHANGED,
    DRIVEN,
    FIRST,
    PLACEMENT,
    Record,
    lacking,
    merged,
)
from roboretry_lab.evaluation.scene import Miss, Scene, failure_json
from roboretry_lab.evaluation.speed import Timing

_tuples_here = count()


def run_tuple(
    method: Method, described: Mapping[str, Any], record: Record
) -> tuple[Record, Timing]:
    """The record with all that it lacked. `described` is the method as the client has it."""
    host = socket.gethostname()
    if changed := differences(described, method.describe()):
        if method.served and "code" not in changed:
            raise InputError(f"the policy server now has other {changed} than when this run began")
        raise InputError(
            f"a worker on {host} has other {changed} than this command; give it the same files, "
            "and restart it"
        )
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    scene = Scene(method, record["task"], record["seed"])
    record = _complete(scene, record)
    wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    first_here = next(_tuples_here) == 0
    return record, Timing(f"{host}:{os.getpid()}", first_here, scene.simulated_s, cpu_s, wall_s)


def _complete(scene: Scene, record: Record) -> Record:
    parts = lacking(record, scene.method.conditions, scene.method.alarms is not None)
    firsts = {
        CONDITIONS[name].baseline: first == Outcome.SUCCESS.value
        for name, (first, *_) in record["outcomes"].items()
        if name != EARLY and first != Outcome.ERROR.value
    }
    scene.recall(record.get(PLACEMENT), firsts)
    # The watched attempt comes first, so that the others can share it.
    watched = [part for part in parts if part in (ALARMS, EARLY)]
    others = sorted(set(parts) - set(watched))
    batches = [[str(part)] for part in np.random.default_rng(scene.seed).permutation(others)]
    for batch in filter(None, [watched, *batches]):
        try:
            if batch is watched:
                found = _watch(scene, EARLY in batch)
            else:
                found = _first(scene) if batch == [FIRST] else _retry(scene, *batch)
        except InputError:
            raise
        except RoboretryError as error:
            found = {"faults": dict.fromkeys(batch, str(error))}
        record = merged(record, batch, found)
    return merged(record, [], {PLACEMENT: scene.placement}) if scene.placement else record


def _first(scene: Scene) -> Record:
    """The shared first attempt, as the sim oracle and the monitor see it."""
    miss = scene.attempt(None, 0, ()).miss
    return {
        "oracle": failure_json(miss.oracle) if miss else None,
        "monitor": scene.account(miss, Describer.MONITOR).said if miss else None,
    }


def _retry(scene: Scene, name: str) -> Record:
    cell = _ConditionCell(scene, CONDITIONS[name])
    found = {**_outcomes(name, list(retry(cell, BUDGET))), "failures": {name: cell.failures}}
    optional = {CHANGED: cell.changed, DRIVEN: cell.driven}
    return found | {key: {name: it} if it else {} for key, it in optional.items()}


def _watch(scene: Scene, early: bool) -> Record:
    assert scene.method.alarms is not None
    cell = scene.cell()
    cell.full_length = True
    scene.know_first(cell, cell.attempt(0, ()))
    cell.full_length = False
    watched = alarms.watch(cell, scene.method.alarms, early=early)
    retried = _outcomes(EARLY, alarms.retry_early(cell, watched, BUDGET)) if early else {}
    return {ALARMS: watched.record, **retried}


def _outcomes(name: str, history: Sequence[Attempt]) -> Record:
    return {
        "outcomes": {name: [attempt.outcome.value for attempt in history]},
        "faults": {} if history[-1].error is None else {name: history[-1].error},
    }


class _ConditionCell:
    """A `Cell` that gives the scene's attempts one condition's slots."""

    def __init__(self, scene: Scene, condition: Condition) -> None:
        self.failures: list[Record] = []
        self.changed: list[int] = []
        self.driven: list[Record] = []
        self._scene, self._condition = scene, condition
        self._miss: Miss | None = None
        self._assistant: Assistant | None = None

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        if self._miss and (kind := self._condition.assistant):
            self._assistant = self._assistant or self._scene.assistant(kind, self._miss)
            (self._miss, changed), driven = self._scene.assisted(self._assistant, index)
            self.driven.append(driven)
        else:
            self._miss, changed = self._scene.attempt(self._condition.baseline, index, slots)
        self.changed += [index] * changed
        return Outcome.FAILURE if self._miss else Outcome.SUCCESS

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        miss, source = self._miss, self._condition.source
        assert miss is not None
        self.failures.append({"oracle": failure_json(miss.oracle)})
        if miss.reason:
            self.failures[-1]["reason"] = miss.reason
        # The last attempt needs no slot, but what `monitor` makes of it is worth keeping.
        if source is None or (miss.index == BUDGET - 1 and self._condition is not _MONITOR):
            return None, None
        said, slot = self._scene.account(miss, source)
        if miss.oracle or source is not Describer.ORACLE:
            self.failures[-1]["diagnosis"] = said
        return None, slot and self._condition.show(slot)


_MONITOR = CONDITIONS["monitor"]
