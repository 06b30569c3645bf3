"""Attempts in others' simulators as episodes, rendered only where the monitor will look."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kite_monitor.tracking import LOOK_EVERY
from kite_monitor.tracking import RATE_HZ as MOMENTS_HZ
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.sensing import ArmTrack, Episode, Frame, HeldFootage, Series
from roboretry_lab.external.simulator import RATE_HZ, Observation

_EVERY = LOOK_EVERY * RATE_HZ // MOMENTS_HZ
_DOWN = (1.0, 0.0, 0.0, 0.0)
_MOST_SEEDS = 1000

Policy = Callable[[Observation], Floats]


class Env(Protocol):
    succeeded_at: int | None

    def reset(self, *, seed: int) -> tuple[Observation, dict[str, Any]]: ...

    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, dict[str, Any]]: ...


@dataclass(frozen=True, eq=False)
class Rollout:
    episode: Episode
    succeeded_s: float | None
    """The simulator's word. It is for scoring, and is no part of the episode."""


def rollouts(
    env: Env,
    new_policy: Callable[[], Policy],
    first_seed: int,
    successes: int,
    failures: int,
    cache: Path,
) -> Iterator[Rollout]:
    """The first so many of each kind, by seed. `cache` keeps them, so that a rerun resumes."""
    cache.mkdir(parents=True, exist_ok=True)
    wanted = {True: successes, False: failures}
    for seed in count(first_seed):
        if not any(wanted.values()) or seed - first_seed >= _MOST_SEEDS:
            break
        file = cache / f"{seed}.npz"
        if not file.exists():
            # Rendering costs more than physics, so it is spent only on attempts that are wanted.
            if not (all(wanted.values()) or wanted[_run(env, new_policy(), seed, False)["at"] > 0]):
                continue
            np.savez(partial := cache / "partial.npz", **_run(env, new_policy(), seed, True))
            partial.replace(file)
        rollout = _read(file)
        if wanted[rollout.succeeded_s is not None]:
            wanted[rollout.succeeded_s is not None] -= 1
            yield rollout
    if wanted[True]:
        raise RoboretryError(f"under {successes} of {_MOST_SEEDS} attempts succeeded")


def _run(env: Env, policy: Policy, seed: int, render: bool) -> dict[str, Any]:
    (now, _), ended = env.reset(seed=seed), False
    arms, pictures = [], []
    while True:
        arm = now.sensors.arms["arm"]
        arms.append([*np.asarray(arm.position), *_DOWN, arm.gripper])
        if render and now.step % _EVERY == 0:
            pictures.append([it.copy() for it in now.sensors.images.values()])
        if ended:
            break
        now, _, _, ended, _ = env.step(policy(now))
    cameras = list(now.sensors.images)
    return {"arm": arms, "pictures": pictures, "cameras": cameras, "at": env.succeeded_at or 0}


def _read(file: Path) -> Rollout:
    with np.load(file) as stored:
        arm, pictures, cameras, at = (stored[it] for it in ("arm", "pictures", "cameras", "at"))
    times = np.arange(len(arm)) / RATE_HZ
    footage = {
        str(name): HeldFootage([*map(Frame, times[::_EVERY].tolist(), pictures[:, number])])
        for number, name in enumerate(cameras)
    }
    track = ArmTrack(Series(times, arm[:, :7]), Series(times, arm[:, 7]))
    return Rollout(Episode("", float(times[-1]), footage, {"arm": track}), at / RATE_HZ or None)
