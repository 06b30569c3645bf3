"""The simulator, and scripted stand-ins for a policy that make one known mistake."""

from dataclasses import replace
from functools import cache

import numpy as np

from roboretry.local import LocalCell
from roboretry_core.config import Settings
from roboretry_core.profile import load_profile
from sim_bridge.config import SimConfig
from sim_bridge.expert import chunk_to
from sim_bridge.mujoco_world import MujocoWorld

SEED = 1_000_000
PROFILE = load_profile()


@cache
def world(*assignments):
    return MujocoWorld(Settings.load(None, assignments).section("sim", SimConfig), PROFILE)


class Scripted:
    """The expert, shown a truth that `mislead` has altered."""

    def __init__(self, world, mislead):
        self.world, self.mislead = world, mislead

    def infer(self, observation, slots, noise):
        truth = self.world.history[-1]
        return chunk_to(self.world.task.expert(self.mislead(truth)), truth, PROFILE.horizon)


def shifted(name, offset_m):
    return lambda truth: replace(
        truth, tops={**truth.tops, name: truth.tops[name] - truth.moved[name] + np.array(offset_m)}
    )


def mistaken_for(name):
    return lambda truth: replace(truth, tops={**truth.tops, "target": truth.tops[name]})


def scripted_attempt(task, mislead=lambda truth: truth, seed=SEED, settings=()):
    """The cell after one attempt, and that attempt's outcome."""
    scene = world(*settings)
    cell = LocalCell(scene, Scripted(scene, mislead), PROFILE, task, seed)
    return cell, cell.attempt(0, ())
