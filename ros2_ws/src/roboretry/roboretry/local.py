"""The retry loop's cell in one process, with no ROS: for evaluation and data collection."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import numpy as np

from kite_monitor.alarms import Alarm, Watcher
from kite_monitor.diagnosis import measure
from roboretry.served import Meeting, meet_policy
from roboretry_core.arrays import Floats
from roboretry_core.config import Settings
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot
from roboretry_core.interfaces import NoiseKey, Observation, Policy
from roboretry_core.profile import Profile, load_profile
from roboretry_core.sensing import ArmTrack, Episode, Frame, Series, Snapshot
from roboretry_policy.config import PolicyConfig
from roboretry_policy.embedded import EmbeddedPolicy
from roboretry_policy.loading import open_policy
from roboretry_vision.detector import EmbeddedDetector
from sim_bridge.backends import Simulator, profile_name
from sim_bridge.config import RlbenchConfig, SimConfig
from sim_bridge.lockstep import Lockstep
from sim_bridge.mujoco_world import MujocoWorld
from sim_bridge.rlbench import suite
from sim_bridge.rlbench.world import RlbenchWorld
from sim_bridge.tasks import get_task


def world_for(task: str, sim: SimConfig) -> MujocoWorld:
    """This process's world with the task's robot. Use it from one thread only."""
    return _world(get_task(task).profile, sim.model_dump_json())


@cache
def _world(profile: str, sim: str) -> MujocoWorld:
    return MujocoWorld(SimConfig.model_validate_json(sim), load_profile(profile))


@lru_cache(maxsize=1)
def rlbench_world(config: RlbenchConfig) -> RlbenchWorld:
    """This process's, with a CoppeliaSim of its own."""
    return RlbenchWorld(config, load_profile(suite.PROFILE))


def meet_for_tasks(settings: Settings, tasks: Sequence[str]) -> Meeting:
    """Raises unless the policy is there, and fits the robot of each of these tasks."""
    robots = dict.fromkeys(profile_name(task, settings) for task in tasks)
    return [meet_policy(settings, load_profile(robot)) for robot in robots][-1]


def served_policy(settings: Settings, profile: Profile) -> Policy:
    """This process's client of the server in the `remote` settings."""
    return _client(json.dumps(settings.tree["remote"]), profile.name)


@cache
def _client(remote: str, profile: str) -> Policy:
    return open_policy(Settings({"remote": json.loads(remote)}), load_profile(profile))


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
    full_length = False
    """Whether attempts run on to the time limit after a success, which then stands."""
    watcher: Watcher | None = None
    """If set, it watches each attempt, and an alarm for which `stops_for` holds ends that."""
    stops_for: Callable[[bool], bool]
    """Is told whether the alarm is calibrated; see `RetryConfig.stops_for`."""
    alarm: Alarm | None = None
    """The last attempt's."""
    succeeded_s: float | None = None
    """When the last attempt first passed its success check."""
    reason = ""
    """Why the last attempt failed before its time limit, if it did."""
    scene_changed = False
    """Whether the last attempt's scene differed from the first that this task and seed got."""

    def __init__(
        self, world: Simulator, policy: Policy, profile: Profile, task: str, seed: int
    ) -> None:
        self.world, self.profile = world, profile
        self.explain = explain_by_monitor
        self.stops_for = lambda calibrated: True
        self._policy, self._task, self._seed = policy, task, seed

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        world = self.world
        run = Lockstep(world, self.profile, self._task, self._seed, 0, self.full_length)
        instruction = run.briefing.instruction
        snapshots, executed = [world.sense(cameras=False)], []
        self.alarm = None
        if self.watcher:
            self.watcher.start(instruction)
            self._show(self.watcher, snapshots[0], 0)
        while run.outcome is None:
            if run.waiting:
                observation = Observation.of(world.sense(), instruction)
                noise = NoiseKey(self._seed, index, run.chunk)
                actions = self._policy.infer(observation, slots, noise)
                try:
                    run.accept(actions)
                except ValueError as error:
                    raise RoboretryError(f"the policy sent a bad chunk: {error}") from error
                if self.watcher:
                    self.watcher.chunk(snapshots[-1].time_s, actions, 1 / self.profile.rate_hz)
            executed.append(run.step()[-1])
            snapshots.append(world.sense(cameras=False))
            if self.watcher:
                by_arm = np.hsplit(executed[-1], len(self.profile.arms))
                for name, action in zip(self.profile.arms, by_arm, strict=True):
                    self.watcher.action(snapshots[-2].time_s, name, action)
                self._show(self.watcher, snapshots[-1], run.steps)
                self.alarm = self.watcher.alarm
                if self.alarm and self.stops_for(self.alarm.calibrated):
                    run.stop(self.alarm.description)
        self.succeeded_s = snapshots[run.succeeded_at].time_s if run.succeeded_at else None
        self.reason, self.scene_changed = run.reason, run.briefing.scene_changed
        self.episode = self._record(instruction, snapshots, np.array(executed))
        return run.outcome

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        failure = self.explain(self)
        return failure, make_slot(self.episode, failure, self.profile.horizon) if failure else None

    def _show(self, watcher: Watcher, snapshot: Snapshot, step: int) -> None:
        watcher.joints(snapshot.time_s, snapshot.joints)
        for name, arm in snapshot.arms.items():
            watcher.tool(snapshot.time_s, name, arm.tool)
        for name in self.profile.cameras:
            watcher.frame(snapshot.time_s, name, partial(self._render, name, step))

    def _render(self, camera: str, step: int) -> Frame:
        (frame,) = self.world.footage(camera).read([step])
        return frame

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
