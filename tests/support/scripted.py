"""The simulator, and scripted stand-ins for a policy that make one known mistake."""

from dataclasses import replace
from functools import cache

import numpy as np

from roboretry.retry.local_cell import LocalCell
from roboretry_core.config import Settings
from roboretry_core.profile import load_profile
from sim_bridge.config import SimConfig
from sim_bridge.expert import chunk_to
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.tasks import TASKS

SEED = 1_000_000
PROFILE = load_profile()


@cache
def world(*assignments, robot=PROFILE.name):
    config = Settings.load(None, assignments).section("sim", SimConfig)
    return MujocoWorld(config, load_profile(robot))


class Scripted:
    """The expert, shown a truth that `mislead` has altered."""

    def __init__(self, world, mislead):
        self.world, self.mislead = world, mislead

    def infer(self, observation, slots, noise):
        truth = self.world.history[-1]
        return chunk_to(self.world.task.expert(self.mislead(truth)), truth, PROFILE.horizon)


def shifted(name, offset_m):
    return lambda truth: replace(
        truth,
        top_points={
            **truth.top_points,
            name: truth.top_points[name] - truth.moved[name] + np.array(offset_m),
        },
        moved={**truth.moved, name: np.zeros(3)},
    )


def turned(name, angle_rad):
    return lambda truth: replace(truth, headings={name: truth.headings[name] + angle_rad})


def mistaken_for(name):
    """The expert takes this prop for the target, and carries the task through with it."""
    swap = {name: "target", "target": name}

    def swapped(values):
        return {swap.get(key, key): value for key, value in values.items()}

    return lambda truth: replace(
        truth,
        hands={
            arm: replace(hand, held=swap.get(hand.held, hand.held))
            for arm, hand in truth.hands.items()
        },
        pressed=tuple(swap.get(key, key) for key in truth.pressed),
        **{
            key: swapped(getattr(truth, key))
            for key in ("top_points", "headings", "moved", "joints")
        },
    )


def scripted_attempt(task, mislead=lambda truth: truth, seed=SEED, settings=()):
    """The cell after one attempt, and that attempt's outcome."""
    scene = world(*settings, robot=TASKS[task].profile)
    cell = LocalCell(scene, Scripted(scene, mislead), scene.profile, task, seed)
    return cell, cell.attempt(0, ())
