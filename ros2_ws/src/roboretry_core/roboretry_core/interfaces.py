"""The two things that the retry loop drives: a policy and a world."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from roboretry_core.arrays import Floats, Image
from roboretry_core.failure import FailureSlot
from roboretry_core.sensing import Snapshot, state_vector


@dataclass(frozen=True, eq=False)
class Observation:
    """All that a policy gets of the present: colour images, the state and the instruction."""

    images: Mapping[str, Image]
    state: Floats
    instruction: str

    @classmethod
    def of(cls, snapshot: Snapshot, instruction: str) -> Observation:
        images = {name: frame.rgb for name, frame in snapshot.frames.items()}
        return cls(images, state_vector(snapshot.arms.values()), instruction)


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


class World(Protocol):
    def reset(self, task: str, seed: int) -> Briefing:
        """Restore the scene of this seed exactly, with the attempt's time at zero."""

    def sense(self) -> Snapshot:
        """Read every sensor, without advancing time."""

    def step(self, action: Floats) -> Floats:
        """Act for one control period. Returns the action as executed, after limits."""

    def succeeded(self) -> bool:
        """The task's success check."""
