"""A user's environment as a `World`, and their policy as a `Policy`. Actions stay their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from kite_monitor.tracking import LOOK_EVERY, RATE_HZ
from roboretry.gym.sensors import Arm, Sensors, frames_of, profile_of, snapshot_of
from roboretry.retry.local_cell import LocalCell
from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.failure import FailureSlot
from roboretry_core.interfaces import ActionFailedError, Briefing, NoiseKey, Observation
from roboretry_core.sensing import ArmState, Footage, Frame, HeldFootage, Snapshot

MAX_STEPS = 100_000
MAX_FOOTAGE_BYTES = 8 * 2**30
_SUCCESS_KEYS = ("is_success", "success")

UserPolicy = Callable[[Any, Sequence[FailureSlot]], ArrayLike]
Act = Callable[[Mapping[str, Arm], Any], ArrayLike]


class Env(Protocol):
    def reset(self, *, seed: int) -> tuple[Any, Mapping[str, Any]]: ...

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, Mapping[str, Any]]: ...


@dataclass(frozen=True, eq=False)
class Setup:
    """An environment, a policy, and what joins them to roboretry. See docs/python.md."""

    env: Env
    policy: UserPolicy
    sense: Callable[[Any], Sensors]
    instruction: str
    rate_hz: float
    act: Act | None = None

    def __post_init__(self) -> None:
        if not 5 <= self.rate_hz <= 10_000:
            raise InputError(f"rate_hz must be from 5 to 10000, not {self.rate_hz}")


class GymWorld:
    """A `Simulator`, and also the `Policy` in it, which reads the environment's observation."""

    variation = ""
    films = True
    """If not, only an attempt's first pictures are asked for."""

    def __init__(self, setup: Setup, seed: int = 0) -> None:
        self.setup = setup
        self.profile = profile_of(setup.sense(setup.env.reset(seed=seed)[0]), setup.rate_hz)

    def cell(self, seed: int, kind: type[LocalCell] = LocalCell) -> LocalCell:
        cell = kind(self, self, self.profile, "", seed)
        cell.reads_actions, cell.steer = False, self._steer
        return cell

    def reset(self, task: str, seed: int) -> Briefing:
        self._steps = self._looks = self._bytes = 0
        self._frames: dict[str, list[Frame]] = {name: [] for name in self.profile.cameras}
        self._succeeded = self._policy_acted = False
        self._width: int | None = None
        self._see(self.setup.env.reset(seed=seed)[0], ended=False)
        return Briefing(self.setup.instruction, MAX_STEPS + 1)

    def sense(self, *, cameras: bool = True) -> Snapshot:
        """Never with frames. Those that were taken are in `footage`."""
        return self._snapshot

    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        """One action. A policy with a `reset` method drops its queue at each new start."""
        policy = self.setup.policy
        if not self._policy_acted and callable(reset := getattr(policy, "reset", None)):
            reset()
        self._policy_acted = True
        return self._take(policy(self._observation, slots), "the policy's action")[None]

    def step(self, action: Floats) -> Floats:
        """The environment gets the action as the user gave it, whatever its type."""
        observation, _, terminated, truncated, info = self.setup.env.step(self._action)
        self._steps += 1
        said = [bool(info[key]) for key in _SUCCESS_KEYS if key in info]
        self._succeeded = any(said)
        self._see(observation, ended=bool(terminated or truncated or self._succeeded))
        if terminated or truncated:
            if not said:
                raise InputError(f"the last step's info needs {' or '.join(_SUCCESS_KEYS)}")
            raise ActionFailedError("", action)
        return action

    def succeeded(self) -> bool:
        return self._succeeded

    def footage(self, camera: str) -> Footage:
        return HeldFootage(self._frames[camera])

    def oracle(self) -> None:
        return None

    def _steer(self, wanted: Mapping[str, ArmState], now: Snapshot) -> Floats:
        assert self.setup.act is not None
        self._policy_acted = False
        targets = {
            name: Arm(it.tool.position, it.gripper, it.tool.quaternion)
            for name, it in wanted.items()
        }
        return self._take(self.setup.act(targets, self._observation), "the action from assist")

    def _take(self, action: ArrayLike, whose: str) -> Floats:
        try:
            values = np.array(action, float).ravel()
        except (TypeError, ValueError) as error:
            raise RoboretryError(f"{whose} is not an array: {error}") from error
        if not np.isfinite(values).all():
            raise RoboretryError(f"{whose} holds NaN or infinity")
        if self._width not in (None, len(values)):
            raise RoboretryError(f"{whose} differs in length from those before it")
        self._action, self._width = action, len(values)
        return values

    def _see(self, observation: object, ended: bool) -> None:
        """A dict's pictures are all kept. Any other mapping may render, so it is asked at looks."""
        time_s, sensors = self._steps / self.setup.rate_hz, self.setup.sense(observation)
        self._observation, self._snapshot = observation, snapshot_of(sensors, self.profile, time_s)
        due = time_s >= self._looks * LOOK_EVERY / RATE_HZ - 1e-9
        self._looks += due
        wanted = due or ended or isinstance(sensors.images, dict)
        if not self._steps or (wanted and self.films):
            for name, frame in frames_of(sensors, self.profile, time_s).items():
                self._frames[name].append(frame)
                self._bytes += frame.rgb.nbytes
        if self._steps > MAX_STEPS or self._bytes > MAX_FOOTAGE_BYTES:
            raise InputError(
                f"an attempt may have {MAX_STEPS} steps and {MAX_FOOTAGE_BYTES >> 30} GiB of "
                "images; give the environment a time limit, or sense smaller images"
            )
