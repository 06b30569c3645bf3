"""Which processes make up each graph. The command line and the launch files both start these.

Every input is checked here, so that a mistake is told before any process starts.
"""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from kite_monitor.alarms import AlarmsConfig, Watcher
from kite_monitor.config import NONE, MonitorConfig
from kite_monitor.vlm import Topic, VlmConfig
from kite_monitor.vlm.sharing import FOLDER_VARIABLE
from roboretry.assist import AssistConfig
from roboretry.bank import Bank
from roboretry.console.config import asks_operator
from roboretry.launching.domain import own_domain
from roboretry.output import output_folder, stderr
from roboretry.replay.playlist import Request, recorded_profile
from roboretry.retry.loop import RetryConfig
from roboretry.retry.policy_check import meet_policy
from roboretry.retry.shipped_calibration import misfit, with_calibration
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.messages.roles import roles
from roboretry_core.profile import Profile, load_profile, require_topics
from roboretry_core.recordings.types import RecordingsConfig
from roboretry_core.ros import dds
from roboretry_core.ros.config import LAUNCHER, TOPIC_NAME, RosConfig, VerdictConfig
from roboretry_core.text import one_line

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Process:
    package: str
    executable: str
    """As the package's setup.py installs it."""
    module: str
    arguments: tuple[str, ...]
    listens: bool = False
    """Whether it may read the terminal, to ask the operator."""
    once: bool = False
    """Whether it is never started again, as whatever commands real arms."""


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Process, ...]
    client: Process | None
    """The graph stops when this ends. With none, it stays up."""
    environment: Mapping[str, str]
    """To lay over the launcher's own."""
    grace_s: float
    """How long the others get to notice that a node has died, before the launcher stops them."""
    out: Path | None = None
    restarts: bool = False
    """Whether a node that a signal killed is started again, unless it runs only `once`."""

    @property
    def recorded(self) -> bool:
        return self.out is not None and (self.out / "bag").exists()

    @property
    def ends_itself(self) -> bool:
        """Once an attempt is recorded, the client reports any fault and needs no deadline."""
        return self.client is not None and self.recorded and not self.restarts

    def restarts_node(self, node: Process) -> bool:
        return self.restarts and node in self.nodes and not node.once


@contextmanager
def sim_graph(
    settings: Settings,
    task: str,
    seed: int,
    out: Path | None,
    *,
    keep_up: bool,
    as_json: bool = False,
    bank: Path | None = None,
) -> Iterator[Graph]:
    """The four nodes, for this task's robot, and unless they are kept up a client that runs it."""
    with needs_extra("sim"):
        from sim_bridge.backends import check_world, profile_name

        robot = profile_name(task, settings)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed must be from 0 to {MAX_SEED}")
    if bank and keep_up:
        raise InputError(
            "a run that is kept up writes no report and fills no bank; "
            "afterwards run: roboretry analyze RUN --bank FILE"
        )
    check_world(settings)
    length = "full" if settings.section("retry", RetryConfig).full_length else "until-success"
    profile = load_profile(robot)
    config = shared_config(settings, profile)
    asks = asks_operator(settings)
    meeting = meet_policy(settings, profile)
    settings = meeting.settings
    if why := misfit(settings):
        stderr.print(f"warning: alarms are uncalibrated: {why}")
        settings = with_calibration(settings, NONE)
    uncalibrated = settings.tree["alarms"]["calibration"] in (NONE, None)
    if uncalibrated and settings.section("assist", AssistConfig).enabled:
        raise InputError(
            "assist needs this policy's successes; run `roboretry calibrate --sim`, and pass the "
            "result as --set alarms.calibration=FOLDER"
        )
    if bank:
        Bank(bank).close()
    with own_domain(config.domain_id) as domain, tempfile.TemporaryDirectory() as replies:
        folder = output_folder(out, "sim")
        if taken := sorted(folder.glob("bag")) + sorted(folder.glob("config.yaml")):
            raise InputError(f"{taken[0]} already exists; choose another folder for this run")
        meeting.save(folder)
        settings.save(folder / "config.yaml")
        common = f"--config={folder / 'config.yaml'}", f"--profile={robot}", "--lockstep"
        where = f"--out={folder}"
        nodes = (
            Process("sim_bridge", "bridge", "sim_bridge.node", (*common, f"--length={length}")),
            policy_process(settings, common),
            monitor_process(common),
            Process("roboretry", "manager", "roboretry.manager.node", (*common, where)),
            *([console_process(common, "prompts")] if asks else []),
        )
        scene = f"--task={task}", f"--seed={seed}", f"--bank={bank.resolve() if bank else ''}"
        goal = (*common, where, *scene, output_format(as_json))
        client = Process("roboretry", "run_task", "roboretry.manager.run_task", goal)
        sender = None if keep_up else client
        environment = isolated(domain) | dds.udp_only()
        if sender:  # Its report asks the VLM what the monitor has asked.
            environment |= {FOLDER_VARIABLE: replies}
        yield Graph(nodes, sender, environment, grace(config), folder, restarts=keep_up)


@contextmanager
def replay_graph(settings: Settings, request: Request, *, as_json: bool = False) -> Iterator[Graph]:
    """The monitor node, told of the bag's robot, and a client that plays the bag."""
    with request.open(settings) as recording:
        recorded = recorded_profile(recording)
        profile = recording.profile if request.profile else recorded
    config = shared_config(settings, profile)
    with own_domain(config.domain_id) as domain, tempfile.TemporaryDirectory() as folder:
        common = handed(settings, profile, folder)
        playing = (*common, f"--request={json.dumps(asdict(request))}", output_format(as_json))
        client = Process("roboretry", "play", "roboretry.replay.node", playing)
        monitor = monitor_process((*common, "--frames=recorded"))
        yield Graph((monitor,), client, isolated(domain), grace(config))


@contextmanager
def monitor_graph(
    settings: Settings, robot: str, instruction: str, calibration: Path | None, *, marked: bool
) -> Iterator[Graph]:
    """The monitor node alone, in real time, on the user's own domain."""
    if calibration:
        settings = with_calibration(settings, str(calibration.resolve()))
    profile = load_profile(robot)
    if not profile.arms and not profile.cameras:
        raise InputError(f"the profile {profile.name} names no arm and no camera to watch")
    require_topics(profile)
    for topic in roles(profile):
        if not re.fullmatch(TOPIC_NAME, topic):
            raise InputError(
                f"{robot}: {topic!r} is not a full ROS 2 topic name, such as /cam/image"
            )
    shared_config(settings, profile, instruction)
    environment = beside_robot(settings)
    with tempfile.TemporaryDirectory() as folder:
        attempts = f"--attempts={'marked' if marked else 'motion'}"
        arguments = (*handed(settings, profile, folder), attempts, f"--instruction={instruction}")
        node = replace(monitor_process(arguments), listens=True)
        yield Graph((node,), None, environment, 0)


def policy_process(settings: Settings, arguments: tuple[str, ...]) -> Process:
    if settings.section("assist", AssistConfig).enabled:
        return Process("roboretry", "assisted_policy", "roboretry.assist.node", arguments)
    return Process("roboretry_policy", "policy", "roboretry_policy.node", arguments)


def monitor_process(arguments: tuple[str, ...]) -> Process:
    return Process("kite_monitor", "monitor", "kite_monitor.node", arguments)


def console_process(arguments: Sequence[str], show: str, profile: Profile | None = None) -> Process:
    """`show` is as its `main` says. No other process of its graph may read the terminal."""
    cameras = ",".join(it.topic for it in profile.cameras.values()) if profile else ""
    arguments = (*arguments, f"--show={show}", f"--cameras={cameras}")
    node = "roboretry", "operator", "roboretry.console.node"
    return Process(*node, arguments, listens=show != "page", once=True)


def handed(settings: Settings, profile: Profile, folder: str) -> tuple[str, str]:
    """The arguments that give a process these, through files in the folder."""
    settings_file, profile_file = Path(folder, "config.yaml"), Path(folder, "profile.yaml")
    settings.save(settings_file)
    profile_file.write_text(profile.model_dump_json(), encoding="utf-8")
    return f"--config={settings_file}", f"--profile={profile_file}"


def output_format(as_json: bool) -> str:
    return f"--format={'json' if as_json else 'text'}"


def shared_config(settings: Settings, profile: Profile, instruction: str = "") -> RosConfig:
    settings.section("monitor", MonitorConfig)
    settings.section("recordings", RecordingsConfig)
    watcher = Watcher(settings.section("alarms", AlarmsConfig), profile)
    if instruction:
        watcher.check(instruction)
    if settings.section("verdict", VerdictConfig).source == "task" and not (
        watcher.calibration and any(it.model for it in watcher.calibration.tasks)
    ):
        raise InputError("verdict.source=task needs a --calibration that has learned the task")
    vlm = settings.section("vlm", VlmConfig)
    if settings.section("verdict", VerdictConfig).source == "vlm" and not (
        vlm.source and Topic.FAILURE_DETECTION in vlm.topics
    ):
        raise InputError("verdict.source=vlm needs vlm.source, and failure_detection in vlm.topics")
    return settings.section("ros", RosConfig)


def grace(config: RosConfig) -> float:
    return config.liveness_s + config.silence_s


def isolated(domain: int) -> dict[str, str]:
    """The environment that keeps a process on this host, in this domain, and under this one."""
    return {"ROS_DOMAIN_ID": str(domain), **dds.this_host(), **under_this_process()}


def beside_robot(settings: Settings) -> dict[str, str]:
    """The environment of a process on the user's own domain."""
    domain = str(users_domain(settings))
    return {"ROS_DOMAIN_ID": domain, **dds.reach(settings), **under_this_process()}


def users_domain(settings: Settings) -> int:
    if (wanted := settings.section("ros", RosConfig).domain_id) is not None:
        return wanted
    usual = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (usual.isdecimal() and len(usual) <= 3 and int(usual) <= 232):
        raise InputError(f"ROS_DOMAIN_ID must be from 0 to 232, not {one_line(usual, 20)!r}")
    return int(usual)


def under_this_process() -> dict[str, str]:
    return {"OMP_NUM_THREADS": "1", LAUNCHER: str(os.getpid())}
