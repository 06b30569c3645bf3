"""A task that only the slot can solve.

Every scene looks and reads the same. In half of them the expert goes left, and in the others right.
Only the advice of a failure in that scene says which.
"""

import numpy as np

from roboretry.bank import Bank, Source
from roboretry_core.demonstration import Demonstration
from roboretry_core.failure import Category, Failure, make_slot
from roboretry_core.interfaces import Observation
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series
from roboretry_lab.training import demonstrations

TASK, ROBOT, FIRST_SEED, SCENES, STEPS = "reach", "sim_arm", 1_000_000, 8, 12
STEP_M = {"left": 0.01, "right": -0.01}
DESCRIPTIONS = ("It missed", "It went past the mark", "It stopped short", "It missed the mark")
# Of four lengths, or a tiny model finds the word by its distance, and then misses it when served:
# openpi's decoder skips one position after the prompt.
ADVICE = ("Go {}", "Go {}.", "Go {} past it", "Go {} past the mark")
IMAGES = {
    "front": np.full((12, 16, 3), (200, 40, 10), np.uint8),
    "wrist": np.full((12, 16, 3), (10, 90, 250), np.uint8),
}
SEEN = Observation(IMAGES, np.array([0.4, 0, 0.3, 0, 0, 0, 1, 0]), "reach the mark")


def chunk(side, steps=10):
    return np.tile([0, STEP_M[side], 0, 0, 0, 0, 1], (steps, 1))


def demonstration(side, seed, task=TASK):
    images = {camera: np.array([image] * STEPS) for camera, image in IMAGES.items()}
    states, actions = np.tile(SEEN.state, (STEPS, 1)), chunk(side, STEPS)
    return Demonstration(task, "", seed, SEEN.instruction, ROBOT, 10.0, images, states, actions)


def attempt():
    """The arm stood still."""
    times = np.arange(STEPS) / 10
    pose, still = [0.4, 0, 0.3, 0, 0, 0, 1.0], [0, 0, 0, 0, 0, 0, 1.0]
    arm = ArmTrack(
        tool=Series(times, np.array([pose] * STEPS)),
        gripper=Series(times, np.ones(STEPS)),
        actions=Series(times, np.array([still] * STEPS)),
    )
    cameras = {name: HeldFootage([Frame(0.0, image)]) for name, image in IMAGES.items()}
    return Episode(SEEN.instruction, STEPS / 10, cameras, {"arm": arm})


def failure(side, description=DESCRIPTIONS[0], advice=ADVICE[0]):
    return Failure(0.0, Category.NO_ACTION, description, advice.format(side))


def slot(side, description=DESCRIPTIONS[0]):
    return make_slot(attempt(), failure(side, description), 10)


def collect(folder):
    """A training folder, as `roboretry collect` leaves one."""
    with Bank(folder / "bank.sqlite") as bank:
        for scene in range(SCENES):
            side, seed = list(STEP_M)[scene % 2], FIRST_SEED + scene
            demonstrations.save(folder, demonstration(side, seed))
            for index in range(2):
                words = DESCRIPTIONS[(scene // 2 + index) % 4], ADVICE[(scene // 2 - index) % 4]
                said = {Source.MONITOR: failure(side, *words)}
                bank.add(attempt(), said, task=TASK, seed=seed, attempt=index, robot=ROBOT)
