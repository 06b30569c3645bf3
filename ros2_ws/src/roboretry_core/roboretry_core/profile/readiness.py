"""What a profile lacks to drive a robot, and which features it leaves off.

Reading a recording needs none of this, so none of it stops a profile from loading.
"""

from __future__ import annotations

from collections.abc import Iterator

from roboretry_core.errors import InputError
from roboretry_core.profile.arms import Arm
from roboretry_core.profile.drivers import ControllerDriver
from roboretry_core.profile.known_arms import known_arm
from roboretry_core.profile.robot import TOOL_DELTA, Profile
from roboretry_core.profile.values import name_fault
from roboretry_core.text import one_line

MAX_RATE_HZ = 500
MAX_HORIZON = 1000


def require_drivable(profile: Profile) -> None:
    """Raise `InputError`, with every key at fault, unless the profile can drive a robot."""
    if lacks := lacks_to_drive(profile):
        raise InputError(one_line(f"{profile.name} cannot drive a robot: {'; '.join(lacks)}", 2000))


def lacks_to_drive(profile: Profile) -> list[str]:
    """Each as "key: what is wrong"."""
    lacks = []
    if profile.draft:
        lacks.append("draft: check every value against the robot, then remove this key")
    if not 1 <= profile.rate_hz <= MAX_RATE_HZ:
        lacks.append(f"rate_hz: must be from 1 to {MAX_RATE_HZ} actions a second")
    if profile.horizon > MAX_HORIZON:
        lacks.append(f"horizon: must be at most {MAX_HORIZON}")
    lacks += [
        f"{key}: needs at least one" for key in ("arms", "cameras") if not getattr(profile, key)
    ]
    for name, arm in profile.arms.items():
        lacks += [f"arms.{name}.{lack}" for lack in _arm_lacks(arm, profile)]
    return [*lacks, *topic_faults(profile), *_shared(profile)]


def topic_faults(profile: Profile) -> list[str]:
    """The sensor topics that a recording may have, but a ROS 2 graph cannot."""
    faults = ((key, name_fault(topic)) for key, topic in sensor_topics(profile).items())
    return [*(f"{key}: {fault}" for key, fault in faults if fault), *_lacking_topics(profile)]


def require_topics(profile: Profile) -> None:
    """Raise `InputError` unless each camera can be found in a bag or on a ROS graph."""
    if lacks := _lacking_topics(profile):
        raise InputError(one_line(f"the profile {profile.name}: {'; '.join(lacks)}", 2000))


def _lacking_topics(profile: Profile) -> list[str]:
    bare = (name for name, camera in profile.cameras.items() if not camera.topic)
    return [f"cameras.{name}.topic: is needed with ROS" for name in bare]


def sensor_topics(profile: Profile) -> dict[str, str]:
    """By the key that names each."""
    found: dict[str, str | None] = {}
    for name, arm in profile.arms.items():
        found[f"arms.{name}.joint_topic"] = arm.joint_topic
        found[f"arms.{name}.gripper.topic"] = arm.gripper.topic if arm.gripper else None
    for name, camera in profile.cameras.items():
        for key in ("topic", "depth_topic", "info_topic"):
            found[f"cameras.{name}.{key}"] = getattr(camera, key)
    return {key: topic for key, topic in found.items() if topic}


def features_off(profile: Profile) -> list[str]:
    """Each as "key: what does not work without it"."""
    off = []
    for name, arm in profile.arms.items():
        if arm.urdf is None and known_arm(arm) is None:
            off.append(f"arms.{name}.urdf: no kinematics, so only joint limits bound the arm")
        elif arm.limits and arm.limits.workspace is None:
            off.append(f"arms.{name}.limits.workspace: the tool may go wherever the joints reach")
        if arm.tool_frame is None:
            off.append(f"arms.{name}.tool_frame: no tool pose, so corrections give no distances")
        if arm.gripper is None:
            off.append(
                f"arms.{name}.gripper: the opening is not measured, so missed grasps and slips "
                "are not felt, and the policy's state holds the last command"
            )
        if isinstance(arm.driver, ControllerDriver) and arm.driver.gripper is None:
            off.append(f"arms.{name}.driver.gripper: the policy's gripper commands go nowhere")
    for name, camera in profile.cameras.items():
        for key in ("depth_topic", "info_topic"):
            if getattr(camera, key) is None:
                off.append(f"cameras.{name}.{key}: this camera measures no distances")
                break
    return off


def _arm_lacks(arm: Arm, profile: Profile) -> Iterator[str]:
    for key in ("joints", "limits", "home_rad", "driver"):
        if not getattr(arm, key):
            yield f"{key}: is needed"
    if arm.gripper and not arm.gripper.calibrated:
        yield "gripper.calibrated: measure closed and open, then remove this key"
    if isinstance(arm.driver, ControllerDriver) and arm.driver.gripper and not arm.gripper:
        yield "gripper: is needed, for the positions that driver.gripper takes"
    if profile.action_space == TOOL_DELTA:
        for key in ("urdf", "tool_frame"):
            if not getattr(arm, key):
                yield f"{key}: is needed for action_space {TOOL_DELTA}"
    elif arm.urdf is None:
        if arm.limits and arm.limits.workspace and known_arm(arm) is None:
            yield "urdf: is needed to keep the tool in limits.workspace"
    elif not (arm.tool_frame or arm.urdf.tool_link):
        yield "tool_frame: is needed with urdf, to say where the arm ends"


def _shared(profile: Profile) -> Iterator[str]:
    """What is left the same when one arm's lines are copied for the other."""
    first: dict[tuple[str, ...], str] = {}
    for name, arm in profile.arms.items():
        for key, claim in _claims(arm):
            if claim in first:
                yield f"arms.{name}.{key}: {' on '.join(claim)} is already named by {first[claim]}"
            first.setdefault(claim, f"arms.{name}.{key}")


def _claims(arm: Arm) -> Iterator[tuple[str, tuple[str, ...]]]:
    for index, (topic, joint) in enumerate(arm.sources):
        yield "joints" if index < len(arm.joints) else "gripper.joint", (joint, topic)
    if arm.tool_frame:
        yield "tool_frame", (arm.tool_frame, "/tf")
    if isinstance(arm.driver, ControllerDriver):
        yield "driver.controller", (arm.driver.controller,)
        if arm.driver.gripper:
            yield "driver.gripper.controller", (arm.driver.gripper.controller,)
    elif arm.driver:
        yield "driver.namespace", (arm.driver.namespace,)
