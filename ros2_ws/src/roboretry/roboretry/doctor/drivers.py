"""Checks that each arm's driver listens where its commands would go. Nothing is sent."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from roboretry.doctor.checks import Check, Level, listed
from roboretry.doctor.sample import GraphSample
from roboretry_core.profile import Profile
from roboretry_core.recordings.arms import side_of
from robot_bridge.drivers.base import FEEDBACK, FEEDBACK_TYPE, Wire
from robot_bridge.drivers.wiring import required_wires


def check_sides(profile: Profile) -> Iterator[Check]:
    """An arm that is read on one side and commanded on the other would chase its twin."""
    for name, arm in profile.arms.items():
        read = side_of(" ".join((arm.joint_topic, *arm.joints)))
        targets = (wire.name for wire in required_wires(arm))
        if crossed := [it for it in targets if read and side_of(it) not in (None, read)]:
            text = f"by their names, it reads the {read} arm but commands {listed(crossed)}"
            fix = "check that joints and driver belong to the same arm"
            yield Check(Level.WARNING, "sides", f"arms.{name}.driver", text, fix)


def check_rivals(
    profile: Profile, sample: GraphSample, tolerated: Collection[str]
) -> Iterator[Check]:
    for name, arm in profile.arms.items():
        for topic, *_ in required_wires(arm):
            if rivals := {it.node for it in sample.publishers.get(topic, ())} - set(tolerated):
                text = f"{listed(sorted(rivals))} can also command {topic}, so arming is refused"
                fix = "stop it, or name it in safety.tolerated if you answer for its silence"
                yield Check(Level.FAULT, "rivals", f"arms.{name}.driver", text, fix)


def check_drivers(profile: Profile, sample: GraphSample) -> Iterator[Check]:
    for name, arm in profile.arms.items():
        for wire in required_wires(arm):
            check = {"msg": _topic, "srv": _service, "action": _action}[wire.type.split("/")[1]]
            yield check(f"arms.{name}.driver", wire, sample)


def _topic(key: str, wire: Wire, sample: GraphSample) -> Check:
    topic, kind = wire.name, wire.type
    listeners = [it for it in sample.subscriptions.get(topic, ()) if "rosbag2" not in it.node]
    fitting = [it for it in listeners if it.type in wire.types]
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


def _service(key: str, wire: Wire, sample: GraphSample) -> Check:
    service, kind = wire.name, wire.type
    if kind in sample.services.get(service, ()):
        return Check(Level.OK, "driver", key, f"{service} is served")
    others = [name for name, kinds in sample.services.items() if kind in kinds]
    text = f"nothing serves {kind} on {service}"
    return Check(Level.FAULT, "driver", key, text, _elsewhere(key, kind, others))


def _action(key: str, wire: Wire, sample: GraphSample) -> Check:
    action, kind = wire.name, " or ".join(wire.types)
    servers = {
        topic.removesuffix(FEEDBACK): peers[0]
        for topic, peers in sample.publishers.items()
        if topic.endswith(FEEDBACK)
    }
    if (server := servers.get(action)) is None:
        others = [
            name
            for name, it in servers.items()
            if it.type.removesuffix(FEEDBACK_TYPE) in wire.types
        ]
        text = f"nothing serves {action}"
        return Check(Level.FAULT, "driver", key, text, _elsewhere(key, kind, others))
    if (served := server.type.removesuffix(FEEDBACK_TYPE)) not in wire.types:
        text = f"{server.node} serves {served} on {action}, not {kind}"
        return Check(Level.FAULT, "type", key, text, f"correct {key}.gripper.action")
    return Check(Level.OK, "driver", key, f"{server.node} serves {action}")


def _elsewhere(key: str, kind: str, others: list[str]) -> str:
    fix = f"start the driver and activate its controller, or correct {key}"
    return f"{fix}; {kind} is taken on: {listed(sorted(others))}" if others else fix
