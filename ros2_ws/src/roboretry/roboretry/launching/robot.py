"""The graph for real arms, or for the rehearsal that stands in for them.

Every input is checked here, so that a mistake is told before any process starts.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from kite_monitor.config import AUTO, NONE
from roboretry.assist import AssistConfig
from roboretry.assist.real_arms import require_assistable
from roboretry.bank import Bank
from roboretry.console.config import attended
from roboretry.launching.domain import for_rehearsal, is_held, own_domain
from roboretry.launching.graphs import (
    MAX_SEED,
    Graph,
    Process,
    beside_robot,
    console_process,
    grace,
    handed,
    isolated,
    monitor_process,
    output_format,
    policy_process,
    shared_config,
    users_domain,
)
from roboretry.launching.robot_policy import NEEDS_POLICY, starting_point
from roboretry.launching.robot_settings import changed, out_of_reach, refuse_rehearsed, rehearsed
from roboretry.output import output_folder, stderr
from roboretry.retry.loop import RetryConfig
from roboretry.retry.policy_check import meet_policy
from roboretry.retry.shipped_calibration import with_calibration
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile, features_off, require_drivable
from roboretry_core.text import one_line
from roboretry_policy.loading import is_remote
from robot_bridge.assembly import read_kinematics
from robot_bridge.config import RobotConfig, SafetyConfig
from sim_bridge.rehearsal.options import Options

MAX_INSTRUCTION = 2000
BRIDGE = "robot_bridge.node"


@dataclass(frozen=True)
class Job:
    instruction: str = ""
    task: str = ""
    """A name for the bag and the bank."""
    seed: int = 0
    budget_s: float | None = None
    calibration: Path | None = None
    dry_run: bool = False
    rehearsal: Options | None = None
    unattended: bool = False
    keep_up: bool = False
    out: Path | None = None
    bank: Path | None = None
    as_json: bool = False
    config: Path | None = None
    """The user's file among the settings."""
    trials: int | None = None
    """By default one for a program, and for a person as many as they start."""
    page: bool = False
    exported_domain: bool = False
    """Whether a rehearsal takes the shell's ROS_DOMAIN_ID, if only consoles are there."""


@contextmanager
def robot_graph(settings: Settings, profile: Profile, job: Job) -> Iterator[Graph]:
    require_drivable(profile)
    _check(job)
    if settings.section("assist", AssistConfig).enabled:
        require_assistable(profile)
        if job.unattended:
            raise InputError("assist needs an operator, who allows each of its plans")
    asked = _as_asked(settings, job)
    if job.rehearsal:
        settings, task, usual = rehearsed(settings, profile, job.rehearsal, job.unattended)
    else:
        refuse_rehearsed(job.config)
        task, usual = job.task, ""
    if not (instruction := one_line(job.instruction) or usual) and not job.keep_up:
        raise InputError("the policy needs an instruction, such as: pick up the red cup")
    settings = _for_real_arms(_as_asked(settings, job))
    config = shared_config(settings, profile, instruction)
    if not (is_remote(settings) or job.rehearsal or is_held(users_domain(settings))):
        raise InputError(NEEDS_POLICY)
    if not any(arm.urdf and arm.urdf.topic for arm in profile.arms.values()):
        read_kinematics(profile, {})
    meeting = meet_policy(settings, profile)
    homed, notice = starting_point(meeting, profile)
    if job.bank:
        Bank(job.bank).close()
    with _domain(settings, job) as domain, tempfile.TemporaryDirectory() as scratch:
        folder = output_folder(job.out, "robot")
        for name in ("bag", "config.yaml", "profile.yaml"):
            if (folder / name).exists():
                raise InputError(f"{folder / name} already exists; choose another folder")
        _tell_limits(settings, profile)
        doing = "A dry run" if job.dry_run else "A rehearsal" if job.rehearsal else "Real arms"
        if job.rehearsal and (exported := _exported(job)) == domain:
            homed = out_of_reach(homed)
        elif job.rehearsal and exported is not None:
            stderr.print(f"Domain {exported} is in use, perhaps by a robot, so it is left alone.")
        stderr.print(notice)
        stderr.print(f"{doing}, with ROS_DOMAIN_ID={domain}")
        # The folder's files may be passed to a later run. So they hold neither what a rehearsal
        # relaxes nor a home that only this policy asked for.
        handed(asked if job.rehearsal else meeting.settings, profile, str(folder))
        common, where = handed(meeting.settings, homed, scratch), f"--out={folder}"
        meeting.save(folder)
        bridge = (
            f"--commands={'withhold' if job.dry_run else 'publish'}",
            f"--patience={config.startup_s if job.rehearsal else config.silence_s}",
            f"--arms={'real' if is_remote(settings) else 'simulated'}",
            f"--notice={notice}",
        )
        operator = "--arms=real", f"--operator={'none' if job.unattended else 'present'}"
        managing = (*common, where, *operator)
        nodes = [
            Process("robot_bridge", "robot", BRIDGE, (*common, *bridge), once=True),
            policy_process(settings, common),
            monitor_process((*common, "--frames=fresh")),
            Process("roboretry", "manager", "roboretry.manager.node", managing),
        ]
        if job.rehearsal:
            scene = (*common, *job.rehearsal.arguments)
            nodes.insert(
                0, Process("sim_bridge", "rehearsal", "sim_bridge.rehearsal.node", scene, once=True)
            )
        if not job.unattended:
            nodes.append(console_process(common, "both" if job.page else "prompts", profile))
        trials = job.trials or int(job.as_json or job.unattended)
        goal = (
            *(*managing, output_format(job.as_json), f"--trials={trials}"),
            *(f"--task={task}", f"--seed={job.seed}", f"--instruction={instruction}"),
            f"--bank={job.bank.resolve() if job.bank else ''}",
        )
        client = Process("roboretry", "run_task", "roboretry.manager.run_task", goal)
        yield Graph(
            tuple(nodes),
            None if job.keep_up else client,
            isolated(domain) if job.rehearsal else beside_robot(settings),
            grace(config),
            folder,
            restarts=trials != 1 and not (job.keep_up or job.unattended),
        )


def bridge_of(graph: Graph) -> Process:
    return next(it for it in graph.nodes if it.module == BRIDGE)


def _check(job: Job) -> None:
    for wrong, why in (
        (not 0 <= job.seed <= MAX_SEED, f"the seed must be from 0 to {MAX_SEED}"),
        (
            max(len(job.instruction), len(job.task)) > MAX_INSTRUCTION,
            f"an instruction or a task's name may have {MAX_INSTRUCTION} characters",
        ),
        (job.unattended and not job.rehearsal, "only a rehearsal may run with no operator"),
        (
            job.unattended and (job.keep_up or job.dry_run),
            "a dry run, and a run that is kept up, need an operator",
        ),
        (job.unattended and job.page, "with no operator there is no page"),
        (job.keep_up and job.trials, "a run that is kept up has as many trials as you send goals"),
        (job.bank and job.dry_run, "nothing moves in a dry run, so it has no failures for a bank"),
        (
            job.keep_up and (job.bank or job.as_json or job.instruction),
            "a run that is kept up takes its instructions from your goals, prints no JSON and "
            "fills no bank; afterwards run: roboretry analyze RUN --bank FILE",
        ),
    ):
        if wrong:
            raise InputError(why)


def _as_asked(settings: Settings, job: Job) -> Settings:
    """With the options that stand for settings."""
    if job.calibration:
        settings = with_calibration(settings, str(job.calibration.resolve()))
    if job.budget_s is not None:
        settings = changed(settings, "robot", budget_s=job.budget_s)
    return settings


def _for_real_arms(settings: Settings) -> Settings:
    """There is no simulator to give a verdict, and the shipped calibration knows only lockstep."""
    if settings.tree["verdict"]["source"] == "simulator":
        settings = changed(settings, "verdict", source="operator")
    if settings.tree["alarms"]["calibration"] == AUTO:
        settings = with_calibration(settings, NONE)
    settings.section("safety", SafetyConfig)
    settings.section("robot", RobotConfig)
    settings.section("retry", RetryConfig)
    return attended(settings)


def _domain(settings: Settings, job: Job) -> AbstractContextManager[int]:
    """The robot's. A rehearsal always takes an empty one, since the user's may have real arms."""
    if job.rehearsal:
        return own_domain(None, first=for_rehearsal(_exported(job)))
    return nullcontext(users_domain(settings))


def _exported(job: Job) -> int | None:
    wanted = job.exported_domain and os.environ.get("ROS_DOMAIN_ID", "").strip()
    return users_domain(Settings.load()) if wanted else None


def _tell_limits(settings: Settings, profile: Profile) -> None:
    for line in features_off(profile):
        stderr.print(f"off: {one_line(line)}")
    early = settings.section("retry", RetryConfig).early
    if settings.tree["alarms"]["calibration"] == NONE and early == "calibrated":
        stderr.print("off: with no --calibration, alarms are shown but stop no attempt")
