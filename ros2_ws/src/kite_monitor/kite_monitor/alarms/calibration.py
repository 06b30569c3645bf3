"""A calibration: each task's model and thresholds, the successes behind them, and its file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import Field, PositiveFloat

from kite_monitor.alarms import conformal
from kite_monitor.alarms.config import GONE, AlarmsConfig
from kite_monitor.alarms.references import References
from kite_monitor.alarms.trace import Trace, are_opposed, task_key, things_in
from kite_monitor.config import AUTO, NONE
from kite_monitor.locating import Places
from kite_monitor.task import TaskModel
from kite_monitor.tracking.moment import RATE_HZ
from roboretry_core.config import Section, validate
from roboretry_core.errors import InputError
from roboretry_core.profile import SIM_PROFILE, Gripper

FILE = "calibration.json"
SHIPPED = Path(__file__).with_name("shipped") / FILE
KIND, VERSION = "roboretry calibration", 2
MAX_BYTES = 256 * 2**20


class TaskCalibration(Section):
    robot: str
    task: str
    thresholds: dict[str, PositiveFloat]
    successes: list[Trace] = Field(min_length=1)
    model: TaskModel | None = None
    """None in version 1, and for a task with too few successes."""
    places: Places | None = None
    """None where `model` is, and if the successes had no tool pose."""
    demonstrations: bool = False
    """True if a person's demonstrations set the thresholds, which a policy may then pass."""

    @cached_property
    def references(self) -> dict[str, References]:
        return {it: References(conformal.curves_of(self.successes, it)) for it in self.thresholds}


class Calibration(Section):
    rate: float = Field(gt=0, lt=1)
    """Of false alarms, over all signals and tasks together."""
    level: float
    tasks: list[TaskCalibration] = Field(min_length=1)
    grippers: dict[str, dict[str, Gripper]] = Field(default_factory=dict)
    """By robot and joint, the ranges with which the successes were read. Empty in version 1."""

    @classmethod
    def fit(cls, successes: Sequence[Trace], rate: float) -> Calibration:
        """The thresholds alone. `learning.learn_calibration` gives the whole."""
        level = conformal.find_level(successes, rate)
        tasks = [
            TaskCalibration(
                robot=robot, task=task, thresholds=conformal.thresholds(it, level), successes=it
            )
            for (robot, task), it in conformal.grouped(successes).items()
            if len(it) > 1
        ]
        if not tasks:
            raise InputError("no two successes have the same task and sensors; pass --instruction")
        return cls(rate=rate, level=level, tasks=tasks)

    @staticmethod
    def load(file: Path) -> Calibration:
        try:
            if file.stat().st_size > MAX_BYTES:
                raise InputError(f"{file} is larger than a calibration may be: {MAX_BYTES} bytes")
            return _parse(file.read_bytes(), file)
        except OSError as error:
            raise InputError(f"cannot read the calibration {file}: {error.strerror}") from error

    def save(self, file: Path) -> None:
        """Write the whole file or, if interrupted, leave the old one."""
        content = {"kind": KIND, "version": VERSION, **self.model_dump(exclude_defaults=True)}
        partial = file.with_name(file.name + ".partial")
        partial.write_text(json.dumps(content, separators=(",", ":")) + "\n", encoding="utf-8")
        partial.replace(file)

    @property
    def robots(self) -> list[str]:
        return list(dict.fromkeys(each.robot for each in self.tasks))

    def find(self, robot: str, task: str) -> TaskCalibration | None:
        return next((it for it in self.tasks if (it.robot, it.task) == (robot, task)), None)

    def named(self, robot: str, instruction: str) -> TaskCalibration | None:
        # Version 1 dropped places and numbers from the tasks of every robot.
        old = self.find(robot, task_key(instruction, SIM_PROFILE))
        exact = self.find(robot, task_key(instruction, robot))
        return exact or (old if old and old.model is None else None)

    def meant(self, robot: str, instruction: str) -> TaskCalibration | None:
        """The robot's only task, in whatever words, unless those are of other things or opposed."""
        own = [it for it in self.tasks if it.robot == robot]
        if len(own) != 1:
            return None
        task = task_key(instruction, robot)
        asked, known = things_in(task), things_in(own[0].task)
        unrelated = asked and known and not asked & known
        return None if unrelated or are_opposed(task, own[0].task) else own[0]

    def refusal(self, instruction: str) -> str:
        tasks = ", ".join(repr(it) for it in dict.fromkeys(it.task for it in self.tasks))
        return (
            f"the calibration has no task like {instruction!r:.100}, but only {tasks:.300}; "
            "use one of those instructions, or calibrate this task"
        )

    def cautions(self, task: TaskCalibration | None, instruction: str) -> list[str]:
        """About its use for this task, which was found for this instruction."""
        said = []
        old = (*GONE, "overdue")
        if gone := [name for name in old if any(_has_outlived(it, name) for it in self.tasks)]:
            said.append(
                f"the calibration is from an earlier release, so these signals of it are gone: "
                f"{', '.join(gone)}; calibrate again to learn the task's steps and when it is done"
            )
        if task is None:
            return said + [f"alarms are uncalibrated: {self.refusal(instruction)}"] * bool(
                instruction
            )
        if task.task and instruction and task is not self.named(task.robot, instruction):
            said.append(f"the calibration of {task.task!r} is used for {instruction!r:.100}")
        if task.demonstrations:
            said.append(
                "the thresholds come from demonstrations, so the false-alarm rate does not hold "
                "for a policy and no alarm stops it; calibrate again with its own successes"
            )
        return said

    def alarm(self, trace: Trace) -> tuple[float, str] | None:
        """The time and the signal of the first calibrated alarm that a stored trace would raise."""
        task, raised = self.find(trace.robot, trace.task), []
        for order, (name, curve) in enumerate(trace.curves.items()):
            if task and name in task.thresholds:
                scores = curve.scores or task.references[name].distances(curve)
                pairs = zip(curve.moments, scores, strict=True)
                raised += [(at, order, name) for at, it in pairs if it > task.thresholds[name]]
        return (min(raised)[0] / RATE_HZ, min(raised)[2]) if raised else None


def _has_outlived(task: TaskCalibration, signal: str) -> bool:
    return signal in task.thresholds and task.model is None


def calibration_file(config: AlarmsConfig) -> Path | None:
    """The file that the settings name, which may be given by its folder."""
    if config.calibration is None or config.calibration == NONE:
        return None
    if config.calibration == AUTO:
        return SHIPPED
    path = Path(config.calibration).expanduser()
    return path / FILE if path.is_dir() else path


@lru_cache(maxsize=8)
def _parse(text: bytes, file: Path) -> Calibration:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not a calibration: {error}") from error
    if not isinstance(content, dict) or content.pop("kind", None) != KIND:
        raise InputError(f"{file} is not a file from `roboretry calibrate`")
    if (version := content.pop("version", None)) not in (1, VERSION):
        raise InputError(
            f"{file} has format version {version!r:.20}; this release reads 1 to {VERSION}"
        )
    return validate(Calibration, content, str(file))
