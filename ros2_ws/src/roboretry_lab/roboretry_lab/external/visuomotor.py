"""A small policy that is cloned on frozen image features. It never sees the object's true place."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from kite_monitor.task.pictures import PLAIN, open_encoder
from roboretry_core.arrays import Floats
from roboretry_core.failure import FailureSlot
from roboretry_lab.external.rollouts import Env, Policy
from roboretry_lab.external.simulator import Noise, Observation, network, run_network

_LOOK_EVERY = 4
_SEEDS = range(2_000_000, 2_000_050)
_SHOVE, _SHOVED_STEPS = 0.3, 4
"""The demonstrator is pushed off its way, so that the policy sees how to come back."""
_MOST_STEPS, _STEPS_AFTER = 130, 5
_COMPONENTS, _WIDTHS, _EPOCHS = 96, (256, 256), 120


class Eyes:
    """The policy's input: both cameras at their last look, the hand then and now, and the goal."""

    def __init__(self) -> None:
        self._encode = open_encoder(PLAIN)
        self._looked: tuple[int, Floats] | None = None

    def __call__(self, now: Observation) -> Floats:
        arm = now.sensors.arms["arm"]
        hand = np.append(arm.position, arm.gripper)
        if self._looked is None or not 0 <= now.step - self._looked[0] < _LOOK_EVERY:
            features = [self._encode(it) for it in now.sensors.images.values()]
            self._looked = now.step, np.concatenate([*features, hand])
        *_, seen = self._looked
        return np.concatenate([seen[:-4], hand, hand - seen[-4:], now.truth[-3:] - hand[:3]])


class Visuomotor:
    def __init__(self, file: Path) -> None:
        self._layers, self._noise, self._eyes = network(file), Noise(), Eyes()

    def reset(self) -> None:
        self._eyes = Eyes()

    def __call__(self, observation: Observation, slots: Sequence[FailureSlot] = ()) -> Floats:
        return self._noise(observation, run_network(self._layers, self._eyes(observation)))


def train(env: Env, new_controller: Callable[[], Policy], file: Path) -> None:
    inputs, actions = _demonstrations(env, new_controller)
    own = 11
    pictures = PCA(_COMPONENTS, random_state=0).fit(inputs[::_LOOK_EVERY, :-own])
    basis = np.zeros((inputs.shape[1], _COMPONENTS + own))
    basis[:-own, :-own] = pictures.components_.T / pictures.explained_variance_[10] ** 0.5
    basis[-own:, -own:] = np.diag(1 / (inputs[:, -own:].std(0) + 1e-3))
    mean = inputs.mean(0)
    fitted = MLPRegressor(hidden_layer_sizes=_WIDTHS, max_iter=_EPOCHS, alpha=0.01, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted.fit(((inputs - mean) @ basis).astype("f4"), actions.astype("f4"))
    weights, biases = list(fitted.coefs_), list(fitted.intercepts_)
    weights[0] = basis @ weights[0]
    biases[0] = biases[0] - mean @ weights[0]
    layers = {f"w{at}": it for at, it in enumerate(weights)}
    np.savez(file, **layers, **{f"b{at}": it for at, it in enumerate(biases)})


def _demonstrations(env: Env, new_controller: Callable[[], Policy]) -> tuple[Floats, Floats]:
    inputs, actions = [], []
    for seed in _SEEDS:
        (now, _), controller, eyes = env.reset(seed=seed), new_controller(), Eyes()
        shoves = np.random.default_rng(seed).normal(0, _SHOVE, (_MOST_STEPS, 4)) * [1, 1, 1, 0]
        while now.step < min((env.succeeded_at or np.inf) + _STEPS_AFTER, _MOST_STEPS):
            inputs.append(eyes(now))
            actions.append(controller(now))
            now, *_ = env.step(actions[-1] + shoves[now.step // _SHOVED_STEPS])
    return np.array(inputs), np.array(actions)
