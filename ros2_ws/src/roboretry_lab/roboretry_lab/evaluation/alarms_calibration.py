"""`roboretry calibrate --sim`: calibrates the monitor and its baselines on simulated successes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import FILE, Calibration
from kite_monitor.alarms.conformal import needed
from kite_monitor.alarms.learning import Success, learn_calibration, observe
from roboretry.calibration import publish
from roboretry.output import output_folder
from roboretry.output.staging import Outputs
from roboretry.retry.local_cell import LocalCell
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode
from roboretry_lab.evaluation.alarms_baselines import (
    BASELINES,
    MONITOR,
    NO_JOINTS,
    baseline_file,
    config_of,
    views_of,
)
from roboretry_lab.parallel.per_process import load_policy, world_for
from roboretry_lab.parallel.workers import run_jobs
from roboretry_policy.config import PolicyConfig
from sim_bridge.config import SimConfig
from sim_bridge.tasks import TASKS, get_task

FIRST_SEED = 5_000_000
_BASELINES = Outputs("baseline", tuple(rf"baselines/{name}\.json" for name in BASELINES))


def from_simulator(
    tasks: Sequence[str] | None,
    scenes: int,
    rate: float,
    settings: Settings,
    workers: int,
    out: Path | None,
) -> dict[str, Any]:
    """Every task gets the same seeds, so its share of the successes is as in an evaluation."""
    chosen = [get_task(name).name for name in (TASKS if tasks is None else tasks or [""])]
    jobs = [(task, FIRST_SEED + scene) for scene in range(scenes) for task in chosen]
    sim, policy = settings.section("sim", SimConfig), settings.section("policy", PolicyConfig)
    config, least = settings.section("alarms", AlarmsConfig), needed(rate)
    need = f"a false-alarm rate of {100 * rate:g}% needs at least {least} successes"
    if len(jobs) < least:
        raise InputError(f"{need}, and these are only {len(jobs)} attempts; raise --sim")
    folder = output_folder(out, "calibrate")
    _BASELINES.check(folder)
    work = partial(_success, sim, policy, config)
    successes = [each for each in run_jobs(work, jobs, workers, "simulating") if each]
    if len(successes) < least:
        raise InputError(f"{need}, and {len(successes)} of {len(jobs)} succeeded; raise --sim")
    return publish_all(successes, rate, settings, folder)


def publish_all(
    successes: Sequence[Mapping[str, Success]], rate: float, settings: Settings, folder: Path
) -> dict[str, Any]:
    """With plain features whatever is installed, so that it needs no download anywhere."""
    config = settings.section("alarms", AlarmsConfig)
    learned = learn_calibration([it[MONITOR] for it in successes], rate, config)
    result = publish(learned, settings, folder)
    with _BASELINES.staged(folder) as stage:
        for name in BASELINES:
            own = [it[name] for it in successes]
            if name == NO_JOINTS:
                calibration = learn_calibration(own, rate, config).calibration
            else:
                calibration = Calibration.fit([it.trace for it in own], rate)
            file = baseline_file(stage / FILE, name)
            file.parent.mkdir(exist_ok=True)
            calibration.save(file)
    return result


def observe_all(
    episode: Episode, profile: Profile, config: AlarmsConfig, name: str
) -> dict[str, Success]:
    """For the monitor and each baseline. Only two of them learn the task, and so need pictures."""
    return {
        who: observe(config_of(who, config), seen, robot, name, sampled=who in (MONITOR, NO_JOINTS))
        for who, (seen, robot) in views_of(episode, profile).items()
    }


def _success(
    sim: SimConfig, policy: PolicyConfig, config: AlarmsConfig, scene: tuple[str, int]
) -> dict[str, Success] | None:
    world = world_for(scene[0], sim)
    cell = LocalCell(world, load_policy(policy), world.profile, *scene)
    cell.full_length = True
    if cell.attempt(0, ()) is not Outcome.SUCCESS:
        return None
    return observe_all(cell.episode, cell.profile, config, f"{scene[0]}, seed {scene[1]}")
