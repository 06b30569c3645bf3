"""Profiles and rigs for the drivers' tests."""

import sim_bridge  # noqa: F401  It chooses how MuJoCo renders, so it comes first.

# isort: split
import mujoco
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from roboretry_core.config import Settings
from roboretry_core.profile import Profile, load_profile
from sim_bridge.config import SimConfig
from sim_bridge.rehearsal.casting import cast
from sim_bridge.rehearsal.rig import Rig

SIM = Settings.load().section("sim", SimConfig)
SEED = 1_000_002
"""A handover in which the left arm begins."""


def edited(name, change, **keys):
    """A shipped profile, after `change` has edited each arm's keys."""
    tree = load_profile(name).model_dump() | keys
    for arm in tree["arms"].values():
        change(arm)
    return Profile.model_validate(tree)


def without_joint(index):
    def change(arm):
        arm["joints"] = arm["joints"][:-1]
        for keys, key in [(arm, "home_rad")] + [(arm["limits"], it) for it in arm["limits"]]:
            if isinstance(keys[key], tuple):
                keys[key] = keys[key][:index] + keys[key][index + 1 :]

    return change


def _forward_and_older_gripper(arm):
    arm["driver"]["kind"] = "forward_position"
    arm["driver"]["gripper"]["action"] = "GripperCommand"


PROFILES = {name: load_profile(name) for name in ("aloha2", "realman", "ros2_control")} | {
    "rm65": edited("realman", without_joint(2)),
    "forward_position": edited("ros2_control", _forward_and_older_gripper),
}


def rig_for(profile, task=""):
    return Rig(cast(PROFILES[profile] if isinstance(profile, str) else profile, task), SEED, SIM)


def run(rig, ticks, each=lambda: None):
    for _ in range(ticks):
        each()
        rig.step()


def baton(rig):
    """The middle of the grip of the baton that is asked for, and its heading."""
    site = rig.data.site("target")
    half = rig.scene.layout.props[0].height_m / 2
    return site.xpos - [0, 0, half], np.arctan2(site.xmat[3], site.xmat[0])


def joints_for(rig, position, heading):
    """The left arm's, with its tool there and pointing down."""
    model, parts, data = rig.scene.model, rig.scene.arms["left"], mujoco.MjData(rig.scene.model)
    wanted, start = Rotation.from_euler("xz", [np.pi, heading]), rig.servos["left"].positions

    def error(joints):
        data.qpos[parts.positions][:-2] = joints
        mujoco.mj_kinematics(model, data)
        turn = Rotation.from_matrix(data.site_xmat[parts.tool].reshape(3, 3)) * wanted.inv()
        return [
            *(data.site_xpos[parts.tool] - position),
            *turn.as_rotvec(),
            *(joints - start) / 1e3,
        ]

    solved = least_squares(error, start)
    assert np.abs(solved.fun[:6]).max() < 1e-3
    return solved.x
