"""The retry loop's cell in one process, with no ROS: for evaluation and data collection."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from kite_monitor.diagnosis import measure
from roboretry_core.arrays import Floats
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Series, Snapshot
from sim_bridge.mujoco_world import MujocoWorld


class LocalCell:
    """A `Cell` in lockstep. It renders only the frames that the policy or the monitor asks for."""

    episode: Episode
    """The last attempt."""

    def __init__(
        self, world: MujocoWorld, policy: Policy, profile: Profile, task: str, seed: int
    ) -> None:
        self.world, self.profile = world, profile
        self._policy, self._task, self._seed = policy, task, seed

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        world = self.world
        briefing = world.reset(self._task, self._seed)
        snapshots, executed = [world.sense(cameras=False)], []
        for chunk in itertools.count():
            observation = Observation.of(world.sense(), briefing.instruction)
            for action in self._policy.infer(
                observation, slots, NoiseKey(self._seed, index, chunk)
            ):
                executed.append(world.step(action))
                snapshots.append(world.sense(cameras=False))
                if world.succeeded() or len(executed) == briefing.max_steps:
                    self.episode = self._record(briefing.instruction, snapshots, np.array(executed))
                    return Outcome.SUCCESS if world.succeeded() else Outcome.FAILURE
        raise AssertionError

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        failure = self._explain()
        return failure, failure and make_slot(self.episode, failure, self.profile.horizon)

    def _explain(self) -> Failure | None:
        return measure(self.episode, Outcome.FAILURE, self.profile.base_frame).failure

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
