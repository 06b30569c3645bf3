"""Fits a tool's place to what was sighted, choosing among many candidates from few successes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeInt, model_validator
from scipy.spatial.transform import Rotation

from kite_monitor.locating.paths import TURN_M
from kite_monitor.task.stored import Array
from roboretry_core.arrays import Floats, Ints
from roboretry_core.config import Section

_VOTERS, _PAIRED = 7, 80
"""How many candidates a fit keeps, and how many it tries in a pair with the very best."""
_AS_GOOD = 1.3
_FINE_M, _LOST_M = 0.004, 0.05
"""Errors under the first are all alike, and so are those over the second."""
_BEYOND = 0.5
"""How far a sighting may lie outside the successes', as a share of their range."""


class Sightings(NamedTuple):
    """What one source saw in one attempt. The target is a linear function of the features."""

    origins: Floats
    """[looks, 7]: the frame in which that holds, as `Pose.vector` in the base frame."""
    features: Floats
    """[looks, candidates, features]."""
    unlike: Floats
    """[looks, candidates]: how badly each matched."""

    @classmethod
    def at(cls, origin: Floats) -> Sightings:
        """Of a target that keeps its place in this frame."""
        return cls(origin[None], np.zeros((1, 1, 0)), np.zeros((1, 1)))


class Fit(Section):
    """Several voters, each a linear map from one or two candidates' features to an aim.

    An aim is six numbers: the tool's position, then its heading as a level vector `TURN_M` long.
    """

    voters: list[list[NonNegativeInt]]
    weights: Array
    """[voters, 1 + features, 6]."""
    bounds: Array
    """[2, voters, features + 1]: of the features, and last of how badly they may match."""

    @model_validator(mode="after")
    def _is_whole(self) -> Fit:
        shape = (len(self.voters), *self.weights.shape[1:2])
        if (self.weights.shape, self.bounds.shape) != ((*shape, 6), (2, *shape)):
            raise ValueError("its voters, weights and bounds do not belong together")
        return self

    def predict(self, seen: Sightings) -> Floats | None:
        """The aim in the base frame. None if most voters see nothing like a success."""
        features, unlike = _joined(seen, np.array(self.voters))
        checked = np.dstack([features, unlike])
        low, high = self.bounds[:, :, None]
        usual = ((checked >= low) & (checked <= high)).all(axis=2)
        if 2 * usual.any(axis=1).sum() < len(usual):
            return None
        aims = _to_base(seen.origins, _with_ones(features) @ self.weights)
        return np.asarray(np.median(aims[usual], axis=0))


def aim_of(position: Floats, heading: float) -> Floats:
    return np.append(position, TURN_M * np.array([np.cos(heading), np.sin(heading), 0]))


def fit(seen: Sequence[Sightings], aims: Floats, worth: Floats, paired: bool) -> Fit:
    """One `Sightings` and one aim for each success, and from 0 to 1 how much that aim counts.

    Two spots on a thing tell how it is turned, so with `paired` each voter reads two.
    """
    rows = Sightings(*map(np.concatenate, zip(*seen, strict=True)))
    each, worth = (np.repeat(it, [len(one.origins) for one in seen], 0) for it in (aims, worth))
    back = Rotation.from_quat(rows.origins[:, 3:]).inv()
    wanted = np.hstack([back.apply(each[:, :3] - rows.origins[:, :3]), back.apply(each[:, 3:])])
    voters = np.arange(rows.features.shape[1])[:, None]
    weights, bounds, errors = _solve(rows, voters, wanted, worth)
    if paired:
        ranked = errors.argsort(kind="stable")[:_PAIRED]
        voters = np.array(
            [(one, it) for at, one in enumerate(ranked[:3]) for it in ranked[at + 1 :]]
        )
        weights, bounds, errors = _solve(rows, voters, wanted, worth)
    best = errors.argsort(kind="stable")[:_VOTERS]
    best = best[errors[best] <= _AS_GOOD * errors.min() + 1e-9]
    return Fit(voters=voters[best].tolist(), weights=weights[best], bounds=bounds[:, best])


def _solve(
    rows: Sightings, voters: Ints, wanted: Floats, worth: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each voter's weights, bounds and error, by least squares that give up on bad matches."""
    features, unlike = _joined(rows, voters)
    middle = np.median(features, axis=1, keepdims=True)
    apart = np.abs(features - middle)
    usual = (apart <= 3 * np.quantile(apart, 0.75, axis=1, keepdims=True) + 1e-6).all(axis=2)
    usual &= unlike <= 2 * np.quantile(unlike, 0.75, axis=1, keepdims=True)
    inputs, trust = _with_ones(features), usual * worth + 1e-6
    ridge = 1e-5 * np.diag([0.0] + [1.0] * features.shape[2])
    for _ in range(3):
        weighted = (inputs * trust[..., None]).transpose(0, 2, 1)
        solver = np.linalg.solve(weighted @ inputs + ridge, weighted)
        weights = solver @ wanted
        leverage = np.einsum("vrf,vfr->vr", inputs, solver).clip(0, 0.9)
        errors = np.linalg.norm(inputs @ weights - wanted, axis=2) / (1 - leverage)
        scale = 3 * np.maximum(np.median(errors, axis=1, keepdims=True), _FINE_M)
        trust = usual * worth / (1 + (errors / scale) ** 2) + 1e-6
    values = np.dstack([features, unlike])
    counted = np.where(usual[..., None], values, np.median(values, axis=1, keepdims=True))
    low, high = counted.min(axis=1), counted.max(axis=1)
    room = _BEYOND * (high - low) + 0.05
    low[:, -1], room[:, -1] = 0, _BEYOND * high[:, -1] + 1
    squared = np.minimum(errors, _LOST_M) ** 2
    return (
        weights,
        np.array([low - room, high + room]),
        np.sqrt(np.average(squared, axis=1, weights=worth)),
    )


def _joined(seen: Sightings, voters: Ints) -> tuple[Floats, Floats]:
    """[voters, looks, features], and how badly the worse of each one's candidates matched."""
    features = seen.features[:, voters].transpose(1, 0, 2, 3)
    shape = len(voters), len(seen.origins), voters.shape[1] * features.shape[3]
    return features.reshape(shape), seen.unlike[:, voters].max(axis=2).T


def _with_ones(features: Floats) -> Floats:
    return np.dstack([np.ones(features.shape[:2]), features])


def _to_base(origins: Floats, aims: Floats) -> Floats:
    """`aims` are [voters, looks, 6], each in its look's origin."""
    matrices = Rotation.from_quat(origins[:, 3:]).as_matrix()
    position, heading = (np.einsum("lij,vlj->vli", matrices, it) for it in np.dsplit(aims, 2))
    return np.dstack([position + origins[:, :3], heading])
