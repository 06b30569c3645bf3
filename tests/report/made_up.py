"""A small task with failures of known kinds: reach, close on an object, and carry it."""

import cv2
import numpy as np

from roboretry_lab.external.small_dataset import Rollout, write_dataset

NAMES = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"]
STEPS = 40
KINDS = {"old": ["empty", "opens", "stops", "astray"] * 3 + [None], "new": ["empty"] + [None] * 12}


def rollout(scene, kind=None, recorded=True):
    """`kind` is None, empty, opens, stops or astray; or black or frozen, of its camera."""
    rng = np.random.default_rng(scene)
    thing, goal = rng.uniform(-0.04, 0.04, (2, 3)) * [1, 1, 0] + [[0.3, 0, 0], [0.3, 0.3, 0.1]]
    goal = np.add(goal, [0.2 * (kind == "astray"), 0, 0])
    times = np.minimum(np.arange(STEPS), 20 if kind == "stops" else STEPS)
    knots = np.array([[0.1, 0, 0.2], thing, thing, goal])
    tool = np.column_stack([np.interp(times, [0, 10, 16, 30], it) for it in knots.T])
    tool += rng.normal(0, 0.0005, tool.shape)
    grip = np.interp(times, [11, 14], [1, 0 if kind == "empty" else 0.4])
    grip[21:] = 1 if kind == "opens" else grip[21:]
    pictures = []
    for step in range(0, STEPS, 4):
        at = 0 if kind == "frozen" else step
        carried = (
            tool[min(at, 20) if kind == "opens" else at] if at > 15 and kind != "empty" else thing
        )
        picture = np.full((48, 64, 3), 120, np.uint8)
        for place, colour in (
            (tool[at], (30, 30, 30)),
            (carried, (240, 40, 40)),
            (goal, (0, 200, 0)),
        ):
            cv2.circle(
                picture,
                np.int32(16 * (100 * place[:2] + 6)).tolist(),
                64,
                colour,
                -1,
                cv2.LINE_AA,
                4,
            )
        pictures.append(picture * (kind != "black"))
    states = [[*at, np.pi, 0, 0, opening] for at, opening in zip(tool, grip, strict=True)]
    success = kind in (None, "black", "frozen") if recorded else None
    return Rollout(states, states, {"top": pictures}, success)


def write(folder, kinds, first_scene=0, recorded=True):
    rollouts = (rollout(scene, kind, recorded) for scene, kind in enumerate(kinds, first_scene))
    return write_dataset(folder, rollouts, "carry the ball", 10, NAMES, NAMES)
