"""Every check of a profile, alone and against what was heard of its robot."""

from __future__ import annotations

import os
from collections.abc import Iterator

from roboretry.doctor.arms import check_arms, check_kinematics
from roboretry.doctor.cameras import check_cameras
from roboretry.doctor.checks import Check, Level, healthy
from roboretry.doctor.drivers import check_drivers, check_rivals, check_sides
from roboretry.doctor.sample import SENSOR_TYPES, TEXT_TYPE, GraphSample, is_wanted
from roboretry.doctor.streams import check_streams
from roboretry_core import topics
from roboretry_core.config import Settings
from roboretry_core.profile import (
    JOINT_POSITION,
    Profile,
    features_off,
    lacks_to_drive,
    sensor_topics,
)
from roboretry_core.recordings.storage.files import IMAGE_TYPES, JOINTS_TYPE
from roboretry_core.ros.config import RosConfig
from robot_bridge.config import SafetyConfig

ENOUGH = 10
"""Messages of a stream, for its rate."""


def check_profile(profile: Profile) -> Iterator[Check]:
    """One with no driver is for watching, and has every right to lack limits."""
    lacks = [lack.split(": ", 1) for lack in lacks_to_drive(profile)]
    if not lacks:
        yield Check(Level.OK, "profile", profile.name, "it has all that driving needs")
    elif profile.has_driver:
        for key, text in lacks:
            yield Check(Level.FAULT, "profile", key, text, "edit the profile; see docs/profiles.md")
    else:
        fix = f"to drive it, see docs/profiles.md on {', '.join(key for key, _ in lacks)}"
        yield Check(Level.OFF, "profile", profile.name, "it can be watched, but not driven", fix)
    yield from check_sides(profile)
    for line in features_off(profile):
        yield Check(Level.OFF, "feature", *line.split(": ", 1))
    if profile.action_space == JOINT_POSITION:
        text = "joint commands feed no alarm, so tracking and chunk_disagreement are off"
        yield Check(Level.OFF, "feature", "action_space", text)


def check_robot(profile: Profile, sample: GraphSample, settings: Settings) -> Iterator[Check]:
    safety, ros = settings.section("safety", SafetyConfig), settings.section("ros", RosConfig)
    if sample.live and (fault := empty_graph(sample)):
        yield fault
    else:
        yield from check_streams(profile, sample, ros.max_gap_s, safety.joints_s)
        yield from check_arms(profile, sample)
        yield from check_cameras(profile, sample)
        if sample.live:
            yield from check_drivers(profile, sample)
            yield from check_rivals(profile, sample, safety.tolerated)
            yield from _static_frames(sample)
    yield from check_kinematics(profile, sample)


def empty_graph(sample: GraphSample) -> Check | None:
    if any(is_wanted(*it) for it in sample.survey.types.items()):
        return None
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    fix = (
        "start the robot's drivers, and use their ROS_DOMAIN_ID and RMW_IMPLEMENTATION. If they "
        "are on another machine, give --set safety.this_host_only=false and export "
        "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET: by default only this one is heard"
    )
    return Check(Level.FAULT, "graph", f"ROS_DOMAIN_ID={domain}", "no sensor is published", fix)


def wanted_topics(profile: Profile) -> list[str]:
    urdfs = [arm.urdf.topic for arm in profile.arms.values() if arm.urdf and arm.urdf.topic]
    return [*sensor_topics(profile).values(), *urdfs, topics.TF, topics.TF_STATIC]


def heard_enough(profile: Profile | None, sample: GraphSample) -> bool:
    """Whether listening on would tell no more. With no profile, of every sensor that is offered."""
    offered = {topic: kind for topic, kind in sample.survey.types.items() if is_wanted(topic, kind)}
    if profile:
        wanted = wanted_topics(profile)
        needed = set(wanted) - {topics.TF, topics.TF_STATIC}
        if needed - set(sample.publishers) or not healthy(check_drivers(profile, sample)):
            return False
        awaited = wanted if any(arm.tool_frame for arm in profile.arms.values()) else needed
        offered = {it: sample.survey.types[it] for it in awaited if it in sample.publishers}
    return bool(offered) and all(
        sample.survey.counts[topic] >= (ENOUGH if kind in (*IMAGE_TYPES, JOINTS_TYPE) else 1)
        for topic, kind in offered.items()
        if kind in (*SENSOR_TYPES, TEXT_TYPE)
    )


def _static_frames(sample: GraphSample) -> Iterator[Check]:
    for peer in sample.publishers.get(topics.TF_STATIC, ()):
        if not peer.durable:
            text = f"{peer.node} does not keep it for those who come later, so frames may be lost"
            yield Check(Level.WARNING, "qos", topics.TF_STATIC, text, "publish it transient local")
