"""The retry loop's cell around a user's environment and policy. Their actions stay their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from kite_monitor.alarms import Alarm, AlarmsConfig, Watcher
from kite_monitor.diagnosis import measure
from kite_monitor.monitor import Monitor
from kite_monitor.vlm import VlmConfig
from roboretry.gym.sensors import Sensors, profile_of, snapshot_of
from roboretry.retry.local_cell import episode_of, show
from roboretry.retry.loop import RetryConfig, retry
from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot
from roboretry_core.sensing import HeldFootage, Series, Snapshot

MAX_STEPS = 100_000
MAX_FOOTAGE_BYTES = 8 * 2**30
_SUCCESS_KEYS = ("is_success", "success")


class Env(Protocol):
    def reset(self, *, seed: int) -> tuple[Any, Mapping[str, Any]]: ...

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, Mapping[str, Any]]: ...


@dataclass(frozen=True)
class Result:
    """One attempt."""

    outcome: Outcome
    slots: tuple[FailureSlot, ...]
    """What the policy was given."""
    failure: Failure | None
    """None after a success, and if nothing explains the failure; the retry then gets no slot."""
    alarm: Alarm | None
    error: str | None


def attempts(
    env: Env,
    policy: Callable[[Any, Sequence[FailureSlot]], ArrayLike],
    sense: Callable[[Any], Sensors],
    instruction: str,
    *,
    rate_hz: float,
    seed: int = 0,
    settings: Settings | None = None,
) -> Iterator[Result]:
    """Attempt the scene of this seed until it succeeds, or `retry.budget` is spent.

    `policy` takes the environment's observation and the slots, oldest first, and gives the next
    action. `sense` picks from an observation what the monitor may see. `rate_hz` is steps per
    second of the environment's time.
    """
    if not 5 <= rate_hz <= 10_000:
        raise InputError(f"rate_hz must be from 5 to 10000, not {rate_hz}")
    settings = settings or Settings.load()
    config = settings.section("retry", RetryConfig)
    cell = _Cell(env, policy, sense, instruction, rate_hz, seed, settings, config)
    return (
        Result(it.outcome, it.slots, it.failure, cell.watcher.alarm, it.error)
        for it in retry(cell, config.budget)
    )


@dataclass
class _Cell:
    """It holds the last attempt's frames in memory."""

    env: Env
    policy: Callable[[Any, Sequence[FailureSlot]], ArrayLike]
    sense: Callable[[Any], Sensors]
    instruction: str
    rate_hz: float
    seed: int
    settings: Settings
    config: RetryConfig

    def __post_init__(self) -> None:
        self._profile = profile_of(self.sense(self.env.reset(seed=self.seed)[0]))
        self.watcher = Watcher(self.settings.section("alarms", AlarmsConfig), self._profile)
        asks = self.settings.section("vlm", VlmConfig).source
        self._monitor = Monitor(self.settings, self._profile) if asks else None
        self._snapshots: list[Snapshot] = []
        self._actions: list[Floats] = []

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        self._snapshots, self._actions = [], []
        self.watcher.start(self.instruction)
        observation, _ = self.env.reset(seed=self.seed)
        self._watch(observation)
        while True:
            action = self.policy(observation, slots)
            self._actions.append(self._checked(action))
            observation, _, terminated, truncated, info = self.env.step(action)
            alarm = self._watch(observation)
            said = [bool(info[key]) for key in _SUCCESS_KEYS if key in info]
            if any(said):
                return Outcome.SUCCESS
            if alarm and self.config.stops_for(alarm.calibrated):
                return Outcome.FAILURE
            if terminated or truncated:
                if not said:
                    raise InputError(f"the last step's info needs {' or '.join(_SUCCESS_KEYS)}")
                return Outcome.FAILURE

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        cameras = {
            name: HeldFootage([it.frames[name] for it in self._snapshots])
            for name in self._profile.cameras
        }
        episode = episode_of(self.instruction, self._snapshots, cameras)
        if self._monitor:
            failure = self._monitor.analyze(episode, Outcome.FAILURE).failure
        else:
            failure = measure(episode, Outcome.FAILURE, self._profile).failure
        if failure is None:
            return None, None
        # A slot joins its arms' actions, so however they are shared out, it gets them whole.
        times = np.array([it.time_s for it in self._snapshots[:-1]])
        shares = np.array_split(np.array(self._actions), len(episode.arms), axis=1)
        arms = {
            name: replace(arm, actions=Series(times, share))
            for (name, arm), share in zip(episode.arms.items(), shares, strict=True)
        }
        return failure, make_slot(replace(episode, arms=arms), failure, self._profile.horizon)

    def _watch(self, observation: object) -> Alarm | None:
        steps = len(self._snapshots)
        snapshot = snapshot_of(self.sense(observation), self._profile, steps / self.rate_hz)
        size = steps * sum(frame.rgb.nbytes for frame in snapshot.frames.values())
        if steps > MAX_STEPS or size > MAX_FOOTAGE_BYTES:
            raise InputError(
                f"an attempt may have {MAX_STEPS} steps and {MAX_FOOTAGE_BYTES >> 30} GiB of "
                "images; give the environment a time limit, or sense smaller images"
            )
        self._snapshots.append(snapshot)
        show(self.watcher, snapshot, snapshot.frames.__getitem__)
        return self.watcher.alarm

    def _checked(self, action: ArrayLike) -> Floats:
        try:
            values = np.array(action, float).ravel()
        except (TypeError, ValueError) as error:
            raise RoboretryError(f"the policy's action is not an array: {error}") from error
        if not np.isfinite(values).all():
            raise RoboretryError("the policy's action holds NaN or infinity")
        if self._actions and values.shape != self._actions[0].shape:
            raise RoboretryError("the policy's actions differ in length")
        return values
