"""A calibration: thresholds for each task, the successes that they came from, and its file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import Field, PositiveFloat

from kite_monitor.alarms import conformal
from kite_monitor.alarms.config import AlarmsConfig
from kite_monitor.alarms.references import References
from kite_monitor.alarms.trace import Trace
from kite_monitor.config import AUTO, NONE
from kite_monitor.tracking.moment import RATE_HZ
from roboretry_core.config import Section, validate
from roboretry_core.errors import InputError

FILE = "calibration.json"
SHIPPED = Path(__file__).with_name("shipped") / FILE
KIND, VERSION = "roboretry calibration", 1
MAX_BYTES = 256 * 2**20


class TaskCalibration(Section):
    robot: str
    task: str
    thresholds: dict[str, PositiveFloat]
    successes: list[Trace] = Field(min_length=1)

    @cached_property
    def references(self) -> dict[str, References]:
        return {it: References(conformal.curves_of(self.successes, it)) for it in self.thresholds}


class Calibration(Section):
    rate: float = Field(gt=0, lt=1)
    """Of false alarms, over all signals and tasks together."""
    level: float
    tasks: list[TaskCalibration] = Field(min_length=1)

    @classmethod
    def fit(cls, successes: Sequence[Trace], rate: float) -> Calibration:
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

    def alarm(self, trace: Trace) -> tuple[float, str] | None:
        """The time and the signal of the first calibrated alarm that a stored trace would raise."""
        task, raised = self.find(trace.robot, trace.task), []
        for order, (name, curve) in enumerate(trace.curves.items()):
            if task and name in task.thresholds:
                scores = curve.scores or task.references[name].distances(curve)
                pairs = zip(curve.moments, scores, strict=True)
                raised += [(at, order, name) for at, it in pairs if it > task.thresholds[name]]
        return (min(raised)[0] / RATE_HZ, min(raised)[2]) if raised else None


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
    if (version := content.pop("version", None)) != VERSION:
        raise InputError(f"{file} has format version {version!r:.20}; this release reads {VERSION}")
    return validate(Calibration, content, str(file))
