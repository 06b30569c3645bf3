"""Which policy may drive real arms, where it starts them, and how the operator is told of both."""

from __future__ import annotations

import numpy as np

from roboretry.retry.policy_check import Meeting
from roboretry_core.errors import InputError
from roboretry_core.profile import Profile
from roboretry_core.text import one_line
from robot_bridge.assembly import read_kinematics
from robot_bridge.config import RobotConfig
from robot_bridge.limits import Limiter

NEEDS_POLICY = (
    "real arms need --policy ws://HOST:PORT (policy:= in a launch file), a server whose policy "
    "was trained for them; the embedded policy knows only the simulator, and drives only rehearsals"
)
_WAY_OUT = "to start from the profile's home_rad instead, give --set robot.home=profile"


def starting_point(meeting: Meeting, profile: Profile) -> tuple[Profile, str]:
    """The profile with the home that the policy asks for, and what arming then accepts."""
    notice = f"{_policy(meeting)} acts."
    home = meeting.settings.section("robot", RobotConfig).home
    if meeting.reset_pose is None or home == "profile":
        return profile, notice
    pose = _checked(meeting.reset_pose, profile)
    arms = {name: arm.model_copy(update={"home_rad": pose}) for name, arm in profile.arms.items()}
    angles = ", ".join(f"{it:g}" for it in pose)
    notice += f" By arming you accept its reset_pose as every arm's home: [{angles}] rad."
    return profile.model_copy(update={"arms": arms}), notice


def _policy(meeting: Meeting) -> str:
    if meeting.record is None:
        return "The simulator's embedded policy"
    name = (meeting.record["server"] or {}).get("policy")
    return one_line(f"The policy {f'{name!r} ' if name else ''}at {meeting.record['url']}")


def _checked(asked: object, profile: Profile) -> tuple[float, ...]:
    """As in openpi's ALOHA client, it is one arm's joints, and every arm takes the same."""

    def refusal(why: str) -> InputError:
        return InputError(f"the policy server's reset_pose {why}; {_WAY_OUT}")

    try:
        pose = np.array(asked, float)
    except (TypeError, ValueError, OverflowError):
        raise refusal("is not a list of numbers") from None
    # A URDF on a topic has not come yet. The gate then keeps the move inside the workspace.
    known = not any(arm.urdf and arm.urdf.topic for arm in profile.arms.values())
    kinematics = read_kinematics(profile, {}) if known else dict.fromkeys(profile.arms)
    for name, arm in profile.arms.items():
        if pose.shape != (len(arm.joints),) or not np.isfinite(pose).all():
            raise refusal(f"is not {len(arm.joints)} angles, as the {name} arm needs")
        limiter = Limiter(arm, kinematics[name])
        if beyond := limiter.beyond(pose, 0):
            raise refusal(f"has the {name} arm's {beyond}")
        if known and limiter.tool_outside_m(pose):
            raise refusal(f"puts the {name} arm's tool outside its workspace")
    return tuple(pose.tolist())
