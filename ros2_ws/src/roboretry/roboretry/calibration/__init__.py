"""`roboretry calibrate`: learns tasks from their successes, and writes the file and its page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import FILE, Calibration
from kite_monitor.alarms.conformal import needed
from kite_monitor.alarms.learning import Learned, Success, learn_calibration
from kite_monitor.task.learning import has_pretrained
from roboretry.calibration.page import PAGE, write_page
from roboretry.calibration.recordings import Reader, RecordedBy
from roboretry.calibration.summary import summarise
from roboretry.output import output_folder
from roboretry.output.staging import Outputs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.recordings import Selection

OUTPUTS = Outputs("calibration", (r"calibration\.html", r"calibration\.json"))


def from_recordings(
    paths: Sequence[Path],
    rate: float,
    settings: Settings,
    selection: Selection,
    instruction: str | None,
    out: Path | None,
    recorded_by: RecordedBy | None = None,
) -> dict[str, Any]:
    least, reader = needed(rate), Reader(settings, selection, instruction, recorded_by)
    successes, skipped = reader.read(paths), reader.skipped
    if len(successes) < least and skipped:
        raise InputError(
            f"a false-alarm rate of {100 * rate:g}% needs at least {least} successes, and there "
            f"are {len(successes)} ({len(skipped)} skipped; the first: {skipped[0]})"
        )
    warnings = [*reader.warnings, *(f"skipped {why}" for why in skipped)]
    return publish(learn(successes, rate, settings), settings, out, warnings)


def learn(successes: Sequence[Success], rate: float, settings: Settings) -> Learned:
    """`kite_monitor.alarms.learning.observe` makes a success from an episode."""
    config = settings.section("alarms", AlarmsConfig)
    return learn_calibration(successes, rate, config, pretrained=has_pretrained())


def publish(
    learned: Learned, settings: Settings, out: Path | None, warnings: Sequence[str] = ()
) -> dict[str, Any]:
    """Write the file and its page, and describe them as `--json` does."""
    folder = output_folder(out, "calibrate")
    summary = summarise(learned, settings.section("alarms", AlarmsConfig), warnings)
    with OUTPUTS.staged(folder) as stage:
        _keep_other_tasks(folder / FILE, learned)
        learned.calibration.save(stage / FILE)
        write_page(stage / PAGE, learned, summary)
    return {"calibration": str(folder / FILE), "report": str(folder / PAGE), **summary}


def _keep_other_tasks(file: Path, learned: Learned) -> None:
    """Calibrating a task again replaces it. Another task's calibration is never lost to that."""
    new = learned.calibration
    for old in Calibration.load(file).tasks if file.exists() else ():
        if new.find(old.robot, old.task) is None:
            raise InputError(
                f"{file} holds another task or robot ({old.task!r}), which would be lost; "
                "choose another --out, or give the recordings of both together"
            )
