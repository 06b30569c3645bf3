"""A robot's trials, one after another: their reports, and the calibrations learned from them."""

from __future__ import annotations

import itertools
import json
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kite_monitor.alarms.conformal import needed
from kite_monitor.config import NONE
from roboretry.manager.commands import Command
from roboretry_core.failure import Outcome
from roboretry_core.text import BRIEF, one_line


@dataclass
class Trial:
    """As in msg/Trial.msg."""

    number: int
    run_id: str
    instruction: str
    outcome: str
    reason: str
    attempts: int
    report: str = ""
    no_report: str = ""


class _Learned(NamedTuple):
    file: str
    successes: int
    warnings: Sequence[str]


class Series:
    """Call `work` now and then. Each instruction is a task, and has a calibration of its own."""

    def __init__(
        self,
        out: Path,
        common: Sequence[str],
        *,
        calibration: str,
        fits: Callable[[str], None],
        rate: float,
        bank: str,
        say: Callable[[str], None],
    ) -> None:
        """`common` gives a command the run's settings and profile, and `calibration` is theirs."""
        self._out, self._common, self._bank, self._say = out, common, bank, say
        self._given, self._rate, self.needed = calibration, rate, needed(rate)
        self._fits = fits
        self.trials: list[Trial] = []
        self._successes: dict[str, list[Path]] = {}
        self._unreported: deque[tuple[Trial, list[object]]] = deque()
        self._reporter: Command | None = None
        self._learned: dict[str, _Learned] = {}
        self._faults: dict[str, str] = {}
        self._learning: tuple[Command, str, int] | None = None

    @property
    def number(self) -> int:
        """Of the next trial. One in which nothing ran has none."""
        return 1 + sum(it.number > 0 for it in self.trials)

    @property
    def reporting(self) -> bool:
        return bool(self._unreported)

    @property
    def calibrating(self) -> bool:
        return self._learning is not None

    def add(self, trial: Trial, bag: Path | None) -> None:
        self.trials.append(trial)
        if bag and trial.outcome == Outcome.SUCCESS.value:
            self._successes.setdefault(trial.instruction, []).append(bag)

    def report(self, trial: Trial, bag: Path, calibration: str) -> None:
        """That of `bag` goes into the run's folder itself, and that of `bag-2` into `report-2`."""
        folder = self._out if bag.name == "bag" else self._out / bag.name.replace("bag", "report")
        used = f"--set=alarms.calibration={json.dumps(calibration, ensure_ascii=False)}"
        bank = [f"--bank={self._bank}"] * bool(self._bank)
        self._unreported.append((trial, [bag, f"--out={folder}", *self._common, used, *bank]))

    def successes(self, instruction: str) -> int:
        return len(self._successes.get(instruction, ()))

    def can_calibrate(self, instruction: str) -> bool:
        last = self._learned.get(instruction)
        least = last.successes + 1 if last else self.needed
        return not self.calibrating and self.successes(instruction) >= least

    def calibrate(self, instruction: str) -> None:
        folders = (self._out / f"calibration-{count}" for count in itertools.count(1))
        folder, bags = next(it for it in folders if not it.exists()), self._successes[instruction]
        options = f"--rate={self._rate}", f"--out={folder}", *self._common
        self._learning = Command("calibrate", *bags, *options), instruction, len(bags)
        self._faults.pop(instruction, None)

    def calibration(self, instruction: str) -> str:
        """As `alarms.calibration` takes it."""
        return last.file if (last := self._learned.get(instruction)) else self._given

    def check(self, instruction: str) -> None:
        """Raises `InputError` if it would run with the user's calibration of another task."""
        if instruction not in self._learned:
            self._fits(instruction)

    def refuse(self, instruction: str, why: str) -> None:
        """The monitor could not take this instruction's calibration."""
        self._learned.pop(instruction, None)
        self._faults[instruction] = f"The monitor refused the calibration: {why}."

    def describe(self, instruction: str) -> str:
        """For people, the state of this instruction's calibration."""
        if self._learning and self._learning[1] == instruction:
            return f"Calibrating from {self._learning[2]} successes. You can carry on meanwhile."
        if last := self._learned.get(instruction):
            state = f"Calibrated from {last.successes} successes, in {last.file}."
            state = " ".join([state, *(f"Warning: {it.rstrip('.')}." for it in last.warnings)])
        elif self._given == NONE:
            state = "Not calibrated, so alarms end no attempt."
        else:
            state = f"Calibrated with {self._given}."
        if (count := self.successes(instruction)) < self.needed:
            state += f" A calibration needs {self.needed} successes of one task, and has {count}."
        return f"{self._faults.get(instruction, '')} {state}".lstrip()

    def work(self, *, ending: bool) -> None:
        """When the series is `ending`, no robot needs the processor any more."""
        if self._reporter and (done := self._reporter.poll()):
            (trial, _), self._reporter = self._unreported.popleft(), None
            if done.result:
                trial.report = done.result["report"]
                for line in done.said.splitlines():
                    if line.startswith(("warning:", "bank:")):
                        self._say(line)
            else:
                trial.no_report = done.fault
                self._say(f"warning: trial {trial.number} has no report: {done.fault}")
        if self._unreported and not self._reporter:
            self._reporter = Command("analyze", *self._unreported[0][1], gives_way=not ending)
        if self._learning and (done := self._learning[0].poll()):
            (_, instruction, count), self._learning = self._learning, None
            if done.result:
                warnings = [one_line(it, BRIEF) for it in done.result["warnings"]]
                self._learned[instruction] = _Learned(done.result["calibration"], count, warnings)
            else:
                self._faults[instruction] = f"The calibration failed: {done.fault}."

    def stop_calibrating(self) -> None:
        if self._learning:
            self._learning[0].abandon()
            self._learning = None
