"""Two arms that act in joint space and give their joints the same names, as ALOHA's do.

The left gripper is measured, in metres. The right one reports nothing, as RealMan's.
"""

import numpy as np

from roboretry_core import topics
from roboretry_core.profile import Profile
from support.recordings import NS, START, Sent, header, image, joint_state, make
from support.urdfs import JOINTS

STEPS, CLOSES_AT = 40, 15
PROFILE = Profile(
    name="twins",
    action_space="joint_position",
    arms={
        "left": {
            "joint_topic": "/left/joint_states",
            "joints": JOINTS,
            "gripper": {"joint": "finger", "closed": 0.02, "open": 0.06},
        },
        "right": {"joint_topic": "/right/joint_states", "joints": JOINTS, "home_opening": 0.9},
    },
    cameras={"top": {"topic": "/top/image_raw"}},
)


def angles(side, step):
    return {"left": 1, "right": -1}[side] * (0.1 * np.arange(1, 7) + 0.02 * step)


def action(step):
    opening = float(step < CLOSES_AT)
    return np.array([*angles("left", step + 1), opening, *angles("right", step + 1), opening])


def state(step):
    """The left gripper shuts on nothing, in the step after it is told to."""
    opening = float(step <= CLOSES_AT)
    return np.array(
        [*angles("left", step), opening, *angles("right", step), opening if step else 0.9]
    )


def at(step):
    return START + step * NS // 10


def messages():
    sent = []
    for step in range(STEPS + 1):
        ns, picture = at(step), np.zeros((48, 64, 3), np.uint8)
        picture[16:32, step : step + 16] = 200
        sent.append(Sent("/top/image_raw", image(picture, ns=ns, frame="top"), ns))
        for side in PROFILE.arms:
            positions = dict(zip(JOINTS, angles(side, step), strict=True))
            if side == "left":
                positions["finger"] = 0.02 + 0.04 * state(step)[6]
            sent.append(Sent(f"/{side}/joint_states", joint_state(positions, ns), ns))
        if step < STEPS:
            executed = make(
                "roboretry_msgs/ExecutedAction",
                header=header(ns),
                attempt_id="attempt",
                space="joint_position",
                arms=list(PROFILE.arms),
                action=action(step),
            )
            sent.append(Sent(topics.EXECUTED_ACTION, executed, ns))
    return sent
