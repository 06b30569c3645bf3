"""The retry loop's cell in one process, with no ROS: for Gymnasium, evaluation and collection."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kite_monitor.alarms import Alarm, Watcher
from kite_monitor.diagnosis import measure
from roboretry.assist import Assistant
from roboretry.assist.steering import tool_deltas
from roboretry_core.arrays import Floats
from roboretry_core.assistance import Assistance
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure, FailureSlot, Outcome, make_slot, stopped_by
from roboretry_core.interfaces import NoiseKey, Observation, Policy, Simulator
from roboretry_core.lockstep import Lockstep
from roboretry_core.profile import Profile
from roboretry_core.sensing import (
    ArmState,
    ArmTrack,
    Episode,
    Footage,
    Frame,
    Series,
    Snapshot,
    frame_at,
)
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

    reads_actions = True
    """False if the actions are in a layout of the world's own. A chunk then has one."""
    assistant: Assistant | None = None
    """If set, it is shown each failure, and may drive a step of the next attempt."""
    steer: Callable[[Mapping[str, ArmState], Snapshot], Floats]
    """Gives the action that moves the arms of a snapshot towards where assist wants them."""
    assistance: Assistance | None = None
    """What assist did in the last attempt."""

    def __init__(
        self, world: Simulator, policy: Policy, profile: Profile, task: str, seed: int
    ) -> None:
        self.world, self.profile = world, profile
        self.explain, self.steer = explain_by_monitor, tool_deltas
        self.stops_for = lambda calibrated: True
        self._policy, self._task, self._seed = policy, task, seed

    def attempt(self, index: int, slots: Sequence[FailureSlot]) -> Outcome:
        world, self.alarm, self.assistance = self.world, None, None
        run = Lockstep(world, self.profile, self._task, self._seed, 0, self.full_length)
        instruction = run.briefing.instruction
        snapshots, executed = [world.sense(cameras=False)], []
        driver = self.assistant.begin() if self.assistant else None
        if self.watcher:
            self.watcher.start(instruction)
            self._show(self.watcher, snapshots[0])
        while run.outcome is None:
            now = snapshots[-1]
            if driver and (wanted := driver.step(now.time_s, now.arms)):
                run.replace(self.steer(wanted, now))
            elif run.waiting:
                self._ask(run, slots, NoiseKey(self._seed, index, run.chunk), now.time_s)
            executed.append(run.step()[-1])
            snapshots.append(world.sense(cameras=False))
            if self.watcher:
                by_arm = np.hsplit(executed[-1], len(now.arms)) if self.reads_actions else ()
                for name, action in zip(self.profile.arms, by_arm, strict=False):
                    self.watcher.action(now.time_s, name, action)
                self._show(self.watcher, snapshots[-1])
                self.alarm = self.watcher.alarm
                if self.alarm and driver:
                    self.alarm = replace(self.alarm, calibrated=False)
                # Thresholds hold for the policy's own way of doing the task, and not for assist's.
                if self.alarm and self.stops_for(self.alarm.calibrated):
                    run.stop(stopped_by(self.alarm.signal, self.alarm.time_s))
        self.succeeded_s = snapshots[run.succeeded_at].time_s if run.succeeded_at else None
        self.reason, self.scene_changed = run.reason, run.briefing.scene_changed
        cameras = {name: world.footage(name) for name in self.profile.cameras}
        self._executed = np.array(executed)
        read = self._executed if self.reads_actions else None
        self.episode = episode_of(instruction, snapshots, cameras, read)
        if self.assistant:
            self.assistance = self.assistant.end(self.episode, run.outcome)
        return run.outcome

    @property
    def acted(self) -> Episode:
        """`episode` with its actions even if they are not read, as a slot needs it.

        A slot joins its arms' actions, so however they are shared out, it gets them whole.
        """
        arms, tool = self.episode.arms, next(iter(self.episode.arms.values())).tool
        assert tool is not None
        shares = zip(arms.items(), np.array_split(self._executed, len(arms), axis=1), strict=True)
        acting = {
            name: replace(arm, actions=Series(tool.times[:-1], it)) for (name, arm), it in shares
        }
        return replace(self.episode, arms=acting)

    def diagnose(self) -> tuple[Failure | None, FailureSlot | None]:
        failure = self.explain(self)
        episode = self.episode if self.reads_actions else self.acted
        return failure, make_slot(episode, failure, self.profile.horizon) if failure else None

    def _ask(
        self, run: Lockstep, slots: Sequence[FailureSlot], noise: NoiseKey, time_s: float
    ) -> None:
        observation = Observation.of(self.world.sense(), run.briefing.instruction)
        actions = self._policy.infer(observation, slots, noise)
        if not self.reads_actions:
            run.replace(actions[0])
            return
        try:
            run.accept(actions)
        except ValueError as error:
            raise RoboretryError(f"the policy sent a bad chunk: {error}") from error
        if self.watcher:
            self.watcher.chunk(time_s, actions, 1 / self.profile.rate_hz)

    def _show(self, watcher: Watcher, snapshot: Snapshot) -> None:
        """A picture is rendered only if a signal asks for it."""
        watcher.joints(snapshot.time_s, snapshot.joints)
        for name, arm in snapshot.arms.items():
            watcher.tool(snapshot.time_s, name, arm.tool)
        for name in self.profile.cameras:
            watcher.frame(snapshot.time_s, name, partial(self._render, name, snapshot.time_s))

    def _render(self, camera: str, time_s: float) -> Frame:
        return frame_at(self.world.footage(camera), time_s)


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
    objects = {}
    for name in dict.fromkeys(name for it in snapshots for name in it.objects):
        seen = [it for it in snapshots if name in it.objects]
        poses = np.array([it.objects[name].vector for it in seen])
        objects[name] = Series(np.array([it.time_s for it in seen]), poses)
    return Episode(instruction, float(times[-1]), cameras, arms, joints, objects=objects)
