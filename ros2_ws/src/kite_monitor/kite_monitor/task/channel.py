"""How one channel, the state or a camera, looks at each stage of a task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
from pydantic import model_validator

from kite_monitor.task.body import CLOSED, LEAST, LEAST_SHARE, Column
from kite_monitor.task.pictures import Encoder
from kite_monitor.task.stored import Array, RoughArray
from roboretry_core.arrays import Floats, Ints
from roboretry_core.config import Section

_TAILS = 6
"""Student's degrees of freedom. Heavy tails keep one odd reading from outvoting the rest."""
_COMPONENTS, _DIRECTIONS = 24, 6
"""A picture is cut to its principal components. Those, or the state, are cut to the directions
that tell stages apart, which leaves out the light, or where an idle arm was parked."""
_POOLED = 0.3
"""A stage has few examples, so this share of its spread is that of all stages."""
_STATE_NOISE, _PICTURE_NOISE, _RIDGE = 0.02, 0.05, 0.2
"""Variances that are added, so that nothing which happened not to vary counts without limit."""
_PICTURE_WEIGHT = 0.4
"""A picture stands for five moments, and counts as two."""
_KIN = 0.15
"""A column is never scaled up by more than this against the liveliest of its kind."""
_IGNORED, _MAX_ROWS = 1000.0, 2000


class Labelled(NamedTuple):
    """The rows of many successes, each with its stage."""

    vectors: Floats
    stages: Ints
    weights: Floats
    """Each success has the same weight in a stage, however long it stayed there."""

    @classmethod
    def of(cls, vectors: Sequence[Floats], stages: Sequence[Ints]) -> Labelled:
        weights = [1 / np.bincount(it)[it] for it in stages]
        return cls(np.vstack(vectors).astype(float), np.concatenate(stages), np.hstack(weights))

    def shares(self, count: int) -> Floats:
        """[stages, rows], each summing to 1. A stage with no rows borrows its neighbours'."""
        shares = 1e-4 ** np.abs(np.arange(count)[:, None] - self.stages) * self.weights + 1e-300
        return np.asarray(shares / shares.sum(1, keepdims=True))


class Channel(Section):
    name: str
    encoder: Encoder | None = None
    """None for the state."""
    units: Array
    """[width] of the state: how much each column varies. Empty for a camera."""
    basis: Array
    """[width, directions]."""
    centres: Array
    """[stages, directions]."""
    whiteners: Array
    """[stages, directions, directions], each triangular."""
    usual: RoughArray
    """[stages, width]: the mean of each value."""
    scatter: RoughArray
    """[stages, width]: its standard deviation."""

    @model_validator(mode="after")
    def _fits(self) -> Channel:
        (width, directions), count = self.basis.shape, len(self.centres)
        shapes = [it.shape for it in (self.centres, self.whiteners, self.usual, self.scatter)]
        if shapes != [(count, directions), (count, directions, directions), *[(count, width)] * 2]:
            raise ValueError("its arrays do not fit each other")
        if self.units.shape != (0 if self.encoder else width,) or (self.units <= 0).any():
            raise ValueError("needs a unit above zero for each column of the state")
        if (self.scatter <= 0).any() or (np.einsum("kii->ki", self.whiteners) <= 0).any():
            raise ValueError("a spread is not above zero")
        return self

    @classmethod
    def fit(
        cls,
        name: str,
        encoder: Encoder | None,
        rows: Labelled,
        count: int,
        columns: Sequence[Column],
    ) -> Channel:
        """`columns` are the state's."""
        shares = rows.shares(count)
        units = np.zeros(0) if encoder else state_scale(rows.vectors, columns)
        basis = principal_components(rows.vectors) if encoder else np.diag(1 / units)
        reduced = rows.vectors @ basis
        away = reduced - (shares @ reduced)[rows.stages]
        within = (away.T * shares.mean(0)) @ away
        noise = _PICTURE_NOISE * np.trace(within) / len(within) + 1e-9 if encoder else _STATE_NOISE
        between, within = np.cov((shares @ reduced).T), within + noise * np.eye(len(within))
        basis = basis @ scipy.linalg.eigh(between, within)[1][:, -_DIRECTIONS:]

        points = rows.vectors @ basis
        centres, usual = shares @ points, shares @ rows.vectors
        own = np.array(
            [((points - c).T * s) @ (points - c) for c, s in zip(centres, shares, strict=True)]
        )
        spreads = (1 - _POOLED) * own + _POOLED * own.mean(0) + _RIDGE * np.eye(basis.shape[1])
        variances = np.maximum(shares @ rows.vectors**2 - usual**2, 0)
        floor = 0.1 * variances.mean() + 1e-6 if encoder else _STATE_NOISE * units**2
        variances += _POOLED * variances.mean(0) + floor
        return cls(
            name=name,
            encoder=encoder,
            units=units,
            basis=basis,
            centres=centres,
            whiteners=np.linalg.cholesky(np.linalg.inv(spreads)),
            usual=usual,
            scatter=np.sqrt(variances),
        )

    def distances(self, vectors: Floats) -> Floats:
        """[rows, stages], squared and in units of each stage's spread."""
        away = (vectors @ self.basis)[None] - self.centres[:, None]
        return np.asarray(((away @ self.whiteners) ** 2).sum(2).T)

    def costs(self, vectors: Floats) -> Floats:
        """[rows, stages]: minus the log likelihood, weighted so that channels can be added."""
        directions = self.basis.shape[1]
        volume = np.log(np.einsum("kii->ki", self.whiteners)).sum(1)
        costs = (_TAILS + directions) / 2 * np.log1p(self.distances(vectors) / _TAILS) - volume
        return np.asarray(costs * (_PICTURE_WEIGHT if self.encoder else 1))

    def oddness(self, vector: Floats) -> Floats:
        """[stages], a logarithm. It weighs every value, and not only those that tell stages."""
        squares = ((vector - self.usual) / self.scatter) ** 2
        if self.encoder is None:
            return np.asarray(np.log(self.distances(vector[None])[0] + squares.max(1) + 1))
        return np.asarray(np.log(squares.mean(1) + 0.05))

    def spread_out(self, vectors: Floats) -> Floats:
        """Points whose distances mean something: the state in its units, a picture reduced."""
        return np.asarray(vectors @ self.basis if self.encoder else vectors / self.units)


def principal_components(vectors: Floats) -> Floats:
    """[width, components]."""
    some = vectors[:: len(vectors) // _MAX_ROWS + 1].astype(np.float32)
    some = some - some.mean(0)
    # Two rounds of subspace iteration cost a small part of a whole decomposition.
    found = np.random.default_rng(0).normal(size=(some.shape[1], 2 * _COMPONENTS))
    for _ in range(2):
        found = np.linalg.qr(some.T @ (some @ found))[0]
    return np.asarray(found @ np.linalg.svd(some @ found, full_matrices=False)[2][:_COMPONENTS].T)


def state_scale(states: Floats, columns: Sequence[Column]) -> Floats:
    """Each column's unit: its standard deviation, unless it hardly moves."""
    spread, kinds = states.astype(float).std(0), np.array([it.kind for it in columns])
    kin = np.array([_KIN * spread[kinds == it].max() for it in kinds])
    least = np.array([LEAST.get(it, LEAST_SHARE) for it in kinds])
    # A hand with fingers reads as closed and open by turns. Its opening tells the same, smoothly.
    return np.where(kinds == CLOSED, _IGNORED, np.maximum.reduce([spread, kin, least]))
