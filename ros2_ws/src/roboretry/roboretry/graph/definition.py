"""Which processes make up each graph. The command line and the launch files both start these.

Every input is checked here, so that a mistake is told before any process starts.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from kite_monitor.config import MonitorConfig
from kite_monitor.vlm import VlmConfig
from roboretry.graph.domain import own_domain
from roboretry.graph.playlist import Request, recorded_profile
from roboretry.output import output_folder
from roboretry.retry import RetryConfig
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.recordings.types import RecordingsConfig
from roboretry_core.ros.config import LAUNCHER, RosConfig

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Process:
    package: str
    executable: str
    """As the package's setup.py installs it."""
    module: str
    arguments: tuple[str, ...]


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

    @property
    def recorded(self) -> bool:
        return self.out is not None and (self.out / "bag").exists()

    @property
    def ends_itself(self) -> bool:
        """Once an attempt is recorded, the client reports any fault and needs no deadline."""
        return self.client is not None and self.recorded


@contextmanager
def sim_graph(
    settings: Settings,
    task: str,
    seed: int,
    out: Path | None,
    *,
    keep_up: bool,
    as_json: bool = False,
) -> Iterator[Graph]:
    """The four nodes and, unless it is to be kept up, a client that runs this task."""
    with needs_extra("sim"):
        from roboretry_policy.config import PolicyConfig
        from sim_bridge.config import SimConfig
        from sim_bridge.tasks import get_task

    get_task(task)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed must be from 0 to {MAX_SEED}")
    for name, model in (("sim", SimConfig), ("policy", PolicyConfig), ("retry", RetryConfig)):
        settings.section(name, model)
    config = _shared_config(settings)
    with own_domain(config.domain_id) as domain:
        folder = output_folder(out, "sim")
        if taken := sorted(folder.glob("bag")) + sorted(folder.glob("config.yaml")):
            raise InputError(f"{taken[0]} already exists; choose another folder for this run")
        settings.save(folder / "config.yaml")
        common, where = (f"--config={folder / 'config.yaml'}",), f"--out={folder}"
        nodes = (
            Process("sim_bridge", "bridge", "sim_bridge.node", common),
            Process("roboretry_policy", "policy", "roboretry_policy.node", common),
            _monitor(common),
            Process("roboretry", "manager", "roboretry.graph.node", (*common, where)),
        )
        goal = (*common, where, f"--task={task}", f"--seed={seed}", _format(as_json))
        client = Process("roboretry", "run_task", "roboretry.graph.run_task", goal)
        yield Graph(nodes, None if keep_up else client, isolated(domain), _grace(config), folder)


@contextmanager
def replay_graph(settings: Settings, request: Request, *, as_json: bool = False) -> Iterator[Graph]:
    """The monitor node, told of the bag's robot, and a client that plays the bag."""
    config = _shared_config(settings)
    with request.open(settings) as recording:
        recorded = recorded_profile(recording)
        profile = recording.profile if request.profile else recorded
    with own_domain(config.domain_id) as domain, tempfile.TemporaryDirectory() as folder:
        settings_file, profile_file = Path(folder, "config.yaml"), Path(folder, "profile.yaml")
        settings.save(settings_file)
        profile_file.write_text(profile.model_dump_json(), encoding="utf-8")
        common = f"--config={settings_file}", f"--profile={profile_file}"
        playing = (*common, f"--request={json.dumps(asdict(request))}", _format(as_json))
        client = Process("roboretry", "play", "roboretry.graph.play", playing)
        yield Graph((_monitor(common),), client, isolated(domain), _grace(config))


def _monitor(arguments: tuple[str, ...]) -> Process:
    return Process("kite_monitor", "monitor", "kite_monitor.node", arguments)


def _format(as_json: bool) -> str:
    return f"--format={'json' if as_json else 'text'}"


def _shared_config(settings: Settings) -> RosConfig:
    settings.section("monitor", MonitorConfig)
    settings.section("recordings", RecordingsConfig)
    settings.section("vlm", VlmConfig)
    return settings.section("ros", RosConfig)


def _grace(config: RosConfig) -> float:
    return config.liveness_s + config.silence_s


def isolated(domain: int) -> dict[str, str]:
    """The environment that keeps a process on this host, in this domain, and under this one."""
    humble = os.environ.get("ROS_DISTRO") == "humble"
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        **({"ROS_LOCALHOST_ONLY": "1"} if humble else {}),
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "OMP_NUM_THREADS": "1",
        LAUNCHER: str(os.getpid()),
    }
