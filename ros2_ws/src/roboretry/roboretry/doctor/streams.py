"""Checks each sensor topic of a profile: its publisher, type, QoS, rate and stamps."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

import numpy as np

from roboretry.doctor.checks import Check, Level, listed
from roboretry.doctor.sample import GraphSample
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile, sensor_topics
from roboretry_core.recordings.storage.files import IMAGE_TYPES, INFO_TYPE, JOINTS_TYPE

MIN_CAMERA_HZ = 10.0
_RATE_SLACK = 0.9
_BAD_STAMPS = 0.2
"""The share of them past which a topic's clock is not merely jittery."""


def check_streams(
    profile: Profile, sample: GraphSample, max_skew_s: float, stale_s: float
) -> Iterator[Check]:
    """A driven robot is stopped once its joints are `stale_s` old."""
    keys: dict[str, str] = {}
    for key, topic in sensor_topics(profile).items():
        keys.setdefault(topic, key)
    reference = next(
        (it for it in keys if _stamp_fault(sample, it) is None and sample.times[it]), ""
    )
    for topic, key in keys.items():
        types = _types(key)
        if fault := arrival_fault(key, topic, types, sample):
            yield fault
        elif topic in sample.survey.unusable:
            text = f"no message on {topic} can be used: {sample.survey.unusable[topic]}"
            yield Check(Level.FAULT, "content", key, text, "check the driver's settings")
        elif types != (INFO_TYPE,):
            yield _rate(key, topic, profile, sample, stale_s)
            for text, fix in _stamps(topic, reference, sample, max_skew_s):
                level = Level.FAULT if profile.has_driver else Level.WARNING
                yield Check(level, "stamps", key, text, fix)
            yield from _publishers(key, topic, sample)


def arrival_fault(
    key: str, topic: str, types: tuple[str, ...], sample: GraphSample
) -> Check | None:
    """Why nothing of these types came on the topic, if nothing did."""
    others = difflib.get_close_matches(topic, sample.topics_of(*types), 10, 0)
    choose = f"set {key} to one of: {listed(others)}" if others else ""
    if not (publishers := sample.publishers.get(topic)):
        text = f"nothing publishes {topic}" if sample.live else f"the bag has nothing on {topic}"
        start = "start its driver" if sample.live else "record it"
        return Check(Level.FAULT, "topic", key, text, ", or ".join(filter(None, [start, choose])))
    if wrong := [it for it in publishers if it.type not in types]:
        text = f"{wrong[0].node} publishes {wrong[0].type} on {topic}, not {' or '.join(types)}"
        return Check(Level.FAULT, "type", key, text, choose or f"have it publish {types[0]}")
    if not sample.survey.counts[topic] and topic not in sample.survey.faults:
        text = f"{publishers[0].node} offers {topic}, but no message came"
        fix = "check that the device is on and its driver active, or wait longer with --seconds"
        return Check(Level.FAULT, "silence", key, text, fix)
    return None


def _types(key: str) -> tuple[str, ...]:
    if key.startswith("arms."):
        return (JOINTS_TYPE,)
    return (INFO_TYPE,) if key.endswith(".info_topic") else IMAGE_TYPES


def _rate(key: str, topic: str, profile: Profile, sample: GraphSample, stale_s: float) -> Check:
    """On the sensors' clock where that can be trusted, so a slow simulation counts as its robot."""
    joints = key.startswith("arms.")
    needed = profile.rate_hz if joints else min(profile.rate_hz, MIN_CAMERA_HZ)
    if joints and profile.has_driver:
        needed = max(needed, 2 / stale_s)  # One lost message must not stop the arms.
    column = 0 if _stamp_fault(sample, topic) is None else 1
    gaps = np.diff(np.unique([times[column] for times in sample.times[topic]]))
    rate = NS / float(np.median(gaps)) if len(gaps) else 0.0
    if rate >= _RATE_SLACK * needed:
        return Check(Level.OK, "rate", key, f"{topic} at {rate:.1f} Hz")
    heard = f"comes at {rate:.1f} Hz" if rate else "gave only one message"
    text = f"{topic} {heard}, and {needed:.3g} Hz is needed"
    if joints:
        level = Level.FAULT if profile.has_driver else Level.WARNING
        return Check(level, "rate", key, text, "raise the rate at which the driver publishes")
    fix = "raise the camera's frame rate, lower its resolution, or use its compressed topic"
    return Check(Level.WARNING, "rate", key, text, fix)


def _stamp_fault(sample: GraphSample, topic: str) -> str | None:
    stamps = np.array([stamp for stamp, _ in sample.times[topic]], np.int64)
    if len(stamps) < 2:
        return None
    if np.mean(stamps[1:] == 0) > _BAD_STAMPS:
        return "are zero"
    if stamps.min() == stamps.max():
        return "never change"
    alone = len(sample.publishers[topic]) == 1
    return "go backwards" if alone and np.mean(np.diff(stamps) < 0) > _BAD_STAMPS else None


def _stamps(
    topic: str, reference: str, sample: GraphSample, max_skew_s: float
) -> Iterator[tuple[str, str]]:
    """What is wrong, and its fix. A robot that is only watched gets by on receive times."""
    if fault := _stamp_fault(sample, topic):
        fix = "have the driver stamp each message; with use_sim_time, /clock must be published"
        yield f"the stamps on {topic} {fault}", fix
    elif reference and abs(skew_s := _skew_s(sample, topic, reference)) > max_skew_s:
        side = "ahead of" if skew_s > 0 else "behind"
        text = f"the stamps on {topic} are {abs(skew_s):.3g} s {side} those on {reference}"
        fix = (
            "synchronise the machines' clocks (chrony), give every node the same use_sim_time, "
            "and have the driver use ROS time rather than the device's"
        )
        yield text, fix


def _skew_s(sample: GraphSample, topic: str, reference: str) -> float:
    """Between messages that were received together, or the least that it can be if none were."""
    own, other = (np.array(sample.times[it], float) / NS for it in (topic, reference))
    other = other[np.argsort(other[:, 1])]
    skews = own[:, 0] - np.interp(own[:, 1], other[:, 1], other[:, 0])
    apart = np.abs(own[:, 1] - own[:, 1].clip(other[0, 1], other[-1, 1]))
    return float(np.median(skews - skews.clip(-apart, apart)))


def _publishers(key: str, topic: str, sample: GraphSample) -> Iterator[Check]:
    publishers = sample.publishers[topic]
    if len(publishers) > 1:
        text = f"{topic} has several publishers: {listed(it.node for it in publishers)}"
        fix = "stop any that is not this robot's driver, such as a joint_state_publisher or a bag"
        yield Check(Level.WARNING, "rivals", key, text, fix)
    if key.startswith("cameras.") and not all(it.reliable for it in publishers):
        text = f"{topic} is best effort, which works, but loses large frames on a busy machine"
        yield Check(Level.WARNING, "qos", key, text, "set the driver's image QoS to reliable")
