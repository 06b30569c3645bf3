"""The page on which `calibrate` explains itself."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from kite_monitor.alarms.learning import Learned, LearnedTask, Success
from kite_monitor.alarms.signals import BUILT_IN
from kite_monitor.task.ending import UNDONE
from kite_monitor.task.pictures import from_jpeg
from roboretry.report.templating import counted, render
from roboretry_core.arrays import Image

PAGE = "calibration.html"
_MOST_SHOWN = 6


def write_page(file: Path, learned: Learned, summary: dict[str, Any]) -> None:
    tasks = [it | _pictures(learned.tasks[it["robot"], it["task"]]) for it in summary["tasks"]]
    only = tasks[0]["task"] if len(tasks) == 1 else ""
    render(
        "calibration.html",
        file,
        title=f"How to {only}" if only else "What was learned",
        headline=f"Learned from {summary['successes']} successes of {counted(len(tasks), 'task')}.",
        source="calibration",
        back=None,
        warnings=summary["warnings"],
        rate=summary["false_alarm_rate"],
        tasks=tasks,
        descriptions={name: kind.description for name, kind in BUILT_IN.items()},
    )


def _pictures(task: LearnedTask) -> dict[str, Any]:
    odd = [(it.success.name, f"Rejected: {it.why}.", _view(it.success)) for it in task.left_out]
    if task.lesson is None:
        return {"pictures": [], "odd": odd}
    oddities = task.lesson.oddities
    worst = np.argsort([-it.score for it in oddities])[:_MOST_SHOWN].tolist()
    odd += [
        (task.successes[at].name, oddities[at].why, _view(task.successes[at], oddities[at].moment))
        for at in worst
        if oddities[at].score > UNDONE
    ]
    steps = task.lesson.model.steps
    return {"pictures": [it.picture and from_jpeg(it.picture) for it in steps], "odd": odd}


def _view(success: Success, moment: int | None = None) -> Image | None:
    """The main view at a moment, or else at the end."""
    trajectory = success.trajectory
    view = next((it for it in trajectory.channels.values() if it.jpegs), None)
    at = np.array([trajectory.length if moment is None else moment])
    return from_jpeg(view.jpegs[view.latest(at)[0]]) if view else None
