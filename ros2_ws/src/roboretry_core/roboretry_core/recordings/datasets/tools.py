"""A tool's pose among a dataset's columns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.recordings.datasets.units import is_position, words
from roboretry_core.sensing import Series, closest

_AXIS = re.compile(r"(?:(.*)[._])?([xyz]|roll|pitch|yaw|[rw][xyz]|q[xyzw])(?:\.pos)?")
_NOT_TOOL = re.compile(r"base|obj|goal|target|gyro|acc|imu|head|cam")
_XYZ = ("x", "y", "z")
_TURNS = {
    "a quaternion": ("qx", "qy", "qz", "qw"),
    "roll, pitch and yaw": ("roll", "pitch", "yaw"),
    "a rotation vector": ("rx", "ry", "rz"),
}


@dataclass(frozen=True)
class Tool:
    position: tuple[str, ...]
    turn: tuple[str, ...] = ()
    form: str = "no orientation, so it is taken as fixed"

    def of(self, state: Mapping[str, Series]) -> Series | None:
        """[n, 7] as `Pose.vector`, from columns in metres and radians."""
        names = (*self.position, *self.turn)
        if not all(name in state for name in names):
            return None
        times = state[names[0]].times
        table = np.column_stack([state[it].values[closest(state[it].times, times)] for it in names])
        position, turn = table[:, :3], table[:, 3:]
        if not self.turn:
            turn = np.tile([0.0, 0.0, 0.0, 1.0], (len(times), 1))
        elif self.form == "a rotation vector":
            turn = Rotation.from_rotvec(turn).as_quat()
        elif len(self.turn) == 3:
            turn = Rotation.from_euler("xyz", turn).as_quat()
        lengths = np.linalg.norm(turn, axis=1, keepdims=True)
        if not (known := lengths[:, 0] > 0.5).any():
            return None
        return Series(times[known], np.hstack([position[known], turn[known] / lengths[known]]))


def find(names: Iterable[str]) -> Tool | None:
    """Columns that end in x, y and z after one prefix, with the orientation that shares it."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in filter(is_position, names):
        plain = re.sub(r"(quat|quaternion|orientation)[._](?=[xyzw]$)", "q", words(name))
        if (found := _AXIS.fullmatch(plain)) and not _NOT_TOOL.search(plain):
            prefix = re.sub(r"[._]?(position|pose?|euler|rot)$", "", found[1] or "")
            groups[prefix][re.sub("^w", "r", found[2])] = name
    for axes in groups.values():
        if all(axis in axes for axis in _XYZ):
            position = tuple(axes[axis] for axis in _XYZ)
            for form, turn in _TURNS.items():
                if all(axis in axes for axis in turn):
                    return Tool(position, tuple(axes[axis] for axis in turn), form)
            return Tool(position)
    return None
