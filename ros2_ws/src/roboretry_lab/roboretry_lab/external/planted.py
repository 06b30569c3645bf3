"""Meta-World rollouts of two controllers with planted faults, as datasets that hold no outcome.

python -m roboretry_lab.external.planted TASK FIRST_SEED COUNT FOLDER
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from itertools import count, islice
from pathlib import Path

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_lab.external.metaworld import Controller, MetaWorld
from roboretry_lab.external.simulator import RATE_HZ, Observation
from roboretry_lab.external.small_dataset import Rollout, write_dataset

POLICIES: Mapping[str, Mapping[str, float]] = {
    "ckpt-a": {"misses": 0.2, "lets_go": 0.1, "wrong_place": 0.1, "stalls": 0.1},
    "ckpt-b": {"misses": 0.04, "lets_go": 0.08, "wrong_place": 0.04, "stalls": 0.04},
}
"""The chance of each fault in an attempt."""
SUCCESSES, _LEARNING_SEED = 25, 2_000_000
_STEPS, _EVERY, _PICTURE_EVERY = 160, 2, 8
_NOISE = 0.1
"""On every action of every attempt, so that no two successes run alike."""
_OBJECT, _GOAL = slice(4, 7), slice(-3, None)


class Faulty:
    """The task's controller for one attempt, with at most one fault."""

    def __init__(self, task: str, fault: str | None, rng: np.random.Generator) -> None:
        self._controller, self._fault, self._rng = Controller(task, error=0), fault, rng
        self._miss = np.array([*rng.normal([0.05, 0], 0.007), 0])
        self._astray = np.array([*rng.normal([0.2, 0], 0.02), 0])
        self._after_m = rng.uniform(0.03, 0.08)
        self._start: Floats = np.zeros(3)
        self._struck = False
        self._last_grip = 0.0

    def __call__(self, observation: Observation) -> Floats:
        seen = observation.truth.copy()
        if observation.step == 0:
            self._start = seen[_OBJECT].copy()
        self._struck |= bool(np.linalg.norm(seen[_OBJECT] - self._start) > self._after_m)
        if self._fault == "misses":
            seen[_OBJECT] += self._miss
        elif self._fault == "wrong_place":
            seen[_GOAL] += self._astray
        action = self._controller(Observation(seen, observation.sensors, observation.step))
        if self._struck and self._fault == "lets_go":
            action[3] = -1
        elif self._struck and self._fault == "stalls":
            action = np.array([0, 0, 0, self._last_grip])
        self._last_grip = action[3]
        action[:3] += self._rng.normal(0, _NOISE, 3)
        return action


def roll_out(world: MetaWorld, policy: Faulty, seed: int) -> tuple[Rollout, bool]:
    observation, _ = world.reset(seed=seed)
    rollout = Rollout([], [], {name: [] for name in observation.sensors.images})
    for step in range(_STEPS):
        action = policy(observation)
        if step % _EVERY == 0:
            (arm,) = observation.sensors.arms.values()
            rollout.states.append([*np.asarray(arm.position), np.pi, 0, 0, arm.gripper])
            rollout.actions.append([*action[:3], float(action[3] <= 0)])
        if step % _PICTURE_EVERY == 0:
            for name, picture in observation.sensors.images.items():
                rollout.pictures[name].append(picture)
        observation, *_ = world.step(action)
    return rollout, world.succeeded_at is not None


def write(task: str, seeds: range, folder: Path) -> None:
    """`successes` to learn from, a dataset for each policy on the same scenes, and `truth.json`."""
    world = MetaWorld(task)
    truth: dict[str, list[dict[str, object]]] = {name: [] for name in POLICIES}

    def successes() -> Iterator[Rollout]:
        for seed in count(_LEARNING_SEED):
            rollout, done = roll_out(world, Faulty(task, None, np.random.default_rng(seed)), seed)
            if done:
                yield rollout

    def rollouts(place: int, name: str) -> Iterator[Rollout]:
        faults, chances = [*POLICIES[name], None], list(POLICIES[name].values())
        for seed in seeds:
            rng = np.random.default_rng([seed, place])
            fault = faults[rng.choice(len(faults), p=[*chances, 1 - sum(chances)])]
            rollout, done = roll_out(world, Faulty(task, fault, rng), seed)
            truth[name].append({"seed": seed, "fault": fault, "success": done})
            yield rollout

    names = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"], ["dx", "dy", "dz", "gripper"]
    rate_hz = RATE_HZ / _EVERY
    write_dataset(folder / "successes", islice(successes(), SUCCESSES), task, rate_hz, *names)
    for place, name in enumerate(POLICIES):
        write_dataset(folder / name, rollouts(place, name), task, rate_hz, *names)
    (folder / "truth.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    first, number = map(int, sys.argv[2:4])
    write(sys.argv[1], range(first, first + number), Path(sys.argv[4]))
