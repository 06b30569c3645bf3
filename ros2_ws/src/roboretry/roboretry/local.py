"""The retry loop's cell in one process, with no ROS: for evaluation and data collection."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from kite_monitor.diagnosis import measure
from roboretry_core.arrays import Floats
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Series, Snapshot
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.mujoco_world import MujocoWorld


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
        briefing = world.reset(self._task, self._seed)
        snapshots, chunk = [world.sense(cameras=False)], 0
        executed: list[Floats] = []
        while len(executed) < briefing.max_steps and not world.succeeded():
            observation = Observation.of(world.sense(), briefing.instruction)
            actions = self._policy.infer(observation, slots, NoiseKey(self._seed, index, chunk))
            chunk += 1
            for action in actions[: briefing.max_steps - len(executed)]:
                executed.append(world.step(action))
                snapshots.append(world.sense(cameras=False))
                if world.succeeded():
                    break
        self.episode = self._record(briefing.instruction, snapshots, np.array(executed))
        return Outcome.SUCCESS if world.succeeded() else Outcome.FAILURE

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        failure = self.explain(self)
        return failure, failure and make_slot(self.episode, failure, self.profile.horizon)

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
