"""`roboretry collect` for a served policy: RLBench's demonstrations, and the policy's failures.

Each task's scenes take the seeds from `FIRST_TRAINING_SEED` up, so the two kinds share scenes.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kite_monitor.vlm import VlmConfig
from roboretry.bank import Bank, Source
from roboretry.bank.footage import FootageBank
from roboretry.output import stderr
from roboretry.retry.local_cell import LocalCell, explain_by_monitor
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure, Outcome
from roboretry_lab.evaluation.folder import write_json
from roboretry_lab.evaluation.sources import ask_category, ask_vlm, load_vlm
from roboretry_lab.parallel.per_process import rlbench_world, served_policy, world_for
from roboretry_lab.parallel.workers import run_jobs
from roboretry_lab.training import demonstrations
from roboretry_lab.training.seeds import FIRST_TRAINING_SEED
from sim_bridge.backends import rlbench_config
from sim_bridge.config import RlbenchConfig, SimConfig

VERSION = 1
PLANS = 5
"""Scenes in which RLBench's planner may try for one demonstration."""
_SPARE_SEEDS = 1_800_000
"""From one of those scenes to the next: past any that is asked for, and of the same variation."""

Scene = tuple[str, int]


def share_out(tasks: Sequence[str], count: int) -> list[Scene]:
    """As many of each task, rounded up. Task by task, since loading one takes time."""
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED - (-count // len(tasks)))
    return [(task, seed) for task in tasks for seed in seeds]


def collect_demonstrations(
    folder: Path, scenes: Sequence[Scene], config: RlbenchConfig, workers: int
) -> None:
    """One for each scene or, where the planner fails in it, for a spare scene."""
    missing = [
        (task, seed)
        for task, seed in scenes
        if not any(demonstrations.file_of(folder, task, it).exists() for it in _with_spares(seed))
    ]
    work = partial(_demonstrate, folder, config)
    made = list(run_jobs(work, missing, workers, "collecting demonstrations"))
    if lacking := [task for (task, _), done in zip(missing, made, strict=True) if not done]:
        raise RoboretryError(
            f"{len(lacking)} demonstration(s) are missing, of {', '.join(dict.fromkeys(lacking))}: "
            f"RLBench's planner failed in {PLANS} scenes for each; repeat the command to try again"
        )


def _with_spares(seed: int) -> range:
    return range(seed, seed + PLANS * _SPARE_SEEDS, _SPARE_SEEDS)


def _demonstrate(folder: Path, config: RlbenchConfig, scene: Scene) -> bool:
    task, first = scene
    return any(_save_demonstration(folder, config, task, seed) for seed in _with_spares(first))


def _save_demonstration(folder: Path, config: RlbenchConfig, task: str, seed: int) -> bool:
    if shown := rlbench_world(config).demonstrate(task, seed):
        demonstrations.save(folder, shown)
    return shown is not None


@dataclass(frozen=True)
class Failures:
    """The served policy tries each scene once, and each failure goes into the bank."""

    folder: Path
    bank: Path
    settings: Settings
    same_scene: bool
    """Whether each scene that fails on RLBench is also demonstrated."""
    footage: bool
    """Whether the bank keeps every step, for a person to choose the moment from."""

    def collect(self, scenes: Sequence[Scene], workers: int) -> int:
        """How many of the scenes failed. Those that were tried before are not tried again."""
        if (vlm := self.settings.section("vlm", VlmConfig)).is_server:
            load_vlm(vlm)  # A wrong address is refused before the first attempt.
        Bank(self.bank).close()
        (self.folder / "tried").mkdir(exist_ok=True)
        missing = [scene for scene in scenes if self._outcome(scene) is None]
        described = list(run_jobs(self._try, missing, workers, "collecting failures"))
        if bare := described.count(False):
            stderr.print(f"warning: {bare} failure(s) have no description yet, and so no slot")
        return sum(self._outcome(scene) == Outcome.FAILURE.value for scene in scenes)

    def _try(self, scene: Scene) -> bool:
        """False for a failure that nobody could describe."""
        (task, seed), rlbench = scene, rlbench_config(self.settings)
        sim = self.settings.section("sim", SimConfig)
        world = rlbench_world(rlbench) if rlbench else world_for(task, sim)
        policy = served_policy(self.settings, world.profile)
        cell = LocalCell(world, policy, world.profile, task, seed)
        outcome, described = cell.attempt(0, ()), True
        if outcome is Outcome.FAILURE:
            described = self._bank(cell, task, seed)
            shown = demonstrations.file_of(self.folder, task, seed).exists()
            if rlbench and self.same_scene and not shown:
                _save_demonstration(self.folder, rlbench, task, seed)
        tried = {"version": VERSION, "outcome": outcome.value, "reason": cell.reason}
        write_json(self._file(scene), tried)
        return described

    def _bank(self, cell: LocalCell, task: str, seed: int) -> bool:
        measured, vlm = explain_by_monitor(cell), self.settings.section("vlm", VlmConfig)
        said = {Source.MONITOR: measured, Source.ORACLE: cell.world.oracle()}
        if vlm.source and (it := ask_vlm(vlm, cell.episode, None)):
            if category := ask_category(vlm, cell.episode):
                said[Source.VLM] = Failure(it.time_s, category, it.description, it.advice)
            else:
                stderr.print(f"{task}, seed {seed}: the VLM named no category, so it is left out")
        with closing(FootageBank(self.bank)) as bank:
            if self.footage:
                bank.add_with_footage(cell.episode, cell.profile, task, seed, 0)
            bank.add(
                cell.episode,
                said,
                task=task,
                variation=cell.world.variation,
                seed=seed,
                attempt=0,
                robot=cell.profile.name,
                horizon=cell.profile.horizon,
                by={Source.VLM: load_vlm(vlm).name} if vlm.source else None,
            )
        return any(said.values())

    def _outcome(self, scene: Scene) -> str | None:
        """None if the scene is untried, or its note is damaged."""
        try:
            return str(json.loads(self._file(scene).read_bytes())["outcome"])
        except (FileNotFoundError, ValueError, KeyError, RecursionError, TypeError):
            return None

    def _file(self, scene: Scene) -> Path:
        return self.folder / "tried" / "{}-{}.json".format(*scene)
