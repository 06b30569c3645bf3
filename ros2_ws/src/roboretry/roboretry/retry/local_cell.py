"""The retry loop's cell in one process, with no ROS: for evaluation and data collection."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from kite_monitor.alarms import Alarm, Watcher
from kite_monitor.diagnosis import measure
from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot
from roboretry_core.interfaces import NoiseKey, Observation, Policy, Simulator
from roboretry_core.lockstep import Lockstep
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Footage, Frame, Series, Snapshot
from roboretry_vision.detector import EmbeddedDetector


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
            show(self.watcher, snapshots[0], partial(self._render, 0))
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
                show(self.watcher, snapshots[-1], partial(self._render, run.steps))
                self.alarm = self.watcher.alarm
                if self.alarm and self.stops_for(self.alarm.calibrated):
                    run.stop(self.alarm.description)
        self.succeeded_s = snapshots[run.succeeded_at].time_s if run.succeeded_at else None
        self.reason, self.scene_changed = run.reason, run.briefing.scene_changed
        cameras = {name: world.footage(name) for name in self.profile.cameras}
        self.episode = episode_of(instruction, snapshots, cameras, np.array(executed))
        return run.outcome

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        failure = self.explain(self)
        return failure, make_slot(self.episode, failure, self.profile.horizon) if failure else None

    def _render(self, step: int, camera: str) -> Frame:
        (frame,) = self.world.footage(camera).read([step])
        return frame


def show(watcher: Watcher, snapshot: Snapshot, frame_of: Callable[[str], Frame]) -> None:
    """`frame_of` a camera is called only if a signal asks for the picture."""
    watcher.joints(snapshot.time_s, snapshot.joints)
    for name, arm in snapshot.arms.items():
        watcher.tool(snapshot.time_s, name, arm.tool)
    for name in watcher.profile.cameras:
        watcher.frame(snapshot.time_s, name, partial(frame_of, name))


def episode_of(
    instruction: str,
    snapshots: Sequence[Snapshot],
    cameras: Mapping[str, Footage],
    executed: Floats | None = None,
) -> Episode:
    """`executed` has every arm's tool delta between each two snapshots, if those are known."""
    times, names = np.array([snapshot.time_s for snapshot in snapshots]), snapshots[0].arms
    shares = [] if executed is None else np.hsplit(executed, len(names))
    sent = {name: Series(times[:-1], share) for name, share in zip(names, shares, strict=False)}
    arms = {
        name: ArmTrack(
            tool=Series(times, np.array([it.arms[name].tool.vector for it in snapshots])),
            gripper=Series(times, np.array([it.arms[name].gripper for it in snapshots])),
            actions=sent.get(name),
        )
        for name in names
    }
    joints = {
        name: Series(times, np.array([snapshot.joints[name] for snapshot in snapshots]))
        for name in snapshots[0].joints
    }
    return Episode(instruction, float(times[-1]), cameras, arms, joints)
