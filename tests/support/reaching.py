"""Made-up successes for any profile, as bags or as a dataset: the arms reach, grip and go on."""

import numpy as np

from roboretry_core.geometry import Pose
from roboretry_lab.external.small_dataset import Rollout, write_dataset
from support.recordings import NS, START, Sent, image, joint_state, tf, write_bag

STEPS, RATE_HZ = 30, 10


def _steps(profile, scene):
    """The joints by name, and the picture that every camera gives."""
    far = np.random.default_rng(scene).uniform(0.9, 1)
    for step in range(STEPS):
        part = far * np.interp(step, [0, 8, 14, 22], [0, 0.5, 0.5, 1])
        joints = {}
        for arm in profile.arms.values():
            joints |= {name: part / (1 + at) for at, name in enumerate(arm.joints)}
            gripped = (arm.gripper.open + arm.gripper.closed) / 2
            joints[arm.gripper.joint] = np.interp(step, [9, 12], [arm.gripper.open, gripped])
        picture = np.full((16, 32, 3), 60, np.uint8)
        picture[4:12, round(24 * part) :][:, :8] = 240, 200, 30
        yield joints, picture


def write_reaching_bags(folder, profile, scenes):
    folder.mkdir()
    frames = [(profile.base_frame, it.tool_frame) for it in profile.arms.values() if it.tool_frame]
    for scene in scenes:
        sent = []
        for step, (joints, picture) in enumerate(_steps(profile, scene)):
            ns = START + 60 * scene * NS + step * NS // RATE_HZ
            tool = Pose(np.array([0.3, 0.2 * next(iter(joints.values())), 0.1]), np.eye(4)[0])
            sent += [Sent(it.topic, image(picture, ns=ns), ns) for it in profile.cameras.values()]
            sent.append(Sent("/joint_states", joint_state(joints, ns), ns))
            sent += [Sent("/tf", tf({it: tool}, ns), ns) for it in frames]
        write_bag(folder / f"scene-{scene}", sent)


def write_reaching_dataset(folder, profile, scenes, instruction):
    rollouts = []
    for scene in scenes:
        joints, pictures = zip(*_steps(profile, scene), strict=True)
        states = [list(it.values()) for it in joints]
        rollouts.append(Rollout(states, states, dict.fromkeys(profile.cameras, pictures)))
    write_dataset(folder, rollouts, instruction, RATE_HZ, list(joints[0]), list(joints[0]))
