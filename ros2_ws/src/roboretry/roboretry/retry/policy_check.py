"""Meets a run's policy before anything starts, and records what a server turned out to be."""

from __future__ import annotations

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roboretry.output import stderr
from roboretry.output.staging import Outputs
from roboretry_core.config import Settings
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile
from roboretry_core.ros.config import RosConfig
from roboretry_policy.loading import EMBEDDED, check_embedded
from roboretry_policy.remote.client import RemotePolicy
from roboretry_policy.remote.config import RemoteConfig
from sim_bridge.config import WorldConfig

RECORD = "policy.json"
VERSION = 1
_OUTPUTS = Outputs("run", (r"policy\.json",), known_by=(RECORD, "url", "mapping", "slots"))
_ONLY_MUJOCO = "the embedded policy knows only the MuJoCo simulator"


@dataclass(frozen=True)
class Meeting:
    settings: Settings
    """In which the other nodes outwait the client, so that its fault is the one reported."""
    record: dict[str, Any] | None
    """None for the embedded policy."""
    reset_pose: object = None
    """Where the server wants each attempt to start, unchecked."""

    def save(self, folder: Path) -> None:
        if self.record:
            with _OUTPUTS.staged(folder) as stage:
                (stage / RECORD).write_text(json.dumps(self.record, indent=2), encoding="utf-8")


def meet_policy(settings: Settings, profile: Profile) -> Meeting:
    """Raises unless the policy is there and fits the robot. Prints what the user should know."""
    config = settings.section("remote", RemoteConfig)
    foreign = settings.section("world", WorldConfig).backend != "mujoco"
    if config.url is None:
        if foreign:
            raise InputError(f"{_ONLY_MUJOCO}; pass --policy ws://HOST:PORT")
        check_embedded(settings, profile)
        return Meeting(settings, None)
    ros = settings.section("ros", RosConfig)
    with closing(RemotePolicy(config, profile)) as policy:
        terms, said, reset_pose = policy.terms, policy.description, policy.reset_pose
    warnings = list(terms.warnings)
    if foreign and said and said.policy == EMBEDDED.policy:
        warnings.append(f"{_ONLY_MUJOCO}, and it is the one that is served")
    if settings.tree["policy"] != Settings.load().tree["policy"]:
        warnings.append("the policy.* settings do not reach a server; give them to roboretry serve")
    for warning in warnings:
        stderr.print(f"warning: {warning}")
    if not (said and said.warm):
        stderr.print(f"The policy server gets up to {config.warm_up_s:g} s to warm up.")
    record = {
        "version": VERSION,
        "url": config.url,
        "mapping": terms.name,
        "slots": terms.slots,
        "server": said and said.model_dump(mode="json"),
        "warnings": warnings,
    }
    patient = {
        **settings.tree["ros"],
        "startup_s": max(ros.startup_s, config.longest_start_s + ros.silence_s),
        "reply_s": max(ros.reply_s, config.longest_chunk_s + ros.silence_s),
    }
    return Meeting(Settings({**settings.tree, "ros": patient}), record, reset_pose)


def read_record(folder: Path) -> dict[str, Any] | None:
    """What `Meeting.save` left in a run's folder, if anything."""
    if not (file := folder / RECORD).is_file():
        return None
    try:
        record = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON") from error
    if not isinstance(record, dict) or record.get("version") != VERSION:
        raise InputError(f"{file} is not a record of a policy server, of version {VERSION}")
    return record
