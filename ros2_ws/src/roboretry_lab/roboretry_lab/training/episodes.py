"""`roboretry collect episodes`: the expert's demonstrations in MuJoCo, with every step's images."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from roboretry.bank import Bank
from roboretry.output import stderr
from roboretry_core.demonstration import Demonstration
from roboretry_core.interfaces import Observation
from roboretry_lab.parallel.per_process import world_for
from roboretry_lab.parallel.workers import run_jobs
from roboretry_lab.training import demonstrations
from roboretry_lab.training.seeds import FIRST_TRAINING_SEED
from roboretry_lab.training.shards import KINDS
from roboretry_lab.training.teaching import expert_chunk
from sim_bridge.config import SimConfig
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.tasks import TASKS


def collect_episodes(folder: Path, count: int, sim: SimConfig, workers: int, bank: Path) -> int:
    """In `count` scenes, and in each that the bank has a failure in. Returns how many there are."""
    tasks = list(TASKS)
    scenes = [(tasks[n % len(tasks)], KINDS["demos"] + n // len(tasks)) for n in range(count)]
    if bank.exists():
        scenes += _failed_scenes(bank)
    missing = [
        scene
        for scene in dict.fromkeys(scenes)
        if not demonstrations.file_of(folder, *scene).exists()
    ]
    solved = list(run_jobs(partial(_keep, folder, sim), missing, workers, "collecting episodes"))
    if not all(solved):
        stderr.print(f"the expert failed in {solved.count(False)} scene(s), which are left out")
    return len(demonstrations.files(folder))


def record(world: MujocoWorld, task: str, seed: int) -> Demonstration | None:
    """None unless the expert succeeds within the task's time limit."""
    briefing, profile = world.reset(task, seed), world.profile
    seen, actions = [], []
    for _ in range(briefing.max_steps // profile.horizon):
        for action in expert_chunk(world):
            seen.append(Observation.of(world.sense(), briefing.instruction))
            actions.append(world.step(action))
        if world.succeeded():
            break
    else:
        return None
    seen.append(Observation.of(world.sense(), briefing.instruction))
    hold = actions[-1].reshape(len(profile.arms), -1).copy()
    hold[:, :-1] = 0
    return Demonstration(
        task=task,
        variation=world.variation,
        seed=seed,
        instruction=briefing.instruction,
        robot=profile.name,
        rate_hz=profile.rate_hz,
        images={name: np.array([each.images[name] for each in seen]) for name in profile.cameras},
        states=np.array([each.state for each in seen]),
        actions=np.array([*actions, hold.ravel()]),
    )


def _keep(folder: Path, sim: SimConfig, scene: tuple[str, int]) -> bool:
    if shown := record(world_for(scene[0], sim), *scene):
        demonstrations.save(folder, shown)
    return shown is not None


def _failed_scenes(file: Path) -> list[tuple[str, int]]:
    with Bank(file, create=False) as bank:
        return [
            (name, failed.seed)
            for name, task in TASKS.items()
            for failed in bank.records(name, robot=task.profile)
            if failed.seed is not None and failed.seed >= FIRST_TRAINING_SEED
        ]
