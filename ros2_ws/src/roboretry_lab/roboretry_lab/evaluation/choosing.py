"""Which tasks and conditions an evaluation can run, with this simulator and this policy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from kite_monitor.alarms import AlarmsConfig
from kite_monitor.alarms.calibration import Calibration, calibration_file
from kite_monitor.config import AUTO, NONE, MonitorConfig
from kite_monitor.vlm import VlmConfig
from roboretry.output import stderr
from roboretry.retry.shipped_calibration import misfit, with_calibration
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_lab.evaluation.conditions import CONDITIONS, EARLY, Condition, Describer, choose
from roboretry_lab.evaluation.method import Method
from roboretry_lab.evaluation.sources import load_vlm
from roboretry_policy.config import PolicyConfig
from roboretry_policy.loading import is_remote
from sim_bridge.backends import profile_name, rlbench_config
from sim_bridge.config import SimConfig
from sim_bridge.task_names import PAPER_TASKS

USUAL = ("blind", "monitor")
_ORACLES = (Describer.ORACLE, Describer.DONOR, Describer.FIXED_VLM)
_NO_RESIDUAL = "the embedded detector does not know RLBench's objects, so it would equal monitor"
_NOT_ON_RLBENCH = {
    EARLY: "the alarms are calibrated and measured on MuJoCo alone",
    **dict.fromkeys(["monitor-no-numbers", "monitor-no-depth", "monitor-mirrored"], _NO_RESIDUAL),
}
_NO_ADVICE = ("empty", "no-text", "generic-text")


_ON_GYM = ("blind", "monitor", "monitor-words", "monitor-no-numbers", "assist", "replay")


def choose_tasks(
    names: Sequence[str] | None, settings: Settings, env: str | None = None
) -> list[str]:
    if env:
        if odd := [it for it in names or () if not re.fullmatch(r"[\w-]{1,100}", it)]:
            raise InputError(
                f"a task's name may have letters, digits, _ and -, not {odd[0]!r:.100}"
            )
        return list(names or ["task"])
    tasks = list(PAPER_TASKS if names is None else names or [""])
    for task in tasks:
        profile_name(task, settings)
    return tasks


def choose_method(
    names: Sequence[str] | None,
    settings: Settings,
    alarms: bool,
    server: dict[str, Any] | None = None,
    env: str | None = None,
) -> tuple[Method, dict[str, str]]:
    """The method, and why each member of a group that it leaves out cannot run.

    No names stand for the group `USUAL`. `server` is the record of meeting the policy's.
    """
    sim, policy = settings.section("sim", SimConfig), settings.section("policy", PolicyConfig)
    vlm, rlbench = settings.section("vlm", VlmConfig), rlbench_config(settings)
    if policy.weights:  # A cluster's workers start in other folders.
        policy = policy.model_copy(update={"weights": policy.weights.absolute()})
    obstacle = partial(_obstacle, settings, alarms, server["slots"] if server else "sent")
    if env:
        obstacle = partial(_obstacle_on_gym, settings)
    if names is None and env and not obstacle(CONDITIONS["assist"]):
        names = [*USUAL, "assist"]
    if names is None:
        skipped = {name: why for name in USUAL if (why := obstacle(CONDITIONS[name]))}
        conditions = [name for name in USUAL if name not in skipped]
    else:
        conditions, skipped = choose(names, obstacle)
    asks = any(CONDITIONS[name].needs_vlm for name in conditions)
    if asks and vlm.is_server:
        vlm = vlm.model_copy(update={"model": load_vlm(vlm).name})
    elif vlm.source and not asks:
        stderr.print("warning: none of these conditions asks the VLM")
    watches = alarms and not (rlbench or env) and {"monitor", EARLY} & {*conditions}
    assisted = env or any(CONDITIONS[name].assistant for name in conditions)
    method = Method(
        sim,
        policy,
        tuple(conditions),
        vlm if asks else None,
        _watcher(settings) if watches else None,
        rlbench,
        settings if is_remote(settings) else None,
        env=env,
        settings=_with_absolute_calibration(settings) if assisted else None,
        evidence=settings.section("monitor", MonitorConfig) if "vlm-kite" in conditions else None,
    )
    return method, skipped


def _obstacle_on_gym(settings: Settings, condition: Condition) -> str | None:
    if all(CONDITIONS[name] is not condition for name in _ON_GYM):
        return f"--env runs only {', '.join(_ON_GYM)}"
    if condition.assistant and settings.tree["alarms"]["calibration"] in (AUTO, NONE, None):
        return "it needs the task's successes; pass --calibration"
    return None


def _with_absolute_calibration(settings: Settings) -> Settings:
    given = settings.section("alarms", AlarmsConfig).calibration
    if given is None or given in (AUTO, NONE):
        return settings
    if not (path := Path(given).expanduser().absolute()).exists():
        raise InputError(f"the calibration {path} does not exist")
    return with_calibration(settings, str(path))


def _obstacle(settings: Settings, alarms: bool, slots: str, condition: Condition) -> str | None:
    name = next(name for name, each in CONDITIONS.items() if each is condition)
    if rlbench_config(settings):
        if name in _NOT_ON_RLBENCH:
            return _NOT_ON_RLBENCH[name]
        if condition.source in _ORACLES and name != "empty":
            return "RLBench has no sim oracle; the condition person asks you instead"
    if condition.assistant and not _has_places(settings):
        return "it needs a calibration with places; pass --calibration"
    if condition.baseline and is_remote(settings):
        return "it has weights of its own; serve those, and run blind with another --out"
    if condition.source and slots == "ignored":
        return "the policy server takes no slots, so it would be a blind retry"
    if name in _NO_ADVICE and slots == "prompt":
        return "the policy server gets only a slot's advice, and this one has none"
    if condition.needs_vlm and settings.section("vlm", VlmConfig).source is None:
        return "it needs a vision-language model; pass --vlm"
    if name == EARLY and not alarms:
        return "it needs alarms; leave out --no-alarms"
    try:
        if condition.baseline:
            settings.section("policy", PolicyConfig).baseline(condition.baseline)
    except InputError as error:
        return str(error)
    return None


def _has_places(settings: Settings) -> bool:
    config = settings.section("alarms", AlarmsConfig)
    if (file := calibration_file(config)) is None or (
        config.calibration == AUTO and rlbench_config(settings)
    ):
        return False
    return not file.is_file() or any(it.places for it in Calibration.load(file).tasks)


def _watcher(settings: Settings) -> AlarmsConfig:
    config = settings.section("alarms", AlarmsConfig)
    if why := misfit(settings):
        stderr.print(f"warning: false alarms may pass their rate: {why}")
    if config.calibration != AUTO and (file := calibration_file(config)):
        return config.model_copy(update={"calibration": str(file.absolute())})
    return config
