"""Checks that each arm's driver listens where its commands would go. Nothing is sent."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from roboretry.doctor.checks import Check, Level, listed
from roboretry.doctor.sample import Sample
from roboretry_core.profile import Profile
from roboretry_core.recordings.arms import side_of
from sim_bridge.drivers.wiring import interfaces

_FEEDBACK, _FEEDBACK_TYPE = "/_action/feedback", "_FeedbackMessage"
"""An action's server shows as the publisher of this topic."""


def check_sides(profile: Profile) -> Iterator[Check]:
    """An arm that is read on one side and commanded on the other would chase its twin."""
    for name, arm in profile.arms.items():
        read = side_of(" ".join((arm.joint_topic, *arm.joints)))
        if crossed := [it for it in interfaces(arm) if read and side_of(it) not in (None, read)]:
            text = f"by their names, it reads the {read} arm but commands {listed(crossed)}"
            fix = "check that joints and driver belong to the same arm"
            yield Check(Level.WARNING, "sides", f"arms.{name}.driver", text, fix)


def check_rivals(profile: Profile, sample: Sample, tolerated: Collection[str]) -> Iterator[Check]:
    for name, arm in profile.arms.items():
        for topic in interfaces(arm):
            if rivals := {it.node for it in sample.publishers.get(topic, ())} - set(tolerated):
                text = f"{listed(sorted(rivals))} can also command {topic}, so arming is refused"
                fix = "stop it, or name it in safety.tolerated if you answer for its silence"
                yield Check(Level.FAULT, "rivals", f"arms.{name}.driver", text, fix)


def check_drivers(profile: Profile, sample: Sample) -> Iterator[Check]:
    for name, arm in profile.arms.items():
        for target, kind in interfaces(arm).items():
            check = {"msg": _topic, "srv": _service, "action": _action}[kind.split("/")[1]]
            yield check(f"arms.{name}.driver", target, kind, sample)


def _topic(key: str, topic: str, kind: str, sample: Sample) -> Check:
    listeners = [it for it in sample.subscriptions.get(topic, ()) if "rosbag2" not in it.node]
    fitting = [it for it in listeners if it.type == kind]
    if not fitting:
        others = [
            name
            for name, peers in sample.subscriptions.items()
            if kind in (it.type for it in peers)
        ]
        fix = _elsewhere(key, kind, others)
        if listeners:
            text = f"{listeners[0].node} takes {listeners[0].type} on {topic}, not {kind}"
            return Check(Level.FAULT, "type", key, text, fix)
        return Check(Level.FAULT, "driver", key, f"nothing listens on {topic}", fix)
    if all(it.durable for it in fitting):
        text = f"{fitting[0].node} asks for transient local on {topic}, and would hear no command"
        return Check(Level.FAULT, "qos", key, text, "make its subscription volatile")
    return Check(Level.OK, "driver", key, f"{fitting[0].node} listens on {topic}")


def _service(key: str, service: str, kind: str, sample: Sample) -> Check:
    if kind in sample.services.get(service, ()):
        return Check(Level.OK, "driver", key, f"{service} is served")
    others = [name for name, kinds in sample.services.items() if kind in kinds]
    text = f"nothing serves {kind} on {service}"
    return Check(Level.FAULT, "driver", key, text, _elsewhere(key, kind, others))


def _action(key: str, action: str, kind: str, sample: Sample) -> Check:
    servers = {
        topic.removesuffix(_FEEDBACK): peers[0]
        for topic, peers in sample.publishers.items()
        if topic.endswith(_FEEDBACK)
    }
    if (server := servers.get(action)) is None:
        others = [name for name, it in servers.items() if it.type == kind + _FEEDBACK_TYPE]
        text = f"nothing serves {action}"
        return Check(Level.FAULT, "driver", key, text, _elsewhere(key, kind, others))
    if (served := server.type.removesuffix(_FEEDBACK_TYPE)) != kind:
        text = f"{server.node} serves {served} on {action}, not {kind}"
        return Check(Level.FAULT, "type", key, text, f"correct {key}.gripper.action")
    return Check(Level.OK, "driver", key, f"{server.node} serves {action}")


def _elsewhere(key: str, kind: str, others: list[str]) -> str:
    fix = f"start the driver and activate its controller, or correct {key}"
    return f"{fix}; {kind} is taken on: {listed(sorted(others))}" if others else fix
