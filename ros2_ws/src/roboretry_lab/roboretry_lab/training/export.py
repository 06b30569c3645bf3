"""`roboretry pi0 export`: demonstrations and a failure bank, as what openpi trains on."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from openpi.shared import normalize

from roboretry.bank import Bank, Source
from roboretry.output import progress, stderr
from roboretry.output.staging import staging_folder
from roboretry_core.demonstration import Demonstration
from roboretry_core.errors import InputError, unknown
from roboretry_core.profile import load_profile
from roboretry_core.tensors import load_tensors
from roboretry_core.text import one_line
from roboretry_lab.training import demonstrations
from roboretry_lab.training.lerobot import LeRobotWriter
from roboretry_lab.training.seeds import FIRST_TRAINING_SEED
from roboretry_policy.pi0.folders import Export, Failed, Robot, Scene, digest_of, save_slot
from roboretry_policy.pi0.normalising import norm_stats

_FOR_FIGURES = f"with a seed below {FIRST_TRAINING_SEED}, which are kept for evaluation"


def export(
    folder: Path, bank: Path | None, sources: Collection[Source], robot: str | None, out: Path
) -> Export:
    """Write all of `out`, which is empty, or nothing. `robot` None is the one most often shown."""
    left_out = Counter[str]()
    with staging_folder(out, "export") as stage:
        if any(it not in stage.parents for it in out.iterdir()):
            raise InputError(f"{out} is not empty; choose another --out")
        name, files = _choose(folder, robot, left_out)
        body = Robot.of(load_profile(name))
        failures = []
        if bank:
            with Bank(bank, create=False) as opened:
                failures = _write_slots(opened, sources, body, stage, left_out)
        episodes, steps = _write_episodes(files, body, stage)
        for part in stage.iterdir():
            part.rename(out / part.name)
    written = Export(
        robot=body, digest=digest_of(out), steps=steps, episodes=episodes, failures=tuple(failures)
    )
    written.write(out)
    for why, count in left_out.items():
        stderr.print(f"left out: {count} {why}")
    return written


def _choose(folder: Path, robot: str | None, left_out: Counter[str]) -> tuple[str, list[Path]]:
    robots = {}
    for file in demonstrations.files(folder):
        notes = load_tensors(file, demonstrations.KIND)[1]
        if notes.get("seed", 0) < FIRST_TRAINING_SEED:
            left_out[f"demonstrations {_FOR_FIGURES}"] += 1
        else:
            robots[file] = str(notes.get("robot"))
    if not (shown := Counter(robots.values())):
        raise InputError(
            f"{folder} has no demonstration with images from seed {FIRST_TRAINING_SEED} up; run "
            "`roboretry collect episodes`, or `roboretry collect demos --backend rlbench`"
        )
    if (robot := robot or shown.most_common(1)[0][0]) not in shown:
        raise unknown("robot", robot, shown)
    for other in shown.keys() - {robot}:
        left_out[f"demonstrations on {one_line(other)}, which --robot chooses"] = shown[other]
    return robot, [file for file in robots if robots[file] == robot]


def _write_episodes(
    files: Sequence[Path], robot: Robot, out: Path
) -> tuple[tuple[Scene, ...], int]:
    writer, scenes, states, actions = LeRobotWriter(out, robot), [], [], []
    for file in progress(files, "exporting demonstrations", len(files)):
        shown = demonstrations.load(file)
        if not _fits(shown, robot):
            raise InputError(
                f"{file} does not hold finite steps with the cameras, widths and rate of "
                f"{robot.name}; delete it and collect again"
            )
        writer.add(shown)
        scenes.append(Scene(task=shown.task, seed=shown.seed))
        states.append(shown.states)
        actions.append(shown.actions)
    writer.finish()
    # As float32, which is how the loader will see them.
    rows = {"state": np.concatenate(states), "actions": np.concatenate(actions)}
    stats = {key: norm_stats(each.astype(np.float32).astype(float)) for key, each in rows.items()}
    normalize.save(out, stats)
    return tuple(scenes), writer.frames


def _fits(shown: Demonstration, robot: Robot) -> bool:
    widths = shown.states.shape[1:], shown.actions.shape[1:]
    return (
        widths == ((robot.state_width,), (robot.action_width,))
        and set(robot.cameras) <= set(shown.images)
        and shown.rate_hz == robot.rate_hz
        and bool(np.isfinite(shown.states).all() and np.isfinite(shown.actions).all())
    )


def _write_slots(
    bank: Bank, sources: Collection[Source], robot: Robot, out: Path, left_out: Counter[str]
) -> list[Failed]:
    """A slot for each source's newest description of each record."""
    failures, numbers = [], itertools.count()
    records = list(bank.records())
    for record in progress(records, "exporting failures", len(records)):
        if record.robot not in (None, robot.name) or not record.task:
            left_out["failures of another robot, or with no task"] += 1
            continue
        if record.seed is not None and record.seed < FIRST_TRAINING_SEED:
            left_out[f"failures {_FOR_FIGURES}"] += 1
            continue
        own = []
        for description in filter(None, map(record.description, sources)):
            if (slot := bank.slot(description)) and not robot.misfit(slot):
                own.append(next(numbers))
                save_slot(out, own[-1], slot)
        if own:
            attempt = record.attempt or 0
            failures.append(
                Failed(task=record.task, seed=record.seed, attempt=attempt, slots=tuple(own))
            )
        else:
            left_out["failures with no slot from these sources that fits the robot"] += 1
    return failures
