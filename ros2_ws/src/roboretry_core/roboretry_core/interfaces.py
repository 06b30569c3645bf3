"""The two things that the retry loop drives: a policy and a world."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import Failure, FailureSlot
from roboretry_core.profile import Profile
from roboretry_core.sensing import Footage, Snapshot


@dataclass(frozen=True, eq=False)
class Observation:
    """All that a policy gets of the present: colour images, the state and the instruction."""

    images: Mapping[str, Image]
    state: Floats
    instruction: str
    joints: Mapping[str, float] = field(default_factory=dict)
    """As `Snapshot.joints`, for a policy whose state is made of them."""

    @classmethod
    def of(cls, snapshot: Snapshot, instruction: str) -> Observation:
        images = {name: frame.rgb for name, frame in snapshot.frames.items()}
        return cls(images, snapshot.state, instruction, snapshot.joints)


class NoiseKey(NamedTuple):
    """Keys a chunk's sampling noise, so that a run repeats exactly. Counts start at 0."""

    seed: int
    attempt: int
    chunk: int


class Policy(Protocol):
    def infer(
        self, observation: Observation, slots: Sequence[FailureSlot], noise: NoiseKey
    ) -> Floats:
        """The next chunk of actions, [horizon, action width]. Slots come oldest first."""


@dataclass(frozen=True)
class Briefing:
    """What a reset tells about the task, and nothing about where things are."""

    instruction: str
    max_steps: int
    scene_changed: bool = False
    """The scene differs from the first that this task and seed were given."""


class ActionFailedError(Exception):
    """An action that loses the attempt, such as an unreachable target. It is the policy's failure.

    Its control period has passed, and `executed` is what the robot did in it. With no reason, the
    world has only ended its episode.
    """

    def __init__(self, reason: str, executed: Floats) -> None:
        super().__init__(reason)
        self.executed = executed


class World(Protocol):
    def reset(self, task: str, seed: int) -> Briefing:
        """Restore the scene of this seed, with the attempt's time at zero."""

    def sense(self) -> Snapshot:
        """Read every sensor, without advancing time."""

    def step(self, action: Floats) -> Floats:
        """Act for one control period. Returns the action as executed, after limits.

        May raise `ActionFailedError`.
        """

    def succeeded(self) -> bool:
        """The task's success check."""


class Simulator(World, Protocol):
    """A world that can look back on its attempt, as a cell in one process needs."""

    profile: Profile

    @property
    def variation(self) -> str:
        """Of the scene that was last restored."""

    def sense(self, *, cameras: bool = True) -> Snapshot:
        """With `cameras` off there are no frames; `footage` can still show the instant later."""

    def footage(self, camera: str) -> Footage:
        """The attempt so far. It stays readable after a reset."""

    def oracle(self) -> Failure | None:
        """The sim oracle's label for the attempt so far; None if it succeeded or there is none."""
