"""The retry loop's cell in one process, with no ROS: for evaluation and data collection."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from kite_monitor.diagnosis import measure
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import Profile, load_profile
from roboretry_core.sensing import ArmTrack, Episode, Series, Snapshot
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.config import SimConfig
from sim_bridge.lockstep import Lockstep
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.tasks import get_task


def world_for(task: str, sim: SimConfig) -> MujocoWorld:
    """This process's world with the task's robot. Use it from one thread only."""
    return _world(get_task(task).profile, sim.model_dump_json())


@cache
def _world(profile: str, sim: str) -> MujocoWorld:
    return MujocoWorld(SimConfig.model_validate_json(sim), load_profile(profile))


@cache
def load_policy(config: PolicyConfig) -> EmbeddedPolicy:
    """Loaded and compiled once in each process."""
    return EmbeddedPolicy(config)


def explain_by_monitor(cell: LocalCell, detector: EmbeddedDetector | None = None) -> Failure | None:
    return measure(cell.episode, Outcome.FAILURE, cell.profile, detector).failure


class LocalCell:
    """A `Cell` in lockstep. It renders only the frames that the policy or the monitor asks for."""

    episode: Episode
    """The last attempt."""
    explain: Callable[[LocalCell], Failure | None]
    """Explains the last attempt, which failed. No explanation means no slot."""

    def __init__(
        self, world: MujocoWorld, policy: Policy, profile: Profile, task: str, seed: int
    ) -> None:
        self.world, self.profile = world, profile
        self.explain = explain_by_monitor
        self._policy, self._task, self._seed = policy, task, seed

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        world = self.world
        run = Lockstep(world, self.profile, self._task, self._seed, retries=0)
        instruction = run.briefing.instruction
        snapshots, executed = [world.sense(cameras=False)], []
        while run.outcome is None:
            if run.waiting:
                observation = Observation.of(world.sense(), instruction)
                noise = NoiseKey(self._seed, index, run.chunk)
                actions = self._policy.infer(observation, slots, noise)
                try:
                    run.accept(actions)
                except ValueError as error:
                    raise RoboretryError(f"the policy sent a bad chunk: {error}") from error
            executed.append(run.step()[-1])
            snapshots.append(world.sense(cameras=False))
        self.episode = self._record(instruction, snapshots, np.array(executed))
        return run.outcome

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        failure = self.explain(self)
        return failure, make_slot(self.episode, failure, self.profile.horizon) if failure else None

    def _record(self, instruction: str, snapshots: Sequence[Snapshot], executed: Floats) -> Episode:
        times = np.array([snapshot.time_s for snapshot in snapshots])
        arms = {
            name: ArmTrack(
                tool=Series(times, np.array([s.arms[name].tool.vector for s in snapshots])),
                gripper=Series(times, np.array([s.arms[name].gripper for s in snapshots])),
                actions=Series(times[:-1], actions),
            )
            for name, actions in zip(
                self.profile.arms, np.hsplit(executed, len(self.profile.arms)), strict=True
            )
        }
        joints = {
            name: Series(times, np.array([snapshot.joints[name] for snapshot in snapshots]))
            for name in snapshots[0].joints
        }
        cameras = {name: self.world.footage(name) for name in self.profile.cameras}
        return Episode(instruction, float(times[-1]), cameras, arms, joints)
