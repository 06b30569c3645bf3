"""A small policy that is cloned from a controller's demonstrations. Its failures are its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_lab.external.rollouts import Env, Policy
from roboretry_lab.external.simulator import Observation

_FEATURES, _WIDTH, _RIDGE = 400, 1.5, 1.0
_HAND, _OBJECT, _GOAL = slice(0, 3), slice(4, 7), slice(-3, None)


def clone(env: Env, new_controller: Callable[[], Policy], seeds: Iterable[int]) -> Policy:
    """Ridge regression on random features of the simulator's state."""
    states, actions = [], []
    for seed in seeds:
        (now, _), controller, ended = env.reset(seed=seed), new_controller(), False
        while not ended:
            states.append(_state(now))
            actions.append(controller(now))
            now, _, _, ended, _ = env.step(actions[-1])
    mean, spread = np.mean(states, 0), np.std(states, 0) + 0.01
    rng = np.random.default_rng(0)
    waves = rng.normal(0, 1 / _WIDTH, (len(mean), _FEATURES))
    phases = rng.uniform(0, 2 * np.pi, _FEATURES)

    def features(state: Floats) -> Floats:
        scaled = (state - mean) / spread
        return np.concatenate([np.cos(scaled @ waves + phases), scaled], axis=-1)

    known = features(np.array(states))
    gram = known.T @ known + _RIDGE * np.eye(known.shape[1])
    weights = np.linalg.solve(gram, known.T @ np.array(actions))
    return lambda now: np.asarray(features(_state(now)) @ weights)


def _state(now: Observation) -> Floats:
    truth = now.truth
    hand, thing = truth[_HAND], truth[_OBJECT]
    return np.concatenate([thing - hand, truth[_GOAL] - thing, truth[2:4]])
