"""A plan carried out in chunks, for a bridge that asks for them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry.assist.driver import Driver
from roboretry.assist.steering import delta, tool_deltas
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import JOINT_POSITION, Profile
from roboretry_core.sensing import ArmState, Snapshot

if TYPE_CHECKING:
    from roboretry_core.kinematics.inverse import Kinematics

_CHUNK_S, _CHUNK_M, _CHUNK_RAD = 0.3, 0.025, 0.1
"""How long a chunk for real arms lasts, and the most that it moves and turns the tool."""


class Chunker:
    """One attempt. With `kinematics` the arms are real: only the plan's own moves, and slowly."""

    def __init__(
        self, driver: Driver, profile: Profile, kinematics: Mapping[str, Kinematics] | None = None
    ) -> None:
        self.driver, self._profile, self._kinematics = driver, profile, kinematics
        self._edges = np.cumsum(list(profile.action_widths.values()))[:-1]
        self._commands = {name: arm.home_opening for name, arm in profile.arms.items()}
        self._held: Mapping[str, Floats] = {}
        """Each arm's joints as assist took over."""

    def own(self, now: Snapshot) -> Floats | None:
        """Assist's next chunk. None while it is the policy's turn."""
        if (wanted := self.driver.step(now.time_s, now.arms)) is None:
            return None
        if self._kinematics is None:
            return tool_deltas(wanted, now)[None]
        self._held = self._held or {name: it[:-1] for name, it in now.postures.items()}
        count = min(max(round(_CHUNK_S * self._profile.rate_hz), 1), self._profile.horizon)
        parts = []
        for name in self._profile.arms:
            if name in wanted:
                rows, command = self._towards(name, wanted[name], now, count), wanted[name].gripper
            else:
                rows, command = (
                    np.tile(self._held.get(name, np.zeros(6)), (count, 1)),
                    self._commands[name],
                )
            parts += [rows, np.full((count, 1), command)]
        return np.hstack(parts)

    def trimmed(self, actions: Floats, now: Snapshot) -> Floats:
        """The policy's chunk, up to where assist must look again."""
        if np.shape(actions)[1:] != (self._profile.action_width,) or not np.isfinite(actions).all():
            return actions  # The bridge refuses it, and says why.
        if self.driver.began_s is not None or not len(actions):
            return actions
        shares = dict(zip(self._profile.arms, np.hsplit(actions, self._edges), strict=True))
        count = self.driver.lets(
            {name: self._forecast(name, it, now) for name, it in shares.items()}
        )
        self._commands = {name: float(it[count - 1, -1]) for name, it in shares.items()}
        return actions[:count]

    def _forecast(self, name: str, actions: Floats, now: Snapshot) -> Floats:
        if self._kinematics and self._profile.action_space == JOINT_POSITION:
            return np.array([self._kinematics[name].forward(it[:-1]).position for it in actions])
        return np.asarray(now.arms[name].tool.position + actions[:, :3].cumsum(axis=0))

    def _towards(self, name: str, wanted: ArmState, now: Snapshot, count: int) -> Floats:
        tool, step = now.arms[name].tool, delta(now.arms[name], wanted)[:6]
        step /= max(1, np.linalg.norm(step[:3]) / _CHUNK_M, np.linalg.norm(step[3:]) / _CHUNK_RAD)
        if self._profile.action_space != JOINT_POSITION:
            return np.tile(step / (count + 1), (count, 1))
        assert self._kinematics is not None
        turned = (Rotation.from_rotvec(step[3:]) * tool.rotation).as_quat()
        start = now.postures[name][:-1]
        end = self._kinematics[name].inverse(Pose(tool.position + step[:3], turned), start).joints
        return np.asarray(np.linspace(start, end, count + 1)[1:])
