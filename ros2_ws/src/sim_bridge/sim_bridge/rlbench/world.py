"""RLBench behind the interface of our own simulator."""

from __future__ import annotations

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.demonstration import Demonstration
from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.interfaces import ActionFailedError, Briefing
from roboretry_core.profile import Profile
from roboretry_core.sensing import ACTION_WIDTH, Footage, Snapshot, state_vector
from roboretry_core.text import BRIEF, one_line
from sim_bridge.config import RlbenchConfig
from sim_bridge.rlbench import convert, suite
from sim_bridge.rlbench.frame_store import FrameStore, frame
from sim_bridge.rlbench.host import CAMERAS, Message
from sim_bridge.rlbench.host_process import HostProcess
from sim_bridge.rlbench.placements import Placements

MAX_SEED = 2**32 - 1
TICK_S = 0.05
RESTORES = 3
"""RLBench places a scene anew when its planner finds no path, and that planner is not seeded."""


class RlbenchWorld:
    """A `Simulator`. An action takes as many ticks as it needs, and counts as one control period.

    CoppeliaSim starts at the first reset, and again at the one after a fault.
    """

    def __init__(self, config: RlbenchConfig, profile: Profile) -> None:
        arms = list(profile.arms.items())
        if len(arms) != 1 or arms[0][1].gripper is None or not {*profile.cameras} <= {*CAMERAS}:
            raise InputError(f"RLBench's robot is the profile {suite.PROFILE}, not {profile.name}")
        self._config, self.profile = config, profile
        self._arm, self._joints, self._gripper = arms[0][0], arms[0][1].joints, arms[0][1].gripper
        self.placements = Placements(config)
        self.variation = ""
        """RLBench's index."""
        self._host: HostProcess | None = None

    def reset(self, task: str, seed: int) -> Briefing:
        scene = self._scene(task, seed)
        for _ in range(RESTORES):
            sensed = self._launched().ask("reset", **scene)
            if restored := self.placements.matches((task, seed), sensed["placement"]):
                break
        self.variation = str(scene["variation"])
        self._store, self._grip = FrameStore(), sensed["open"]
        self._record(sensed)
        return Briefing(sensed["instruction"], self._config.max_steps, not restored)

    def step(self, action: Floats) -> Floats:
        if np.shape(action) != (ACTION_WIDTH,) or not np.isfinite(action).all():
            raise RoboretryError(f"an action must be {ACTION_WIDTH} finite numbers")
        if self._host is None or not self._host.open:
            raise RoboretryError("RLBench has no scene; reset it first")
        action = np.asarray(action, float)
        sensed = self._host.ask("step", action=convert.command(action))
        self._record(sensed)
        if "invalid" in sensed:
            reason = f"RLBench refused an action: {one_line(sensed['invalid'], BRIEF)}"
            raise ActionFailedError(reason, np.append(np.zeros(6), self._grip))
        executed = convert.as_executed(action)
        self._grip = executed[-1]
        if sensed["ended"] and not sensed["succeeded"]:
            raise ActionFailedError("the task's own condition for failure was met", executed)
        return executed

    def succeeded(self) -> bool:
        return bool(self._sensed.get("succeeded"))

    def sense(self, *, cameras: bool = True) -> Snapshot:
        sensed, time_s, gripper = self._sensed, self._store.times[-1], self._gripper
        joints = dict(zip(self._joints, sensed["joints"].tolist(), strict=True))
        if gripper.joint:
            joints[gripper.joint] = convert.finger_gap(sensed["fingers"], gripper)
        arms = {self._arm: convert.arm_state(sensed["tool"], sensed["fingers"], gripper)}
        frames = {name: frame(sensed, name, time_s) for name in self.profile.cameras if cameras}
        return Snapshot(time_s, frames, joints, arms)

    def footage(self, camera: str) -> Footage:
        return self._store.footage(camera)

    def oracle(self) -> None:
        """There is none: its rules read our own tasks' truth."""

    def demonstrate(self, task: str, seed: int) -> Demonstration | None:
        """RLBench's planner in this seed's scene, or None if it fails. Reset before stepping."""
        scene = self._scene(task, seed)
        if not (shown := self._launched().ask("demonstrate", **scene)):
            return None
        stride = max(round(1 / self.profile.rate_hz / TICK_S), 1)
        ticks = convert.demonstration_ticks(shown["open"], stride)
        arms = [
            convert.arm_state(shown["tool"][tick], shown["fingers"][tick], self._gripper)
            for tick in ticks
        ]
        grips = shown["open"][[*ticks[1:], -1]]
        moves = zip(arms, [*arms[1:], arms[-1]], grips, strict=True)
        return Demonstration(
            task=task,
            variation=str(scene["variation"]),
            seed=seed,
            instruction=shown["instruction"],
            robot=self.profile.name,
            rate_hz=self.profile.rate_hz,
            images={name: shown[f"{name}_rgb"][ticks] for name in self.profile.cameras},
            states=np.array([state_vector([arm]) for arm in arms]),
            actions=np.array([convert.action_between(a.tool, b.tool, it) for a, b, it in moves]),
        )

    def close(self) -> None:
        if self._host:
            self._host.close()

    def _scene(self, task: str, seed: int) -> Message:
        if not 0 <= seed <= MAX_SEED:
            raise InputError(f"RLBench's seed must be from 0 to {MAX_SEED}")
        return {
            "task": task,
            "variation": suite.variation_of(task, seed, self._config),
            "seed": seed,
        }

    def _launched(self) -> HostProcess:
        if self._host is None or not self._host.open:
            self._host = HostProcess(self._config)
        return self._host

    def _record(self, sensed: Message) -> None:
        self._sensed = sensed
        self._store.add(sensed, len(self._store.times) / self.profile.rate_hz)
