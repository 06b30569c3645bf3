"""Runs the in-process cell on an environment: to learn its task, or to retry a scene."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kite_monitor.alarms import Alarm, AlarmsConfig, Watcher
from kite_monitor.alarms.conformal import needed
from kite_monitor.alarms.learning import Success, observe
from kite_monitor.config import MonitorConfig
from kite_monitor.examiner import examine
from kite_monitor.monitor import Monitor
from kite_monitor.vlm import VlmConfig
from roboretry.assist import Assistant
from roboretry.calibration import OUTPUTS, learn, publish
from roboretry.gym.recorder import RunFolder
from roboretry.gym.sensors import Sensors
from roboretry.gym.world import Act, Env, GymWorld, Setup, UserPolicy
from roboretry.output import output_folder, progress, stderr
from roboretry.retry.local_cell import LocalCell
from roboretry.retry.loop import RetryConfig, retry
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core.assistance import Assistance
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.failure import Failure, FailureSlot, Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode


@dataclass(frozen=True)
class Result:
    """One attempt."""

    outcome: Outcome
    slots: tuple[FailureSlot, ...]
    """What the policy was given."""
    failure: Failure | None
    """None after a success, and if nothing explains the failure; the retry then gets no slot."""
    alarm: Alarm | None
    error: str | None
    assist: Assistance | None = None
    """What assist drove in a retry, or why it could not help. None without it."""


def attempts(
    env: Env,
    policy: UserPolicy,
    sense: Callable[[Any], Sensors],
    instruction: str,
    *,
    rate_hz: float,
    seed: int = 0,
    settings: Settings | None = None,
    calibration: str | Path | None = None,
    assist: Act | None = None,
    out: str | Path | None = None,
) -> Iterator[Result]:
    """Attempt the scene of this seed until it succeeds, or `retry.budget` is spent.

    `policy` takes the environment's observation and the slots, oldest first, and gives the next
    action. `sense` picks from an observation what the monitor may see. `rate_hz` is steps per
    second of the environment's time. `assist` gives one action towards each arm's target.
    """
    settings = settings or Settings.load()
    if calibration is not None:
        settings = with_calibration(settings, str(Path(calibration).expanduser().resolve()))
    config, alarms = (
        settings.section("retry", RetryConfig),
        settings.section("alarms", AlarmsConfig),
    )
    world = GymWorld(Setup(env, policy, sense, instruction, rate_hz, assist), seed)
    cell = world.cell(seed)
    cell.watcher, cell.stops_for = Watcher(alarms, world.profile), config.stops_for
    cell.watcher.check(instruction)
    cell.full_length = config.full_length
    explain = explainer(settings, world.profile)
    cell.explain = lambda cell: explain(cell.episode)
    if assist:
        if cell.watcher.calibration is None:
            raise InputError("assist needs the task's successes; pass calibration= from calibrate")
        cell.assistant = Assistant.of(settings, world.profile, instruction)
    folder = None if out is None else RunFolder(Path(out), settings, world.profile, seed)
    return _results(cell, config.budget, folder)


def explainer(settings: Settings, profile: Profile) -> Callable[[Episode], Failure | None]:
    """Of an attempt that failed. It builds KITE's evidence only for a VLM."""
    if settings.section("vlm", VlmConfig).source:
        monitor = Monitor(settings, profile)
        return lambda episode: monitor.analyze(episode, Outcome.FAILURE).failure
    alarms = settings.section("alarms", AlarmsConfig)
    config = settings.section("monitor", MonitorConfig)
    return lambda episode: examine(alarms, profile, episode, Outcome.FAILURE, config).failure


def _results(cell: LocalCell, budget: int, folder: RunFolder | None) -> Iterator[Result]:
    for it in retry(cell, budget):
        if folder and it.outcome is not Outcome.ERROR:
            folder.add(it, cell.episode, cell.assistance, cell.reason)
        yield Result(it.outcome, it.slots, it.failure, cell.alarm, it.error, cell.assistance)


def calibrate(
    env: Env,
    policy: UserPolicy,
    sense: Callable[[Any], Sensors],
    instruction: str,
    *,
    rate_hz: float,
    seeds: Iterable[int] = range(60),
    out: str | Path | None = None,
    successes: int | None = None,
    false_alarm_rate: float = 0.05,
    settings: Settings | None = None,
) -> dict[str, Any]:
    """Run one attempt for each seed, and learn the task from those that succeed.

    It stops early once it has `successes`. It returns what `roboretry calibrate --json` prints.
    """
    settings, seeds, least = settings or Settings.load(), list(seeds), needed(false_alarm_rate)
    if min(len(seeds), successes or least) < least:
        raise InputError(
            f"a false-alarm rate of {100 * false_alarm_rate:g}% needs at least {least} successes, "
            "so give at least that many seeds"
        )
    alarms, monitor = (
        settings.section("alarms", AlarmsConfig),
        settings.section("monitor", MonitorConfig),
    )
    world = GymWorld(Setup(env, policy, sense, instruction, rate_hz), seeds[0])
    folder = output_folder(None if out is None else Path(out), "calibrate")
    OUTPUTS.check(folder)
    found: list[Success] = []
    for seed in progress(seeds, "attempts", len(seeds)):
        cell = world.cell(seed)
        cell.full_length = True  # An end that is cut off in mid-motion teaches nothing.
        if cell.attempt(0, ()) is Outcome.SUCCESS:
            found.append(
                observe(alarms, cell.episode, world.profile, f"seed {seed}", monitor=monitor)
            )
        if len(found) == successes:
            break
    if len(found) < least:
        raise InputError(
            f"the policy succeeded in {len(found)} of {len(seeds)} attempts, and a false-alarm "
            f"rate of {100 * false_alarm_rate:g}% needs {least} successes; give more seeds"
        )
    summary = publish(learn(found, false_alarm_rate, settings), settings, folder)
    for warning in summary["warnings"]:
        stderr.print(f"warning: {warning}")
    return summary
