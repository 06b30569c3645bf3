"""Meta-World's tasks as seeded scenes of one length, and its controllers with an injected error."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

from roboretry_core.arrays import Floats
from roboretry_core.failure import FailureSlot
from roboretry_lab.external.simulator import Cameras, Observation, observe

STEPS = 240
_SHUT = 0.27
"""What the gripper reads when it has closed on nothing."""
_OBJECT, _OBJECT_LEVEL = slice(4, 7), slice(4, 6)
_SCENE_ERROR_M, _ATTEMPT_ERROR_M, _SEEN_TRULY_M = 0.018, 0.005, 0.04


class MetaWorld:
    """An attempt succeeds if the task's own check passes at any step. It is told at the last."""

    def __init__(self, task: str) -> None:
        env = self._env = ALL_V3_ENVIRONMENTS[f"{task}-v3"]()
        # Meta-World has no public way to draw a scene from a seed with the goal in view.
        env._partially_observable = env._freeze_rand_vec = False
        env._set_task_called = env.seeded_rand_vec = True
        vars(env).pop("sawyer_observation_space", None)
        self._cameras = Cameras(env.model, env.data, {"fixed": "corner3", "wrist": "gripperPOV"})
        self._step = 0
        self.succeeded_at: int | None = None
        """The step at which the check first passed."""

    def reset(self, *, seed: int) -> tuple[Observation, dict[str, Any]]:
        self._env.seed(seed)
        self._env.reset()
        self._step, self.succeeded_at = 0, None
        truth, *_ = self._env.step(np.zeros(4))  # The goal's marker is stale until a step.
        return self._observe(truth), {}

    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        truth, _, _, _, info = self._env.step(np.clip(action, -1, 1))
        self._step += 1
        if info["success"] and self.succeeded_at is None:
            self.succeeded_at = self._step
        ended = self._step >= STEPS
        verdict = {"success": self.succeeded_at is not None} if ended else {}
        return self._observe(truth), 0.0, False, ended, verdict

    def _observe(self, truth: Floats) -> Observation:
        return observe(truth, self._cameras, (truth[3] - _SHUT) / (1 - _SHUT), self._step)


class Controller:
    """The task's scripted controller, which misjudges the object's place until that has moved.

    The error is level. Most of it belongs to the scene, and a little is new in each attempt.
    """

    def __init__(self, task: str, error: float = 1.0) -> None:
        self._script, self._error = ENV_POLICY_MAP[f"{task}-v3"](), error
        self._attempts: dict[int, int] = {}
        self._start: Floats = np.zeros(3)
        self._offset: Floats = np.zeros(2)

    def __call__(self, observation: Observation, slots: Sequence[FailureSlot] = ()) -> Floats:
        seen = observation.truth.copy()
        if observation.step == 0:
            self._begin(seen)
        if np.linalg.norm(seen[_OBJECT] - self._start) > _SEEN_TRULY_M:
            self._offset = np.zeros(2)
        seen[_OBJECT_LEVEL] += self._offset
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns of actions that the environment clips.
            return np.asarray(np.clip(self._script.get_action(seen), -1, 1), float)

    def _begin(self, truth: Floats) -> None:
        self._start = truth[_OBJECT].copy()
        scene = int(np.abs(np.append(self._start, truth[-3:])).sum() * 1e9)
        attempt = self._attempts[scene] = self._attempts.get(scene, 0) + 1
        lasting = np.random.default_rng(scene).normal(0, _SCENE_ERROR_M, 2)
        fresh = np.random.default_rng([scene, attempt]).normal(0, _ATTEMPT_ERROR_M, 2)
        self._offset = self._error * (lasting + fresh)
