"""Each simulator's tasks, with a way to try their experts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from roboretry_core.config import Settings
from roboretry_core.lockstep import Lockstep
from roboretry_core.profile import load_profile
from roboretry_lab.parallel.per_process import rlbench_world, world_for
from roboretry_lab.training.teaching import expert_solves
from sim_bridge.backends import rlbench_config
from sim_bridge.config import RlbenchConfig, SimConfig
from sim_bridge.rlbench import suite
from sim_bridge.tasks import TASKS, get_task


class ListedTask(NamedTuple):
    name: str
    robot: str
    variations: Sequence[str]
    time_limit_s: float
    solves: Callable[[str, int], bool]
    """Is told the task and a seed."""


def entries(names: Sequence[str], settings: Settings) -> list[ListedTask]:
    """With no names, all of them."""
    if config := rlbench_config(settings):
        limit_s = config.max_steps / load_profile(suite.PROFILE).rate_hz
        solves = partial(_replay_solves, config)
        return [
            ListedTask(
                name, suite.PROFILE, [*map(str, suite.variations(name, config))], limit_s, solves
            )
            for name in names or suite.TASKS
        ]
    solves = partial(_script_solves, settings.section("sim", SimConfig))
    return [
        ListedTask(task.name, task.profile, task.variations, task.time_limit_s, solves)
        for task in map(get_task, names or TASKS)
    ]


def _script_solves(sim: SimConfig, task: str, seed: int) -> bool:
    return expert_solves(world_for(task, sim), task, seed)


def _replay_solves(config: RlbenchConfig, task: str, seed: int) -> bool:
    """Whether a demonstration's actions, taken as a policy's are, solve the restored scene."""
    world = rlbench_world(config)
    if (shown := world.demonstrate(task, seed)) is None:
        return False
    run = Lockstep(world, world.profile, task, seed, retries=0)
    for action in shown.actions:
        if run.outcome is None:
            run.accept(action[None])
            run.step()
    return run.succeeded_at is not None
