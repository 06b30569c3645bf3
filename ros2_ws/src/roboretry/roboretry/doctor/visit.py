"""One run of the doctor: which checks it makes, and where it gets its sample."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from roboretry.doctor import examine
from roboretry.doctor.checks import Check, Level, healthy
from roboretry.doctor.draft import write_draft
from roboretry.doctor.install import check_extras, check_ros
from roboretry.doctor.sample import GraphSample
from roboretry.doctor.servers import check_policy, check_vlm
from roboretry.interfaces import require_ros
from roboretry.output import stderr
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.profile import Profile
from roboretry_core.recordings.choosing import adapt, recognise
from roboretry_core.recordings.types import RecordingsConfig
from roboretry_core.ros import dds
from roboretry_core.ros.config import RosConfig


def check_all(
    settings: Settings, profile: Profile | None, bag: Path | None, limit_s: float
) -> list[Check]:
    """With a bag, ROS is neither needed nor checked. With no profile, no robot is."""
    checks = [] if bag else check_ros(profile)
    has_ros = healthy(it for it in checks if it.subject in ("rclpy", "sensor_msgs", "tf2_msgs"))
    checks += check_extras()
    if profile:
        checks += examine.check_profile(profile)
        if bag or has_ros:
            sample = GraphSample.of_bag(bag) if bag else _listen(settings, profile, limit_s)
            profile = adapt(profile, sample.survey) if bag else profile
            checks += examine.check_robot(profile, sample, settings)
    return [*checks, *check_policy(settings, profile), check_vlm(settings)]


def draft(settings: Settings, file: Path, bag: Path | None, limit_s: float) -> Check:
    if os.path.lexists(file):
        raise InputError(f"{file} exists; give --draft a new name")
    if bag:
        sample = GraphSample.of_bag(bag)
    else:
        require_ros()
        sample = _listen(settings, None, limit_s)
        if fault := examine.empty_graph(sample):
            raise RoboretryError(f"{fault.text} with {fault.subject}; {fault.fix}")
    profile = write_draft(
        file, sample, settings.section("recordings", RecordingsConfig).max_cameras
    )
    text = f"written, with arms: {len(profile.arms)}, cameras: {len(profile.cameras)}"
    fix = f"complete its CHECK and FILL lines, then run: roboretry doctor --profile {file}"
    if (shipped := recognise(sample.survey)) and shipped.has_driver:
        fix += f". These are the topics of the shipped profile {shipped.name}, so try that first"
    return Check(Level.WARNING, "draft", str(file), text, fix)


def _listen(settings: Settings, profile: Profile | None, limit_s: float) -> GraphSample:
    from roboretry.doctor.node import listen

    if (domain := settings.section("ros", RosConfig).domain_id) is not None:
        os.environ["ROS_DOMAIN_ID"] = str(domain)
    os.environ.update(dds.reach(settings))
    stderr.print(f"Listening for up to {limit_s:g} s. No command is sent.")
    topics = examine.wanted_topics(profile) if profile else None
    return listen(topics, limit_s, partial(examine.heard_enough, profile))
