"""Runs the embedded policy in the simulator, and writes its first attempts in RoboFAC's layout."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roboretry.output import output_folder, progress
from roboretry.report.video import encode
from roboretry.retry.local_cell import LocalCell
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_lab.parallel.per_process import world_for
from roboretry_lab.robofac.dataset import SPLITS, TRAINING_FILE, TYPES, Question
from roboretry_lab.robofac.oracle_answers import oracle_questions
from roboretry_lab.training.seeds import FIRST_TRAINING_SEED
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from sim_bridge.config import SimConfig
from sim_bridge.task_names import PAPER_TASKS
from sim_bridge.tasks import get_task

VERSION = 1
RECORD_FILE = "export.json"
_TYPE_NAMES = {topic: name for name, topic in TYPES.items()}


def export(
    out: Path | None, settings: Settings, *, tasks: Sequence[str], test: int, training: int
) -> dict[str, Any]:
    """`test` and `training` count the scenes of each task; no tasks means the paper's."""
    chosen = [get_task(name) for name in dict.fromkeys(tasks or PAPER_TASKS)]
    if out is not None and out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    sim = settings.section("sim", SimConfig)
    policy = EmbeddedPolicy(settings.section("policy", PolicyConfig))
    folder = output_folder(out, "robofac-data")
    questions_folder, videos_folder = (folder / name for name in SPLITS["sim"])
    seeds = [*range(test), *range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + training)]
    tests: dict[str, Any] = {}
    lessons: list[Any] = []
    failures = 0
    try:
        scenes = itertools.product(seeds, chosen)
        for seed, task in progress(scenes, "Attempts", len(seeds) * len(chosen)):
            world = world_for(task.name, sim)
            camera = next(iter(world.profile.cameras))
            cell = LocalCell(world, policy, world.profile, task.name, seed)
            cell.full_length = True  # Or a video's length would give its outcome away.
            cell.attempt(0, ())
            episode, failure = cell.episode, world.oracle()
            video = f"{task.name}/{seed}.mp4"
            (videos_folder / task.name).mkdir(parents=True, exist_ok=True)
            encode(
                replace(episode, cameras={camera: episode.cameras[camera]}), videos_folder / video
            )
            questions = oracle_questions(episode.instruction, task.subgoals, failure)
            name, entry = f"{task.name}-{seed}", {"video": video, "task": task.name}
            if seed < FIRST_TRAINING_SEED:
                annos = {_TYPE_NAMES[q.topic]: _turns(q, "<image>") for q in questions if q.topic}
                tests[name] = {**entry, "annos": annos}
            else:
                for question in questions:
                    lessons.append(
                        {"id": name, **entry, "conversations": _turns(question, "<video>")}
                    )
            failures += failure is not None
    finally:  # An interrupted export is still a whole, smaller one.
        record = {
            "version": VERSION,
            "out": str(folder),
            "answers": "sim oracle",
            "test_videos": len(tests),
            "training_videos": len({lesson["id"] for lesson in lessons}),
            "failures": failures,
            "settings": {name: settings.tree[name] for name in ("sim", "policy")},
        }
        _write(questions_folder / "annos_per_video_split0.json", tests)
        _write(folder / TRAINING_FILE, lessons)
        _write(folder / RECORD_FILE, _without_paths(record))
    return record


def _without_paths(record: dict[str, Any]) -> dict[str, Any]:
    """An export is for sharing, so it names no folder of this machine."""
    settings = record["settings"]
    weights = settings["policy"]["weights"]
    policy = {**settings["policy"], "weights": weights and Path(weights).name}
    return {**record, "out": ".", "settings": {**settings, "policy": policy}}


def _turns(question: Question, tag: str) -> list[dict[str, str]]:
    """RoboFAC's script cuts eight characters off a question: the tag and its line break."""
    return [
        {"from": "human", "value": f"{tag}\n{question.text}"},
        {"from": "assistant", "value": question.reference},
    ]


def _write(file: Path, values: object) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(values, indent=1), encoding="utf-8")
