"""The graph for real arms, or for the rehearsal that stands in for them.

Every input is checked here, so that a mistake is told before any process starts.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from kite_monitor.config import AUTO, NONE
from roboretry.bank import Bank
from roboretry.console.config import attended
from roboretry.graph.definition import (
    MAX_SEED,
    Graph,
    Process,
    grace,
    handed,
    isolated,
    monitor_process,
    output_format,
    shared_config,
    under_this_process,
)
from roboretry.graph.domain import own_domain
from roboretry.graph.operator_process import terminal_process
from roboretry.graph.robot_settings import changed, rehearsed
from roboretry.output import output_folder, stderr
from roboretry.retry import RetryConfig
from roboretry.served import meet_policy
from roboretry.shipped import with_calibration
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile, features_off, require_drivable
from roboretry_core.text import one_line
from sim_bridge.rehearsal.options import Options
from sim_bridge.robot.assembly import read_kinematics
from sim_bridge.robot.config import RobotConfig, SafetyConfig

MAX_INSTRUCTION = 2000
BRIDGE = "sim_bridge.robot.node"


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


@contextmanager
def robot_graph(settings: Settings, profile: Profile, job: Job) -> Iterator[Graph]:
    require_drivable(profile)
    _check(job)
    if job.rehearsal:
        settings, task, usual = rehearsed(settings, profile, job.rehearsal, job.unattended)
    else:
        task, usual = job.task, ""
    if not (instruction := one_line(job.instruction) or usual) and not job.keep_up:
        raise InputError("the policy needs an instruction, such as: pick up the red cup")
    settings = _for_real_arms(settings, job)
    safety, config = settings.section("safety", SafetyConfig), shared_config(settings, profile)
    if not any(arm.urdf and arm.urdf.topic for arm in profile.arms.values()):
        read_kinematics(profile, {})
    meeting = meet_policy(settings, profile)
    if job.bank:
        Bank(job.bank).close()
    with _domain(config.domain_id, job) as domain:
        folder = output_folder(job.out, "robot")
        for name in ("bag", "config.yaml", "profile.yaml"):
            if (folder / name).exists():
                raise InputError(f"{folder / name} already exists; choose another folder")
        _tell_limits(settings, profile)
        doing = "A dry run" if job.dry_run else "A rehearsal" if job.rehearsal else "Real arms"
        stderr.print(f"{doing}, with ROS_DOMAIN_ID={domain}")
        common, where = handed(meeting.settings, profile, str(folder)), f"--out={folder}"
        meeting.save(folder)
        bridge = (
            f"--commands={'withhold' if job.dry_run else 'publish'}",
            f"--patience={config.startup_s if job.rehearsal else config.silence_s}",
        )
        nodes = [
            Process("sim_bridge", "robot", BRIDGE, (*common, *bridge)),
            Process("roboretry_policy", "policy", "roboretry_policy.node", common),
            monitor_process((*common, "--frames=fresh")),
            Process(
                "roboretry", "manager", "roboretry.graph.node", (*common, where, "--arms=real")
            ),
        ]
        if job.rehearsal:
            scene = (*common, *job.rehearsal.arguments)
            nodes.insert(0, Process("sim_bridge", "rehearsal", "sim_bridge.rehearsal.node", scene))
        if not job.unattended:
            nodes.append(terminal_process(common))
        goal = (
            *(*common, where, output_format(job.as_json)),
            *(f"--task={task}", f"--seed={job.seed}", f"--instruction={instruction}"),
            f"--bank={job.bank.resolve() if job.bank else ''}",
            f"--operator={'none' if job.unattended else 'present'}",
        )
        client = Process("roboretry", "run_task", "roboretry.graph.run_task", goal)
        environment = isolated(domain)
        if not (safety.this_host_only or job.rehearsal):
            environment = {"ROS_DOMAIN_ID": str(domain), **under_this_process()}
        yield Graph(
            tuple(nodes), None if job.keep_up else client, environment, grace(config), folder
        )


def refuse_misspelt(given: Iterable[str], known: Collection[str]) -> None:
    """`ros2 launch` accepts any name, so `dry-run:=true` would make a real run.

    Names that resemble none of ours may be those of a launch file that includes ours.
    """
    for name in set(given) - set(known):
        for meant in get_close_matches(name.lower().lstrip("-"), known, n=1, cutoff=0.8):
            raise InputError(f"unknown launch argument {name!r}; did you mean {meant}?")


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
        (job.bank and job.dry_run, "nothing moves in a dry run, so it has no failures for a bank"),
        (
            job.keep_up and (job.bank or job.as_json or job.instruction),
            "a run that is kept up takes its instructions from your goals, prints no JSON and "
            "fills no bank; afterwards run: roboretry analyze RUN --bank FILE",
        ),
    ):
        if wrong:
            raise InputError(why)


def _for_real_arms(settings: Settings, job: Job) -> Settings:
    """There is no simulator to give a verdict, and the shipped calibration knows only lockstep."""
    if settings.tree["verdict"]["source"] == "simulator":
        settings = changed(settings, "verdict", source="operator")
    if job.calibration:
        settings = with_calibration(settings, str(job.calibration.resolve()))
    elif settings.tree["alarms"]["calibration"] == AUTO:
        settings = with_calibration(settings, NONE)
    if job.budget_s is not None:
        settings = changed(settings, "robot", budget_s=job.budget_s)
    settings.section("robot", RobotConfig)
    settings.section("retry", RetryConfig)
    return attended(settings)


def _domain(wanted: int | None, job: Job) -> AbstractContextManager[int]:
    """The robot's. A rehearsal always takes an empty one, since `wanted` may have real arms."""
    if job.rehearsal:
        return own_domain(None)
    usual = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if wanted is None and not (usual.isdecimal() and len(usual) <= 3 and int(usual) <= 232):
        raise InputError(f"ROS_DOMAIN_ID must be from 0 to 232, not {one_line(usual, 20)!r}")
    return nullcontext(int(usual) if wanted is None else wanted)


def _tell_limits(settings: Settings, profile: Profile) -> None:
    for line in features_off(profile):
        stderr.print(f"off: {one_line(line)}")
    early = settings.section("retry", RetryConfig).early
    if settings.tree["alarms"]["calibration"] == NONE and early == "calibrated":
        stderr.print("off: with no --calibration, alarms are shown but stop no attempt")
