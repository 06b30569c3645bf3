"""The paper's behavioural t-SNE: each failure's H x (8 + 7) values per arm, projected by task.

A robot that acts in joint space has its joints and their targets in their place.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roboretry.bank.records import Description, Keyframe
from roboretry_core.arrays import Floats
from roboretry_core.errors import needs_extra
from roboretry_core.sensing import ACTION_WIDTH, STATE_WIDTH

MIN_POINTS = 5
MAX_POINTS = 1000
"""Of one task in one bank. More are sampled."""

_ANGLES = slice(3, 6)
_MOTION = slice(STATE_WIDTH, STATE_WIDTH + 6)
_LEAST_SPREAD = np.array([0.01] * 3 + [0.1] * 5 + [0.001] * 3 + [0.01] * 3 + [0.1])
"""For each value of a step, in its own unit, so that scaling never magnifies mere noise."""
_LEAST_JOINT_SPREAD = 0.02


class Sample(NamedTuple):
    """One record, by the description that stands for it."""

    side: int
    """Which of the banks."""
    record: str
    task: str
    description: Description


@dataclass(frozen=True)
class Group:
    """Samples that can share a map: one task, one kind of robot, one horizon."""

    title: str
    samples: list[Sample]
    features: Floats
    """[samples, horizon x the values of a step]."""

    @property
    def distinct(self) -> int:
        return len(np.unique(self.features, axis=0))


def groups(samples: Sequence[Sample], seed: int) -> list[Group]:
    """Those without a slot are left out."""
    found: dict[tuple[str, int, bool, int], list[tuple[Sample, Floats]]] = defaultdict(list)
    for sample in samples:
        if (keyframe := sample.description.keyframe) and (steps := _steps(keyframe)) is not None:
            kind = keyframe.in_joint_space, steps.shape[1]
            found[(sample.task, len(steps), *kind)].append((sample, steps))
    made = []
    for (task, horizon, by_joint, parts), members in sorted(found.items()):
        sides = np.array([sample.side for sample, _ in members])
        rng = np.random.default_rng(seed)
        drawn = (rng.permutation(np.flatnonzero(sides == it))[:MAX_POINTS] for it in set(sides))
        kept = [members[at] for at in np.sort(np.concatenate(list(drawn)))]
        mixed = sum(key[0] == task for key in found) > 1
        robot = f"{'joints' if by_joint else 'arms'}: {parts}"
        title = f"{task} (H = {horizon}, {robot})" if mixed else task
        features = _scaled(np.array([steps for _, steps in kept]), by_joint)
        made.append(Group(title, [sample for sample, _ in kept], features))
    return made


def embed(group: Group, seed: int) -> Floats:
    """[samples, 2]. The banks are projected together, so their places can be compared."""
    with needs_extra("plots"):
        from sklearn.manifold import TSNE

    perplexity = min(30, (len(group.samples) - 1) / 3)
    return np.asarray(TSNE(perplexity=perplexity, random_state=seed).fit_transform(group.features))


def _steps(keyframe: Keyframe) -> Floats | None:
    """[horizon, arms, 15], or [horizon, joints, 2].

    Past the last valid step the arm holds still, where a slot has zeros.
    """
    if keyframe.states is None or keyframe.actions is None:
        return None
    horizon, valid = len(keyframe.states), keyframe.valid_steps
    if keyframe.in_joint_space:
        held = np.minimum(np.arange(horizon), valid - 1)
        return np.stack([keyframe.states, keyframe.actions], axis=2)[held]
    states = keyframe.states.reshape(horizon, -1, STATE_WIDTH)
    steps = np.concatenate([states, keyframe.actions.reshape(horizon, -1, ACTION_WIDTH)], axis=2)
    steps[valid:] = steps[valid - 1]
    steps[valid:, :, _MOTION] = 0
    return steps


def _scaled(steps: Floats, by_joint: bool) -> Floats:
    """Metres, radians and openings on one scale. A tool that points down rolls about +-pi."""
    if not by_joint:
        turns = np.exp(1j * steps[..., _ANGLES])
        steps[..., _ANGLES] = np.angle(turns * turns.mean(axis=(0, 1)).conj())
    spread = np.maximum(steps.std(axis=(0, 1)), _LEAST_JOINT_SPREAD if by_joint else _LEAST_SPREAD)
    return np.asarray((steps - steps.mean(axis=(0, 1))) / spread).reshape(len(steps), -1)
